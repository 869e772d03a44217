"""Belady's rule, evict what is needed last, carried across control flow as by Braun and Hack."""

import math
from bisect import bisect_right
from collections.abc import Collection
from heapq import heapify, heappop, heappush

from minspill.ir.program.allocation import Allocation
from minspill.ir.program.frequencies import loops_around
from minspill.ir.program.function import Function
from minspill.models.program import capacity
from minspill.models.program.flow import Flow, Strand, Stretch
from minspill.models.program.plan import Plan, Range
from minspill.models.program.pressure import Bank, loses_shape, merged, needs
from minspill.solver.budget import Budget
from minspill.solver.program.eviction import evicting
from minspill.solver.program.heuristics.overflows import Excess, excesses
from minspill.solver.program.heuristics.realise import plan_from, realise
from minspill.solver.program.heuristics.whole_values import decide, first_fit

_LOOP_EXIT = 1_000_000  # the length of an edge out of a loop, so that uses after it come last


def furthest_next_use(function: Function, budget: Budget) -> Allocation | None:
    """The rule only counts registers. Where that is not enough, values are evicted for life."""
    flow = Flow(function)
    resident = _Evictions(flow).resident()
    plan = plan_from(flow, resident)
    if allocation := realise(flow, plan, budget):
        return allocation
    stuck = [*_homeless(flow, plan, budget), *_on_closed_edges(flow, resident)]
    resident |= {strand: [] for strand in stuck}
    return realise(flow, plan_from(flow, resident), budget) if stuck else None


def _homeless(flow: Flow, plan: Plan, budget: Budget) -> list[Strand]:
    """Unsplittable values for which no one register is free throughout."""
    found = decide(first_fit, flow.function, budget, plan.evicted)
    names = found[0] - plan.evicted if found else set()
    return [s for s in flow.strands if s.value.name in names and not s.value.splittable]


def _on_closed_edges(flow: Flow, evicted: Collection[Strand]) -> list[Strand]:
    """What is evicted somewhere, and crosses an edge that takes no code."""
    crossing = {s for each in flow.crossings if not each.edge.splittable for s in each.links}
    return [
        strand
        for family in flow.families
        if not crossing.isdisjoint(family) and any(each in evicted for each in family)
        for strand in family
    ]


