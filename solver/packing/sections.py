"""A packing as arrays. Time is cut into sections, one for each maximal set of live buffers."""

import math

import numpy as np

from minspill.ir.packing.problem import Layout, Packing
from minspill.models.packing.occupancy import cliques, horizon, pieces_of, sweep, unit_of

_MAX_CELLS = 1_500_000  # buffers times sections


def small_enough(problem: Packing) -> bool:
    sections = sum(maximal for _, _, maximal in sweep(pieces_of(problem)))
    return 0 < sections * len(problem.buffers) <= _MAX_CELLS and horizon(problem) < 2**56


class Sections:
    """Buffers are numbered in order of first section; those that are never live are left out.

    Heights are in ticks of half a unit, so that a search can give odd ones a meaning of its own.
    """

    def __init__(self, problem: Packing) -> None:
        pieces = pieces_of(problem)
        live = [[piece.buffer for piece in clique] for _, clique in cliques(pieces)]
        self._problem = problem
        self.members = list(dict.fromkeys(number for section in live for number in section))
        self.unit = unit_of(problem, pieces)
        buffers = [problem.buffers[number] for number in self.members]
        narrow = self.ticks(horizon(problem)) < 2**27  # narrow arrays are scanned faster
        dtype, self.infinity = ("int32", 2**29) if narrow else ("int64", 2**60)

        cover = np.zeros((len(live), len(problem.buffers)), bool)
        for section, numbers in enumerate(live):
            cover[section, numbers] = True
        self.cover = np.ascontiguousarray(cover[:, self.members])
        self.absent = np.where(self.cover, 0, self.infinity).astype(dtype)
        self.first = self.cover.argmax(0)
        self.end = len(live) - self.cover[::-1].argmax(0)
        self.neighbours = [self.cover[column].any(0).nonzero()[0] for column in self.cover.T]
        self.neighbours = [others[others != n] for n, others in enumerate(self.neighbours)]

        self.size = np.array([self.ticks(problem.extent(b)) for b in buffers], dtype)
        steps = [self.ticks(math.lcm(b.alignment, self.unit)) for b in buffers]
        self.step = np.array(steps, dtype) if max(steps) > 2 else None
        self.least = np.array([self.ticks(b.offset or 0) for b in buffers], dtype)
        self.fixed = np.flatnonzero([b.offset is not None for b in buffers])
        ranges = {
            n: (self.least.item(n), self.least.item(n) + self.size.item(n)) for n in self.fixed
        }
        self.obstacles = [  # for each free buffer, where the fixed ones that it meets lie
            [] if n in ranges else [ranges[other] for other in others.tolist() if other in ranges]
            for n, others in enumerate(self.neighbours)
        ]
        self.lifetime = np.array([float(b.upper - b.lower) for b in buffers])
        self.load = (self.cover @ self.size).astype(dtype)
        # How many buffers span the border after each section.
        borders = np.arange(1, len(live))[:, None]
        self.crossing = ((self.first < borders) & (borders < self.end)).sum(1)

    def ticks(self, size: int) -> int:
        return 2 * (size // self.unit)

    def layout_of(self, levels: list[int]) -> Layout:
        offsets = [buffer.offset or 0 for buffer in self._problem.buffers]
        for number, level in zip(self.members, levels, strict=True):
            offsets[number] = level // 2 * self.unit
        return tuple(offsets)
