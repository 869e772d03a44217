"""From a packing to a checked outcome, with the best proof that there is for it."""

from contextlib import suppress
from dataclasses import replace

from minspill.ir.errors import InternalError
from minspill.ir.packing.checker import check
from minspill.ir.packing.cost import cost
from minspill.ir.packing.problem import Layout, Packing
from minspill.models.certificate import Certificate, certified_bound, multipliers_from
from minspill.models.packing.load import VERSION, load_model
from minspill.solver import glop
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import Outcome
from minspill.solver.packing.conflict import searched_conflict
from minspill.solver.packing.counting import overfull
from minspill.solver.packing.eviction import least_eviction
from minspill.solver.packing.search import Packer

_SEARCH_SHARE = 0.97  # the rest is for the checker


def solve(problem: Packing, budget: Budget) -> Outcome[Layout]:
    if overfull(problem):
        return Outcome(infeasible=True, proof="certificate")
    certificate, certified = _certificate(problem, budget.share(0.25))
    searching = budget.share(_SEARCH_SHARE)
    if problem.evicts:
        layout, bound = least_eviction(problem, searching)
    else:
        packer = Packer(problem, searching)
        packer.run()
        if packer.misfit and searched_conflict(problem, packer.misfit, searching):
            return Outcome(infeasible=True, proof="z3")
        if problem.capacity is not None and packer.height > problem.capacity:
            return Outcome(lower_bound=certified, certificate=certificate)
        layout, bound = packer.layout, packer.bound
    check(problem, layout)
    price, bound = cost(problem, layout), max(bound, certified)
    if price < bound:
        raise InternalError(f"a checked layout costs {price}, below the bound {bound}")
    outcome = Outcome(layout, price, bound, certificate=certificate)
    if price > bound:
        return outcome
    return replace(outcome, proof="certificate" if price == certified else "solver")


def _certificate(problem: Packing, budget: Budget) -> tuple[Certificate, int]:
    model = load_model(problem)
    duals = [0.0 if problem.evicts else 1.0] * len(model.rows)  # a height has just one row
    if problem.evicts and model.rows:
        with suppress(OutOfTime):
            relaxed = glop.relax(model, budget)
            duals = relaxed.duals if relaxed else duals
    multipliers = multipliers_from(model, duals)
    return Certificate(VERSION, multipliers), certified_bound(model, multipliers)
