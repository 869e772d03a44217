"""Closes a small gap in a large model: the duals fix much of it, and CP-SAT searches the rest."""

from collections.abc import Mapping
from dataclasses import replace

from minspill.models.certificate import DENOMINATOR, lagrangian, ranges_of
from minspill.models.linear import Model, Row, label
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from minspill.solver.glop import Ranges
from minspill.solver.optimum import Optimum


def better_than(model: Model, found: Optimum, cost: int, budget: Budget) -> cpsat.Search | None:
    """Search below `cost` and below what was found. None if no such search is open."""
    if found.unsettled is None or found.values is None or found.bound is None:
        return None
    cost = min(cost, model.objective(found.values))
    if cost <= found.bound:
        return None
    path, changes = found.unsettled
    narrow = narrowed(model, {**found.multipliers, **changes}, ranges_of(model, path), cost - 1)
    search = cpsat.minimize(narrow, budget, between=(found.bound, cost - 1))
    # Its bound holds only for the solutions that cost less.
    return search._replace(bound=cost if search.bound is None else min(cost, search.bound))


def narrowed(model: Model, multipliers: Mapping[str, int], ranges: Ranges, most: int) -> Model:
    """With rows that hold for every solution within the ranges that costs at most `most`.

    A solution pays, above the duals' bound, for each row's slack and for each variable's distance
    from its cheaper end. The arithmetic is exact, so poor duals only narrow less.
    """
    bound, reduced = lagrangian(model, multipliers)
    priced = [(row, y) for row in model.rows if (y := multipliers.get(label(row.tag)))]
    spare = most * DENOMINATOR - bound
    spare += sum(min(0, d * upper) for d, upper in zip(reduced, model.uppers, strict=True))
    ends = [ranges.get(variable, (0, upper)) for variable, upper in enumerate(model.uppers)]
    spare -= sum(min(d * low, d * high) for d, (low, high) in zip(reduced, ends, strict=True))
    rows = [
        Row(("tight", *row.tag), row.variables, tuple(-c for c in row.coefficients), -row.bound)
        for row, multiplier in priced
        if multiplier > spare
    ]
    uppers = []
    for variable, (cost, (low, high)) in enumerate(zip(reduced, ends, strict=True)):
        if abs(cost) > spare:
            low = high = low if cost > 0 else high
        uppers.append(high)
        if low:
            rows.append(Row(("least", variable), (variable,), (1,), low))
    return replace(model, uppers=uppers, rows=[*model.rows, *rows])
