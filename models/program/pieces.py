"""Cuts strands into the fewest pieces on which residency can be constant without loss."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Crossing, Flow, Home, Ref, Strand, Stretch
from minspill.models.program.pressure import needs
from minspill.models.program.terms import ZERO, Term


@dataclass(eq=False, slots=True)
class Piece:
    strand: Strand
    first: int
    last: int  # below `first` for a piece that only stands for an unsplittable value at home
    most: int  # how many copies are counted
    least: int = 0  # how many copies its last step needs
    consumed: int = 0  # how many of those that step overwrites
    fresh: bool = False  # in the run that defines it, so no store can have saved it
    memory_reads: tuple[Ref, ...] = ()
    resident: Term = ZERO
    saved: dict[Home, Term] = field(default_factory=dict)

    @property
    def at_home(self) -> bool:
        """For an unsplittable value: it is in its one place and nowhere else."""
        return not (self.least or self.fresh or self.memory_reads)


class Arc(NamedTuple):
    source: Piece
    targets: list[Piece]
    frequency: int
    open: bool  # code may go here
    gap: Gap | None = None  # None for an arc within a run


@dataclass
class Cutting:
    pieces: dict[Strand, list[Piece]] = field(default_factory=dict)
    arcs: list[Arc] = field(default_factory=list)


class Cutter:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.cutting = Cutting()
        # Code at a block's border can move onto its edges where they cost no more in total.
        self.loose_entries = balanced(flow, into=True)
        self.loose_exits = balanced(flow, into=False)

    def cut_all(self, copies: dict[Strand, int], everywhere: set[Strand]) -> Cutting:
        """Cut the strands in `copies`; those in `everywhere`, at every open gap."""
        pieces, arcs = self.cutting.pieces, self.cutting.arcs
        for stretch in self.flow.stretches:
            for strand in stretch.strands:
                if strand in copies:
                    pieces[strand] = self.cut(stretch, strand, copies[strand], strand in everywhere)
                    if strand.parent:
                        arcs.append(Arc(pieces[strand.parent][-1], pieces[strand][:1], 0, False))
        for crossing in self.flow.crossings:
            self.link(crossing)
        return self.cutting

    def link(self, crossing: Crossing) -> None:
        pieces, edge = self.cutting.pieces, crossing.edge
        for source, targets in crossing.links.items():
            if source in pieces:
                ends = [pieces[target][0] for target in targets]
                arc = Arc(pieces[source][-1], ends, edge.frequency, edge.splittable, crossing.gap)
                self.cutting.arcs.append(arc)

    def cut(self, stretch: Stretch, strand: Strand, most: int, everywhere: bool) -> list[Piece]:
        flow = self.flow
        memory_reads = [read for read in strand.reads if flow.operand(read).memory]
        sparse = most == 1 and strand.value.splittable and not (everywhere or memory_reads)
        starts = self.starts(stretch, strand, sparse, everywhere)
        born_until = flow.run(strand.birth.step)[1] if strand.birth else -1
        asked = {2 * need.step: need for need in needs(flow, strand)}
        pieces = []
        for first, end in pairwise([*starts, strand.last + 1]):
            piece = Piece(strand, first, end - 1, most, fresh=first <= born_until)
            if need := asked.get(piece.last):
                piece.least, piece.consumed = need.copies, need.consumed
                piece.memory_reads = tuple(r for r in memory_reads if r.step == need.step)
            pieces.append(piece)
        if strand.birth:
            pieces[0].most = 1
            if strand.recipe is None and flow.operand(strand.birth).memory is None:
                pieces[0].least = max(1, pieces[0].least)
        if not strand.value.splittable:
            pieces = self.with_home_visits(stretch, strand, pieces)
        self.chain(stretch, pieces, sparse)
        return pieces

    def starts(self, stretch: Stretch, strand: Strand, sparse: bool, everywhere: bool) -> list[int]:
        """The stations at which pieces start."""
        flow = self.flow
        if everywhere:
            steps = range(strand.first // 2, strand.last // 2 + 1)
            cuts = {2 * step for step in steps if flow.steps[step].open}
        else:
            cuts = set()
        for step, _ in strand.reads:
            first, last = flow.run(step)
            cuts.update((first, 2 * step + 1))
            if not (sparse and flow.steps[first // 2].open):
                cuts.add(last + 1)
        loose_entry = sparse and stretch in self.loose_entries
        if strand.first > 2 * stretch.entry or not loose_entry:
            cuts.add(flow.run(strand.first // 2)[1] + 1)
        if not (sparse and strand.last > 2 * stretch.exit and stretch in self.loose_exits):
            cuts.add(flow.run(strand.last // 2)[0])
        if loose_entry and flow.steps[stretch.entry + 1].open:
            cuts.discard(2 * stretch.entry + 2)
        return [strand.first, *sorted(cut for cut in cuts if strand.first < cut <= strand.last)]

    def with_home_visits(
        self, stretch: Stretch, strand: Strand, pieces: list[Piece]
    ) -> list[Piece]:
        """An unsplittable value is at home at every open gap and block border."""
        result: list[Piece] = []
        for piece in pieces:
            at_border = piece.first == 2 * stretch.entry
            visits = at_border or (result and self.opens(piece.first))
            if visits and not (piece.at_home or (result and result[-1].at_home)):
                result.append(Piece(strand, piece.first, piece.first - 1, 1))
            result.append(piece)
        if strand.last > 2 * stretch.exit and not result[-1].at_home:
            result.append(Piece(strand, strand.last + 1, strand.last, 1))
        return result

    def opens(self, station: int) -> bool:
        steps = self.flow.steps
        return station % 2 == 0 and station // 2 < len(steps) and steps[station // 2].open

    def chain(self, stretch: Stretch, pieces: list[Piece], sparse: bool) -> None:
        flow, frequency = self.flow, stretch.block.frequency
        for source, target in pairwise(pieces):
            if self.opens(target.first):
                arc = Arc(source, [target], frequency, True, flow.steps[target.first // 2].gap)
            else:
                # What leaves its register after a read could have been stored before that run.
                start = flow.run(source.last // 2)[0]
                early = sparse and source.least > 0 and not source.fresh and self.opens(start)
                arc = Arc(source, [target], frequency, early and source.strand.first <= start)
            self.cutting.arcs.append(arc)


def balanced(flow: Flow, *, into: bool) -> set[Stretch]:
    """The blocks whose edges on that side all take code, and run no more often than they do."""
    room: dict[Stretch, float] = {stretch: stretch.block.frequency for stretch in flow.stretches}
    for crossing in flow.crossings:
        edge = crossing.edge
        stretch = crossing.target if into else crossing.source
        room[stretch] -= edge.frequency if edge.splittable else float("inf")
    return {
        stretch
        for stretch, left in room.items()
        if left >= 0 and (not into or flow.steps[stretch.entry + 1].open)
    }
