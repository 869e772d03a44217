"""Finds registers where greedy colouring found none, at the price of moves."""

from collections.abc import Iterator

from minspill.models.program.flow import Flow
from minspill.solver.program.bridge import Unrealisable
from minspill.solver.program.colouring import Colourer
from minspill.solver.program.masks import Masks, Span, colours_in

_MOST_TRIES = 5_000  # for one run


def repair(masks: Masks, colourer: Colourer) -> None:
    """Afterwards every span has a colour. Raises `Unrealisable`."""
    flow, spans = masks.flow, colourer.wishes.spans
    for span in [each for each in spans if each.colour is None]:
        if span.at_home:
            raise Unrealisable
        if len(colourer.unit_of[span].spans) == 1 and not span.friends:
            _chop(masks, colourer, span)
    runs = {
        flow.run(at // 2) for s in spans if s.colour is None for at in range(s.first, s.last + 1)
    }
    runs.update(flow.run(step) for step in _port_conflicts(flow, spans))
    if not runs:
        return
    inside: dict[tuple[int, int], list[Span]] = {run: [] for run in sorted(runs)}
    borders = sorted({border for first, last in runs for border in (first, last + 1)})
    for span in list(spans):
        for part in _split(masks, spans, span, [b for b in borders if span.first < b <= span.last]):
            if (run := flow.run(part.first // 2)) in inside:
                inside[run].append(part)
    for parts in inside.values():
        _RunSearch(flow, colourer, parts).solve()


def _split(masks: Masks, spans: list[Span], span: Span, borders: list[int]) -> list[Span]:
    parts = [span]
    for border in borders:
        earlier = parts[-1]
        later = Span(span.strand, border, earlier.last, colour=span.colour, chosen=span.chosen)
        later.operands = [ref for ref in earlier.operands if 2 * ref.step >= border]
        earlier.operands = [ref for ref in earlier.operands if 2 * ref.step < border]
        later.consumed, earlier.consumed = earlier.consumed, False
        later.at_home, earlier.last = span.at_home, border - 1
        parts.append(later)
    for part in parts if borders else ():
        part.allowed = masks.allowed(part)
    spans += parts[1:]
    return parts


def _chop(masks: Masks, colourer: Colourer, span: Span) -> None:
    """Cover a span with the longest parts for which a register is free."""
    borders, mask, station = [], -1, span.first
    while station <= span.last:
        last = min(span.last, masks.flow.run(station // 2)[1])
        operands = [ref for ref in span.operands if station // 2 <= ref.step <= last // 2]
        probe = Span(span.strand, station, last, operands, chosen=span.chosen)
        probe.allowed = masks.allowed(probe)
        here = colourer.free([probe])
        if not mask & here:
            borders += [station] if station > span.first else []
            mask = -1
        mask, station = mask & here, last + 1
    for part in _split(masks, colourer.wishes.spans, span, borders):
        colourer.paint([part], colourer.free([part]))


def _port_conflicts(flow: Flow, spans: list[Span]) -> Iterator[int]:
    accesses: dict[int, list[Span]] = {}
    for span in spans if flow.machine.ports else ():
        for ref in span.operands:
            accesses.setdefault(ref.step, []).append(span)
    return (step for step, each in accesses.items() if _clashes_on_port(flow, step, each))


def _clashes_on_port(flow: Flow, step: int, spans: list[Span]) -> bool:
    machine = flow.machine
    sides: tuple[set[str], set[str]] = (set(), set())
    for span in spans:
        for ref in span.operands:
            if ref.step == step and span.colour is not None:
                sides[ref == span.strand.birth].add(machine.registers[span.colour].name)
    return any(
        len(side.intersection(machine.allowed(p))) > 1 for p in machine.ports for side in sides
    )


class _RunSearch:
    """Colours everything in one run afresh, by backtracking, changing as little as it can."""

    def __init__(self, flow: Flow, colourer: Colourer, spans: list[Span]) -> None:
        self.flow, self.colourer, self.spans = flow, colourer, spans
        self.previous = {span: span.colour for span in spans}
        self.tries = 0
        units: dict[object, list[Span]] = {}
        for span in spans:
            units.setdefault(span if span.at_home else colourer.unit_of.get(span, span), []).append(
                span
            )
        self.units = sorted(
            ((self.allowed(unit), unit) for unit in units.values()), key=self.urgency
        )

    def allowed(self, unit: list[Span]) -> int:
        mask = -1
        for span in unit:
            bonded = self.colourer.unit_of.get(span)
            leaves_run = bonded is not None and any(other not in unit for other in bonded.spans)
            if span.at_home or leaves_run:
                if span.colour is None:
                    raise Unrealisable
                mask &= 1 << span.colour
            mask &= span.allowed
        return mask

    def urgency(self, entry: tuple[int, list[Span]]) -> tuple[int, int, bool]:
        mask, unit = entry
        length = sum(span.last - span.first + 1 for span in unit)
        return mask.bit_count(), -length, unit[0].colour is None

    def solve(self) -> None:
        for span in self.spans:
            span.colour = None
        if not self.place(0):
            raise Unrealisable

    def place(self, depth: int) -> bool:
        if depth == len(self.units):
            return True
        mask, unit = self.units[depth]
        blocks, wanted_by_others = self.colourer.blocks, 0
        for other in self.spans:
            for span in unit:
                if other not in unit and span.first <= other.last and other.first <= span.last:
                    if other.colour is not None:
                        mask &= ~blocks[other.colour] | (
                            self.can_share(span, other) << other.colour
                        )
                    elif (colour := self.previous[other]) is not None:
                        wanted_by_others |= blocks[colour]
        own = self.previous[unit[0]]
        for colour in sorted(colours_in(mask), key=lambda c: (c != own, wanted_by_others >> c & 1)):
            self.tries += 1
            if self.tries > _MOST_TRIES:
                raise Unrealisable
            for span in unit:
                span.colour = colour
            if not self.clashes(unit) and self.place(depth + 1):
                return True
        for span in unit:
            span.colour = None
        return False

    def can_share(self, one: Span, other: Span) -> bool:
        if one.strand is not other.strand:
            return False
        for this, that in ((one, other), (other, one)):
            outlived = that.last > this.last or that.consumed or one.strand.child is not None
            if this.consumed and outlived:
                return False
        both = {ref.step for ref in one.operands} & {ref.step for ref in other.operands}
        return not any(self.flow.steps[step].instruction.distinct for step in both)

    def clashes(self, unit: list[Span]) -> bool:
        steps = (
            {ref.step for span in unit for ref in span.operands} if self.flow.machine.ports else ()
        )
        return any(_clashes_on_port(self.flow, step, self.spans) for step in steps)
