"""Stretches of a plan that each want one register, and the reasons to give two the same."""

from dataclasses import dataclass, field
from itertools import pairwise

from minspill.models.program.flow import Crossing, Flow, Ref, Strand
from minspill.models.program.plan import Plan, Range
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.masks import Masks, Span


@dataclass(eq=False, slots=True)
class Stay:
    """A content in some register, or in one after another, from one station to another."""

    strand: Strand
    first: int
    last: int
    keepers: list[Span]
    reads: list[Ref]
    heir: "Stay | None" = None  # of the strand's child, which takes the register over
    successor: "Stay | None" = None  # of the result that overwrites it at its last read
    colour: int | None = None  # during the walk: where it is now

    @property
    def mask(self) -> int:
        return 0 if self.colour is None else 1 << self.colour

    def keeper_at(self, station: int) -> Span:
        return next(keeper for keeper in self.keepers if keeper.last >= station)


@dataclass
class Wishes:
    spans: list[Span] = field(default_factory=list)
    bonds: list[tuple[Span, Span]] = field(default_factory=list)  # must have one colour
    affinities: list[tuple[int, Span, Span]] = field(default_factory=list)  # with what is saved
    stays: list[Stay] = field(default_factory=list)
    reads: dict[int, list[tuple[Ref, Stay]]] = field(default_factory=dict)  # by step
    # The reads that take a port, and can come too soon. A blind one does neither.
    fetched: dict[int, list[Stay]] = field(default_factory=dict)
    # For each strand, the stays at its first and at its last station.
    firsts: dict[Strand, Stay] = field(default_factory=dict)
    lasts: dict[Strand, Stay] = field(default_factory=dict)

    def links(self, crossing: Crossing) -> list[tuple[Stay, Stay]]:
        """What is in a register at both ends of an edge."""
        return [
            (self.lasts[source], self.firsts[target])
            for source, targets in crossing.links.items()
            for target in targets
            if source in self.lasts and target in self.firsts
        ]


