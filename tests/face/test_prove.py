import pytest

import minspill
from minspill.ir.graph.graph import Colouring
from minspill.solver import prove
from minspill.solver.budget import Budget
from minspill.solver.graph.kind import KIND as GRAPHS
from minspill.solver.kind import Outcome
from tests.face.running import run

DEAR = Colouring({"1": "r0", "2": "r1"})  # costs 12 on the clique, where 5 is possible


@pytest.mark.parametrize(
    ("file", "cost"), [("clique.col", 5), ("pentagon.col", 1), ("program.spill", 2)]
)
def test_z3_proves_the_optimum(file, cost):
    result = minspill.solve(file, registers=2, prove="z3")[0]
    assert (result.status, result.cost, result.proof) == ("optimal", cost, "z3")


def test_running_out_of_time_is_reported_and_proves_nothing():
    done = run("solve", "hard.col", "--registers", 12, "--prove", "z3", "--time-limit", 0, "--json")
    assert done.results[0]["proof"] == "none"
    assert "z3 ran out of time" in done.err


@pytest.mark.parametrize(
    "lie", [Outcome(DEAR, 12, 12, proof="solver"), Outcome(infeasible=True, proof="z3")]
)
def test_a_disagreement_is_an_internal_error(monkeypatch, lie):
    monkeypatch.setattr(GRAPHS, "solve", lambda *_: lie)
    done = run("solve", "clique.col", "--registers", 2, "--prove", "z3")
    assert done.code == 4 and "z3 found an answer" in done.err


def test_z3_beating_an_unproved_answer_is_only_a_warning():
    result = minspill.solve("clique.col", registers=2)[0]
    unproved = Outcome(DEAR, 12, 0)
    outcome, warnings = prove.confirm(
        GRAPHS, result.problem, unproved, result.options, Budget.of(60)
    )
    assert outcome == unproved and "exists" in warnings[0]
