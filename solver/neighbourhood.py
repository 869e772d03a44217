"""An integer solution near a fractional one: most of it is kept, and CP-SAT decides the rest."""

from collections import Counter
from collections.abc import Collection, Sequence

from minspill.models.linear import Model, Row
from minspill.solver import cpsat
from minspill.solver.budget import Budget

_SHORT = 20  # variables in a row
_MOST_FREE = 6000
_PARAMETERS = "max_deterministic_time: 2"


def repaired(
    model: Model, values: Sequence[float], fractional: Collection[int], budget: Budget
) -> list[int] | None:
    remainders = {variable for variable, urgency in model.urgency.items() if urgency < 0}
    free = _around(model, fractional)
    solution = list(map(round, values))
    fixed = {v: solution[v] for v in set(range(len(values))).difference(free, remainders)}
    rows = _unchained(model.fixing(fixed).rows, remainders)
    found = cpsat.minimize(model.restricted(free, rows), budget, parameters=_PARAMETERS)
    if found.values is None:
        return None
    for variable, value in zip(free, found.values, strict=True):
        solution[variable] = value
    for row in model.rows:
        if (carried := _carried_by(row, remainders)) is not None:
            most = solution[carried] + row.activity(solution) - row.bound
            solution[carried] = max(0, min(most, model.uppers[carried]))
    return solution if model.satisfied_by(solution) else None


def _around(model: Model, variables: Collection[int]) -> list[int]:
    """The nearest by way of short rows, which keep to one value, as capacity rows do not."""
    rows_of: dict[int, list[Row]] = {}
    for row in model.rows:
        if len(row.variables) <= _SHORT and model.urgency.keys().isdisjoint(row.variables):
            for variable in row.variables:
                rows_of.setdefault(variable, []).append(row)
    found, newest = set(variables), set(variables)
    while newest and len(found) < _MOST_FREE:
        newest = {
            v for each in newest for row in rows_of.get(each, ()) for v in row.variables
        } - found
        found |= newest
    return sorted(found)


def _carried_by(row: Row, remainders: set[int]) -> int | None:
    """The remainder that this row hands to the next."""
    terms = zip(row.variables, row.coefficients, strict=True)
    return next((v for v, coefficient in terms if coefficient < 0 and v in remainders), None)


def _unchained(rows: list[Row], remainders: set[int]) -> list[Row]:
    """Each remainder is spelled out. With so little free, most rows then turn out alike."""
    spelled: dict[int, tuple[Counter[int], int]] = {}
    tightest: dict[frozenset[tuple[int, int]], Row] = {}
    for row in rows:
        terms: Counter[int] = Counter()
        bound = row.bound
        for variable, coefficient in zip(row.variables, row.coefficients, strict=True):
            if variable in spelled:
                earlier, less = spelled.pop(variable)
                terms.update(earlier)
                bound += less
            elif variable not in remainders:
                terms[variable] += coefficient
        terms = Counter({variable: each for variable, each in terms.items() if each})
        if (carried := _carried_by(row, remainders)) is not None:
            spelled[carried] = (terms, bound)
        key = frozenset(terms.items())
        if key not in tightest or bound > tightest[key].bound:
            tightest[key] = Row(row.tag, tuple(terms), tuple(terms.values()), bound)
    return list(tightest.values())
