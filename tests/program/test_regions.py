"""Bounds that are added up over regions, against every point of the model."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from minspill.models.certificate import certified_bound, multipliers_from
from minspill.models.linear import Model
from minspill.solver import optimum, regions
from minspill.solver.budget import Budget
from minspill.solver.glop import relax
from tests.face.models import random_model
from tests.program.test_narrowing import solutions


@pytest.mark.parametrize("seed", range(60))
def test_the_bound_holds_whatever_the_multipliers_and_regions(seed, monkeypatch):
    model, chance, budget = random_model(seed), random.Random(seed), Budget.of(60)
    monkeypatch.setattr(regions, "_HUB", chance.choice([2, 3, 500]))
    monkeypatch.setattr(regions, "_OBJECTIVE_BITS", chance.choice([4, 52]))
    points = solutions(model)
    multipliers = multipliers_from(model, [chance.uniform(-1, 2) for _ in model.rows])
    found = regions.Regions(model, chance.sample(range(len(model.costs)), 2), chance.randint(1, 2))
    bound = found.bound(multipliers, budget)
    for point in points:
        assert certified_bound(model, multipliers) <= bound <= model.objective(point)
    solution = found.solution([chance.uniform(0, upper) for upper in model.uppers], budget)
    assert solution is None or tuple(solution) in points


def triangles_on_a_path(count, spacing):
    """A vertex cover. Each triangle's relaxation is half a vertex short."""
    model = Model()
    path = [model.variable(2) for _ in range(count * spacing)]
    for one, other in pairwise(path):
        model.at_least(("path", one), [(one, 1), (other, 1)], 1)
    for anchor in path[::spacing]:
        corners = [model.variable(2) for _ in range(3)]
        for corner in corners:
            model.at_least(("side", corner), [(c, 1) for c in corners if c != corner], 1)
        model.at_most(("idle", anchor), [(anchor, 1), *((c, 1) for c in corners)], 3)
    return model


def test_gaps_far_apart_are_closed_with_no_search_of_the_whole(monkeypatch):
    model, budget = triangles_on_a_path(12, 40), Budget.of(60)
    least = 12 * 40 + 12 * 4
    assert relax(model, budget).objective == pytest.approx(least - 12)
    monkeypatch.setattr(optimum, "_LARGE", 0)
    monkeypatch.setattr(optimum, "_HUGE", 0)
    monkeypatch.setattr(optimum, "cpsat", None)
    found = optimum.minimize(replace(model, offset=7), budget)
    assert model.satisfied_by(found.values)
    assert model.objective(found.values) + 7 == found.bound == least + 7
