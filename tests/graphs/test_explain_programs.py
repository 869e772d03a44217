from contextlib import suppress

import pytest

from minspill.frontends.generic.parser import parse
from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare
from minspill.ir.program.validate import validate
from minspill.solver.budget import Budget
from minspill.solver.program.explain import explain
from minspill.solver.program.explain.restriction import compacted, only
from tests.program.exhaustive import TooLarge, search
from tests.program.generator import FEATURES, generate, random_features

TWO = "class gpr = r0 r1\n tier stack [load=1, store=1]"


def explained(machine, body, header="", **options):
    (function,) = parse(f"spill 1\nmachine m {header}\n{machine}\nfunction f\n{body}")
    options = Options(**options)
    explanation = explain(prepare(function, options), options, Budget.of(60))
    assert explanation.fits or explanation.conflict.minimal
    return explanation


def advice(explanation):
    return {repair.action: repair.message for repair in explanation.repairs}


def lines(explanation):
    return {note.text: note.location and note.location.line for note in explanation.conflict.notes}


def test_what_fits_has_no_conflict():
    explanation = explained(TWO, "a = op\nb = op\nuse a, b")
    assert (explanation.fits, explanation.conflict, explanation.repairs) == (True, None, ())


def test_pressure_names_each_write_and_next_read():
    explanation = explained(TWO, "a = op\nb = op\nc = op\nd = op\nuse c, d\nuse b\nuse a\nuse a")
    assert explanation.conflict.message == "3 values are live at once, but gpr has 2 registers"
    assert explanation.conflict.values == ("a", "b", "c")
    expected = {"the registers run out here": 8, "a is written here": 6, "a is next read here": 12}
    assert lines(explanation).items() >= expected.items()
    assert advice(explanation) == {
        "spill": "spill a and b",
        "add-registers": "give gpr 2 more registers",
    }


def test_a_call_is_what_took_the_rest():
    explanation = explained(TWO, "a = op\nb = op\ncall [clobbers=r0]\nuse a, b")
    assert "across call, but it preserves 1 of the 2 registers" in explanation.conflict.message
    assert lines(explanation)["call destroys r0"] == 8
    assert advice(explanation)["release"] == "have call at line 8 preserve registers"


def test_equal_names_are_not_counted_twice():
    body = "x = op\na = copy x\nb = copy x\nc = op\nd = op\nuse a, c\nuse b, d"
    assert explained(TWO, body).conflict.values == ("a", "c", "d")


def test_a_constant_is_recomputed_rather_than_spilled():
    explanation = explained(TWO, "k = li [recipe=k]\na = op\nb = op\nuse a, b\nuse k")
    assert advice(explanation)["recompute"].startswith("recompute k")


def test_an_odd_cycle_shows_only_without_splitting():
    body = "a = op\nb = op\nuse a\nc = op\nuse b\na = op\nuse c, a"
    assert explained(TWO, body).fits
    explanation = explained(TWO, body, split=False)
    assert "a, b and c are live together in a cycle of odd length" in explanation.conflict.message
    assert advice(explanation)["release"].endswith("be split")


def test_two_values_fixed_to_one_register_never_fit():
    explanation = explained(TWO, "a = op\nb = op\nc = op\nuse a@r0, b@r0\nuse c")
    assert explanation.conflict.values == ("a", "b")
    assert lines(explanation)["b must be in r0 here"] == 9
    assert list(advice(explanation)) == ["release"]


def test_a_tie_needs_a_copy_of_what_lives_on():
    explanation = explained(TWO, "a = op\nb = op\nc{tied=a} = op a, b\nuse a, c")
    assert "c must overwrite an operand's register" in lines(explanation)
    assert advice(explanation)["release"] == "untie c at line 8"


def test_aliasing():
    machine = """
      register w0 [units=(n0, n1)]
      register w1 [units=(n2, n3)]
      class narrow = n0..n3 [no-moves]
      class wide = w0 w1 [no-moves]
      tier stack [load=1, store=1]"""
    body = "value w [class=wide]\na@n0 = op\nb@n2 = op\nw = op\nuse a, b\nuse w"
    explanation = explained(machine, body)
    assert "registers that overlap" in explanation.conflict.message
    assert "w0 overlaps n0 and n1" in lines(explanation)


