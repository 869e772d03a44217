"""Allocators that give a value one register for all its life, or spill it everywhere."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from minspill.ir.graph.interference import Interference, spill_costs
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.function import Function
from minspill.ir.program.liveness import liveness
from minspill.models.graph.instance import SPILLED, Colours, Instance, lowest, members_of
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget
from minspill.solver.graph import greedy
from minspill.solver.graph.coalescing import coalesce
from minspill.solver.program.heuristics.realise import homed_in_memory, realise, spilling


class Round:
    """The ranges to colour, given the spills so far. Precoloured ones only narrow the others."""

    def __init__(self, graph: Interference, costs: Mapping[str, int | None]) -> None:
        self.graph = graph
        self.blocks = [graph.overlapping(name) for name in graph.registers]
        self.ranges = ranges = graph.ranges
        fixed = {n for n, r in enumerate(ranges) if not r.whole and r.allowed.bit_count() == 1}
        domains = [each.allowed for each in ranges]
        for number in fixed:
            for other in ranges[number].neighbours - fixed:
                domains[other] &= ~self.blocks[lowest(ranges[number].allowed)]
        banks: dict[int, set[int]] = {}
        reach = {mask: self.blocked_by(mask) for mask in set(domains)}
        for mask, blocked in reach.items():
            banks[mask] = {n for n, domain in enumerate(domains) if domain & blocked} - fixed
        self.instance = Instance(
            [each.value.name for each in ranges],
            [
                [] if number in fixed else sorted(each.neighbours & banks[domains[number]])
                for number, each in enumerate(ranges)
            ],
            domains,
            [costs[each.value.name] if each.whole else None for each in ranges],
        )
        self.free = [n for n, each in enumerate(ranges) if n not in fixed and each.last >= 0]

    def blocked_by(self, taken: int) -> int:
        blocked = 0
        for register in members_of(taken):
            blocked |= self.blocks[register]
        return blocked


Method = Callable[[Round], Colours]


def allocate(method: Method, function: Function, budget: Budget) -> Allocation | None:
    if not (found := decide(method, function, budget)):
        return None
    spilled, chosen = found
    flow = Flow(function)
    return realise(flow, spilling(flow, spilled), budget, chosen)


def decide(
    method: Method, function: Function, budget: Budget, evicted: Collection[str] = ()
) -> tuple[set[str], dict[str, str]] | None:
    """The values to spill, these among them, and the registers of the rest.

    Colour, spill what is left over, and start again with the spill code in place.
    """
    live, costs = liveness(function), spill_costs(function)
    spilled = homed_in_memory(function).union(evicted)
    while budget.remaining:
        current = Round(Interference(function, live, spilled), costs)
        colours = method(current)
        failed = [node for node in current.free if colours[node] == SPILLED]
        victims = _victims(current.instance, colours, failed)
        if not victims:
            pairs = zip(current.ranges, colours, strict=True)
            chosen = {
                r.value.name: current.graph.registers[c] for r, c in pairs if r.whole and c >= 0
            }
            return spilled, chosen
        spilled.update(current.instance.names[node] for node in victims)
    return None


def _victims(instance: Instance, colours: Colours, failed: list[int]) -> set[int]:
    """Those that got no register; for one that cannot spill, its cheapest neighbour that can."""
    victims = {node for node in failed if instance.weights[node] is not None}
    for node in failed:
        if instance.weights[node] is None and victims.isdisjoint(instance.neighbours[node]):
            others = [n for n in instance.neighbours[node] if instance.weights[n] is not None]
            if others:
                wanted = instance.domains[node]
                victims.add(
                    min(others, key=lambda n: (not wanted >> colours[n] & 1, instance.penalties[n]))
                )
    return victims


def first_fit(current: Round) -> Colours:
    """In order of appearance, the first register that is free; what cannot spill goes first."""
    weights, ranges = current.instance.weights, current.ranges
    order = sorted(current.free, key=lambda node: (weights[node] is not None, ranges[node].first))
    return greedy.first_fit(current.instance, order, blocks=current.blocks)


def linear_scan(current: Round) -> Colours:
    """Poletto and Sarkar: intervals by their starts; where none fits, the last to end spills."""
    ranges, instance, blocks = current.ranges, current.instance, current.blocks
    colours = [SPILLED] * len(ranges)
    active: list[int] = []
    for node in sorted(current.free, key=lambda node: ranges[node].first):
        active = [other for other in active if ranges[other].last >= ranges[node].first]
        free = instance.domains[node]
        for other in active:
            free &= ~blocks[colours[other]]
        colours[node] = lowest(free)
        if not free:
            furthest = -1 if instance.weights[node] is None else ranges[node].last
            evicted: list[int] = []
            for register in members_of(instance.domains[node]):
                holders = [other for other in active if blocks[register] >> colours[other] & 1]
                end = min(-1 if instance.weights[n] is None else ranges[n].last for n in holders)
                if end > furthest:
                    furthest, evicted, colours[node] = end, holders, register
            for other in evicted:
                active.remove(other)
                colours[other] = SPILLED
        if colours[node] != SPILLED:
            active.append(node)
    return colours


def chaitin_briggs(current: Round) -> Colours:
    """Conservative coalescing, then optimistic colouring with spill cost over degree."""
    free = set(current.free)
    hottest = sorted(current.graph.copies, key=lambda copy: -copy[0])
    # A value that is read right after it is written gains nothing from a spill.
    weights = [
        None if each.last - each.first <= 1 else weight
        for each, weight in zip(current.ranges, current.instance.weights, strict=True)
    ]
    merged, merged_as = coalesce(
        replace(current.instance, weights=weights),
        [(one, other) for _, one, other in hottest if one in free and other in free],
    )
    colours = greedy.chaitin_briggs(merged, current.blocks)
    return [colours[node] for node in merged_as]
