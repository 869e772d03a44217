"""Integer optima with a certificate: a small branch and bound on the linear relaxation.

These relaxations are nearly integral, so a few warm solves close the gap. CP-SAT takes over, with
no certificate, where they do not.
"""

import heapq
import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from minspill.models.certificate import Branch, Case, ranges_of, scaled
from minspill.models.linear import Model, label
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.glop import TOLERANCE, Ray, Relaxed, Simplex
from minspill.solver.neighbourhood import repaired

_MOST_SOLVES = 150
_FEWEST_SOLVES = 20
_WORK = 1_000_000  # solves times variables; a count, unlike a time, gives repeatable answers
_LARGE = 40_000  # variables, from which a solution is worth having before the tree finds one
_CANDIDATES = 4  # variables whose two sides are both solved before one is chosen

Path = tuple[Branch, ...]


@dataclass
class Tree:
    values: list[int] | None = None  # the best solution found
    cost: int | None = None
    leaves: list[tuple[Path, list[float]]] = field(default_factory=list)  # with their duals
    # The deepest node that holds every better solution, if there may be one.
    unsettled: tuple[Path, list[float]] | None = None

    def cases(self, model: Model, root: Relaxed) -> list[Case]:
        def changes(duals: list[float]) -> dict[str, int]:
            return {
                label(row.tag): scaled(dual)
                for row, dual, before in zip(model.rows, duals, root.duals, strict=True)
                if dual != before and scaled(dual) != scaled(before)
            }

        return [Case(path, changes(duals)) for path, duals in self.leaves]


def rounded(model: Model, relaxed: Relaxed) -> list[int] | None:
    """The relaxation's solution in integers, if that loses nothing."""
    values = list(map(round, relaxed.values))
    optimal = model.objective(values) <= _floor(relaxed) and model.satisfied_by(values)
    return values if optimal else None


def branch(simplex: Simplex, root: Relaxed, budget: Budget) -> Tree:
    """However early it stops, the leaves cover every integer point."""
    return _Search(simplex, budget).run(root)


def _floor(relaxed: Relaxed) -> int:
    return math.ceil(relaxed.objective - TOLERANCE - abs(relaxed.objective) * 1e-13)


class _GaveUp(Exception):
    pass


class _Search:
    def __init__(self, simplex: Simplex, budget: Budget) -> None:
        self.simplex, self.model, self.budget = simplex, simplex.model, budget
        self.tree = Tree()
        self.solves_left = min(_MOST_SOLVES, max(_FEWEST_SOLVES, _WORK // len(self.model.costs)))
        # How much of the objective a variable bears on: its own cost, and its rows' prices.
        self.weights = [float(abs(cost)) for cost in self.model.costs]

    def run(self, root: Relaxed) -> Tree:
        for row, dual in zip(self.model.rows, root.duals, strict=True):
            if dual and self.model.urgency.keys().isdisjoint(row.variables):
                for variable, coefficient in zip(row.variables, row.coefficients, strict=True):
                    self.weights[variable] += dual * abs(coefficient)
        tree, order = self.tree, count()
        # The least bound first; among equals the newest, which dives towards a solution.
        queue: list[tuple[int, int, Path, Relaxed]] = [(_floor(root), 0, (), root)]
        solved = {path: relaxed.duals for *_, path, relaxed in queue}
        looked = not self.model.urgency and len(self.model.costs) < _LARGE
        with suppress(OutOfTime, _GaveUp):
            while queue and (tree.cost is None or queue[0][0] < tree.cost):
                *_, path, relaxed = queue[0]
                if not (looked or self.urgent(relaxed)):
                    looked, fractions = True, self.fractions(relaxed)
                    self.offer(repaired(self.model, relaxed.values, fractions, self.budget))
                children = self.split(path, relaxed)
                heapq.heappop(queue)
                for longer, child in children:
                    if isinstance(child, Ray):
                        tree.leaves.append((longer, child.magnified()))
                    else:
                        solved[longer] = child.duals
                        heapq.heappush(queue, (_floor(child), -next(order), longer, child))
        tree.leaves += [(path, relaxed.duals) for *_, path, relaxed in queue]
        if left := [p for floor, _, p, _ in queue if tree.cost is None or floor < tree.cost]:
            above = max((p for p in solved if all(q[: len(p)] == p for q in left)), key=len)
            tree.unsettled = (above, solved[above])
        return tree

    def offer(self, values: list[int] | None) -> None:
        tree = self.tree
        if values and (tree.cost is None or self.model.objective(values) < tree.cost):
            tree.values, tree.cost = values, self.model.objective(values)

    def split(self, path: Path, relaxed: Relaxed) -> list[tuple[Path, Relaxed | Ray]]:
        best: tuple[float, list[tuple[Path, Relaxed | Ray]]] | None = None
        for variable in self.candidates(relaxed):
            threshold = math.floor(relaxed.values[variable])
            sides = [(*path, Branch(variable, threshold, above)) for above in (False, True)]
            children = [(side, self.solve(side)) for side in sides]
            gains = [
                math.inf if isinstance(child, Ray) else child.objective - relaxed.objective
                for _, child in children
            ]
            score = math.prod(max(gain, TOLERANCE) for gain in gains)
            if best is None or score > best[0]:
                best = (score, children)
            if self.tree.cost is not None and relaxed.objective + min(gains) > self.tree.cost - 1:
                return children
        if best is None:
            raise _GaveUp
        return best[1]

    def fractions(self, relaxed: Relaxed) -> dict[int, float]:
        urgency = self.model.urgency
        return {
            variable: round(relaxed.values[variable] % 1, 6)
            for variable in relaxed.fractional
            if urgency.get(variable, 0) >= 0
        }

    def urgent(self, relaxed: Relaxed) -> list[int]:
        return [variable for variable in self.fractions(relaxed) if variable in self.model.urgency]

    def candidates(self, relaxed: Relaxed) -> list[int]:
        scores = {
            variable: min(fraction, 1 - fraction) * (1 + self.weights[variable])
            for variable, fraction in self.fractions(relaxed).items()
        }
        return self.urgent(relaxed)[:1] or heapq.nlargest(
            _CANDIDATES, scores, key=scores.__getitem__
        )

    def solve(self, path: Path) -> Relaxed | Ray:
        self.solves_left -= 1
        if self.solves_left < 0:
            raise _GaveUp
        result = self.simplex.solve(self.budget, ranges_of(self.model, path))
        if result is None:
            raise _GaveUp
        tree = self.tree
        if isinstance(result, Ray) or (tree.cost is not None and _floor(result) >= tree.cost):
            return result
        self.offer(rounded(self.model, result))
        return result
