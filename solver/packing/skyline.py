"""A backtracking search that stacks buffers from the bottom up, with restarts.

Each waiting buffer has a level: the top of what is placed under it. A section's floor is the lowest
level in it. The search takes a buffer from the floor of a valley, and either places it there or
decides that it floats: it will rest on some buffer that is still waiting. It fails once a section's
waiting buffers do not fit above its floor, and it solves spans of time that no waiting buffer links
one by one. Those ideas are from Moffitt's MiniMalloc (ASPLOS 2023). Added here: a failure jumps
back to the last choice that bears on it, and draws the search to its section from then on.

It only finds layouts. It takes a window for its whole buffer, so its failure proves nothing.
"""

from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minspill.ir.packing.problem import Layout, Packing
from minspill.solver.budget import Budget
from minspill.solver.packing.sections import Sections

Array = NDArray[Any]

_FAILURES = 30  # in the shortest run between restarts
_DECAY = 0.9  # of the blame on a section, at each restart
_NOISE = 0.3
_FLUSH_BONUS, _EDGE_BONUS = 2.0, 1.0


class Span(NamedTuple):
    """Sections whose waiting buffers are in no others."""

    sections: slice
    buffers: slice
    choices: int  # how many had been made when it split off


Agenda = tuple[Span, "Agenda"] | None


class State(NamedTuple):
    levels: Array  # infinite once placed; one tick under its bound, and so odd, while floating
    room: Array  # the highest floor that each section can bear
    crossing: Array
    agenda: Agenda


class Choice(NamedTuple):
    buffer: int
    before: State
    blamed: Array | None = None  # once placing it has failed: the buffers that did not fit


