"""Configurations for a layout: which register has which shape, from where."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow, Ref, Strand
from minspill.models.program.layout import Layout
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import loses_shape
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.masks import Span

T = TypeVar("T")
Shapes = dict[str, str]  # by register


class _Hoister:
    """Carries what stations need backwards, up to the gaps that reconfigure."""

    def __init__(self, flow: Flow, stops: set[Gap]) -> None:
        self.stops = stops
        self.passed: list[tuple[int, int]] = []  # the pairs of stations that needs went between
        # For each station, those right before it, with the open gap between, if there is one.
        self.before: list[list[tuple[int, Gap | None]]] = []
        for number, step in enumerate(flow.steps):
            gap = step.gap if step.open else None
            self.before.append([(2 * number - 1, gap)] if step.position >= 0 else [])
            self.before.append([(2 * number, None)])
        for crossing in flow.crossings:
            gap = crossing.gap if crossing.edge.splittable else None
            self.before[2 * crossing.target.entry].append((2 * crossing.source.exit + 1, gap))

    def hoist(
        self, needs: list[T], starts: Iterable[int], absorb: Callable[[int, T, T], T | None]
    ) -> list[Gap | None]:
        """`absorb` joins needs to an earlier station's, or refuses. `needs` is changed.

        Gives the open gap nearest to the first refusal, or nothing if there was no refusal.
        """
        stack: list[tuple[int, Gap | None]] = [(at, None) for at in starts if needs[at]]
        while stack:
            station, nearest = stack.pop()
            for earlier, gap in self.before[station]:
                if gap not in self.stops:
                    joined = absorb(earlier, needs[earlier], needs[station])
                    if joined is None:
                        return [gap or nearest]
                    self.passed.append((earlier, station))
                    if joined != needs[earlier]:
                        needs[earlier] = joined
                        stack.append((earlier, gap or nearest))
        return []


def _can_have(flow: Flow, station: int, shape: str) -> bool:
    """Whether a shape could be configured at a station, given the gaps before it."""
    first = flow.steps[station // 2].run_first
    steps = flow.steps[first : (station + 1) // 2]
    if first == 0 or shape in flow.steps[first].illegal:
        return False
    return not any(loses_shape(step.instruction, shape) for step in steps)


def _joined(flow: Flow, station: int, own: Shapes, later: Shapes) -> Shapes | None:
    for register, shape in later.items() - own.items():
        is_taken = not own.keys().isdisjoint(flow.machine.overlapping[register])
        if is_taken or not _can_have(flow, station, shape):
            return None
    return own | later


def configure(flow: Flow, layout: Layout, planned: set[Gap] | None) -> None:
    """Reconfigure at the planned gaps, and as early as possible wherever else it is needed."""
    _vacate_for_results(flow, layout)
    needs = [
        {register: s.value.shape for register, s in each.registers.items() if s.value.shape}
        for each in layout.stations
    ]
    hoister = _Hoister(flow, set(planned or ()))
    stations, absorb = range(len(needs)), partial(_joined, flow)
    while refused := hoister.hoist(hoisted := list(needs), stations, absorb):
        if refused[0] is None:
            raise Unrealisable
        hoister.stops.add(refused[0])
    for gap, earlier, later, strand in _passing_through(flow, layout):
        if not _has_way_through(layout, hoisted, gap in hoister.stops, earlier, later, strand):
            hoisted = _with_one_more(flow, hoister, hoisted, earlier, strand)
    layout.stations = [
        each._replace(shapes=shapes) for each, shapes in zip(layout.stations, hoisted, strict=True)
    ]


def _vacate_for_results(flow: Flow, layout: Layout) -> None:
    """A register that a result of another shape will take gives up a content that nothing reads."""
    stations = layout.stations
    for number, step in enumerate(flow.steps):
        held, then = stations[2 * number].registers, stations[2 * number + 1].registers
        places = [
            layout.operands.get(Ref(number, n)) for n in range(len(step.instruction.operands))
        ]
        read = [p for p, o in zip(places, step.instruction.operands, strict=True) if o.reads]
        kept = {
            register: strand
            for register, strand in held.items()
            if register in read or then.get(register, strand).value.shape == strand.value.shape
        }
        if step.open and kept != held:
            stations[2 * number] = stations[2 * number]._replace(registers=kept)


def _passing_through(flow: Flow, layout: Layout) -> Iterator[tuple[Gap, int, int, Strand]]:
    """The shaped strands that a gap must fetch only to store them, with its two stations."""
    gaps = [(s.gap, 2 * n - 1, 2 * n) for n, s in enumerate(flow.steps) if s.open]
    gaps += [(c.gap, 2 * c.source.exit + 1, 2 * c.target.entry) for c in flow.crossings]
    origins = {(c.gap, t): s for c in flow.crossings for s, ends in c.links.items() for t in ends}
    for gap, earlier, later in gaps:
        before, after = layout.stations[earlier], layout.stations[later]
        may_store = gap.on_edge or after.slots is not before.slots
        for slot, (target, home) in after.slots.items() if may_store else ():
            strand = origins.get((gap, target), target)
            is_held = strand in before.registers.values() or target in after.registers.values()
            if strand.value.shape and not is_held and before.slots.get(slot) != (strand, home):
                yield gap, earlier, later, strand


def _has_way_through(
    layout: Layout,
    shapes: list[Shapes],
    reconfigures: bool,
    earlier: int,
    later: int,
    strand: Strand,
) -> bool:
    shape, registers = strand.value.shape, strand.register_class.registers
    if reconfigures:
        after = {shapes[later].get(register, shape) for register in registers}
        return shape in after or shape in shapes[earlier].values()
    held, then = (layout.stations[at].registers for at in (earlier, later))
    idle = (r for r in registers if r not in held or held[r] is not then.get(r))
    return shape in map(shapes[earlier].get, idle)


def _with_one_more(
    flow: Flow, hoister: _Hoister, shapes: list[Shapes], station: int, strand: Strand
) -> list[Shapes]:
    """Give the strand's shape to another register at a station, if no more stops are needed."""
    for register in strand.register_class.registers:
        joined = _joined(flow, station, shapes[station], {register: strand.value.shape or ""})
        if joined and joined != shapes[station]:
            trial = [*shapes[:station], joined, *shapes[station + 1 :]]
            if not hoister.hoist(trial, [station], partial(_joined, flow)):
                return trial
    return shapes


