"""Stage 1: a lower bound and a plan from the residency model."""

from dataclasses import dataclass

from minspill.ir.errors import InternalError
from minspill.ir.program.function import Function
from minspill.models.certificate import Certificate, certified_bound, multipliers_from
from minspill.models.linear import Model
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan, plan_of
from minspill.models.program.residency import VERSION, Objective, Residency
from minspill.solver import cpsat, glop
from minspill.solver.budget import Budget, OutOfTime

CREDITS = "credits/1"

_LARGE = 400  # steps, from which it pays to guess that every callee-saved register is used
_PART = 300  # variables; smaller independent regions are solved together


@dataclass
class Relaxation:
    certificate: Certificate
    certified: int  # the bound that the certificate proves
    bound: int | None  # None: the model has no solution, if OR-Tools is right
    plan: Plan | None = None
    spilled: frozenset[str] = frozenset()  # slot groups, when values are counted


def credits_model(function: Function, objective: Objective) -> Model:
    """No allocation costs less than deleting every definition that earns a credit."""
    earned = sum(
        each.recipe.cost * block.frequency
        for block in function.blocks
        for each in block.instructions
        if each.recipe and each.recipe.credit
    )
    return Model(offset=-earned if objective == "traffic" else 0)


def certified_model(
    function: Function, objective: Objective, certificate: Certificate
) -> Model | None:
    if certificate.model == CREDITS:
        return credits_model(function, objective)
    for saturated in (False, True):
        if certificate.model == _name(saturated):
            return Residency(Flow(function), objective, saturated=saturated).model
    return None


def relax(flow: Flow, objective: Objective, budget: Budget) -> Relaxation:
    """Raises `OutOfTime` only if nothing was learnt."""
    budget.require_time()
    if len(flow.steps) >= _LARGE and objective == "traffic":
        residency = Residency(flow, objective, saturated=True, tick=budget.require_time)
        guess = _solve(residency, budget)
        # The guess was right if the multipliers make each of those registers worth its price.
        if not residency.assumed or guess.bound is None or guess.plan or not budget.remaining:
            return guess
    return _solve(Residency(flow, objective, tick=budget.require_time), budget)


def _name(saturated: bool) -> str:
    return f"residency{'-saturated' * saturated}/{VERSION}"


def _solve(residency: Residency, budget: Budget) -> Relaxation:
    full = residency.model
    model = full.at_upper_bounds(residency.assumed)
    budget.progress(f"residency model: {len(model.costs)} variables, {len(model.rows)} rows")
    values = [
        upper if cost < 0 else 0 for cost, upper in zip(model.costs, model.uppers, strict=True)
    ]
    duals = [0.0] * len(model.rows)
    fractional = []
    complete = True
    try:
        for part, variables, rows in () if model.satisfied_by(values) else model.parts(_PART):
            relaxed = glop.relax(part, budget)
            rounded = [round(value) for value in relaxed.values] if relaxed else []
            if relaxed:
                for row, dual in zip(rows, relaxed.duals, strict=True):
                    duals[row] = dual
            floor = certified_bound(part, multipliers_from(part, relaxed.duals) if relaxed else {})
            if not (relaxed and part.satisfied_by(rounded) and part.objective(rounded) == floor):
                fractional.append((part, variables, floor))
            for variable, value in zip(variables, rounded, strict=False):
                values[variable] = value
    except OutOfTime:
        complete = False
    multipliers = multipliers_from(model, duals)
    certified, assuming = certified_bound(full, multipliers), certified_bound(model, multipliers)
    result = Relaxation(Certificate(_name(residency.saturated), multipliers), certified, certified)
    if not complete or certified < assuming:
        return result

    bound = model.offset + sum(
        cost * value for cost, value in zip(model.costs, values, strict=True)
    )
    for part, variables, floor in fractional:
        budget.progress("the relaxation is fractional; branching")
        search = cpsat.minimize(part, budget, between=(floor, None))
        if search.bound is None:
            result.bound = None
        if search.values is None or search.bound is None:
            return result
        bound += search.bound - sum(
            model.costs[variable] * values[variable] for variable in variables
        )
        for variable, value in zip(variables, search.values, strict=True):
            values[variable] = value
    if residency.assumed and bound > certified:
        return result  # branching has shown nothing about using fewer registers
    if not model.satisfied_by(values):
        raise InternalError("a solution of the residency model breaks it")
    for variable in residency.assumed:
        values[variable] = full.uppers[variable]
    result.bound = max(bound, certified)
    result.plan = plan_of(residency, values)
    result.spilled = frozenset(
        g for g, term in residency.transitions.spilled.items() if values[term]
    )
    return result
