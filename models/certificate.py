"""Lower bounds that can be verified in integer arithmetic, with no solver.

For min c0 + c.x, Ax >= b, l <= x <= u, any multipliers y >= 0 prove the bound
ceil(c0 + y.b + sum_j min(d_j l_j, d_j u_j)), where d = c - A'y. Where that is too weak, the
integer points are split into cases, each with narrower ranges and multipliers of its own.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from minspill.ir.errors import Rejected
from minspill.models.linear import Model, Row, label

DENOMINATOR = 2**20


class Branch(NamedTuple):
    variable: int
    threshold: int
    above: bool  # the variable exceeds the threshold; otherwise it is at most that


class Case(NamedTuple):
    path: tuple[Branch, ...]
    changes: Mapping[str, int]  # multipliers that differ from the certificate's own


@dataclass(frozen=True)
class Certificate:
    model: str  # which model's rows these are, with its version, such as "residency/1"
    multipliers: Mapping[str, int] = field(default_factory=dict)  # by row label, over DENOMINATOR
    # What the model is rebuilt from besides the problem, such as cliques. It is verified too.
    witness: tuple[tuple[str, ...], ...] = ()
    cases: tuple[Case, ...] = ()  # the leaves of a tree of branches


def scaled(dual: float) -> int:
    return max(0, round(dual * DENOMINATOR))


def multipliers_from(model: Model, duals: Sequence[float]) -> dict[str, int]:
    pairs = zip(model.rows, duals, strict=True)
    return {label(row.tag): y for row, dual in pairs if dual and (y := scaled(dual))}


def ranges_of(model: Model, path: Iterable[Branch]) -> dict[int, tuple[int, int]]:
    """The least and the greatest value of each variable that the path narrows."""
    ranges: dict[int, tuple[int, int]] = {}
    for variable, threshold, above in path:
        if not 0 <= variable < len(model.uppers):
            raise _bad(f"this problem's model has no variable {variable}")
        low, high = ranges.get(variable, (0, model.uppers[variable]))
        if not low <= threshold < high:
            raise _bad(f"a branch on variable {variable} splits nothing")
        ranges[variable] = (threshold + 1, high) if above else (low, threshold)
    return ranges


def _labelled(model: Model, names: Collection[str]) -> dict[str, Row]:
    rows = {label(row.tag): row for row in model.rows} if names else {}
    if unknown := set(names) - rows.keys():
        raise _bad(f"this problem's model has no row {min(unknown)}")
    return rows


def lagrangian(model: Model, multipliers: Mapping[str, int]) -> tuple[int, list[int]]:
    """The multipliers' bound and each variable's reduced cost, both times `DENOMINATOR`."""
    return _lagrangian(model, multipliers, _labelled(model, multipliers))


def _lagrangian(
    model: Model, multipliers: Mapping[str, int], rows: Mapping[str, Row]
) -> tuple[int, list[int]]:
    reduced = [cost * DENOMINATOR for cost in model.costs]
    total = model.offset * DENOMINATOR
    for name, multiplier in multipliers.items():
        _require_positive(name, multiplier)
        _, variables, coefficients, bound = rows[name]
        total += multiplier * bound
        for variable, coefficient in zip(variables, coefficients, strict=True):
            reduced[variable] -= multiplier * coefficient
    ends = zip(reduced, model.uppers, strict=True)
    return total + sum(cost * upper for cost, upper in ends if cost < 0), reduced


def certified_bound(
    model: Model, multipliers: Mapping[str, int], cases: Sequence[Case] = ()
) -> int:
    """The bound that the multipliers prove. The model's tags must be unique."""
    return min(case_bounds(model, multipliers, cases))


def case_bounds(model: Model, multipliers: Mapping[str, int], cases: Sequence[Case]) -> list[int]:
    """The bound within each case. Without cases, the whole model is the one case."""
    changed = {name for case in cases for name in case.changes}
    rows = _labelled(model, multipliers.keys() | changed)
    total, reduced = _lagrangian(model, multipliers, rows)
    uppers = model.uppers

    def gain(case: Case) -> int:
        ranges = ranges_of(model, case.path)
        own = {variable: reduced[variable] for variable in ranges}
        more = 0
        for name, multiplier in case.changes.items():
            _require_positive(name, multiplier)
            _, variables, coefficients, bound = rows[name]
            change = multiplier - multipliers.get(name, 0)
            more += change * bound
            for variable, coefficient in zip(variables, coefficients, strict=True):
                own[variable] = own.get(variable, reduced[variable]) - change * coefficient
        for variable, cost in own.items():
            low, high = ranges.get(variable, (0, uppers[variable]))
            more += min(cost * low, cost * high) - min(0, reduced[variable] * uppers[variable])
        return more

    _require_exhaustive([case.path for case in cases])
    return [-(-(total + more) // DENOMINATOR) for more in list(map(gain, cases)) or [0]]


def _require_positive(name: str, multiplier: int) -> None:
    if multiplier < 0:
        raise _bad(f"the multiplier of {name} is negative")


def _require_exhaustive(paths: list[tuple[Branch, ...]]) -> None:
    """Wherever a path takes one side of a branch, some path must take the other."""
    taken = {path[: depth + 1] for path in paths for depth in range(len(path))}
    for *before, last in taken:
        if (*before, last._replace(above=not last.above)) not in taken:
            raise _bad(f"a case on variable {last.variable} is missing")


def _bad(detail: str) -> Rejected:
    return Rejected("bad certificate", detail)
