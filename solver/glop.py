"""The linear relaxation of a model, by GLOP's dual simplex."""

import math
from collections.abc import Mapping
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple

from minspill.models.linear import Model
from minspill.solver.budget import Budget, OutOfTime

if TYPE_CHECKING:
    from ortools.math_opt.model_pb2 import ModelProto

TOLERANCE = 1e-6

Ranges = Mapping[int, tuple[int, int]]


class Relaxed(NamedTuple):
    values: list[float]
    duals: list[float]
    objective: float

    @property
    def fractional(self) -> list[int]:
        values = enumerate(self.values)
        return [variable for variable, x in values if x and TOLERANCE < x % 1 < 1 - TOLERANCE]


class Ray(NamedTuple):
    """Multipliers whose bound grows without limit as they do: the relaxation has no solution."""

    duals: list[float]

    def magnified(self) -> list[float]:
        """So that their bound is beyond any cost."""
        return [dual * 2.0**80 for dual in self.duals]


def relax(model: Model, budget: Budget) -> Relaxed | None:
    """None if GLOP finds no optimum, which proves nothing. Raises `OutOfTime`."""
    result = Simplex(model).solve(budget)
    return result if isinstance(result, Relaxed) else None


class Simplex:
    """Each solve starts from the basis of the one before, so a narrower range costs few pivots."""

    def __init__(self, model: Model) -> None:
        # This layer, unlike the public `mathopt`, imports neither pandas nor NumPy.
        from ortools.math_opt import parameters_pb2 as parameters
        from ortools.math_opt.core.python import solver

        self.model = model
        self._narrowed: Ranges = {}
        self._native = solver.new(
            parameters.SOLVER_TYPE_GLOP, _translate(model), parameters.SolverInitializerProto()
        )
        self._settings = parameters.SolveParametersProto()
        self._settings.glop.use_dual_simplex = True
        self._settings.glop.use_preprocessing = False  # it would lose the basis
        self._settings.glop.use_scaling = False  # it would withhold the ray
        self._settings.glop.perturb_costs_in_dual_simplex = True  # many values tie
        self._settings.glop.dual_price_prioritize_norm = True

    def solve(self, budget: Budget, ranges: Ranges | None = None) -> Relaxed | Ray | None:
        """None if GLOP gives up. Raises `OutOfTime`."""
        from ortools.math_opt import callback_pb2, model_parameters_pb2, result_pb2
        from ortools.util.python.pybind_solve_interrupter import PySolveInterrupter

        budget.require_time()
        self._narrow(ranges or {})
        wanted = model_parameters_pb2.ModelSolveParametersProto()
        wanted.reduced_costs_filter.filter_by_ids = True
        callbacks, interrupter = callback_pb2.CallbackRegistrationProto(), PySolveInterrupter()
        result = budget.supervise(
            lambda: self._native.solve(self._settings, wanted, None, callbacks, None, interrupter),
            interrupter.interrupt,
        )
        if result.termination.reason == result_pb2.TERMINATION_REASON_OPTIMAL:
            primal, dual = result.solutions[0].primal_solution, result.solutions[0].dual_solution
            objective = self.model.offset + primal.objective_value
            return Relaxed(primal.variable_values.values[:], dual.dual_values.values[:], objective)
        if result.dual_rays:
            return Ray(result.dual_rays[0].dual_values.values[:])
        if not budget.remaining:
            raise OutOfTime
        return None

    def _narrow(self, ranges: Ranges) -> None:
        from ortools.math_opt.model_update_pb2 import ModelUpdateProto

        update = ModelUpdateProto()
        lowers, uppers = update.variable_updates.lower_bounds, update.variable_updates.upper_bounds
        for variable in sorted({*self._narrowed, *ranges}):
            low, high = ranges.get(variable, (0, self.model.uppers[variable]))
            for bounds, bound in ((lowers, low), (uppers, high)):
                bounds.ids.append(variable)
                bounds.values.append(bound)
        self._native.update(update)
        self._narrowed = ranges


def _translate(model: Model) -> "ModelProto":
    from ortools.math_opt.model_pb2 import ModelProto

    native, width, height = ModelProto(), len(model.costs), len(model.rows)
    native.variables.ids.extend(range(width))
    native.variables.lower_bounds.extend([0.0] * width)
    native.variables.upper_bounds.extend(model.uppers)
    native.variables.integers.extend([False] * width)
    native.objective.linear_coefficients.ids.extend(range(width))
    native.objective.linear_coefficients.values.extend(model.costs)
    native.linear_constraints.ids.extend(range(height))
    native.linear_constraints.lower_bounds.extend([row.bound for row in model.rows])
    native.linear_constraints.upper_bounds.extend([math.inf] * height)
    rows = [sorted(zip(row.variables, row.coefficients, strict=True)) for row in model.rows]
    matrix = native.linear_constraint_matrix
    matrix.row_ids.extend(chain.from_iterable(map(repeat, range(height), map(len, rows))))
    matrix.column_ids.extend([variable for row in rows for variable, _ in row])
    matrix.coefficients.extend([coefficient for row in rows for _, coefficient in row])
    return native
