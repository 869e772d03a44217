"""Configurations for a layout: which register has which shape, from where."""

from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow
from minspill.models.program.layout import Layout
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import loses_shape
from minspill.solver.program.bridge import Unrealisable
from minspill.solver.program.masks import Span

T = TypeVar("T")
Shapes = dict[str, str]  # by register


def _predecessors(flow: Flow) -> list[list[tuple[int, Gap | None]]]:
    """For each station, those right before it, with the open gap between, if there is one."""
    before: list[list[tuple[int, Gap | None]]] = []
    for number, step in enumerate(flow.steps):
        gap = step.gap if step.open else None
        before += [[(2 * number - 1, gap)] if step.position >= 0 else [], [(2 * number, None)]]
    for crossing in flow.crossings:
        gap = crossing.gap if crossing.edge.splittable else None
        before[2 * crossing.target.entry].append((2 * crossing.source.exit + 1, gap))
    return before


def _hoist(
    flow: Flow, needs: list[T], stops: set[Gap], absorb: Callable[[int, T, T], T | None]
) -> tuple[list[T], list[tuple[int, int]], Gap | None]:
    """Carry each station's needs backwards up to the `stops`.

    `absorb` joins them to an earlier station's, or refuses. Gives the needs, the pairs of
    stations that they passed between, and the gap nearest to the first refusal, if any.
    """
    needs = list(needs)
    passed: list[tuple[int, int]] = []
    predecessors = _predecessors(flow)
    stack: list[tuple[int, Gap | None]] = [(at, None) for at, need in enumerate(needs) if need]
    while stack:
        station, nearest = stack.pop()
        for earlier, gap in predecessors[station]:
            if gap not in stops:
                joined = absorb(earlier, needs[earlier], needs[station])
                if joined is None:
                    if (gap or nearest) is None:
                        raise Unrealisable
                    return needs, passed, gap or nearest
                passed.append((earlier, station))
                if joined != needs[earlier]:
                    needs[earlier] = joined
                    stack.append((earlier, gap or nearest))
    return needs, passed, None


def _can_have(flow: Flow, station: int, shape: str) -> bool:
    """Whether a shape could be configured at a station, given the gaps before it."""
    first = flow.steps[station // 2].run_first
    steps = flow.steps[first : (station + 1) // 2]
    if first == 0 or shape in flow.steps[first].illegal:
        return False
    return not any(loses_shape(step.instruction, shape) for step in steps)


def configure(flow: Flow, layout: Layout, planned: set[Gap] | None) -> None:
    """Reconfigure at the planned gaps, and as early as possible wherever else it is needed."""
    needs = [
        {register: s.value.shape for register, s in each.registers.items() if s.value.shape}
        for each in layout.stations
    ]
    overlapping = flow.machine.overlapping

    def absorb(station: int, own: Shapes, later: Shapes) -> Shapes | None:
        for register, shape in later.items():
            clash = any(r in own for r in overlapping[register] if r != register)
            if clash or own.get(register, shape) != shape or not _can_have(flow, station, shape):
                return None
        return own | later

    stops = set(planned or ())
    while True:
        hoisted, _, refused = _hoist(flow, needs, stops, absorb)
        if refused is None:
            break
        stops.add(refused)
    layout.stations = [
        each._replace(shapes=shapes) for each, shapes in zip(layout.stations, hoisted, strict=True)
    ]


def palettes(flow: Flow, plan: Plan, spans: list[Span]) -> list[Shapes] | None:
    """For each station, a share of the registers for each shape that lasts until the plan
    reconfigures. None if the plan has no such shares."""
    classes = {name for name, _ in flow.shaped_classes}
    if plan.reconfigures is None or len(classes) != 1:
        return None
    registers = flow.machine.allowed(classes.pop())
    demands: list[Counter[str]] = [Counter() for _ in range(2 * len(flow.steps))]
    for span in spans:
        is_copy = any(friend.first < span.first for friend in span.friends)
        if (shape := span.strand.value.shape) and not is_copy:
            for station in range(span.first, span.last + 1):
                demands[station][shape] += 1
    needs, passed, _ = _hoist(flow, demands, plan.reconfigures, lambda _, own, later: own | later)
    region = [[station] for station in range(len(needs))]
    for one, other in passed:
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
