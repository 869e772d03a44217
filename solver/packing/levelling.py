"""Layouts built from the bottom up without backtracking, which is quick at any size."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from minspill.ir.packing.problem import Layout, Packing
from minspill.solver.budget import Budget
from minspill.solver.packing.heuristics import NEVER, Arena, integers, ranked


def levelled_layouts(problem: Packing, budget: Budget) -> Iterator[Layout]:
    """An endless series. Each favours the buffers that were live at the last one's peaks."""
    buffers = problem.buffers
    lower, upper = ranked([b.lower for b in buffers], [b.upper for b in buffers])
    size = integers(problem.extent(buffer) for buffer in buffers)
    priority = np.log1p(upper - lower) + 0.2 * np.log1p(size)
    noise = np.random.default_rng(0)
    for _ in count():
        layout = Arena(problem).fill(_lowest_first(problem, priority, budget))
        yield layout
        top = integers(offset or 0 for offset in layout) + size
        peak = int(top.argmax())
        priority += (
            0.3 * noise.random(len(buffers)) * ((lower < upper[peak]) & (upper > lower[peak]))
        )


def _lowest_first(problem: Packing, priority: NDArray[np.float64], budget: Budget) -> list[int]:
    """Next comes the buffer that would lie lowest on those before it."""
    order = np.argsort(-priority, kind="stable").tolist()
    buffers = [problem.buffers[number] for number in order]
    lower, upper = ranked([b.lower for b in buffers], [b.upper for b in buffers])
    lowest = np.zeros(len(buffers), np.int64)
    sequence = []
    for _ in buffers:
        budget.require_time()
        chosen = int(lowest.argmin())
        top = lowest[chosen] + problem.extent(buffers[chosen])
        np.maximum(lowest, top, out=lowest, where=(lower < upper[chosen]) & (upper > lower[chosen]))
        lowest[chosen] = NEVER
        sequence.append(order[chosen])
    return sequence
