"""The linear relaxation of a model, by GLOP's dual simplex."""

import math
from typing import NamedTuple

from minspill.models.linear import Model
from minspill.solver.budget import Budget, OutOfTime

_PARAMETERS = "use_dual_simplex: true"


class Relaxed(NamedTuple):
    values: list[float]
    duals: list[float]


def relax(model: Model, budget: Budget) -> Relaxed | None:
    """None if GLOP finds no optimum, which proves nothing. Raises `OutOfTime`."""
    # This layer, unlike the public `model_builder`, does not import pandas.
    from ortools.linear_solver.python import model_builder_helper as glop

    budget.require_time()
    native = glop.ModelBuilderHelper()
    for upper, cost in zip(model.uppers, model.costs, strict=True):
        variable = native.add_var()
        native.set_var_lower_bound(variable, 0)
        native.set_var_upper_bound(variable, upper)
        native.set_var_objective_coefficient(variable, cost)
    add_term = native.add_term_to_constraint
    for _, variables, coefficients, bound in model.rows:
        row = native.add_linear_constraint()
        native.set_constraint_lower_bound(row, bound)
        native.set_constraint_upper_bound(row, math.inf)
        for variable, coefficient in zip(variables, coefficients, strict=True):
            add_term(row, variable, coefficient)
    solver = glop.ModelSolverHelper("glop")
    solver.set_solver_specific_parameters(_PARAMETERS)
    budget.supervise(lambda: solver.solve(native), solver.interrupt_solve)
    if solver.status() != glop.SolveStatus.OPTIMAL:
        if not budget.remaining:
            raise OutOfTime
        return None
    return Relaxed(solver.variable_values().tolist(), solver.dual_values().tolist())
