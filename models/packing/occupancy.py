"""Which bytes each buffer needs when, and which of those needs coincide."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minspill.ir.packing.problem import Packing


class Piece(NamedTuple):
    """During [lower, upper), a buffer needs the bytes [start, end) above its offset."""

    buffer: int
    lower: int
    upper: int
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


def pieces_of(problem: Packing) -> list[Piece]:
    """In the order of the buffers; none is empty."""
    pieces = []
    for number, buffer in enumerate(problem.buffers):
        time, extent = buffer.lower, problem.extent(buffer)
        for gap in buffer.gaps:
            pieces.append(Piece(number, time, gap.lower, 0, extent))
            pieces.append(Piece(number, gap.lower, gap.upper, *gap.window))
            time = gap.upper
        pieces.append(Piece(number, time, buffer.upper, 0, extent))
    return [piece for piece in pieces if piece.lower < piece.upper and piece.length]


def sweep(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, bool, bool]]:
    """Each start and end in order of time, as (piece, starts, completes a maximal live set)."""
    events = sorted(
        [(piece.upper, False, piece) for piece in pieces]
        + [(piece.lower, True, piece) for piece in pieces]
    )
    for position, (_, starts, piece) in enumerate(events):
        yield piece, starts, starts and not events[position + 1][1]


def cliques(pieces: Sequence[Piece]) -> Iterator[tuple[int, list[Piece]]]:
    """Each maximal set of pieces that are live together, with a time at which they are."""
    live: dict[int, Piece] = {}
    for piece, starts, maximal in sweep(pieces):
        if starts:
            live[piece.buffer] = piece
        else:
            del live[piece.buffer]
        if maximal:
            yield piece.lower, list(live.values())


def clique_members(pieces: Sequence[Piece]) -> int:
    """The sum of the cliques' sizes, found without listing them."""
    live = total = 0
    for _, starts, maximal in sweep(pieces):
        live += 1 if starts else -1
        total += live * maximal
    return total


def unit_of(problem: Packing, pieces: Sequence[Piece]) -> int:
    """A number of bytes such that some best layout has only multiples of it as offsets."""
    unit = math.gcd(
        *(problem.extent(buffer) for buffer in problem.buffers),
        *(buffer.offset or 0 for buffer in problem.buffers),
        *(edge for piece in pieces for edge in (piece.start, piece.end)),
    )
    alignments = {buffer.alignment for buffer in problem.buffers} - {1}
    if any(unit % alignment for alignment in alignments):
        unit = math.gcd(unit, *alignments)
    return unit or 1


def horizon(problem: Packing) -> int:
    """A height that no best layout passes."""
    stacked = max((buffer.offset or 0 for buffer in problem.buffers), default=0) + sum(
        problem.extent(buffer) + buffer.alignment - 1 for buffer in problem.buffers
    )
    return stacked if problem.capacity is None else min(stacked, problem.capacity)
