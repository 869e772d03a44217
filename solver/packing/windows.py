"""Lowers a long layout one window of time after another.

The buffers that end above the target are lifted out. From the earliest on, each goes back in with
those that start near it, which the skyline search packs afresh around the buffers that stay.
"""

from dataclasses import replace

import numpy as np

from minspill.ir.packing.problem import Layout, Packing
from minspill.solver.budget import Budget
from minspill.solver.packing.heuristics import integers, ranked
from minspill.solver.packing.sections import small_enough
from minspill.solver.packing.skyline import Skyline

# Each try frees about so many buffers before and after the lifted one, and may lift later ones.
_TRIES = ((40, 40, False), (60, 60, True), (120, 60, True), (240, 60, True))
_NODES = 3  # for each buffer in a window


class Windows:
    def __init__(self, problem: Packing, budget: Budget) -> None:
        self._order = sorted(range(len(problem.buffers)), key=lambda n: problem.buffers[n].lower)
        self._problem = problem.restricted(self._order)
        self._budget = budget
        self._random = np.random.default_rng(0)
        buffers = self._problem.buffers
        self._lower, self._upper = ranked([b.lower for b in buffers], [b.upper for b in buffers])
        self._size = integers(map(problem.extent, buffers))
        self._offsets = np.zeros(len(buffers), np.int64)
        self._lifted = np.zeros(len(buffers), bool)
        self._movable = np.array([buffer.offset is None for buffer in buffers])
        self._stuck: int | None = None
        self.nodes = 0

    def lowered(self, layout: Layout, target: int) -> Layout | None:
        """A lower layout, or None. The target gives way wherever a window cannot meet it."""
        self._offsets[:] = [layout[number] or 0 for number in self._order]
        tops = self._offsets + self._size
        self._lifted[:] = tops > target
        while self._lifted.any():
            first = int(self._lifted.argmax())
            if not any(self._repack(first, target, *each) for each in _TRIES):
                self._stuck = first
                target += (int(tops.max()) - target + 3) // 4
                if target >= tops.max():
                    return None
        return tuple(self._offsets[np.argsort(self._order)].tolist())

    def hardest(self, count: int) -> list[int]:
        """The buffers nearest to the last that found no room, the largest first among equals."""
        if self._stuck is None:
            return []
        time = self._lower[self._stuck]
        distance = np.maximum(np.maximum(self._lower - time, time + 1 - self._upper), 0)
        return sorted(self._order[n] for n in np.lexsort((-self._size, distance))[:count])

    def _repack(self, first: int, target: int, back: int, ahead: int, lifts: bool) -> bool:
        self._budget.require_time()
        scale = self._random.uniform(0.7, 1.4)
        free = slice(max(0, first - int(back * scale)), first + int(ahead * scale))
        met = (self._lower < self._upper[free].max()) & (self._upper > self._lower[free.start])
        met[free] = False
        stays = met & ~self._lifted
        if lifts:
            stays[free.stop :] &= ~self._movable[free.stop :]
        buffers = self._problem.buffers
        fixed = [replace(buffers[n], offset=self._offsets.item(n)) for n in stays.nonzero()[0]]
        window = replace(self._problem, buffers=(*fixed, *buffers[free]))
        self.nodes += len(window.buffers)  # for the set-up
        if not small_enough(window):
            return False
        skyline = Skyline(window, self._budget)
        found = skyline.fit(target, _NODES * len(window.buffers))
        self.nodes += skyline.nodes
        if found is not None:
            self._offsets[free] = [offset or 0 for offset in found[len(fixed) :]]
            self._lifted[free] = False
            self._lifted |= met & ~stays
        return found is not None
