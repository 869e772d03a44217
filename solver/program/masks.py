"""Sets of registers as bit masks, and which of them suit a span."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from minspill.models.program.flow import Flow, Ref, Strand


@dataclass(eq=False, slots=True)
class Span:
    """A content in one register, or one slot, from one station to another."""

    strand: Strand
    first: int
    last: int
    operands: list[Ref] = field(default_factory=list)
    allowed: int = 0  # a bit for each colour
    colour: int | None = None
    chosen: str | None = None  # the register, if the plan dictates it
    # Other spans of the same content that it may overlap in one register.
    friends: list["Span"] = field(default_factory=list)
    consumed: bool = False  # overwritten by the instruction at `last`
    at_home: bool = False  # an unsplittable value in its register


def colours_in(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Masks:
    """A register's colour is its position in the machine."""

    def __init__(self, flow: Flow, withheld: Collection[str]) -> None:
        self.flow = flow
        self.colour = {each.name: colour for colour, each in enumerate(flow.machine.registers)}
        self.blocks = [self.overlapping([name]) for name in self.colour]
        self.withheld = self.overlapping(withheld)
        self.palettes: list[dict[str, str]] | None = None  # each station's shapes, by register
        self._within: dict[tuple[str, str | None], int] = {}
        clobbers = {
            n: s.instruction.clobbers for n, s in enumerate(flow.steps) if s.instruction.clobbers
        }
        destroyed = {each: self.overlapping(each) for each in set(clobbers.values())}
        self._clobbering = list(clobbers)
        self._destroyed = [destroyed[each] for each in clobbers.values()]

    def of(self, names: Iterable[str]) -> int:
        return sum({1 << self.colour[name] for name in names})

    def overlapping(self, names: Iterable[str]) -> int:
        return self.of(other for name in names for other in self.flow.machine.overlapping[name])

    def within(self, strand: Strand, within: str | None = None) -> int:
        key = (strand.register_class.name, within)
        if key not in self._within:
            self._within[key] = self.of(self.flow.machine.allowed(*key))
        return self._within[key]

    def operand(self, strand: Strand, ref: Ref) -> int:
        return self.within(strand, self.flow.operand(ref).within)

    def allowed(self, span: Span) -> int:
        strand = span.strand
        mask = self.within(strand, span.chosen) & ~self._clobbered(span)
        for ref in span.operands:
            mask &= self.operand(strand, ref)
        if self.palettes and strand.value.shape:
            for palette in (self.palettes[span.first], self.palettes[span.last]):
                mask &= self.of(
                    name for name, shape in palette.items() if shape == strand.value.shape
                )
        return mask & ~self.withheld or mask

    def _clobbered(self, span: Span) -> int:
        """What is lost at the steps that the span passes through."""
        strand = span.strand
        start = max(span.first, strand.first)  # an early result is still written after clobbers
        inherited = strand.parent is not None and start == strand.first
        index = bisect_left(self._clobbering, (start + (not inherited)) // 2)
        mask = 0
        while index < len(self._clobbering) and 2 * self._clobbering[index] < span.last:
            mask |= self._destroyed[index]
            index += 1
        return mask
