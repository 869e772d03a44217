"""The fewest values that counting shows to be too many."""

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from minspill.models.program.capacity import Limit
from minspill.models.program.counting import Overflow, overfull_station
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pressure import Bank, demanded, needs
from minspill.models.program.storage import Footprint, Shortage, Storage, shortages
from minspill.solver.program.heuristics.overflows import excesses


class Crowd(NamedTuple):
    """Values that need more of a bank at one station than it has."""

    flow: Flow
    bank: Bank
    limit: Limit
    units: dict[str, Fraction]  # by value
    overwriters: tuple[str, ...] = ()  # results on whose account a value needs a second register
    storage: Storage | None = None  # if the tiers are full too

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.units, *self.overwriters]))

    @property
    def room(self) -> int:
        return self.limit.free + len(self.limit.taxed)


class Peak(NamedTuple):
    """Where a bank is furthest over its limit."""

    bank: Bank
    limit: Limit
    units: int

    @property
    def values(self) -> int:
        """The fewest that must go."""
        return -(-self.units // max(self.bank.weights.values()))


def peaks(flow: Flow, *, spilling: bool) -> list[Peak]:
    """For each bank that counting shows to be too small, with the tiers' help or without."""
    if spilling:
        over = [Peak(each.storage.bank, each.limit, each.units) for each in shortages(flow)]
    else:
        over = [Peak(*each) for each in excesses(flow, recomputing=True)]
    worst: dict[Bank, Peak] = {}
    for each in sorted(over, key=lambda each: -each.units):
        worst.setdefault(each.bank, each)
    return list(worst.values())


def crowd_in(flow: Flow) -> Crowd | None:
    """At the first station that overfills a bank, or else at the one that most overfills tiers."""
    if overflow := overfull_station(flow):
        return _in_registers(flow, overflow)
    worst = max(shortages(flow), key=lambda each: each.units, default=None)
    return None if worst is None else _in_storage(flow, worst)


def _in_registers(flow: Flow, overflow: Overflow) -> Crowd:
    """The largest claims, and the oldest, first."""
    bank, limit = overflow
    station = limit.station
    claims = [
        (weight * copies, copies, strand)
        for strand in flow.strands
        if (weight := bank.weights.get(strand.register_class.name))
        and (copies := _copies(flow, strand, station, bool(limit.lost)))
    ]
    crowd, overwriters = Crowd(flow, bank, limit, {}), []
    operands, room = flow.steps[station // 2].instruction.operands, crowd.room
    for claim, copies, strand in sorted(claims, key=lambda each: -each[0]):
        if room >= 0:
            name = flow.name(strand, max(strand.first, station))
            crowd.units[name] = crowd.units.get(name, Fraction()) + claim
            room -= claim
            reads = (read for read in strand.reads if copies > 1 and 2 * read.step == station)
            results = map(flow.consumer, reads)
            overwriters += [operands[index].value for index in results if index is not None]
    return crowd._replace(overwriters=tuple(overwriters))


def _copies(flow: Flow, strand: Strand, station: int, surviving: bool) -> int:
    """How many registers it must have there. A result is no survivor of its own instruction."""
    if strand.birth and strand.first == station + 1:
        result = flow.operand(strand.birth)
        return result.early and not (result.reads or result.memory or strand.recipe)
    if not strand.first <= station <= strand.last:
        return 0
    if surviving and strand.birth and strand.first == station:
        return 0
    stays = not (strand.homes or strand.recipe)
    if not (stays or any(first <= station <= last for first, last in demanded(flow, strand))):
        return 0
    lives_on = stays and (strand.last > station or strand.child is not None)
    asked = (need for need in needs(flow, strand) if 2 * need.step == station)
    return max((max(1, need.copies, need.consumed + lives_on) for need in asked), default=1)


def _in_storage(flow: Flow, shortage: Shortage) -> Crowd:
    storage, limit, _ = shortage
    counts: Counter[Footprint] = Counter()
    units = {}
    present = storage.present(limit, storage.captives)
    for strand in sorted(present, key=lambda s: -storage.captives[s].units):
        if storage.shortage(counts, limit) <= 0:
            counts[storage.captives[strand]] += 1
            units[flow.name(strand, limit.station)] = storage.captives[strand].units
    return Crowd(flow, storage.bank, limit, units, storage=storage)
