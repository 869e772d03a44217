"""Validation, liveness, slot groups, and the options that change a function."""

import pytest

from minspill.ir.errors import InputError
from minspill.ir.options import Weights
from minspill.ir.program.liveness import liveness
from minspill.ir.program.machine import Transfer
from minspill.ir.program.validate import validate
from tests.program.contents import Contents
from tests.program.generator import generate, random_features
from tests.program.texts import TWO_REGISTERS, function_of, prepared_of

TWO_CLASSES = f"{TWO_REGISTERS}; class fpr = f0 [no-memory]"
FIRST_LINE = 6  # of a body on that machine


@pytest.mark.parametrize(
    "body, line, cause",
    [
        ("nop; use a", 1, "never writes it"),
        ("-> x, y; x:; a = in; -> y; y:; use a", 5, "never writes it"),
        ("value a; value a", 1, "value a is declared twice"),
        ("value a [class=vpr]", 0, "unknown class"),
        ("value a [shape=s]; value b", 1, "needs a shape"),
        ("a@r7 = in", 0, "neither a class nor a register"),
        ("a, a = in", 0, "writes a value twice"),
        ("a = in; use a{early}", 1, "cannot be tied or early"),
        ("a{tied=3} = in", 0, "does not exist"),
        ("a = in; b{tied=a}, c{tied=a} = op a", 1, "two results are tied"),
        ("value x [class=fpr]; a = in; x{tied=a} = op a", 2, "differ in class"),
        ("value x [class=fpr]; a = in; x = copy a", 2, "differ in class"),
        ("value x [class=fpr]; x{memory=stack} = in", 1, "cannot go to tier"),
        ("a = in; b = copy a a", 1, "a copy has one result"),
        ("call [clobbers=r7]", 0, "not a register"),
        ("nop [allows=n]", 0, "not a run-time shape"),
        ("a = in; b = neg a [recipe=k]", 1, "no other operand"),
        ("a = li [recipe=k]; b = li [recipe=k, cost=2]", 1, "two prices"),
        ("a = li [recipe=k, cost=9999999]", 0, "prices must be"),
        ("start(a):", 0, "entry block has no parameters"),
        ("start:; -> start", 0, "nothing may branch to the entry"),
        ("start:; -> nowhere", 0, "no block nowhere"),
        ("-> return; lost:", 1, "cannot be reached"),
        ("-> x; x:; -> x; x:", 3, "block x is declared twice"),
        ("start:; -> x; x(p):", 0, "takes 1 values, not 0"),
        ("start:; -> x [weight=inf]; x:", 0, "a finite number"),
        ("start:; a = in; -> x(a); x(p):; value p [unsplittable]", 0, "only one of"),
        ("start: [frequency=999999999999]", 0, "frequencies must be"),
        ("value a [slot=s]; value b [slot=s]; a = in; b = in; use a b", 0, "cannot share a slot"),
    ],
)
def test_an_invalid_function_is_refused_at_its_line(body, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        prepared_of(body, TWO_CLASSES)
    assert caught.value.location.line == FIRST_LINE + line


@pytest.mark.parametrize(
    "machine, cause",
    [
        (f"{TWO_REGISTERS}; class r0 = r1", "r0 is declared twice"),
        (f"{TWO_REGISTERS}; class low = r0 r0", "r0 is declared twice"),
        (f"{TWO_REGISTERS}; tier t; tier t", "tier t is declared twice"),
        (f"{TWO_REGISTERS}; transfer gpr heap", "heap, which is undeclared"),
        (f"{TWO_REGISTERS}; tier t [capacity=5000]", "capacity"),
        (f"{TWO_REGISTERS}; tier t [load=9999999]", "prices must be"),
        ("machine m [ports=bank]", "not a class"),
    ],
)
def test_an_invalid_machine_is_refused(machine, cause):
    with pytest.raises(InputError, match=cause):
        validate(function_of("nop", machine))


def test_liveness_follows_loops_and_only_live_parameters():
    live = liveness(
        function_of(
            """a = in; b = in; c = in; -> loop(a, b); loop(i, unread):; j = add i, c
            -> loop(j, j), done; done:; c = in; use c"""
        )
    )
    assert live.live_in == {"entry": set(), "loop": {"i", "c"}, "done": set()}
    assert live.live_out == {"entry": {"a", "c"}, "loop": {"j", "c"}, "done": set()}


def test_liveness_agrees_with_the_search_at_every_instruction():
    for seed in range(100):
        function = generate(seed, (*random_features(seed), "loops", "parameters", "redefinition"))
        live, expected = liveness(function), Contents(function).live
        for block in function.blocks:
            after = [set(names) for _, names in live.backwards(block)]
            assert [live.live_in[block.name], *after[::-1]] == expected[block.name]


@pytest.mark.parametrize(
    "body, together",
    [
        ("a = in; b = copy a; use a b", True),
        ("a = in; b = copy a; inc b{modify}; use a b", False),
        ("a = in; b = copy a; a = in; use a b", False),
        ("a = in; -> next(a); next(b):; use b", True),
        ("a = in; -> loop(a); loop(b):; c = add a b; -> loop(c)", False),
        ("value b [unspillable]; a = in; b = copy a; use b", False),
        ("value a b [slot=s]; a = in; use a; b = in; use b", True),
    ],
)
def test_names_share_a_slot_only_if_never_live_with_different_contents(body, together):
    named = prepared_of(body).value_named
    assert (named["a"].group == named["b"].group) == together


def test_the_hotter_copy_gets_the_shared_slot():
    # a and b are live together, so p can join only one of them.
    body = "a = in; b = in; -> join(a) [weight={}], join(b) [weight=2]; join(p):; use p"
    for weight, partner in ((1, "b"), (3, "a")):
        named = prepared_of(body.format(weight)).value_named
        assert [name for name in "ab" if named[name].group == named["p"].group] == [partner]


def test_fewer_registers_keep_the_fixed_ones():
    function = prepared_of("a@r3 = in", "machine m; class gpr = r0..r3", registers=2)
    assert function.machine.allowed("gpr") == ("r0", "r3")


def test_weights_are_scaled_by_size():
    machine = "machine m; register r0 [first-use=1]; class gpr = r0 [size=4]"
    machine = prepared_of("nop", machine, weights=Weights(2, 3)).machine
    assert machine.classes[0].transfers == (Transfer("stack", 8, 12),)
    assert machine.registers[0].first_use == 5
