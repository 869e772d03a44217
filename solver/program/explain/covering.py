"""The fewest values to spill, where counting settles it with no solver."""

from bisect import bisect_left, bisect_right
from collections import defaultdict

from minspill.ir.program.allocation import Allocation
from minspill.ir.program.cost import spilled_values
from minspill.models.program.flow import Flow
from minspill.models.program.pressure import demanded
from minspill.solver.program.explain.fitting import quick_allocation
from minspill.solver.program.heuristics.overflows import Excess, excesses
from minspill.solver.program.heuristics.realise import spilling


def counted_spills(flow: Flow, unspilled: Flow) -> Allocation | None:
    """A checked allocation, if a greedy choice of slot groups is as small as any can be."""
    over = sorted(excesses(unspilled), key=lambda each: each.limit.station)
    weights = {weight for each in over for weight in each.bank.weights.values()}
    if flow.recipes or weights != {1} or len(flow.machine.tiers) > 1:
        return None
    relief, lacking = _relief(flow, over), [each.units for each in over]
    # To get by with as many as the worst stations lack, each must relieve all of those stations.
    most = max(lacking)
    worst = sum(1 << at for at, units in enumerate(lacking) if units == most)
    fewest = most + (sum(mask & worst == worst for mask in relief.values()) < most)
    chosen: set[str] = set()
    while relief and len(chosen) < fewest:
        still = sum(1 << at for at, units in enumerate(lacking) if units > 0)
        group = max(relief, key=lambda group: (relief[group] & still).bit_count())
        chosen.add(group)
        mask = relief.pop(group)
        lacking = [units - (mask >> at & 1) for at, units in enumerate(lacking)]
    if max(lacking) > 0:
        return None
    names = {value.name for value in flow.function.values if value.group in chosen}
    allocation = quick_allocation(flow, spilling(flow, names))
    if allocation and len(spilled_values(flow.function, allocation)) <= fewest:
        return allocation
    return None


def _relief(flow: Flow, over: list[Excess]) -> dict[str, int]:
    """For each slot group, a bit for each excess that spilling it could reduce."""
    stations = [each.limit.station for each in over]
    of_class: dict[str, int] = defaultdict(int)
    for at, each in enumerate(over):
        for name in each.bank.weights:
            of_class[name] |= 1 << at

    def within(first: int, last: int) -> int:
        return (1 << bisect_right(stations, last)) - (1 << bisect_left(stations, first))

    relief: dict[str, int] = defaultdict(int)
    for strand in flow.strands:
        if idle := within(strand.first, strand.last) & of_class[strand.register_class.name]:
            # Where it is overwritten, a spill saves the second register that it would need.
            if all(flow.consumer(read) is None for read in strand.reads):
                for first, last in demanded(flow, strand):
                    idle &= ~within(first, last)
            for home in strand.homes:
                relief[home.group] |= idle
    return relief
