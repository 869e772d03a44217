"""What the duals fix in a model, against every one of its points."""

import random
from itertools import product

import pytest

from minspill.models.certificate import Case, multipliers_from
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
