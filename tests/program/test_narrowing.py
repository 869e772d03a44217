"""What the duals fix in a model, against every one of its points."""

import random
from itertools import product

import pytest

from minspill.models.certificate import DENOMINATOR, Branch, Case, multipliers_from
from minspill.models.linear import Model
from minspill.solver import branching, optimum
from minspill.solver.budget import Budget
from minspill.solver.glop import Relaxed, Simplex
from minspill.solver.narrowing import better_than, narrowed
from minspill.solver.optimum import Optimum
from tests.face.models import random_model


def solutions(model):
    points = product(*(range(upper + 1) for upper in model.uppers))
    return {point for point in points if model.satisfied_by(point)}


@pytest.mark.parametrize("seed", range(40))
def test_no_cheap_solution_is_lost_whatever_the_duals(seed):
    model, chance = random_model(seed), random.Random(seed)
    relaxed, before = Simplex(model).solve(Budget.of(60)), solutions(model)
    choices = [[chance.uniform(-1, 2) for _ in model.rows]]
    choices += [relaxed.duals] if isinstance(relaxed, Relaxed) else []
    for duals, most in product(choices, sorted(set(map(model.objective, before)))[:3]):
        cheap = {point for point in before if model.objective(point) <= most}
        assert (
            cheap <= solutions(narrowed(model, multipliers_from(model, duals), {}, most)) <= before
        )


@pytest.mark.parametrize("seed", range(20))
def test_the_search_finds_the_optimum_or_proves_the_one_it_is_given(seed):
    model = random_model(seed)
    points = sorted(solutions(model), key=model.objective)
    for point in points[:3]:
        least, cost = model.objective(points[0]), model.objective(point)
        known = Optimum(list(point), model.floor - 1, unsettled=Case((), {}))
        found = better_than(model, known, cost + 5, Budget.of(60))
        assert (found.bound, found.values is None) == (least, cost == least)


def test_a_search_with_no_time_claims_no_more_than_the_known_solution():
    model = Model()
    gain = model.variable(-5)
    model.at_least(("pair",), [(model.variable(1), 1), (gain, -1)], 0)
    known = Optimum([1, 1], -5, {"pair": 10 * DENOMINATOR}, unsettled=Case((), {}))
    assert better_than(model, known, -4, Budget.of(0)).bound <= -4


def test_a_branch_is_settled_only_by_exact_arithmetic(monkeypatch):
    """Here the simplex overstates the side of the first branch that holds the optimum."""
    model = Model(uppers=[1, 1, 1], costs=[2, 3, 4])
    for pair in ((0, 1), (1, 2), (0, 2)):
        model.at_least(("cover", *pair), [(each, 1) for each in pair], 1)

    def mistaken(simplex, root, budget):
        paths = [(Branch(2, 0, above),) for above in (False, True)]
        leaves = [(path, root.duals) for path in paths]
        return branching.Tree([0, 1, 1], 7, leaves, unsettled=leaves[1])

    monkeypatch.setattr(branching, "branch", mistaken)
    monkeypatch.setattr(optimum, "_SMALL", 0)
    found = optimum.minimize(model, Budget.of(60), persist=False)
    assert better_than(model, found, 7, Budget.of(60)).bound == 5
