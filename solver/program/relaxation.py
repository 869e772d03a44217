"""Stage 1: a lower bound and a plan from the residency model."""

from dataclasses import dataclass, replace

from minspill.ir.program.function import Function
from minspill.models.certificate import Certificate, certified_bound
from minspill.models.linear import Model
from minspill.models.program import homes
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan, plan_of
from minspill.models.program.residency import VERSION, Objective, Residency
from minspill.models.program.tiered.model import NAME as TIERED
from minspill.models.program.tiered.model import Tiered
from minspill.models.program.tiered.rests import rests_of
from minspill.solver import optimum
from minspill.solver.budget import Budget, OutOfTime

CREDITS = "credits/1"

_LARGE = 3000  # steps, from which it pays to guess that every callee-saved register is used


@dataclass
class Relaxation:
    model: Model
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
    if certificate.model == TIERED:
        rests = rests_of(Flow(function))
        return Tiered(rests, objective).model if rests else None
    if certificate.model == homes.NAME:
        return _homes_model(Flow(function), objective, certificate)
    for saturated in (False, True):
        if certificate.model == _name(saturated):
            return Residency(Flow(function), objective, saturated=saturated).model
    return None


def _homes_model(flow: Flow, objective: Objective, certificate: Certificate) -> Model | None:
    if not homes.applies(flow, objective):
        return None
    built = homes.Homes(flow)
    for names in certificate.witness:
        built.add_clique(names)
    return built.model


def relax(flow: Flow, objective: Objective, budget: Budget) -> Relaxation:
    """Raises `OutOfTime` only if nothing was learnt."""
    budget.require_time()

    def solve(*, saturated: bool) -> tuple[Relaxation, bool]:
        residency = Residency(flow, objective, saturated=saturated, tick=budget.require_time)
        return _solve(residency, budget)

    if len(flow.steps) < _LARGE or objective != "traffic":
        return solve(saturated=False)[0]
    guess, is_confirmed = solve(saturated=True)
    if is_confirmed or not budget.remaining:
        return guess
    try:
        return _best_of(solve(saturated=False)[0], guess)
    except OutOfTime:
        return guess


def _best_of(whole: Relaxation, guess: Relaxation) -> Relaxation:
    """The whole model may have run out of time before it learnt as much as the guess did."""
    if whole.bound is None or guess.bound is None:
        return whole
    proved = max(whole, guess, key=lambda each: each.certified)
    return replace(proved, bound=max(whole.bound, guess.bound), plan=whole.plan or guess.plan)


def _name(saturated: bool) -> str:
    return f"residency{'-saturated' * saturated}/{VERSION}"


def _solve(residency: Residency, budget: Budget) -> tuple[Relaxation, bool]:
    """And whether the multipliers make each register that is assumed worth its price."""
    full = residency.model
    model = full.fixing({variable: full.uppers[variable] for variable in residency.assumed})
    budget.progress(f"residency model: {len(model.costs)} variables, {len(model.rows)} rows")
    found = optimum.minimize(model, budget)
    certificate = Certificate(_name(residency.saturated), found.multipliers, cases=found.cases)
    certified = certified_bound(full, found.multipliers, found.cases)
    result = Relaxation(full, certificate, certified, certified)
    if found.bound is None:
        result.bound = None
        return result, True
    bound = found.bound
    for variable in residency.assumed if certified < bound else ():
        uppers = [upper - (each == variable) for each, upper in enumerate(full.uppers)]
        bound = min(bound, certified_bound(replace(full, uppers=uppers), found.multipliers))
    result.bound = max(bound, certified)
    if (values := found.values) is None:
        return result, False
    for variable in residency.assumed:
        values[variable] = full.uppers[variable]
    result.plan = plan_of(residency, values)
    result.spilled = frozenset(
        g for g, term in residency.transitions.spilled.items() if values[term]
    )
    return result, result.bound >= found.bound
