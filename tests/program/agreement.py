"""Holds the solver to the exhaustive search, with the checker as the judge of both."""

from dataclasses import replace

from minspill.ir.options import Options
from minspill.ir.program.checker import check
from minspill.ir.program.cost import objective_value
from minspill.ir.program.prepare import prepare
from minspill.ir.program.tiers import uses_last_resort
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from minspill.solver.kinds import kind_of
from tests.program.exhaustive import search


def checked_cost(function, allocation, options):
    check(function, allocation)
    return objective_value(function, allocation, options.minimize)


def searched(function, options, effort=1.0):
    """The prepared function's optimum, confirmed by the checker and the cost function."""
    optimum = search(function, options.minimize, effort)
    if optimum:
        assert checked_cost(function, optimum.allocation, options) == optimum.cost, (
            "search miscounts"
        )
    return optimum


def assert_solver_finds(function, options, least):
    """`least` is the prepared function's true optimum, or None if it is infeasible."""
    kind = kind_of(function)
    outcome = kind.solve(function, options, Budget.of(options.time_limit))
    if outcome.answer is not None:
        cost = checked_cost(function, outcome.answer, options)
        assert cost == outcome.cost, f"miscounted: {outcome.cost} for {cost}"
        assert least is not None and cost >= least, f"better than the optimum: {cost} for {least}"
    if least is None:
        assert outcome.status == "infeasible", f"infeasibility not shown: {outcome.status}"
        return
    assert not outcome.infeasible, f"false infeasibility: the optimum is {least}"
    assert not kind.overfull(function, options), f"false count: the optimum is {least}"
    assert_bounds_hold(function, options, outcome, least)
    assert_models_admit(kind.in_force(function, outcome.answer), options, least)
    assert outcome.status == "optimal", f"not proved: {outcome.lower_bound} to {outcome.cost}"


def assert_bounds_hold(function, options, outcome, cost):
    """Some allocation has this cost."""
    bound = outcome.lower_bound
    assert bound is None or bound <= cost, f"false bound: {bound} for {cost}"
    if outcome.certificate:
        kind = kind_of(function)
        certified = kind.in_force(function, outcome.answer)
        bound = kind.verify_certificate(certified, outcome.certificate, options)
        assert bound <= cost, f"false certificate: {bound} for {cost}"
        assert outcome.proof != "certificate" or bound == cost, f"weak certificate: {bound}"


def assert_models_admit(function, options, least):
    """A quick answer can hide a false bound, so the method's model is also solved on its own."""
    kind, budget = kind_of(function), Budget.of(options.time_limit)
    build = kind.exact_model if options.method == "direct" else kind.relaxed_model
    bound = cpsat.minimize(build(function, options, budget), budget).bound
    assert bound is not None and bound <= least, f"false model: {bound} for {least}"


def assert_methods_agree(function, options):
    """Beyond the search's reach, each method's checked answer tests the other's claims."""
    kind = kind_of(function)
    chosen = (replace(options, method=method) for method in ("staged", "direct"))
    outcomes = [kind.solve(function, each, Budget.of(options.time_limit)) for each in chosen]
    answers = [each.answer for each in outcomes if each.answer is not None]
    if not answers:
        return
    assert not any(each.infeasible for each in outcomes), "false infeasibility"
    preferred = [each for each in answers if not uses_last_resort(function, each)] or answers
    least = min(checked_cost(function, each, options) for each in preferred)
    for outcome in outcomes:
        assert_bounds_hold(function, options, outcome, least)
    in_force = kind.in_force(function, preferred[0])
    assert_models_admit(in_force, replace(options, method="staged"), least)


def assert_optimum(function, least, **options):
    """Both methods, and the search, find a derived cost."""
    for method in ("staged", "direct"):
        chosen = Options(method=method, **options)
        assert_solver_finds(prepare(function, chosen), chosen, least)
    optimum = searched(prepare(function, chosen), chosen, effort=5)
    assert (optimum and optimum.cost) == least
