"""Random functions with valid allocations, made without the solver."""

from contextlib import suppress
from functools import cache

from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare
from tests.program.agreement import searched
from tests.program.exhaustive import TooLarge
from tests.program.generator import generate, random_features


@cache
def searched_cases():
    cases = []
    for seed in range(60):
        function = prepare(generate(seed, random_features(seed, 8), length=6), Options())
        with suppress(TooLarge):
            if optimum := searched(function, Options(), effort=0.1):
                cases.append((function, optimum))
    return cases
