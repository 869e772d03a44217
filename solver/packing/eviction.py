"""The cheapest buffers to leave out, so that the rest fit.

Loads alone give a bound and a choice. If what that choice keeps can be packed, it is optimal;
otherwise CP-SAT chooses evictions and offsets together.
"""

from contextlib import suppress
from functools import partial
from itertools import count

from minspill.ir.packing.cost import cost
from minspill.ir.packing.problem import Layout, Packing
from minspill.models.packing.load import load_model
from minspill.solver import cpsat
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.packing import exact
from minspill.solver.packing.counting import overfull
from minspill.solver.packing.heuristics import greedy_by_size, memory_coloring, refilled
from minspill.solver.packing.search import Packer

_WORK = 0.05  # for CP-SAT, in each unit of effort


def least_eviction(problem: Packing, budget: Budget) -> tuple[Layout, int]:
    """The best layout found, and a lower bound on the cost."""
    search = _Eviction(problem, budget)
    with suppress(OutOfTime):
        search.run()
    return search.layout, search.bound


class _Eviction:
    def __init__(self, problem: Packing, budget: Budget) -> None:
        self._problem = problem
        self._budget = budget
        self._cost = partial(cost, problem)
        self.layout = greedy_by_size(problem)
        self.bound = 0
        self._offer(memory_coloring(problem))

    def _offer(self, layout: Layout | None) -> None:
        if layout is not None:
            self.layout = min(self.layout, refilled(self._problem, layout), key=self._cost)

    def _unsettled(self) -> bool:
        self._budget.require_time()
        self._budget.progress(f"evicting {self._cost(self.layout):,}, at least {self.bound:,}")
        return self.bound < self._cost(self.layout)

    def run(self) -> None:
        """Raises `OutOfTime`."""
        problem, loads = self._problem, load_model(self._problem)
        chosen, packer = cpsat.Search(None, 0, finished=False), None
        kept: list[int] = []
        for effort in (2**power for power in count()):
            if self._unsettled() and not chosen.finished:
                limit = f"max_deterministic_time: {effort * _WORK}"
                chosen = cpsat.minimize(loads, self._budget, parameters=limit)
                self.bound = max(self.bound, chosen.bound or 0)
                if chosen.values is not None and self._unsettled():
                    kept = [number for number, gone in enumerate(chosen.values) if not gone]
                    rest = problem.restricted(kept)
                    packer = None if overfull(rest) else Packer(rest, self._budget)
            if packer and self._unsettled():
                packer.run(effort)
                offsets = dict(zip(kept, packer.layout, strict=True))
                self._offer(tuple(map(offsets.get, range(len(problem.buffers)))))
            if not self._unsettled():
                return
            if exact.within_reach(problem):
                self._search_exactly(effort)
            elif chosen.finished and (packer is None or packer.done):
                return

    def _search_exactly(self, effort: int) -> None:
        best = self._cost(self.layout)
        layout, bound = exact.search(
            self._problem, (self.bound, best - 1), effort * _WORK, self._budget, seed=effort
        )
        self._offer(layout)
        self.bound = max(self.bound, best if bound is None else bound)
