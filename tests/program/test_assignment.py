"""Stage 2: a plan gets registers and slots, with few moves and waits, and without failing."""

import random
from collections import Counter

import pytest

from minspill.ir.options import Options
from minspill.ir.program.builder import FunctionBuilder, MachineBuilder
from minspill.ir.program.checker import check
from minspill.ir.program.cost import Item, charges, spill_cost
from minspill.ir.program.function import Access, Operand
from minspill.ir.program.prepare import prepare
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan
from minspill.solver.budget import Budget
from minspill.solver.kinds import kind_of
from minspill.solver.program.naming.assign import assign
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.waits import with_waits
from tests.program.generator import generate, random_features
from tests.program.texts import prepared_of

BANKED = """
    machine m [ports=(a b), slow=files]; class any = q0 a0..a1 b0..b1
    class quick = q0; class a = a0..a1; class b = b0..b1; class files = a b
"""
FREE = (
    *("branches", "loops", "redefinition", "copies", "parameters", "classes", "tied", "modify"),
    *("clobbers", "first_use", "recipes", "spoils", "tiers", "priced_moves", "distinct"),
)


def assigned(function):
    allocation = assign(Flow(function), Plan())
    check(function, allocation)
    return allocation


def added(function):
    return Counter(charge.item for charge in charges(function, assigned(function)))


@pytest.mark.parametrize(
    "body, moves, waits",
    [
        ("x = in; y = neg x; z = neg y; use z", 0, 0),  # all in the quick register
        ("x = in; y = in; z = in; nop; use x y; use y z; use z x", 0, 0),  # one in each bank
        ("x@a = in; use x@a", 0, 1),
        ("x = in; use x{settled}", 0, 1),
        ("x@a = in; y@a = in; nop; use x y; use y x; use x y", 1, 0),  # one copy serves all
        ("x@a = in; y@a = in; nop; set x{modify, blind} y; nop; use x", 0, 0),
        # The port of y is known only from a later instruction that reads it with z.
        ("x = in; y = in; z@b = in; q@quick = in; use x y; use y z; use q", 0, 0),
        ("x = in; y = in; nop; -> loop; loop:; t = add x y; x = add t y; nop; -> loop", 0, 0),
    ],
)
def test_no_more_is_added_than_the_banks_require(body, moves, waits):
    items = added(prepared_of(body, BANKED))
    assert (items[Item.MOVE], items[Item.WAIT]) == (moves, waits)


def test_a_full_file_is_rearranged_by_a_swap():
    body = "v@a = in; w@a = in; x@b = in; y@b = in; z = in; use v w; use x; use y; use z; use v w"
    assert added(prepared_of(body, BANKED)) == {Item.MOVE: 2}


def crowded(seed, files, length):
    """Every register is taken throughout a loop, whose instructions have up to two halves."""
    chance = random.Random(seed)
    quick, a, b = (
        [f"{bank}{n}" for n in range(size)] for bank, size in zip("qab", files, strict=True)
    )
    machine = MachineBuilder("m", ports=["a", "b"], slow="files")
    subsets = {"quick": quick, "a": a, "b": b, "not_b": quick + a, "files": a + b}
    for name, registers in {"any": quick + a + b, **subsets}.items():
        machine.register_class(name, registers)
    builder = FunctionBuilder("f", machine.build())
    names = [f"v{n}" for n in range(sum(files))]
    for name in names:
        builder.add("in", name)
    builder.edge("loop").block("loop")
    for number in range(length):
        read = chance.sample(names, chance.randint(1, 4))
        limits = [chance.choice([None, None, "quick", "a", "not_b"]), None, None, None]
        uses = [Operand(name, within=each) for name, each in zip(read, limits, strict=False)]
        results = chance.sample(read, min(len(read), chance.randint(1, 2)))
        if chance.random() < 0.2:
            uses[-1], results = Operand(read[-1], Access.MODIFY, blind=True), []
        builder.add("op", results, uses)
        if number % 50 == 49:
            builder.edge("loop").edge(f"b{number}").block(f"b{number}")
    for name in names:
        builder.add("use", uses=name)
    return prepare(builder.build(), Options())


@pytest.mark.parametrize("files, seeds", [((4, 32, 32), 2), ((2, 2, 2), 3), ((2, 5, 1), 3)])
def test_ports_and_hazards_never_force_a_spill(files, seeds):
    for seed in range(seeds):
        assert set(added(crowded(seed, files, 120))) <= {Item.MOVE, Item.WAIT}


def test_there_is_always_a_first_answer_where_moves_are_free():
    spilling = 0
    for seed in range(100):
        features = random_features(seed, 8, FREE)
        drawn = generate(seed, features, registers=4 + seed % 6, length=10 + seed % 30)
        function = prepare(drawn, Options())
        outcome = kind_of(function).solve(function, Options(), Budget.of(1e-9))
        assert outcome.answer or outcome.infeasible, seed
        spilling += bool(outcome.cost)
    assert spilling > 50


def test_a_bystander_is_spilled_where_the_plan_overlooks_a_class():
    """Counting allows three values, but x, y and the result all need one of two registers."""
    machine = "machine m; class gpr = r0..r2; class low = r0 r1"
    function = prepared_of("value x y [class=low]; x = in; y = in; z@low = in; use x y", machine)
    assert spill_cost(function, assigned(function)) == 2


def test_a_glued_read_avoids_the_slow_registers():
    machine = "machine m [slow=late]; class gpr = r0 r1; class late = r0"
    function = prepared_of("y@r1 = in; x = in; use x [glued]; use y", machine)
    assert assigned(function).operands["entry"][1] == ("r1",)


def test_a_hazard_with_no_open_gap_is_unrealisable():
    with pytest.raises(Unrealisable):
        assigned(prepared_of("x = in; use x{settled} [glued]"))


@pytest.mark.parametrize(
    "often, block",
    [("nop", "rare"), ("use x{settled}", "entry")],
)
def test_waits_run_no_more_often_than_the_reads_that_need_them(often, block):
    function = prepared_of(
        "x = in; -> rare [weight=1], often [weight=9]\n"
        f"rare:; use x{{settled}}; -> return; often:; {often}"
    )
    allocation = assigned(function)
    waited = sum(charge.frequency for charge in charges(function, allocation))
    assert waited == function.block_named[block].frequency
    assert with_waits(function, allocation) == allocation
