"""Sets of registers as bit masks, and which of them suit a span."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from minspill.models.graph.instance import members_of
from minspill.models.program.flow import Flow, Ref, Strand
from minspill.models.program.pressure import banks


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


class Masks:
    """A register's colour is its position in the machine."""

    def __init__(self, flow: Flow, withheld: Collection[str]) -> None:
        self.flow = flow
        self.colour = {each.name: colour for colour, each in enumerate(flow.machine.registers)}
        self.blocks = [self.overlapping([name]) for name in self.colour]
        self.withheld = self.overlapping(withheld)
        machine = flow.machine
        self.taxed = self.overlapping(each.name for each in machine.registers if each.first_use)
        self.aliased = any(mask.bit_count() > 1 for mask in self.blocks)
        self.slow = self.of(machine.allowed(machine.slow)) if machine.slow else 0
        self.ports = [self.of(machine.allowed(port)) for port in machine.ports]
        self.ported = self.of(name for port in machine.ports for name in machine.allowed(port))
        self.quick = self.of(self.colour) & ~(self.slow | self.ported)
        self.rivals = [0] * len(self.colour)  # the other registers on the same ports
        for port in self.ports:
            for colour in members_of(port):
                self.rivals[colour] |= port & ~(1 << colour)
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

    def bank(self, strand: Strand) -> int:
        """The registers that its class can exchange contents with, through any other classes."""
        own = self.within(strand)
        return next((bank for bank in self._banks if bank & own), 0)

    @cached_property
    def _banks(self) -> list[int]:
        return [self.of(bank.units & self.colour.keys()) for bank in banks(self.flow)][::-1]

    def operand(self, strand: Strand, ref: Ref) -> int:
        mask = self.within(strand, self.flow.operand(ref).within)
        if self.slow and strand.birth and ref != strand.birth and not self.flow.operand(ref).blind:
            is_glued = self.flow.steps[ref.step].run_first <= strand.birth.step
            if is_glued and self.is_adjacent(strand.birth.step, ref.step):
                return mask & ~self.slow  # no wait could go between
        return mask

    def is_adjacent(self, earlier: int, later: int) -> bool:
        """Whether both steps emit code, and perhaps none between them does."""
        instructions = (self.flow.steps[step].instruction for step in (earlier, later))
        between = self._emitted[later - 1] - self._emitted[earlier]
        return not between and not any(each.silent for each in instructions)

    @cached_property
    def _emitted(self) -> list[int]:
        """Up to each step, the instructions that are sure to emit code."""
        instructions = (step.instruction for step in self.flow.steps)
        return list(accumulate(int(not (each.silent or each.recipe)) for each in instructions))

    @cached_property
    def cells(self) -> list[int]:
        """The registers, in sets that no class tells apart."""
        cells = [self.of(self.colour)]
        for mask in (self.of(each.registers) for each in self.flow.machine.classes):
            cells = [part for cell in cells for part in (cell & mask, cell & ~mask) if part]
        return cells

    def allowed(self, span: Span) -> int:
        mask = self.legal(span)
        return mask & ~self.withheld or mask

    def legal(self, span: Span) -> int:
        """Withheld registers included."""
        strand = span.strand
        mask = self.within(strand, span.chosen) & ~self._clobbered(span)
        for ref in span.operands:
            mask &= self.operand(strand, ref)
        if self.palettes and strand.value.shape:
            for palette in (self.palettes[span.first], self.palettes[span.last]):
                mask &= self.of(
                    name for name, shape in palette.items() if shape == strand.value.shape
                )
        return mask

    def _clobbered(self, span: Span) -> int:
        """What is lost at the steps that the span passes through."""
        strand = span.strand
        start = max(span.first, strand.first)  # an early result is still written after clobbers
        inherited = strand.parent is not None and start == strand.first
        return self.clobbered_between(start - inherited, span.last)

    def clobbered_between(self, first: int, last: int) -> int:
        index = bisect_left(self._clobbering, (first + 1) // 2)
        mask = 0
        while index < len(self._clobbering) and 2 * self._clobbering[index] < last:
            mask |= self._destroyed[index]
            index += 1
        return mask