class Skyline:
    def __init__(self, problem: Packing, budget: Budget) -> None:
        self._grid = Sections(problem)
        self._budget = budget
        self._random = np.random.default_rng(0)
        self._restarts = count(1)
        self._blame = np.zeros(len(self._grid.load))
        self.nodes = 0

    def fit(self, height: int, nodes: int) -> Layout | None:
        """A layout no taller than `height`, if one turns up in about so many nodes."""
        grid, limit = self._grid, self.nodes + nodes
        ceiling = min(grid.ticks(height), grid.infinity // 4)
        while self.nodes < limit:
            restart = next(self._restarts)
            self._blame *= _DECAY
            run = _Run(grid, self._priorities(restart), self._blame, self._budget)
            found = run.search(ceiling, _FAILURES * _luby(restart))
            self.nodes += run.nodes
            if found:
                return grid.layout_of(run.placed_at)
            if run.exhausted:
                break
        return None

    def hardest(self, count: int) -> list[int]:
        """The buffers nearest to where the search fails most, the largest first among equals."""
        grid, section = self._grid, self._blame.argmax()
        distance = np.maximum(np.maximum(grid.first - section, section + 1 - grid.end), 0)
        return sorted(grid.members[n] for n in np.lexsort((-grid.size, distance))[:count])

    def _priorities(self, restart: int) -> list[float]:
        """Restarts take turns among several orders, since no one of them suits every input."""
        grid = self._grid
        width, size = np.log(grid.end - grid.first), np.log(grid.size)
        pressure = np.log((grid.cover * grid.load[:, None]).max(0))
        orders = (
            200 * pressure + width + size,
            width + 0.01 * size,
            width + size,
            np.log(grid.lifetime) + 0.3 * size,
        )
        noise = self._random.normal(size=len(size)) * _NOISE * (restart > len(orders))
        return list(map(float, orders[restart % len(orders)] + noise))


def _luby(position: int) -> int:
    """1, 1, 2, 1, 1, 2, 4, 1, ..."""
    while position & (position + 1):
        position -= (1 << position.bit_length() - 1) - 1
    return (position + 1) // 2


class _Run:
    def __init__(self, grid: Sections, priority: list[float], blame: Array, budget: Budget) -> None:
        self._grid = grid
        self._priority = priority
        self._blame = blame
        self._budget = budget
        self._choices: list[Choice] = []
        self.placed_at = [0] * len(grid.size)
        self.nodes = 0
        self.exhausted = False

    def search(self, ceiling: int, failures: int) -> bool:
        grid = self._grid
        whole = Span(slice(0, len(grid.load)), slice(0, len(grid.size)), 0)
        state = State(grid.least.copy(), ceiling - grid.load, grid.crossing, (whole, None))
        while state.agenda:
            self._budget.require_time()
            self.nodes += 1
            outcome = self._advance(state, *state.agenda)
            if not isinstance(outcome, State):
                failures -= 1
                if failures < 0 or (retried := self._backjump(state.levels, outcome)) is None:
                    self.exhausted = failures >= 0
                    return False
                outcome = retried
            state = outcome
        return True

    def _advance(self, state: State, span: Span, later: Agenda) -> State | Array:
        """The next state, or the buffers that do not fit."""
        grid, levels = self._grid, state.levels[span.buffers]
        if not len(levels) or levels.min() >= grid.infinity:
            del self._choices[span.choices :]  # no other span can gain from undoing these
            return state._replace(agenda=later)
        if len(grid.fixed) and (displaced := self._displaced(state.levels)).any():
            return displaced
        floors = (grid.absent[span.sections, span.buffers] + levels).min(1)
        slack = state.room[span.sections] - floors
        slack[floors >= grid.infinity] = grid.infinity
        if slack[tightest := slack.argmin()] < 0:
            self._blame[span.sections][tightest] += 1
            misfits: Array = grid.cover[span.sections][tightest] & (state.levels < grid.infinity)
            return misfits
        heights = floors.tolist()
        section = self._tightest_valley(heights, (slack + 8) / (1 + self._blame[span.sections]))
        on_floor = (levels == heights[section]) & grid.cover[span.sections, span.buffers][section]
        candidates = (on_floor.nonzero()[0] + span.buffers.start).tolist()
        if heights[section] % 2:
            for buffer in candidates:
                self._float(state.levels, buffer)
            return state
        if len(grid.fixed) and sum(self._clear_fixed(state.levels, n) for n in candidates):
            return state
        chosen = max(candidates, key=lambda n: self._merit(n, heights, section, span))
        self._choices.append(Choice(chosen, state))
        return self._place(state, chosen, span, later)

    def _displaced(self, levels: Array) -> Array:
        grid, flags = self._grid, np.zeros(len(levels), bool)
        fixed = levels[grid.fixed]
        flags[grid.fixed] = (fixed != grid.least[grid.fixed]) & (fixed < grid.infinity)
        return flags

    def _clear_fixed(self, levels: Array, buffer: int) -> bool:
        """Whether it would reach into a fixed buffer, and so floats up to that one's top."""
        grid, level = self._grid, levels.item(buffer)
        top = level + grid.size.item(buffer)
        hit = [end for start, end in grid.obstacles[buffer] if start < top and level < end]
        if hit:
            levels[buffer] = max(hit) - 1
        return bool(hit)

    def _tightest_valley(self, heights: list[int], ease: Array) -> int:
        """The section of least ease among those with no lower floor beside their plateau."""
        in_valleys: list[int] = []
        start, descended = 0, True
        for end, (here, beyond) in enumerate(pairwise([*heights, self._grid.infinity]), 1):
            if here != beyond:
                if descended and here < beyond and here < self._grid.infinity:
                    in_valleys += range(start, end)
                start, descended = end, beyond < here
        return min(in_valleys, key=ease.tolist().__getitem__)

    def _merit(self, buffer: int, heights: list[int], section: int, span: Span) -> float:
        """A buffer is better against the valley's wall, and better still level with its top."""
        grid, floor, merit = self._grid, heights[section], self._priority[buffer]
        top = floor + grid.size.item(buffer)
        for side in (grid.first.item(buffer) - 1, grid.end.item(buffer)):
            side -= span.sections.start
            beside = heights[side] if 0 <= side < len(heights) else None
            merit += _EDGE_BONUS * (beside != floor) + _FLUSH_BONUS * (beside == top)
        return merit

    def _place(self, state: State, buffer: int, span: Span, later: Agenda) -> State:
        grid, levels, crossing = self._grid, state.levels.copy(), state.crossing.copy()
        above, size = grid.neighbours[buffer], grid.size[buffer]
        self.placed_at[buffer] = levels.item(buffer)
        top = levels[buffer] + size
        aligned = top if grid.step is None else top + -top % grid.step[above]
        levels[above] = np.maximum(levels[above], aligned)
        levels[buffer] = grid.infinity
        room = state.room + size * grid.cover[:, buffer]
        first = grid.first.item(buffer)
        borders = crossing[first : grid.end.item(buffer) - 1]
        borders -= 1
        if borders.all():
            return State(levels, room, crossing, state.agenda)
        cuts = (np.flatnonzero(borders == 0) + first + 1).tolist()
        return State(levels, room, crossing, self._split(span, cuts, later))

    def _split(self, span: Span, cuts: list[int], later: Agenda) -> Agenda:
        """The part that has failed most comes first."""
        edges = [span.sections.start, *cuts, span.sections.stop]
        starts = self._grid.first.searchsorted(edges).tolist()
        parts = [
            Span(slice(*sections), slice(*buffers), len(self._choices))
            for sections, buffers in zip(pairwise(edges), pairwise(starts), strict=True)
        ]
        for part in sorted(parts, key=lambda part: self._blame[part.sections].sum()):
            later = (part, later)
        return later

    def _float(self, levels: Array, buffer: int) -> None:
        """It can lie no lower than the lowest top that a waiting neighbour can have."""
        grid, others = self._grid, self._grid.neighbours[buffer]
        tops = (levels[others] + 1 & ~1) + grid.size[others]
        support = tops.min(initial=grid.infinity // 2)
        levels[buffer] = max(support, (levels[buffer] + 1 & ~1) + 2) - 1

    def _backjump(self, levels: Array, blamed: Array) -> State | None:
        """Undo choices up to the last that moved a blamed buffer, and let that one float."""
        while self._choices:
            buffer, before, blamed_earlier = self._choices.pop()
            if blamed_earlier is not None:
                blamed = blamed | blamed_earlier if blamed[buffer] else blamed
            elif (blamed & (before.levels != levels)).any():
                blamed[buffer] = True
                self._choices.append(Choice(buffer, before, blamed))
                self._float(before.levels, buffer)
                return before
            else:
                levels = before.levels
        return None
