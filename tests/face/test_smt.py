import itertools

import pytest

from minspill.solver import smt
from minspill.solver.budget import Budget
from tests.face.models import optimum, pigeons, random_model


@pytest.mark.parametrize("scale", [1, 2**40])
@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_exhaustive_search(seed, scale):
    model, budget = random_model(seed, scale), Budget.of(30)
    best = optimum(model)
    assert smt.decide(model, budget).satisfiable is (best is not None)
    if best is not None:
        assert smt.decide(model, budget, below=best).satisfiable is False
        assert model.objective(smt.decide(model, budget, below=best + 1).values) == best


def test_groups_switch_rows_on_and_cores_name_them():
    decider = smt.Decider(
        pigeons(6, 3), Budget.of(30), lambda tag: tag[1] if tag[0] == "pigeon" else None
    )
    assert decider.groups == (0, 1, 2, 3, 4, 5)
    assert decider.decide().satisfiable is False
    assert decider.decide([0, 2, 4]).satisfiable
    assert decider.decide([0, 2, 4, 5]) == smt.Verdict(False, core=(0, 2, 4, 5))
    assert decider.decide([1, 3, 5]).satisfiable


def test_a_spent_budget_decides_nothing():
    assert smt.decide(pigeons(3, 2), Budget.of(0)).satisfiable is None


def test_an_interrupted_search_decides_nothing_and_can_be_used_again():
    decider = smt.Decider(pigeons(30, 29), Budget.of(30), lambda tag: tag)
    looks = itertools.count()
    impatient = Budget(float("inf"), interrupted=lambda: next(looks) > 3)
    assert decider.decide(budget=impatient).satisfiable is None
    assert decider.decide(decider.groups[:3]).satisfiable
