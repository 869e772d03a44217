"""Lower bounds that can be verified in integer arithmetic, with no solver.

For min c0 + c.x, Ax >= b, 0 <= x <= u, any multipliers y >= 0 prove the bound
ceil(c0 + y.b + sum_j u_j min(0, c_j - (A'y)_j)).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from minspill.ir.errors import Rejected
from minspill.models.linear import Model, label

DENOMINATOR = 2**20


@dataclass(frozen=True)
class Certificate:
    model: str  # which model's rows these are, with its version, such as "residency/1"
    multipliers: Mapping[str, int] = field(default_factory=dict)  # by row label, over DENOMINATOR
    # What the model is rebuilt from besides the problem, such as cliques. It is verified too.
    witness: tuple[tuple[str, ...], ...] = ()


def multipliers_from(model: Model, duals: Sequence[float]) -> dict[str, int]:
    scaled = (round(dual * DENOMINATOR) for dual in duals)
    return {label(row.tag): y for row, y in zip(model.rows, scaled, strict=True) if y > 0}


def certified_bound(model: Model, multipliers: Mapping[str, int]) -> int:
    """The bound that the multipliers prove. The model's tags must be unique."""
    reduced = [cost * DENOMINATOR for cost in model.costs]
    total = model.offset * DENOMINATOR
    unused = dict(multipliers)
    for row in model.rows:
        if not unused:
            break
        multiplier = unused.pop(label(row.tag), 0)
        if multiplier < 0:
            raise Rejected("bad certificate", f"the multiplier of {label(row.tag)} is negative")
        if multiplier:
            total += multiplier * row.bound
            for variable, coefficient in zip(row.variables, row.coefficients, strict=True):
                reduced[variable] -= multiplier * coefficient
    if unused:
        raise Rejected("bad certificate", f"this problem's model has no row {min(unused)}")
    total += sum(
        cost * upper for cost, upper in zip(reduced, model.uppers, strict=True) if cost < 0
    )
    return -(-total // DENOMINATOR)
