"""Small models with known answers."""

import itertools
import random

from minspill.models.linear import Model


def random_model(seed, scale=1):
    rng = random.Random(seed)
    model = Model(offset=rng.randint(-5, 20))
    for _ in range(5):
        model.variable(rng.randint(-4, 9) * scale + rng.randint(0, 1), rng.choice([0, 1, 1, 2, 5]))
    for number in range(rng.randint(1, 5)):
        terms = [(variable, rng.randint(-3, 4)) for variable in rng.sample(range(5), 3)]
        model.at_least(("rule", number), terms, rng.randint(-3, 4))
    return model


def optimum(model):
    """By trying everything; None if there is no solution."""
    points = itertools.product(*(range(upper + 1) for upper in model.uppers))
    return min((model.objective(x) for x in points if model.satisfied_by(x)), default=None)


def pigeons(count, holes):
    model = Model()
    sits = [[model.variable() for _ in range(holes)] for _ in range(count)]
    for pigeon, choices in enumerate(sits):
        model.at_least(("pigeon", pigeon), [(choice, 1) for choice in choices], 1)
    for hole in range(holes):
        model.at_most(("hole", hole), [(choices[hole], 1) for choices in sits], 1)
    return model
