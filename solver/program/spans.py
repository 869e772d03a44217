"""Stretches of a plan that each want one register, and the reasons to give two the same."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from minspill.models.program.flow import Flow, Ref, Strand
from minspill.models.program.plan import Plan, Range
from minspill.solver.program.bridge import Unrealisable


@dataclass(eq=False, slots=True)
class Span:
    strand: Strand
    first: int
    last: int
    allowed: int  # a bit for each colour
    operands: list[Ref] = field(default_factory=list)
    colour: int | None = None
    # Other spans of the same content that it may overlap in one register.
    friends: list["Span"] = field(default_factory=list)
    consumed: bool = False  # overwritten by the instruction at `last`
    at_home: bool = False  # an unsplittable value in its register


@dataclass
class Wishes:
    spans: list[Span] = field(default_factory=list)
    bonds: list[tuple[Span, Span]] = field(default_factory=list)  # must have one colour
    affinities: list[tuple[int, Span, Span]] = field(default_factory=list)  # with what is saved


def register_wishes(flow: Flow, plan: Plan) -> Wishes:
    return _SpanMaker(flow, plan).wishes


class _SpanMaker:
    def __init__(self, flow: Flow, plan: Plan) -> None:
        self.flow, self.plan, self.wishes = flow, plan, Wishes()
        machine = flow.machine
        bits = {register.name: 1 << index for index, register in enumerate(machine.registers)}
        withheld = {other for name in plan.withheld for other in machine.overlapping[name]}

        @cache
        def mask(register_class: str, within: str | None = None) -> int:
            names = machine.allowed(register_class, within)
            return sum(bits[n] for n in [name for name in names if name not in withheld] or names)

        @cache
        def destroyed(clobbers: tuple[str, ...]) -> int:
            return sum({bits[other] for name in clobbers for other in machine.overlapping[name]})

        self.bits, self.mask = bits, mask
        self.clobbering = [n for n, step in enumerate(flow.steps) if step.instruction.clobbers]
        self.destroyed = [destroyed(flow.steps[n].instruction.clobbers) for n in self.clobbering]
        self.sealed = {
            station
            for crossing in flow.crossings
            if not crossing.edge.splittable
            for station in (2 * crossing.source.exit + 1, 2 * crossing.target.entry)
        }
        self.serving: dict[tuple[Ref, bool], Span] = {}  # by operand, and whether it is written
        self.firsts: dict[Strand, Span] = {}
        self.lasts: dict[Strand, Span] = {}
        self.homes: dict[str, Span] = {}
        for strand in flow.strands:
            for first, last in self.ranges(strand):
                self.add_range(strand, first, last)
        self.link()

    def ranges(self, strand: Strand) -> list[Range]:
        """An evicted unsplittable value is fetched anew for each run."""
        ranges = self.plan.ranges(strand)
        if strand.value.name not in self.plan.evicted:
            return ranges
        runs = sorted({self.flow.run(ref.step) for ref in strand.refs})
        parts = ((max(a, first), min(b, last)) for a, b in ranges for first, last in runs)
        return [(first, last) for first, last in parts if first <= last]

    def span(self, strand: Strand, first: int, last: int) -> Span:
        span = Span(strand, first, last, self.mask(strand.register_class.name))
        if chosen := self.plan.registers.get(strand.value.name):
            span.allowed = self.bits[chosen]
        self.wishes.spans.append(span)
        return span

    def operand_mask(self, strand: Strand, ref: Ref) -> int:
        return self.mask(strand.register_class.name, self.flow.operand(ref).within)

    def is_plain(self, read: Ref) -> bool:
        flow = self.flow
        distinct = flow.steps[read.step].instruction.distinct
        return flow.operand(read).within is None and not distinct and flow.consumer(read) is None

    def add_range(self, strand: Strand, first: int, last: int) -> None:
        flow, plan = self.flow, self.plan
        reads = [r for r in strand.reads if first <= 2 * r.step <= last and r not in plan.in_memory]
        awkward = [read for read in reads if not self.is_plain(read)]
        whole = not strand.value.splittable and strand.value.name not in plan.evicted
        birth = strand.birth if first == strand.first else None

        # The runs whose register is dictated from outside get spans of their own.
        cuts = set()
        bound_birth = birth is not None and self.is_dictated(birth)
        if bound_birth or (
            not whole and (first in self.sealed or (strand.parent and first == strand.first))
        ):
            cuts.add(flow.run(first // 2)[1] + 1)
        ends_bound = last in self.sealed or (strand.child and last == strand.last)
        if not whole and (ends_bound or (awkward and flow.run(awkward[-1].step)[1] >= last)):
            cuts.add(flow.run(last // 2)[0])
        starts = [first, *sorted(cut for cut in cuts if first < cut <= last), last + 1]
        keepers = [self.span(strand, start, end - 1) for start, end in pairwise(starts)]
        frequency = flow.steps[first // 2].block.frequency
        self.wishes.affinities += [(frequency, *pair) for pair in pairwise(keepers)]
        if first == strand.first:
            self.firsts[strand] = keepers[0]
        if last == strand.last:
            self.lasts[strand] = keepers[-1]
        for keeper in (
            keepers[(bound_birth and last not in self.sealed) or (bound_birth and len(keepers) > 1) :]
            if whole
            else ()
        ):
            keeper.at_home = True
            self.wishes.bonds.append((self.homes.setdefault(strand.value.name, keeper), keeper))
        for keeper in keepers:
            keeper.allowed &= ~self.clobbered(keeper)
        if birth:
            if bound_birth and not keepers[0].at_home:
                keepers[0].allowed = ~self.clobbered(keepers[0])
            self.serve(keepers[0], birth, written=True)
            keepers[0].first -= flow.operand(birth).early
        copies: list[Span] = []
        for read in reads:
            keeper = next(each for each in keepers if each.last >= 2 * read.step)
            if read in awkward:
                self.serve_awkward(read, keeper, copies, frequency)
            else:
                keeper.operands.append(read)

    def is_dictated(self, birth: Ref) -> bool:
        operand = self.flow.operand(birth)
        tied = (
            operand.tied is not None
            or operand.reads
            or self.flow.steps[birth.step].instruction.copy
        )
        return tied or operand.within is not None

    def clobbered(self, span: Span) -> int:
        inherited = span.strand.parent is not None and span.first == span.strand.first
        index = bisect_left(self.clobbering, (span.first + (not inherited)) // 2)
        mask = 0
        while index < len(self.clobbering) and 2 * self.clobbering[index] < span.last:
            mask |= self.destroyed[index]
            index += 1
        return mask

    def serve(self, span: Span, ref: Ref, written: bool) -> None:
        span.allowed &= self.operand_mask(span.strand, ref)
        span.operands.append(ref)
        self.serving[ref, written] = span

    def serve_awkward(self, read: Ref, keeper: Span, copies: list[Span], frequency: int) -> None:
        """Use the keeper if it suits, or else a copy that is made before the run."""
        flow, strand, station = self.flow, keeper.strand, 2 * read.step
        start = flow.run(read.step)[0]
        mask, consumes = self.operand_mask(strand, read), flow.consumer(read) is not None
        distinct = flow.steps[read.step].instruction.distinct
        child = strand.child
        goes_on = keeper.last > station or (
            child is not None
            and strand.last == station
            and self.plan.is_resident(child, station + 1)
        )
        can_copy = strand.first <= start and flow.steps[start // 2].open
        narrows = mask != self.mask(strand.register_class.name)
        outlasts = keeper.first < start or keeper.last > flow.run(read.step)[1] or keeper.at_home
        rigid = narrows and outlasts and (keeper.at_home or mask.bit_count() == 1) and can_copy
        in_run = [each for each in copies if each.first == start]
        for span in in_run if rigid or (consumes and goes_on) else [keeper, *in_run]:
            taken = span.consumed and (consumes or span.last < station)
            taken = taken or (distinct and any(ref.step == read.step for ref in span.operands))
            if span.allowed & mask and not taken and not (consumes and span.at_home and can_copy):
                break
        else:
            if not can_copy:
                raise Unrealisable
            span = self.span(strand, start, station)
            span.allowed = -1
            copies.append(span)
            self.wishes.affinities.append((frequency, keeper, span))
            if not (consumes and goes_on) and not (distinct and self.is_read_twice(strand, read)):
                span.friends.append(keeper)
                keeper.friends.append(span)
        if span is not keeper:
            span.last = station
            span.allowed &= ~self.clobbered(span)
            if consumes and goes_on and keeper in span.friends:
                span.friends.remove(keeper)
                keeper.friends.remove(span)
        span.consumed = span.consumed or consumes
        self.serve(span, read, written=False)

    def is_read_twice(self, strand: Strand, read: Ref) -> bool:
        return sum(other.step == read.step for other in strand.reads) > 1

    def link(self) -> None:
        flow, wishes = self.flow, self.wishes
        for (ref, written), span in self.serving.items():
            if not written and (result := flow.consumer(ref)) is not None:
                wishes.bonds.append((span, self.serving[Ref(ref.step, result), True]))
        for strand, span in self.firsts.items():
            if strand.parent:
                if strand.parent not in self.lasts:
                    raise Unrealisable
                wishes.bonds.append((self.lasts[strand.parent], span))
        for crossing in flow.crossings:
            for source, targets in crossing.links.items():
                for target in targets:
                    if source in self.lasts and target in self.firsts:
                        pair = (self.lasts[source], self.firsts[target])
                        if crossing.edge.splittable:
                            wishes.affinities.append((crossing.edge.frequency, *pair))
                        else:
                            wishes.bonds.append(pair)