def test_ports():
    machine = "class gpr = r0 r1\nclass file = r0 r1\ntier stack [load=1, store=1]"
    explanation = explained(machine, "a = op\nb = op\nuse a, b", "[ports=(file)]")
    assert explanation.conflict.message == "a and b cannot all have registers, because of ports"


def test_one_configuration_cannot_serve_two_phases():
    machine = "class tile = t0..t2 [no-moves]\ntier stack [load=1, store=1]"
    body = """value k a [shape=big]\nvalue x y [shape=small]
      k = op\na = op\nuse a\nx = op\ny = op\nuse x, y\nuse k"""
    explanation = explained(machine, body)
    assert "2 of shape big and 2 of shape small, but there are 3" in explanation.conflict.message
    assert advice(explanation) == {"spill": "spill k", "add-registers": "give tile 1 more register"}


def test_the_worst_point_is_shown_beside_the_first():
    explanation = explained(TWO, "a = op\nb = op\nc = op\nd = op\nuse c, d\nuse a, b")
    assert lines(explanation)["the worst point for gpr: 2 registers short"] == 9


def test_each_class_gets_only_the_registers_that_it_lacks():
    machine = "class gpr = r0\nclass fpr = f0"
    body = "value x y z [class=fpr]\n" + "".join(f"{name} = op\n" for name in "abxyz")
    explanation = explained(machine, body + "".join(f"use {name}\n" for name in "abxyz"))
    expected = "give fpr 2 more registers and gpr 1 more register"
    assert advice(explanation)["add-registers"] == expected


SIX = "".join(f"{n} = op\n" for n in "abcdef") + "".join(f"use {n}\n" for n in "fedcba")


def test_a_full_tier_is_counted_with_the_registers():
    explanation = explained("class gpr = r0 r1\ntier vpm [capacity=2]", SIX)
    expected = "5 values are live at once, but gpr has 2 registers, and vpm has 2 slots"
    assert explanation.conflict.message == expected
    assert "the worst point for gpr: 2 registers short, even with its tiers full" in lines(
        explanation
    )
    assert advice(explanation) == {
        "cut": "change the program to do without a and b",
        "add-slots": "give tier vpm 2 more slots, 4 in all",
        "add-registers": "give gpr 2 more registers",
    }


def test_a_tier_of_last_resort_is_a_repair_and_no_part_of_the_limit():
    machine = "class gpr = r0 r1\ntier vpm [capacity=2]\ntier ram [last-resort]"
    explanation = explained(machine, SIX)
    assert explanation.conflict.message.endswith("2 registers, and vpm has 2 slots")
    assert "ram" in advice(explanation)["spill"]
    assert advice(explanation)["add-slots"] == "give tier vpm 2 more slots, 4 in all"


def test_lanes_are_counted_as_parts_of_registers():
    machine = "class gpr = r0..r2\ntier lanes [hosts=(r1, r2), per-host=2]"
    seven = explained(machine, f"g = op\n{SIX}use g")
    assert seven.conflict.message.endswith("because of a full tier")
    assert "the worst point for gpr: 1 register short, even with its tiers full" in lines(seven)


@pytest.mark.parametrize("feature", FEATURES)
def test_conflicts_are_minimal_and_spills_fewest_by_exhaustive_search(feature):
    for seed in range(12):
        features = (feature, *random_features(f"{feature}{seed}", most=2))
        with suppress(TooLarge):
            assert_explained(prepare(generate(seed, features, length=5), Options()))
            return
    pytest.fail("every program was too large to search")


def assert_explained(function):
    strict = prepare(function, Options(spill=False))
    explanation = explain(function, Options(), Budget.of(60))
    assert explanation.fits == (search(strict) is not None)
    if explanation.fits:
        return
    fewest, names = search(function, "values"), set(explanation.conflict.values)
    spills = [len(r.subjects) for r in explanation.repairs if r.action == "spill"]
    assert spills == ([fewest.cost] if fewest and fewest.cost else [])
    core = only(strict if fewest else function, names)
    validate(core)
    assert search(compacted(core)) is None
    for name in names if explanation.conflict.minimal else ():
        smaller = only(core, names - {name})
        assert len(smaller.values) == len(names) or search(compacted(smaller))
