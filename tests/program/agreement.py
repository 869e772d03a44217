"""Holds the solver to the exhaustive search, with the checker as the judge of both."""

from minspill.ir.options import Options
from minspill.ir.program.checker import check
from minspill.ir.program.cost import objective_value
from minspill.ir.program.prepare import prepare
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
    bound = outcome.lower_bound
    assert bound is None or bound <= least, f"false bound: {bound} for {least}"
    if outcome.certificate:
        bound = kind.verify_certificate(function, outcome.certificate, options)
        assert bound <= least, f"false certificate: {bound} for {least}"
        assert outcome.proof != "certificate" or bound == least, f"weak certificate: {bound}"
    assert_models_admit(function, options, least)
    assert outcome.status == "optimal", f"not proved: {outcome.lower_bound} to {outcome.cost}"


def assert_models_admit(function, options, least):
    """A quick answer can hide a false bound, so the method's model is also solved on its own."""
    kind, budget = kind_of(function), Budget.of(options.time_limit)
    build = kind.exact_model if options.method == "direct" else kind.relaxed_model
    bound = cpsat.minimize(build(function, options, budget), budget).bound
    assert bound is not None and bound <= least, f"false model: {bound} for {least}"


def assert_optimum(function, least, **options):
    """Both methods, and the search, find a derived cost."""
    for method in ("staged", "direct"):
        chosen = Options(method=method, **options)
        assert_solver_finds(prepare(function, chosen), chosen, least)
    optimum = searched(prepare(function, chosen), chosen, effort=5)
    assert (optimum and optimum.cost) == least
