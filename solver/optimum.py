"""The integer optimum of a nearly integral model, part by part, with a certificate."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import prod

from minspill.models.certificate import Case, case_bounds, certified_bound, multipliers_from
from minspill.models.linear import Model
from minspill.solver import branching, cpsat
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.glop import Ray, Relaxed, Simplex
from minspill.solver.regions import Regions

_PART = 300  # variables; smaller independent regions are solved together
_SMALL = 1000  # variables
_LARGE = 5000  # variables, from which the fractional regions are searched before the whole
_HUGE = 100_000  # variables, from which a tree of branches only takes time
_DEPTHS = (2, 3, 5, 8)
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
    found = Optimum(None, part.floor)
    with suppress(OutOfTime):
        budget.require_time()
        simplex = Simplex(part)
        root = simplex.solve(budget)
        if isinstance(root, Ray):
            multipliers = multipliers_from(part, root.magnified())
            if certified_bound(part, multipliers) > part.ceiling:
                return Optimum(None, None, multipliers)
        elif root:
            found.multipliers = multipliers_from(part, root.duals)
            found.values = branching.rounded(part, root)
            cases: list[Case] = []
            if found.values is None and not (persist and len(numbers) > _HUGE):
                budget.progress("the relaxation is fractional; branching")
                tree = branching.branch(simplex, root, budget)
                found.values, cases = tree.values, tree.cases(part, root)
                if tree.unsettled:
                    (case,) = branching.Tree(leaves=[tree.unsettled]).cases(part, root)
                    is_proved = _settles_the_rest(part, found, cases, case)
                    found.unsettled = _renumbered(case, numbers) if is_proved else Case((), {})
            bound = max(part.floor, certified_bound(part, found.multipliers, cases))
            found.bound = None if bound > part.ceiling else bound
            found.cases = tuple(_renumbered(case, numbers) for case in cases if case.path)
            if persist and len(numbers) > _LARGE:
                del simplex
                _search_regions(part, root, found, budget)
    if (persist or len(numbers) <= _SMALL) and found.bound is not None and _has_gap(part, found):
        hint = dict(enumerate(found.values or ()))
        search = cpsat.minimize(part, budget, hint=hint, between=(found.bound, None))
        _learn(part, found, search.values, search.bound)
    return found


def _settles_the_rest(part: Model, found: Optimum, cases: list[Case], unsettled: Case) -> bool:
    """The tree prunes in floating point, so what it leaves out is bounded again in integers."""
    cost = part.ceiling + 1 if found.values is None else part.objective(found.values)
    bounds, path = case_bounds(part, found.multipliers, cases), unsettled.path
    pairs = zip(cases, bounds, strict=True)
    return all(bound >= cost or case.path[: len(path)] == path for case, bound in pairs)


def _search_regions(part: Model, root: Relaxed, found: Optimum, budget: Budget) -> None:
    for depth in _DEPTHS:
        if not (_has_gap(part, found) and budget.remaining):
            return
        regions = Regions(part, root.fractional, depth)
        if 2 * len(regions.variables) > len(part.costs):
            return
        budget.progress(f"searching {len(regions.rows)} regions that are fractional")
        solution = regions.solution(root.values, budget)
        _learn(part, found, solution, regions.bound(found.multipliers, budget))


def _has_gap(part: Model, found: Optimum) -> bool:
    values, bound = found.values, found.bound
    return bound is not None and (values is None or part.objective(values) > bound)


def _learn(part: Model, found: Optimum, values: list[int] | None, bound: int | None) -> None:
    found.bound = None if found.bound is None or bound is None else max(found.bound, bound)
    found.values = min(filter(None, (found.values, values)), key=part.objective, default=None)


def _renumbered(case: Case, numbers: list[int]) -> Case:
    path = (branch._replace(variable=numbers[branch.variable]) for branch in case.path)
    return case._replace(path=tuple(path))
