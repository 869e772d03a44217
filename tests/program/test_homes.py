"""The model for functions in which nothing splits."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import pytest

from minspill.ir.errors import Rejected
from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare
from minspill.models.program import homes
from minspill.models.program.flow import Flow
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from minspill.solver.program.kind import KIND
from minspill.solver.program.naming.housing import housed
from tests.program.agreement import searched
from tests.program.exhaustive import TooLarge
from tests.program.generator import generate, random_features
from tests.program.texts import prepared_of

WHOLE = Options(split=False)
FEATURES = """
    branches loops redefinition copies classes subclasses fixed tied early modify distinct clobbers
    first_use recipes glued terminators unsplittable_edges unspillable frequencies ports
""".split()  # noqa: SIM905


def with_free_recipes(function):
    def freed(each):
        return replace(each, recipe=each.recipe and replace(each.recipe, cost=0))

    blocks = (replace(b, instructions=tuple(map(freed, b.instructions))) for b in function.blocks)
    return replace(function, blocks=tuple(blocks))


def strongest_bound(function):
    built = homes.Homes(Flow(function))
    for size in (2, 3):
        for names in combinations([each.name for each in built.residents], size):
            with suppress(Rejected):
                built.add_clique(names)
    return cpsat.minimize(built.model, Budget.of(60)).bound


def compare(seeds):
    tally = Counter()
    for seed in seeds:
        raw = generate(seed, random_features(seed, 7, FEATURES), length=6)
        function = prepare(with_free_recipes(raw), WHOLE)
        with suppress(TooLarge):
            if homes.applies(Flow(function), "traffic") and (
                least := searched(function, WHOLE, 0.05)
            ):
                bound = strongest_bound(function)
                assert bound is not None and bound <= least.cost, seed
                tally["met" if bound == least.cost else "short"] += bool(least.cost)
    return tally


def test_the_bound_holds_and_is_mostly_met():
    tally = compare(range(100))
    assert tally["met"] >= max(20, 2 * tally["short"]), tally


def solved(function):
    return KIND.solve(function, WHOLE, Budget.of(60))


def test_values_that_outlast_different_calls_compete_for_what_calls_spare():
    body = "a = in; call [clobbers=low]; b = in; use a b; call [clobbers=low]; use b"
    outcome = solved(
        prepared_of(body, "machine m; class gpr = r0 r1 r2; class low = r0 r1", split=False)
    )
    assert (outcome.cost, outcome.proof, outcome.certificate.model) == (
        2,
        "certificate",
        homes.NAME,
    )


TRIANGLE = """
    start:; a = in; -> loop; loop:; b = in; use a; c = in; use b; a = in; use c; -> loop, end
    end:; use a
"""


def test_a_clique_that_no_point_shows_is_in_the_certificate():
    function = prepared_of(TRIANGLE, split=False)
    built = homes.Homes(Flow(function))
    assert cpsat.minimize(built.model, Budget.of(60)).bound == 0
    outcome = solved(function)
    assert outcome.cost == searched(function, WHOLE).cost > 0
    assert [sorted(each) for each in outcome.certificate.witness] == [["a", "b", "c"]]
    assert KIND.verify_certificate(function, outcome.certificate, WHOLE) == outcome.cost


@pytest.mark.parametrize("names", [("a", "d"), ("a", "nobody"), ("a", "a")])
def test_a_false_clique_is_rejected(names):
    function = prepared_of(f"{TRIANGLE}; d = in; use d", split=False)
    forged = replace(solved(function).certificate, witness=(names,))
    with pytest.raises(Rejected, match="do not all conflict"):
        KIND.verify_certificate(function, forged, WHOLE)


def test_housing_mends_what_first_fit_cannot():
    path = [0b00011, 0b11000, 0b00110, 0b01100]  # the two ends first, which must differ
    colours = housed(path, [[0, 1]] * 4, [0b01, 0b10])
    assert colours in ([0, 1, 1, 0], [1, 0, 0, 1])


def test_housing_gives_up_on_too_many():
    assert housed([1, 1, 1], [[0, 1]] * 3, [0b01, 0b10]).count(None) == 1


def test_a_slot_group_is_named_for_a_value_that_is_in_memory():
    body = "s = in; use s; -> next(s); next(acc):; x = in; y = in; use x y; use acc"
    function = prepared_of(body, split=False)
    summary = KIND.summarize(function, solved(function).answer)
    assert summary.spilled == ("acc",) and "s" in summary.assignment
    assert summary.notes[0].text.startswith("acc: ")