class _Evictions:
    """A strand's idle spell `n` comes before its demand `n`, and is evicted whole or not at all."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.demands = evicting(flow, flow.strands).resident
        self.starts = {s: [first for first, _ in each] for s, each in self.demands.items()}
        self.out: dict[Strand, set[int]] = {strand: set() for strand in flow.strands}
        self.movable = {
            strand
            for family in flow.families
            if all(each.homes or each.recipe for each in family)
            for strand in family
        }
        self.sources: dict[Strand, list[Strand]] = {}
        for crossing in flow.crossings:
            for source, targets in crossing.links.items():
                for target in targets:
                    self.sources.setdefault(target, []).append(source)
        self.loops = _loops(flow)
        self.beyond = self._distances_beyond()
        self.overflows = self._overflows()

    def resident(self) -> dict[Strand, list[Range]]:
        for stretch in self.flow.stretches:
            self._enter(stretch)
            for strand in stretch.strands:
                self._lose_shape(strand)
            arriving = sorted(stretch.strands, key=lambda strand: -strand.first)
            present: list[Strand] = []
            for overflow in self.overflows[stretch]:
                station = overflow.limit.station
                while arriving and arriving[-1].first <= station:
                    present.append(arriving.pop())
                present = [strand for strand in present if strand.last >= station]
                self._relieve(overflow, present)
        return {strand: self._ranges(strand) for strand, out in self.out.items() if out}

    def _ranges(self, strand: Strand) -> list[Range]:
        demands = self.demands[strand]
        firsts = [strand.first, *(last + 1 for _, last in demands)]
        lasts = [*(first - 1 for first, _ in demands), strand.last]
        spells = enumerate(zip(firsts, lasts, strict=True))
        kept = [(a, b) for spell, (a, b) in spells if a <= b and spell not in self.out[strand]]
        return merged(demands + kept)

    def _overflows(self) -> dict[Stretch, list[Excess]]:
        flow = self.flow
        found: dict[str, list[Excess]] = {stretch.block.name: [] for stretch in flow.stretches}
        for each in excesses(flow):
            found[flow.steps[each.limit.station // 2].block.name].append(each)
        return {
            stretch: sorted(found[stretch.block.name], key=lambda each: each.limit.station)
            for stretch in flow.stretches
        }

    # Distances

    def _distances_beyond(self) -> dict[Strand, float]:
        """From each strand's end to the nearest demand on what it becomes, by Dijkstra's method."""
        flow = self.flow
        earlier: dict[Strand, list[tuple[Strand, int]]] = {
            strand: [(strand.parent, 0)] if strand.parent else [] for strand in flow.strands
        }
        for crossing in flow.crossings:
            length = _LOOP_EXIT * len(self.loops[crossing.source] - self.loops[crossing.target])
            for source, targets in crossing.links.items():
                for target in targets:
                    earlier[target].append((source, length))
        queue = [(starts[0] - s.first, s.number) for s, starts in self.starts.items() if starts]
        heapify(queue)
        beyond = dict.fromkeys(flow.strands, math.inf)
        while queue:
            distance, number = heappop(queue)
            for source, length in earlier.pop(flow.strands[number], ()):
                if distance + length < beyond[source]:
                    beyond[source] = distance + length
                    through = distance + length + source.last - source.first + 1
                    heappush(queue, (through, source.number))
        return beyond

    def _distance(self, strand: Strand, station: int) -> float:
        starts = self.starts[strand]
        spell = bisect_right(starts, station)
        if spell < len(starts):
            return starts[spell] - station
        return strand.last + 1 - station + self.beyond[strand]

    # Decisions

    def _spell(self, strand: Strand, station: int) -> int | None:
        """The idle spell that a station is in; None if an instruction needs the strand there."""
        spell = bisect_right(self.starts[strand], station)
        return None if spell and self.demands[strand][spell - 1][1] >= station else spell

    def _evict(self, strand: Strand, spell: int) -> None:
        self.out[strand].add(spell)
        while strand.child and self._spell(strand, strand.last) == spell:
            strand, spell = strand.child, 0
            self.out[strand].add(spell)

    def _is_out(self, strand: Strand, station: int) -> bool:
        return bool(self.out[strand]) and self._spell(strand, station) in self.out[strand]

    def _arrivals(self, strand: Strand) -> list[bool]:
        """Whether it is in a register on each edge from a block that is already decided."""
        decided = (s for s in self.sources.get(strand, ()) if s.last < strand.first)
        return [not self._is_out(source, source.last) for source in decided]

    def _enter(self, stretch: Stretch) -> None:
        """A block starts with what some predecessor has; a loop also loads what it will use."""
        is_header = stretch in self.loops[stretch]
        unused = []
        for strand in stretch.entering.values():
            in_loop = is_header and self._distance(strand, strand.first) < _LOOP_EXIT
            if strand in self.movable and not in_loop:
                if any(self._arrivals(strand)):
                    unused.append(strand)
                else:
                    self._evict(strand, 0)
        if is_header:
            self._make_room_in_loop(stretch, unused)

    def _make_room_in_loop(self, header: Stretch, unused: list[Strand]) -> None:
        """What a loop does not use stays in a register only if the loop's peak leaves room."""
        peaks: dict[Bank, int] = {}
        for stretch, around in self.loops.items():
            for bank, _, excess in self.overflows[stretch] if header in around else ():
                peaks[bank] = max(peaks.get(bank, 0), excess)
        furthest = sorted(unused, key=lambda strand: -self._distance(strand, strand.first))
        for bank, excess in peaks.items():
            gone = (s for s in header.entering.values() if self._is_out(s, s.first))
            excess -= sum(capacity.weight_in(bank, strand) for strand in gone)
            for strand in furthest:
                weight = capacity.weight_in(bank, strand)
                if excess > 0 and weight and not self._is_out(strand, strand.first):
                    self._evict(strand, 0)
                    excess -= weight

    def _lose_shape(self, strand: Strand) -> None:
        first = strand.first + (strand.birth is not None)
        for station in range(first | 1, strand.last + 1, 2) if strand.value.shape else ():
            lost = loses_shape(self.flow.steps[station // 2].instruction, strand.value.shape)
            if lost and (spell := self._spell(strand, station)) is not None:
                self._evict(strand, spell)

    def _relieve(self, overflow: Excess, present: list[Strand]) -> None:
        bank, limit, excess = overflow
        station = limit.station
        candidates = []
        for strand in present:
            weight = capacity.weight_in(bank, strand)
            if weight and strand in self.movable and not (limit.lost and _born(strand, station)):
                spell = self._spell(strand, station)
                if spell is None and self._is_overwritten(strand, station):
                    spell = self._spell(strand, station + 1)
                if spell in self.out[strand]:
                    excess -= weight
                elif spell is not None:
                    candidates.append((strand, spell))

        def urgency(candidate: tuple[Strand, int]) -> tuple[bool, float]:
            """At a block's entry, what every predecessor has in a register is kept first."""
            strand, _ = candidate
            partial = station == strand.first and not all(self._arrivals(strand))
            header = any(source.last > station for source in self.sources.get(strand, ()))
            return partial and not header, self._distance(strand, station)

        for strand, spell in sorted(candidates, key=urgency, reverse=True) if excess > 0 else ():
            if excess > 0:
                self._evict(strand, spell)
                excess -= capacity.weight_in(bank, strand)

    def _is_overwritten(self, strand: Strand, station: int) -> bool:
        """Whether it would need a second register to outlive the instruction that reads it."""
        return (strand.last > station or strand.child is not None) and any(
            2 * need.step == station and need.consumed >= need.copies > 0
            for need in needs(self.flow, strand)
        )


def _born(strand: Strand, station: int) -> bool:
    return strand.birth is not None and strand.first == station


def _loops(flow: Flow) -> dict[Stretch, set[Stretch]]:
    """For each block, the headers of the loops around it."""
    position = {stretch: number for number, stretch in enumerate(flow.stretches)}
    predecessors: list[list[int]] = [[] for _ in position]
    for crossing in flow.crossings:
        predecessors[position[crossing.target]].append(position[crossing.source])
    return {
        stretch: {flow.stretches[header] for header in headers}
        for stretch, headers in zip(flow.stretches, loops_around(predecessors), strict=True)
    }
