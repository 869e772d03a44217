"""Closes the gap of a large model whose relaxation is fractional in a few places far apart.

Above the bound of its multipliers, an integer solution pays for each row's slack and for each
variable's distance from its cheaper end. CP-SAT finds the least that it must pay in the rows around
each such place, and these amounts add up. One tree of branches would need their every combination.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from minspill.models.certificate import DENOMINATOR, lagrangian
from minspill.models.linear import Model, Row, label
from minspill.solver import cpsat
from minspill.solver.budget import Budget

_HUB = 500  # rows of a variable, from which it joins no regions, or all would be one
_PARAMETERS = "max_deterministic_time: 5"
_OBJECTIVE_BITS = 52


class Regions:
    """The rows that are within `depth` steps of the fractional variables."""

    def __init__(self, model: Model, fractional: Sequence[int], depth: int) -> None:
        self.model = model
        rows_of: list[list[int]] = [[] for _ in model.costs]
        for number, row in enumerate(model.rows):
            for variable in row.variables:
                rows_of[variable].append(number)
        hubs = {variable for variable, rows in enumerate(rows_of) if len(rows) >= _HUB}
        reached: set[int] = set()
        self.variables, newest = set(fractional), set(fractional) - hubs
        for _ in range(depth):
            rows = {number for variable in newest for number in rows_of[variable]} - reached
            reached |= rows
            newest = {v for number in rows for v in model.rows[number].variables}
            newest -= self.variables | hubs
            self.variables |= newest
        links = [
            Row((number,), tuple(v for v in model.rows[number].variables if v not in hubs), (), 0)
            for number in sorted(reached)
        ]
        self.rows = [
            [model.rows[int(row.tag[0])] for row in rows]
            for _, rows in replace(model, rows=links).components()
            if rows
        ]

    def bound(self, multipliers: Mapping[str, int], budget: Budget) -> int | None:
        """None if some region has no solution."""
        total, reduced = lagrangian(self.model, multipliers)
        members = [sorted({v for row in rows for v in row.variables}) for rows in self.rows]
        sharers = Counter(variable for each in members for variable in each)
        for variables, rows in zip(members, self.rows, strict=True):
            costs = {v: _share(reduced[v], sharers[v]) for v in variables}
            offset = -sum(cost * self.model.uppers[v] for v, cost in costs.items() if cost < 0)
            for row in rows:
                multiplier = multipliers.get(label(row.tag), 0)
                offset -= multiplier * row.bound
                for variable, coefficient in zip(row.variables, row.coefficients, strict=True):
                    costs[variable] += multiplier * coefficient
            region = self.model.restricted(variables, rows)
            spread = sum(abs(c) * u for c, u in zip(costs.values(), region.uppers, strict=True))
            unit = 1 + (spread >> _OBJECTIVE_BITS)  # rounding costs down keeps the bound valid
            region = replace(region, costs=[cost // unit for cost in costs.values()])
            least = cpsat.minimize(region, budget, parameters=_PARAMETERS).bound
            if least is None:
                return None
            total += max(0, least * unit + offset)
        return -(-total // DENOMINATOR)

    def solution(self, relaxed: Sequence[float], budget: Budget) -> list[int] | None:
        """The best that agrees with the relaxation's outside the regions."""
        values = list(map(round, relaxed))
        rest = self.model.fixing({v: x for v, x in enumerate(values) if v not in self.variables})
        for variables, rows in rest.components():
            if not variables:
                return None
            if variables[0] in self.variables:
                found = cpsat.minimize(
                    rest.restricted(variables, rows), budget, parameters=_PARAMETERS
                )
                if found.values is None:
                    return None
                for variable, value in zip(variables, found.values, strict=True):
                    values[variable] = value
        return values


def _share(amount: int, among: int) -> int:
    """Rounded towards zero, so that the shares add up to no more than the amount."""
    return amount // among if amount >= 0 else -(-amount // among)
