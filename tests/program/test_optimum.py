"""On random small functions, the solver's optimum is the exhaustive search's."""

from collections import Counter
from dataclasses import replace

import pytest

from minspill.frontends.generic.printer import format_functions
from minspill.ir.options import Options
from minspill.ir.program.cost import spilled_values
from minspill.ir.program.prepare import prepare
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.program import relaxation
from tests.program.agreement import assert_solver_finds, searched
from tests.program.exhaustive import TooLarge
from tests.program.generator import FEATURES, generate, random_features
from tests.program.texts import prepared_of

OPTIONS = {
    "traffic": Options(),
    "values": Options(minimize="values"),
    "no-split": Options(split=False),
    "no-split-values": Options(split=False, minimize="values"),
    "no-remat": Options(remat=False),
    "no-split-no-remat": Options(split=False, remat=False),
    "uniform": Options(frequencies="uniform"),
}


def compare(functions, options, effort=0.2):
    """Returns how many spill, fit, are infeasible, or are beyond the search."""
    tally = Counter()
    for function in functions:
        prepared = prepare(function, options)
        try:
            optimum = searched(prepared, options, effort)
        except TooLarge:
            tally["too large"] += 1
            continue
        spills = optimum and spilled_values(prepared, optimum.allocation)
        tally["spills" if spills else "fits" if optimum else "infeasible"] += 1
        for method in ("staged", "direct"):
            try:
                least = optimum and optimum.cost
                assert_solver_finds(prepared, replace(options, method=method), least)
            except AssertionError as error:
                error.add_note(f"{method}, on:\n{format_functions([prepared])}")
                raise
    return tally


@pytest.mark.parametrize("features", [(), *((each,) for each in FEATURES)], ids="+".join)
def test_each_feature_alone(features):
    tally = Counter()
    for seed in range(30):
        if seed < 6 or tally["spills"] < 2:
            tally += compare([generate(seed, features, length=6)], Options())
    assert tally["spills"] >= 2, tally


@pytest.mark.parametrize("name", OPTIONS)
def test_mixed_features(name):
    seeds = [f"{name} {index}" for index in range(16)]
    also = ("recipes",) if "no-remat" in name else ()
    functions = (generate(seed, random_features(seed) + also, length=6) for seed in seeds)
    tally = compare(functions, OPTIONS[name])
    assert tally["spills"] >= 6, tally


def test_three_registers():
    features = [("copies", "tied"), ("clobbers", "fixed"), ("aliasing",), ("no_moves", "early")]
    functions = (generate(0, each, registers=3, length=7) for each in features)
    tally = compare(functions, Options(), effort=2)
    assert tally["spills"] >= 3, tally


def test_without_spilling():
    functions = (generate(seed, random_features(seed), length=3) for seed in range(30))
    tally = compare(functions, Options(spill=False))
    assert tally["fits"] >= 5 and tally["infeasible"] >= 5 and not tally["spills"], tally


def test_the_guess_that_every_callee_saved_register_is_used(monkeypatch):
    monkeypatch.setattr(relaxation, "_LARGE", 0)
    features = ("first_use", "clobbers", "branches")
    tally = compare((generate(seed, features, length=6) for seed in range(12)), Options())
    assert tally["spills"] >= 6, tally


@pytest.mark.parametrize("is_built", [False, True])
def test_an_unconfirmed_guess_is_kept_if_time_then_runs_out(monkeypatch, is_built):
    solve = relaxation._solve

    def hurried(residency, budget):
        if not (residency.saturated or is_built):
            raise OutOfTime
        return solve(residency, budget if residency.saturated else Budget.of(0))[0], False

    monkeypatch.setattr(relaxation, "_LARGE", 0)
    monkeypatch.setattr(relaxation, "_solve", hurried)
    flow = Flow(prepared_of("a = in; x = in; y = in; use x y; use a"))
    found = relaxation.relax(flow, "traffic", Budget.of(60))
    assert (found.bound, found.certified) == (2, 2) and found.plan
