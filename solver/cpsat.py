"""Integer solutions of a model, by CP-SAT on one seeded worker, so that runs repeat."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from minspill.ir.errors import InternalError
from minspill.models.linear import Model, Row
from minspill.solver.budget import Budget

if TYPE_CHECKING:
    from ortools.sat.python.cp_model_helper import CpModelProto

# One worker needs the full LP to close gaps. Presolve's inclusion step has given wrong optima.
_PARAMETERS = """
    num_workers: 1 random_seed: 1 catch_sigint_signal: false
    linearization_level: 2 cp_model_probing_level: 0 presolve_inclusion_work_limit: 0
"""
_INFINITY = 2**63 - 1


class Search(NamedTuple):
    values: list[int] | None  # the best solution found
    bound: int | None  # on the objective, offset included; None if there is no solution
    finished: bool  # the solution is optimal, or there is none


def minimize(
    model: Model,
    budget: Budget,
    *,
    hint: Mapping[int, int] | None = None,
    between: tuple[int, int | None] | None = None,
    parameters: str = "",
) -> Search:
    """Search among the solutions whose objective lies `between` two inclusive limits."""
    return search(translate(model, hint, between), model, budget, parameters)


def translate(
    model: Model,
    hint: Mapping[int, int] | None = None,
    between: tuple[int, int | None] | None = None,
) -> "CpModelProto":
    # This layer, unlike the public `cp_model`, does not import pandas.
    from ortools.sat.python import cp_model_helper as sat

    native = sat.CpModelProto()
    for upper in model.uppers:
        native.variables.add().domain.extend((0, upper))
    for row in model.rows:
        _add_row(native, row)
    priced = [variable for variable, cost in enumerate(model.costs) if cost]
    native.objective.vars.extend(priced)
    native.objective.coeffs.extend([model.costs[variable] for variable in priced])
    if between:
        low, high = (_INFINITY if limit is None else limit - model.offset for limit in between)
        native.objective.domain.extend((low, high))
    if hint:
        native.solution_hint.vars.extend(list(hint))
        native.solution_hint.values.extend(list(hint.values()))
    return native


def _add_row(native: "CpModelProto", row: Row) -> None:
    linear = native.constraints.add().linear
    linear.vars.extend(row.variables)
    linear.coeffs.extend(row.coefficients)
    linear.domain.extend((row.bound, _INFINITY))


def search(native: "CpModelProto", model: Model, budget: Budget, parameters: str = "") -> Search:
    """Solve a translation of `model`, to which the caller may have added constraints."""
    from ortools.sat.python import cp_model_helper as sat

    if not budget.remaining:
        return Search(None, model.floor, finished=False)
    settings = sat.SatParameters()
    if not (settings.parse_text_format(_PARAMETERS) and settings.merge_text_format(parameters)):
        raise InternalError(f"CP-SAT does not know the parameters {parameters}")
    solver = sat.SolveWrapper()
    solver.set_parameters(settings)
    response = budget.supervise(lambda: solver.solve(native), solver.stop_search)
    if response.status == sat.CpSolverStatus.MODEL_INVALID:
        raise InternalError(f"CP-SAT refused a model: {response.solution_info}")
    if response.status == sat.CpSolverStatus.INFEASIBLE:
        return Search(None, None, finished=True)
    if response.status == sat.CpSolverStatus.UNKNOWN:
        return Search(None, model.floor, finished=False)
    values = list(response.solution)[: len(model.costs)]
    # The status alone is not trusted: OPTIMAL has been reported after a stop.
    cost = model.objective(values)
    bound = min(cost, max(model.floor, model.offset + response.inner_objective_lower_bound))
    return Search(values, bound, finished=bound == cost)
