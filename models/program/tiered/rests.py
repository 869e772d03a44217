"""The stretches in which a content is not referred to, and the ways it can spend them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from minspill.ir.program.allocation import Gap
from minspill.ir.program.machine import Machine, Tier, Transfer
from minspill.ir.program.states import Live, load_price, store_price
from minspill.models.program import capacity
from minspill.models.program.flow import Flow, Home, Strand
from minspill.models.program.pressure import Bank, banks, needs

Way = Home | None  # out of a register; None is the recipe

Prices = list[int | None]  # by step; None where there is no gap, or the transfer is forbidden
_Pricing = Callable[[Machine, Transfer, Live], int | None]


class Chance(NamedTuple):
    """A transfer in the gap before a step."""

    step: int
    price: int


@dataclass(eq=False, slots=True)
class Rest:
    """Within one block, between two references, or one and an end of the strand."""

    strand: Strand
    first: int
    last: int  # below `first` if there is only a gap
    until: int  # the last station of the references that follow
    closes: bool  # it ends the strand, so the content may leave that way
    lead: int  # 1 if the read before overwrites a copy, which staying would have to double
    before: "Rest | None" = None  # in the same strand
    homes: tuple[Home, ...] = ()

    @property
    def opens(self) -> bool:
        """It begins the strand, so the content may arrive out of a register."""
        return self.first == self.strand.first

    @property
    def steps(self) -> range:
        """Those whose gaps lie within it or on its borders."""
        return range((self.first + 1) // 2, (self.last + (not self.closes)) // 2 + 1)

    @property
    def ways(self) -> tuple[Way, ...]:
        return (*self.homes, None) if self.strand.recipe else self.homes


class Link(NamedTuple):
    """Where a content passes from one strand to the next."""

    source: Rest
    targets: list[Rest]
    gap: Gap | None  # None where no code may go
    frequency: int


def rests_of(flow: Flow) -> "Rests | None":
    """Only if one bank spills, to a rationed tier, under no rule that these models lack."""
    movable = [strand for strand in flow.strands if strand.homes or strand.recipe]
    if not any(flow.is_rationed(home) for homes in {s.homes for s in movable} for home in homes):
        return None
    classes = {strand.register_class.name for strand in movable}
    found = [bank for bank in banks(flow) if not classes.isdisjoint(bank.weights)]
    machine, instructions = flow.machine, [step.instruction for step in flow.steps]
    if len(found) > 1 or flow.shapes or any(each.first_use for each in machine.registers):
        return None
    bank = found[0]
    lost = {unit for each in instructions for name in each.clobbers for unit in machine.units[name]}
    hosts = [unit for tier in machine.tiers for host in tier.hosts for unit in machine.units[host]]
    plain = (
        all(weight == 1 and machine.class_named[n].moves for n, weight in bank.weights.items())
        and lost.isdisjoint(bank.units)
        and bank.units.issuperset(hosts)
        and all(strand.value.splittable for strand in movable)
        and not any(operand.memory for each in instructions for operand in each.operands)
    )
    return Rests(flow, bank) if plain else None


class Rests:
    def __init__(self, flow: Flow, bank: Bank) -> None:
        self.flow, self.bank = flow, bank
        self.room = len(bank.units)
        load = capacity.Load(flow)
        capacity.early_results(flow, bank, load)
        inside = [strand for strand in flow.strands if capacity.weight_in(bank, strand)]
        for strand in inside:
            capacity.add_resident(flow, load, strand, 1, 1)
        self.load = load.totals()[:-1]  # if everything stayed in a register
        roomy = max(self.load) <= self.room
        self.of: dict[Strand, list[Rest]] = {}
        for family in flow.families:
            if any(strand.homes or strand.recipe for strand in family):
                made = roomy or all(_is_cheaper_to_make(strand) for strand in family)
                for strand in family:
                    self.of[strand] = list(_cut(flow, strand, () if made else strand.homes))
        self.all = [rest for strand in inside for rest in self.of.get(strand, ())]
        self.links = list(self._links())
        named = {home.transfer.tier for homes in {r.homes for r in self.all} for home in homes}
        self.tiers = [tier for tier in flow.machine.tiers if tier.name in named]
        self._by_step = cache(self._price_list)

    def _links(self) -> Iterator[Link]:
        of = self.of
        for strand in self.flow.strands:
            if strand.child and strand in of:
                yield Link(of[strand][-1], of[strand.child][:1], None, 0)
        for crossing in self.flow.crossings:
            gap, frequency = (
                crossing.gap if crossing.edge.splittable else None,
                crossing.edge.frequency,
            )
            for source, targets in crossing.links.items():
                if source in of:
                    yield Link(of[source][-1], [of[each][0] for each in targets], gap, frequency)

    def store_prices(self, home: Home) -> Prices:
        return self._by_step(store_price, home.transfer)

    def load_prices(self, home: Home) -> Prices:
        return self._by_step(load_price, home.transfer)

    def _price_list(self, price: _Pricing, transfer: Transfer) -> Prices:
        flow = self.flow
        return [
            price(flow.machine, transfer, flow.states.live_at(step.gap)) if step.open else None
            for step in flow.steps
        ]

    def stores(self, rest: Rest, home: Home) -> list[Chance]:
        """The earliest, then the earliest that is cheaper."""
        return _improving(self.store_prices(home), rest.steps, backwards=False)

    def fetches(self, rest: Rest, way: Way) -> list[Chance]:
        """The latest, then the latest that is cheaper."""
        if way is not None:
            return _improving(self.load_prices(way), rest.steps, backwards=True)
        assert rest.strand.recipe
        gaps = (step for step in rest.steps[::-1] if self.flow.steps[step].open)
        last = next(gaps, None)
        return [] if last is None else [Chance(last, rest.strand.recipe.cost)]

    def tier(self, home: Home) -> Tier:
        return self.flow.machine.tier_named[home.transfer.tier]

    def frequency(self, rest: Rest) -> int:
        return self.flow.steps[rest.strand.first // 2].block.frequency

    def useful_hosts(self, tier: Tier) -> int:
        """More than this many would have nothing to hold."""
        if tier.per_host is None:
            return len(tier.hosts)
        load = capacity.Load(self.flow)
        for strand, rests in self.of.items():
            homes = sum(home.transfer.tier == tier.name for home in rests[0].homes) if rests else 0
            load.add(strand.first, strand.last, homes)
        return min(len(tier.hosts), -(-max(load.totals()) // tier.per_host))


def _is_cheaper_to_make(strand: Strand) -> bool:
    recipe = strand.recipe
    return recipe is not None and all(recipe.cost <= home.transfer.load for home in strand.homes)


def _improving(prices: Prices, steps: range, *, backwards: bool) -> list[Chance]:
    direction = -1 if backwards else 1
    window = prices[steps.start : steps.stop][::direction]
    chances: list[Chance] = []
    nearest = len(window)
    for price in sorted(price for price in set(window) if price is not None):
        if (index := window.index(price)) < nearest:
            nearest = index
            chances.insert(0, Chance(steps[::direction][index], price))
    return chances


def _busy_ranges(flow: Flow, strand: Strand) -> list[tuple[int, int, int]]:
    """The first and last station of each run of references, and the lead of the rest after it."""
    busy = []
    if strand.birth and not strand.recipe:
        busy.append((strand.first, min(strand.last, flow.run(strand.birth.step)[1]), 0))
    for step, copies, consumed in needs(flow, strand):
        first, last = max(strand.first, flow.run(step)[0]), 2 * step
        if busy and first <= busy[-1][1]:
            first, end, _ = busy.pop()
            last = max(last, end)
        busy.append((first, last, int(last == 2 * step and consumed >= copies > 0)))
    return busy


def _cut(flow: Flow, strand: Strand, homes: tuple[Home, ...]) -> Iterator[Rest]:
    first, lead, before = strand.first, _inherited_lead(flow, strand), None
    for start, end, next_lead in _busy_ranges(flow, strand):
        if start > strand.first or strand.recipe or not strand.birth:
            before = Rest(strand, first, start - 1, end, False, lead, before, homes)
            yield before
        first, lead = end + 1, next_lead
    final = flow.steps[strand.last // 2]
    if first <= strand.last or strand.child or final.position == len(final.block.instructions):
        lead *= first <= strand.last
        yield Rest(strand, first, strand.last, strand.last, True, lead, before, homes)


def _inherited_lead(flow: Flow, strand: Strand) -> int:
    parent = strand.parent
    last = [need for need in needs(flow, parent) if 2 * need.step == parent.last] if parent else []
    return int(any(need.consumed >= need.copies > 0 for need in last))
