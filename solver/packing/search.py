"""Lowers a layout, one independent part at a time, with searches of growing effort.

Effort is counted in steps and never in seconds, so the clock only decides where a run stops.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from threading import Event

from minspill.ir.packing.cost import height
from minspill.ir.packing.problem import Layout, Packing
from minspill.models.packing.load import greatest_need
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.packing import exact
from minspill.solver.packing.heuristics import greedy_by_size, memory_coloring
from minspill.solver.packing.levelling import levelled_layouts
from minspill.solver.packing.sections import small_enough
from minspill.solver.packing.skyline import Skyline
from minspill.solver.packing.windows import Windows

_NODES = 2_000  # for the skyline search, in each unit of effort
_WORK = 0.05  # for CP-SAT likewise
_MAX_EFFORT = 2**20
_BISECTIONS = 4
_LONG = 150  # buffers, from which a part is also lowered window by window
_TOO_LONG = 1_500  # buffers, from which CP-SAT is given only a few at a time


class Packer:
    """Its layout starts as the better heuristic's, and may pass the capacity until it is `done`.

    The problem evicts nothing, and its fixed offsets do not clash.
    """

    def __init__(self, problem: Packing, budget: Budget) -> None:
        self.problem = problem
        self.budget = budget
        self.bound = greatest_need(problem).height
        self.misfit: list[int] | None = None  # buffers for which CP-SAT found no room
        starts = [start for start in (greedy_by_size(problem), memory_coloring(problem)) if start]
        self._parts = [_Part(self, members, starts) for members in independent_parts(problem)]

    @property
    def goal(self) -> int:
        return self.bound if self.problem.capacity is None else self.problem.capacity

    @property
    def height(self) -> int:
        return max((part.height for part in self._parts), default=0)

    @property
    def done(self) -> bool:
        return self.misfit is not None or self.height <= self.goal

    @property
    def layout(self) -> Layout:
        offsets = {n: at for p in self._parts for n, at in zip(p.members, p.layout, strict=True)}
        return tuple(offsets[number] for number in range(len(offsets)))

    def run(self, effort: int | None = None) -> None:
        """Until it is done, time runs out, or the tallest part has had this much effort."""
        with suppress(OutOfTime):
            while not self.done:
                self.budget.require_time()
                tallest = max(self._parts, key=lambda part: part.height)
                if effort is not None and tallest.effort > effort:
                    return
                self.budget.progress(f"height {tallest.height:,}, at least {self.bound:,}")
                next(tallest.steps)


def independent_parts(problem: Packing) -> list[list[int]]:
    """The buffers, split at each time that none spans."""
    parts: list[list[int]] = []
    reach = None
    for number, buffer in sorted(enumerate(problem.buffers), key=lambda each: each[1].lower):
        if reach is None or buffer.lower >= reach:
            parts.append([])
            reach = buffer.upper
        parts[-1].append(number)
        reach = max(reach, buffer.upper)
    return parts


class _Part:
    def __init__(self, whole: Packer, members: list[int], starts: list[Layout]) -> None:
        self._whole = whole
        self._problem = replace(whole.problem.restricted(members), capacity=None)
        self.members = members
        layouts = [tuple(start[number] for number in members) for start in starts]
        self.layout = min(layouts, key=partial(height, self._problem))
        self.height = height(self._problem, self.layout)
        self.effort = 0
        self.steps = self._steps()

    def _offer(self, layout: Layout | None) -> None:
        if layout is not None and (offered := height(self._problem, layout)) < self.height:
            self.layout, self.height = layout, offered

    def _steps(self) -> Iterator[None]:
        problem, budget = self._problem, self._whole.budget
        levelled = levelled_layouts(problem, budget)
        self._offer(next(levelled))
        yield
        skyline = Skyline(problem, budget) if small_enough(problem) else None
        if skyline:  # this settles most inputs, without loading CP-SAT
            self._offer(skyline.fit(self._whole.goal, _NODES))
            yield
        windows = Windows(problem, budget) if len(self.members) >= _LONG else None
        if windows and not skyline:
            self._offer(windows.lowered(self.layout, self._whole.goal))
            yield
        for power in count():
            self.effort = min(2**power, _MAX_EFFORT)
            self._offer(next(levelled))
            yield
            if (searcher := skyline or windows) and len(self.members) > exact.SMALL:
                self._bound_by(searcher.hardest(exact.SMALL))
                yield
            if len(self.members) < _TOO_LONG:
                self._search_on_two_cores(skyline, windows, seed=power)
            else:
                self._search_in_python(skyline, windows)
            yield

    def _wanted(self) -> tuple[int, int]:
        """The heights worth finding: to go under the first gains nothing."""
        whole = self._whole
        return whole.goal, self.height - 1 if whole.problem.capacity is None else whole.goal

    def _bound_by(self, some: list[int]) -> None:
        """A few buffers are often the reason why all cannot go lower, and quick to prove so."""
        if not some:
            return
        wanted, few = self._wanted(), self._problem.restricted(some)
        found = exact.search(few, wanted, self.effort * _WORK / 8, self._whole.budget)
        self._learn(found.bound, wanted, [self.members[number] for number in some])

    def _search_on_two_cores(
        self, skyline: Skyline | None, windows: Windows | None, seed: int
    ) -> None:
        """CP-SAT runs beside our own searches, and is heard only if they fall short."""
        budget, wanted, unwanted = self._whole.budget, self._wanted(), Event()
        aside = replace(budget, interrupted=lambda: unwanted.is_set() or budget.interrupted())
        with ThreadPoolExecutor(1) as pool:
            work = self.effort * _WORK
            pending = pool.submit(exact.search, self._problem, wanted, work, aside, seed=seed)
            try:
                with suppress(OutOfTime):
                    self._search_in_python(skyline, windows)
                if self.height > self._whole.goal:
                    layout, bound = pending.result()
                    self._offer(layout)
                    self._learn(bound, wanted, self.members)
            finally:
                unwanted.set()

    def _search_in_python(self, skyline: Skyline | None, windows: Windows | None) -> None:
        if skyline:
            self._descend(skyline)
        if windows:
            goal, limit = self._whole.goal, windows.nodes + self.effort * _NODES
            while self.height > goal and windows.nodes < limit:
                self._offer(windows.lowered(self.layout, (goal + self.height) // 2))

    def _descend(self, skyline: Skyline) -> None:
        """Aim at the goal. If the least height is wanted, bisect between it and what we have."""
        missed, nodes = self._whole.goal, self.effort * _NODES
        if self._whole.problem.capacity is None:
            nodes //= 2
        self._offer(skyline.fit(missed, nodes))
        for _ in range(_BISECTIONS if self._whole.problem.capacity is None else 0):
            target = (missed + self.height) // 2
            if target <= missed:
                return
            self._offer(skyline.fit(target, nodes // 2))
            if self.height > target:
                missed = target

    def _learn(self, bound: int | None, wanted: tuple[int, int], members: list[int]) -> None:
        whole = self._whole
        if whole.problem.capacity is None:
            whole.bound = max(whole.bound, wanted[1] + 1 if bound is None else bound)
        elif bound is None:
            whole.misfit = members
