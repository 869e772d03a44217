"""The integer optimum of a nearly integral model, part by part, with a certificate."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import prod

from minspill.models.certificate import Case, certified_bound, multipliers_from
from minspill.models.linear import Model
from minspill.solver import branching, cpsat
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.glop import Ray, Simplex

_PART = 300  # variables; smaller independent regions are solved together
_SMALL = 1000  # variables
_MOST_CASES = 2000


@dataclass
class Optimum:
    values: list[int] | None  # a solution, if one was found
    bound: int | None  # None: there is no solution, if OR-Tools is right
    multipliers: dict[str, int] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()  # with the multipliers, they prove `bound` or less
    # If only one part has a gap: a case that holds every solution better than `values`.
    unsettled: Case | None = None


def minimize(model: Model, budget: Budget, *, persist: bool = True) -> Optimum:
    """When time runs out, this is what was learnt so far.

    Without `persist`, a large part that branching cannot close keeps its gap.
    """
    ends = zip(model.costs, model.uppers, strict=True)
    values = [upper if cost < 0 else 0 for cost, upper in ends]
    whole = Optimum(values, model.floor)
    if model.satisfied_by(values):
        return whole
    trees, gaps = [], []
    for part, variables in model.parts(_PART):
        found = _minimize_part(part, variables, budget, persist)
        if found.bound is None or whole.bound is None:
            return found
        whole.bound += found.bound - part.floor
        whole.multipliers |= found.multipliers
        trees += [found.cases] if found.cases else []
        if found.values is None:
            whole.values = None
        elif part.objective(found.values) > found.bound:
            gaps.append(found.unsettled)
        for variable, value in zip(variables, found.values or (), strict=False):
            values[variable] = value
    whole.unsettled = gaps[0] if len(gaps) == 1 and whole.values else None
    if trees and prod(map(len, trees)) <= _MOST_CASES:
        whole.cases = tuple(map(_joined, product(*trees)))
    return whole


def _joined(cases: tuple[Case, ...]) -> Case:
    path = tuple(branch for case in cases for branch in case.path)
    return Case(path, {name: y for case in cases for name, y in case.changes.items()})


def _minimize_part(part: Model, numbers: list[int], budget: Budget, persist: bool) -> Optimum:
    found, floor = Optimum(None, part.floor), part.floor
    with suppress(OutOfTime):
        budget.require_time()
        simplex = Simplex(part)
        root = simplex.solve(budget)
        if isinstance(root, Ray):
            found.multipliers = multipliers_from(part, root.magnified())
            floor = certified_bound(part, found.multipliers)
            if floor <= part.ceiling:
                found.multipliers, floor = {}, part.floor
        elif root:
            found.multipliers = multipliers_from(part, root.duals)
            found.values = branching.rounded(part, root)
            cases: list[Case] = []
            if found.values is None:
                budget.progress("the relaxation is fractional; branching")
                tree = branching.branch(simplex, root, budget)
                found.values, cases = tree.values, tree.cases(part, root)
                if tree.unsettled:
                    (case,) = branching.Tree(leaves=[tree.unsettled]).cases(part, root)
                    found.unsettled = _renumbered(case, numbers)
            found.bound = floor = max(floor, certified_bound(part, found.multipliers, cases))
            found.cases = tuple(_renumbered(case, numbers) for case in cases if case.path)
    if floor > part.ceiling:
        found.bound = None
    elif (persist or len(numbers) <= _SMALL) and (
        found.values is None or part.objective(found.values) > floor
    ):
        hint = dict(enumerate(found.values or ()))
        search = cpsat.minimize(part, budget, hint=hint, between=(floor, None))
        found.bound = None if search.bound is None else max(floor, search.bound)
        found.values = min(
            filter(None, (found.values, search.values)), key=part.objective, default=None
        )
    return found


def _renumbered(case: Case, numbers: list[int]) -> Case:
    path = (branch._replace(variable=numbers[branch.variable]) for branch in case.path)
    return case._replace(path=tuple(path))