def is_after_gap(flow: Flow, station: int) -> bool:
    """Whether code may go right before it, in its block or on the edges into it."""
    step = flow.steps[station // 2]
    return station % 2 == 0 and (step.open or step.position < 0)


def register_wishes(flow: Flow, plan: Plan, masks: Masks) -> Wishes:
    return _SpanMaker(flow, plan, masks).wishes


class _SpanMaker:
    """A keeper carries a content along. A copy serves operands of one run that it cannot."""

    def __init__(self, flow: Flow, plan: Plan, masks: Masks) -> None:
        self.flow, self.plan, self.masks, self.wishes = flow, plan, masks, Wishes()
        housed = (strand.value for strand, homes in plan.saved.items() if any(homes.values()))
        self.evicted = plan.evicted | {value.name for value in housed if not value.splittable}
        self.sealed = {
            station
            for crossing in flow.crossings
            if not crossing.edge.splittable
            for station in (2 * crossing.source.exit + 1, 2 * crossing.target.entry)
        }
        self.consumed: dict[Ref, Span] = {}  # by the result that overwrites it
        self.homes: dict[str, Span] = {}
        for strand in flow.strands:
            for first, last in self.ranges(strand):
                self.add_range(strand, first, last)
        self.link()

    def ranges(self, strand: Strand) -> list[Range]:
        """An evicted unsplittable value is fetched anew for each run."""
        ranges = self.plan.ranges(strand)
        if strand.value.name not in self.evicted:
            return ranges
        runs = sorted({self.flow.run(ref.step) for ref in strand.refs})
        parts = ((max(a, first), min(b, last)) for a, b in ranges for first, last in runs)
        return [(first, last) for first, last in parts if first <= last]

    def add_range(self, strand: Strand, first: int, last: int) -> None:
        flow, plan = self.flow, self.plan
        if first != strand.first and not is_after_gap(flow, first):
            raise Unrealisable
        if flow.steps[first // 2].position < 0 and strand.value.name in self.evicted:
            raise Unrealisable  # a copy away from home does not cross a block's border
        reads = [r for r in strand.reads if first <= 2 * r.step <= last and r not in plan.in_memory]
        awkward = [read for read in reads if self.is_dictated(read)]
        keepers = self.keepers(strand, first, last, awkward)
        stay = Stay(strand, first, last, keepers, reads)
        self.wishes.stays.append(stay)
        if first == strand.first:
            self.wishes.firsts[strand] = stay
            if strand.birth:
                keepers[0].operands.append(strand.birth)
                keepers[0].first -= flow.operand(strand.birth).early
        if last == strand.last:
            self.wishes.lasts[strand] = stay
        copies: list[Span] = []
        for read in reads:
            self.wishes.reads.setdefault(read.step, []).append((read, stay))
            if not flow.operand(read).blind:
                self.wishes.fetched.setdefault(read.step, []).append(stay)
            keeper = stay.keeper_at(2 * read.step)
            if read in awkward or keeper.consumed:
                self.serve_awkward(read, keeper, copies)
            else:
                keeper.operands.append(read)

    def is_dictated(self, ref: Ref) -> bool:
        """Whether an operand could need a register other than the one its value is kept in."""
        operand, instruction = self.flow.operand(ref), self.flow.steps[ref.step].instruction
        if operand.within or operand.tied is not None or instruction.copy:
            return True
        return operand.reads and (instruction.distinct or self.flow.consumer(ref) is not None)

    def keepers(self, strand: Strand, first: int, last: int, awkward: list[Ref]) -> list[Span]:
        """One span, but for a first and last run whose register is decided by others."""
        flow, name = self.flow, strand.value.name
        whole = not strand.value.splittable and name not in self.evicted
        head_end, tail_start = flow.run(first // 2)[1], flow.run(last // 2)[0]
        born_bound = first == strand.first and strand.birth and self.is_dictated(strand.birth)
        inherited = first in self.sealed or (strand.parent and first == strand.first)
        handed_on = last in self.sealed or (strand.child and last == strand.last)
        cuts = set()
        if born_bound or (inherited and not whole):
            cuts.add(head_end + 1)
        if not whole and (handed_on or (awkward and 2 * awkward[-1].step >= tail_start)):
            cuts.add(tail_start)
        starts = [first, *sorted(cut for cut in cuts if first < cut <= last), last + 1]
        keepers = [Span(strand, start, end - 1) for start, end in pairwise(starts)]
        self.wishes.spans += keepers
        frequency = flow.steps[first // 2].block.frequency
        self.wishes.affinities += [(frequency, *pair) for pair in pairwise(keepers)]
        # A result may be moved home in the next gap, unless the block ends first.
        away = bool(born_bound) and flow.steps[head_end // 2].position < len(
            flow.steps[first // 2].block.instructions
        )
        for keeper in keepers[away:]:
            keeper.chosen = self.plan.registers.get(name)
            keeper.at_home = whole
            if whole:
                self.wishes.bonds.append((self.homes.setdefault(name, keeper), keeper))
        return keepers

    def serve_awkward(self, read: Ref, keeper: Span, copies: list[Span]) -> None:
        """Use the keeper if it suits, or else a copy that is made before the run."""
        flow, strand, station = self.flow, keeper.strand, 2 * read.step
        start = flow.run(read.step)[0]
        mask, result = self.masks.operand(strand, read), flow.consumer(read)
        can_copy = strand.first <= start and flow.steps[start // 2].open
        destroys_keeper = result is not None and self.outlives(keeper, station)
        # Tying a long span to one register would cost more moves than this one.
        spans_runs = keeper.first < start or self.outlives(keeper, flow.run(read.step)[1])
        if keeper.at_home:
            burdens_keeper = flow.operand(read).within is not None or result is not None
        else:
            burdens_keeper = spans_runs and mask.bit_count() == 1
        candidates = [each for each in copies if each.first == start]
        if not destroys_keeper and not (burdens_keeper and can_copy):
            candidates.insert(0, keeper)
        span = next((s for s in candidates if self.can_serve(s, read, mask)), None)
        if span is None:
            if not can_copy:
                raise Unrealisable
            span = Span(strand, start, station)
            copies.append(span)
            self.wishes.spans.append(span)
            self.wishes.affinities.append((flow.steps[read.step].block.frequency, keeper, span))
            twice = sum(other.step == read.step for other in strand.reads) > 1
            if not destroys_keeper and not (twice and flow.steps[read.step].instruction.distinct):
                span.friends.append(keeper)
                keeper.friends.append(span)
        elif destroys_keeper and keeper in span.friends:
            span.friends.remove(keeper)
            keeper.friends.remove(span)
        span.last = max(span.last, station)
        span.operands.append(read)
        if result is not None:
            span.consumed = True
            self.consumed[Ref(read.step, result)] = span

    def outlives(self, keeper: Span, station: int) -> bool:
        child = keeper.strand.child
        handed_on = child is not None and keeper.last == keeper.strand.last
        return keeper.last > station or (
            handed_on and child is not None and self.plan.is_resident(child, keeper.last + 1)
        )

    def can_serve(self, span: Span, read: Ref, mask: int) -> bool:
        if span.consumed and (span.last < 2 * read.step or self.flow.consumer(read) is not None):
            return False
        if self.flow.steps[read.step].instruction.distinct and any(
            ref.step == read.step for ref in span.operands
        ):
            return False
        return bool(self.masks.allowed(span) & mask)

    def link(self) -> None:
        wishes = self.wishes
        for strand, stay in wishes.firsts.items():
            if strand.birth in self.consumed:
                wishes.bonds.append((self.consumed[strand.birth], stay.keepers[0]))
                earlier = wishes.lasts.get(self.consumed[strand.birth].strand)
                if earlier and earlier.last + 1 == stay.first and not earlier.strand.child:
                    earlier.successor = stay
            if strand.parent:
                if strand.parent not in wishes.lasts:
                    raise Unrealisable
                wishes.lasts[strand.parent].heir = stay
                wishes.bonds.append((wishes.lasts[strand.parent].keepers[-1], stay.keepers[0]))
        for crossing in self.flow.crossings:
            for source, target in wishes.links(crossing):
                pair = (source.keepers[-1], target.keepers[0])
                if crossing.edge.splittable:
                    wishes.affinities.append((crossing.edge.frequency, *pair))
                else:
                    wishes.bonds.append(pair)
