"""Layouts made without search. They ignore the capacity unless told of one."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minspill.ir.packing.problem import Layout, Packing, round_up
from minspill.models.packing.occupancy import pieces_of

Integers = NDArray[np.signedinteger[Any]]
NEVER = 2**62
_COLORING_SWEEPS = 4


def ranked(lowers: Sequence[int], uppers: Sequence[int]) -> tuple[Integers, Integers]:
    """Lifetimes with each time replaced by its rank, which always fits 32 bits."""
    rank = {time: position for position, time in enumerate(sorted({*lowers, *uppers}))}
    lower, upper = ([rank[time] for time in times] for times in (lowers, uppers))
    return np.array(lower, np.int32), np.array(upper, np.int32)


def _narrowest(most: int) -> type[np.int32 | np.int64]:
    """Narrow numbers are sorted faster."""
    return np.int32 if most < 2**31 else np.int64


def integers(numbers: Iterable[int]) -> Integers:
    return np.fromiter(numbers, np.int64)


class Arena:
    """Buffers placed one at a time, each at the lowest offset that is free all its life."""

    def __init__(self, problem: Packing, ceiling: int | None = None) -> None:
        self._problem = problem
        self._ceiling = ceiling
        self._pieces = pieces = pieces_of(problem)
        self._lower, self._upper = ranked([p.lower for p in pieces], [p.upper for p in pieces])
        self._own: list[list[int]] = [[] for _ in problem.buffers]
        for position, piece in enumerate(pieces):
            self._own[piece.buffer].append(position)
        self._held_until = np.zeros_like(self._upper)
        self._start, self._end = np.zeros((2, len(pieces)), np.int64)
        self._offsets: list[int | None] = [None] * len(problem.buffers)

    def fill(self, order: Iterable[int]) -> Layout:
        """Fixed buffers go first. One that finds no room under the ceiling is left out."""
        buffers = self._problem.buffers
        for number in sorted(order, key=lambda number: buffers[number].offset is None):
            offset, buffer = self._lowest_offset(number), buffers[number]
            below = self._ceiling is None or offset + self._problem.extent(buffer) <= self._ceiling
            if below and buffer.offset in (None, offset):
                self.put(number, offset)
        return tuple(self._offsets)

    def put(self, number: int, offset: int) -> None:
        self._offsets[number] = offset
        for position in self._own[number]:
            self._held_until[position] = self._upper[position]
            self._start[position] = offset + self._pieces[position].start
            self._end[position] = offset + self._pieces[position].end

    def _lowest_offset(self, number: int) -> int:
        buffer = self._problem.buffers[number]
        least = buffer.offset or 0
        firsts, ends = [np.array([-NEVER])], [np.array([least])]  # of the barred offsets
        for position in self._own[number]:
            piece, lower, upper = self._pieces[position], self._lower, self._upper
            met = ((lower < upper[position]) & (self._held_until > lower[position])).nonzero()[0]
            firsts.append(self._start.take(met) - (piece.end - 1))
            ends.append(self._end.take(met) - piece.start)
        first, end = np.concatenate([*firsts, [NEVER]]), np.concatenate(ends)
        # Sorted apart, the k-th end and the next start border a hole, if there is one.
        first.sort()
        end.sort()
        if buffer.alignment > 1:
            end += -end % buffer.alignment
        return int(end[(end < first[1:]).argmax()])


def largest_first(problem: Packing) -> list[int]:
    return sorted(range(len(problem.buffers)), key=lambda number: -problem.buffers[number].size)


def greedy_by_size(problem: Packing) -> Layout:
    """Largest first, each in the lowest hole. An evicting problem loses what finds no room."""
    return Arena(problem, problem.capacity if problem.evicts else None).fill(largest_first(problem))


def memory_coloring(problem: Packing) -> Layout | None:
    """MIGraphX's pass, reimplemented, with the holes that it misses. It knows no gaps, and has no
    answer where offsets are fixed. An evicting problem loses what ends past the capacity."""
    buffers = problem.buffers
    if any(buffer.offset is not None for buffer in buffers):
        return None
    unit = math.lcm(*(buffer.alignment for buffer in buffers))
    present = [n for n, buffer in enumerate(buffers) if buffer.size and buffer.lower < buffer.upper]
    offsets = [0] * len(buffers)
    starts = _color(problem.restricted(present), unit)
    for number, start in zip(present, starts, strict=True):
        offsets[number] = start * unit
    return clipped(problem, tuple(offsets)) if problem.evicts else tuple(offsets)


def _color(problem: Packing, unit: int) -> list[int]:
    buffers = problem.buffers
    lower, upper = ranked([b.lower for b in buffers], [b.upper for b in buffers])
    sizes = [round_up(problem.extent(buffer), unit) // unit for buffer in buffers]
    conflicts = np.sort(lower).searchsorted(upper) - np.sort(upper).searchsorted(lower, "right")
    keys = [(conflicts[n], buffer.size, buffer.lower, n) for n, buffer in enumerate(buffers)]
    order = [key[-1] for key in sorted(keys, reverse=True)]
    held_until = np.zeros_like(upper)
    start, end = np.zeros((2, len(buffers)), _narrowest(2 * sum(sizes)))
    for sweep in range(_COLORING_SWEEPS):
        before = start.copy()
        for number in order:
            units = sizes[number]
            held_until[number] = 0
            met = ((lower < upper[number]) & (held_until > lower[number])).nonzero()[0]
            at = _next_segment(start.take(met), end.take(met), units)
            if not sweep or at <= start[number] or at + units <= end.max():
                start[number], end[number] = at, at + units
            held_until[number] = upper[number]
        if np.array_equal(before, start):
            break
    return [int(at) for at in start]


def _next_segment(start: Integers, end: Integers, units: int) -> int:
    first, last = np.sort(start), np.sort(end)
    if not len(first) or first[0] > units:  # an exact fit at zero is missed
        return 0
    for hole in (first[1:] - last[:-1] >= units).nonzero()[0]:
        if last[hole] in end[start == first[hole]]:  # a hole after a nested segment is missed
            return int(last[hole])
    return int(last[-1])


def clipped(problem: Packing, layout: Layout) -> Layout:
    """Without the buffers that end past the capacity."""
    ceiling = NEVER if problem.capacity is None else problem.capacity
    return tuple(
        None if offset is None or offset + problem.extent(buffer) > ceiling else offset
        for buffer, offset in zip(problem.buffers, layout, strict=True)
    )


def refilled(problem: Packing, layout: Layout) -> Layout:
    """Clipped, and then with every missing buffer that finds room put back."""
    arena, layout = Arena(problem, problem.capacity), clipped(problem, layout)
    for number, offset in enumerate(layout):
        if offset is not None:
            arena.put(number, offset)
    return arena.fill(number for number in largest_first(problem) if layout[number] is None)