def palettes(flow: Flow, plan: Plan, spans: list[Span]) -> list[Shapes] | None:
    """For each station, a share of the registers for each shape that lasts until the plan
    reconfigures. None if the plan has no such shares."""
    classes = {name for name, _ in flow.shaped_classes}
    if plan.reconfigures is None or len(classes) != 1:
        return None
    registers = flow.machine.allowed(classes.pop())
    needs: list[Counter[str]] = [Counter() for _ in range(2 * len(flow.steps))]
    for span in spans:
        is_copy = any(friend.first < span.first for friend in span.friends)
        if (shape := span.strand.value.shape) and not is_copy:
            for station in range(span.first, span.last + 1):
                needs[station][shape] += 1
    hoister = _Hoister(flow, plan.reconfigures)
    hoister.hoist(needs, range(len(needs)), lambda _, own, later: own | later)
    region = [[station] for station in range(len(needs))]
    for one, other in hoister.passed:
        small, large = sorted((region[one], region[other]), key=len)
        if small is not large:
            large += small
            for station in small:
                region[station] = large
    shares: dict[int, Shapes] = {}
    for stations in region:
        if id(stations) not in shares:
            most: Counter[str] = Counter()
            for station in stations:
                most |= needs[station]
            if most.total() > len(registers):
                return None
            shapes = sorted(most.elements())
            shares[id(stations)] = dict(zip(registers, shapes * len(registers), strict=False))
    return [shares[id(stations)] for stations in region]
