"""The pass that removes moves: it keeps an allocation valid, and its spill code as it was."""

from collections import Counter
from contextlib import suppress

import pytest

from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation, Gap, Move, Shuffle
from minspill.ir.program.checker import check
from minspill.ir.program.cost import Item, charges, spill_cost
from minspill.ir.program.prepare import prepare
from minspill.models.program.counting import overfull_station
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget
from minspill.solver.program.eviction import quick_plan
from minspill.solver.program.moves import with_fewer_moves
from minspill.solver.program.naming.assign import assign
from minspill.solver.program.naming.errors import Unrealisable
from tests.program.generator import generate, random_features
from tests.program.texts import prepared_of

KNOWN = """redefinition copies parameters classes subclasses aliasing tied early modify distinct
    clobbers first_use recipes spoils credit glued terminators unsplittable_edges unspillable
    bounded_tier tiers memory_operands no_moves priced_moves frequencies unbalanced_frequencies"""


def improved(function, allocation):
    check(function, allocation)
    better = with_fewer_moves(function, allocation, Budget.of(600))
    check(function, better)
    return better


def moves_of(function, allocation):
    return [charge for charge in charges(function, allocation) if charge.item is Item.MOVE]


def gaps_of_moves(function, allocation):
    return [charge.gap for charge in moves_of(function, improved(function, allocation))]


def shuffle(*moves):
    return (Shuffle(tuple(Move(*move.split()) for move in moves)),)


def places(**blocks):
    """Instructions apart by commas, and their registers by spaces."""
    return {
        name: tuple(tuple(each.split()) for each in text.split(","))
        for name, text in blocks.items()
    }


def test_values_that_are_live_together_swap_together():
    function = prepared_of("e:; a = in; b = in; use a@r0 b@r1")
    swapped = Allocation(places(e="r1, r0, r0 r1"), {Gap("e", 2): shuffle("a r1 r0", "b r0 r1")})
    assert gaps_of_moves(function, swapped) == []


def test_a_needed_move_leaves_the_loop():
    body = "e:; a@r0 = in; -> loop; loop:; use a@r1; -> loop, done; done:; nop"
    function = prepared_of(body)
    edits = {Gap("loop", 0): shuffle("a r0 r1")}
    (gap,) = gaps_of_moves(function, Allocation(places(e="r0", loop="r1", done=""), edits))
    assert gap.block == "e"


@pytest.mark.parametrize(("attribute", "moves"), [("", 0), ("[distinct]", 1)])
def test_two_copies_of_a_value_share_a_register_if_they_may(attribute, moves):
    function = prepared_of(f"e:; a = in; use a a {attribute}")
    allocation = Allocation(places(e="r0, r0 r1"), {Gap("e", 1): shuffle("a r0 r1")})
    assert len(gaps_of_moves(function, allocation)) == moves


@pytest.mark.parametrize(("weight", "on_edge"), [(9, False), (0.1, True)])
def test_a_move_goes_before_the_branch_unless_its_edge_is_cold(weight, on_edge):
    body = (
        f"e:; a = in; br [terminator]; -> join(a) [weight={weight}], other [weight=1];"
        "other:; b = in; -> join(b); join(x):; use a x"
    )
    function = prepared_of(body)
    edits = {Gap("e", 0, True): shuffle("a r0 r1")}
    (gap,) = gaps_of_moves(function, Allocation(places(e="r0,", other="r1", join="r0 r1"), edits))
    assert gap.on_edge == on_edge


def test_a_move_stays_after_a_branch_that_changes_its_value():
    body = (
        "e:; a = in; br a{modify} [terminator]; -> join(a) [weight=9], other [weight=1];"
        "other:; b = in; -> join(b); join(x):; use a x"
    )
    edits = {Gap("e", 0, True): shuffle("a r0 r1")}
    allocation = Allocation(places(e="r0, r0", other="r1", join="r0 r1"), edits)
    assert gaps_of_moves(prepared_of(body), allocation) == [Gap("e", 0, True)]


def test_a_machine_with_ports_is_left_alone():
    machine = "machine m [ports=low]; class gpr = r0 r1 r2; class low = r0 r1"
    function = prepared_of("e:; a = in; b@r0 = in; use a b", machine)
    allocation = Allocation(places(e="r1, r0, r2 r0"), {Gap("e", 2): shuffle("a r1 r2")})
    assert improved(function, allocation) is allocation


def quick_allocations(seeds):
    known = KNOWN.split()
    for seed in seeds:
        features = ("fixed", "loops" if seed % 2 else "branches", *random_features(seed, 8, known))
        function = prepare(generate(seed, features, registers=3 + seed % 3, length=24), Options())
        flow = Flow(function)
        if overfull_station(flow) is None:
            with suppress(Unrealisable):
                yield function, assign(flow, quick_plan(flow))


def spill_code(function, allocation):
    others = (Item.MOVE, Item.FIRST_USE)
    return Counter(charge for charge in charges(function, allocation) if charge.item not in others)


def test_random_functions_stay_valid_and_cost_no_more():
    saved = 0
    for function, allocation in quick_allocations(range(240)):
        better = improved(function, allocation)
        assert spill_code(function, better) == spill_code(function, allocation)
        assert spill_cost(function, better) <= spill_cost(function, allocation)
        before, after = (moves_of(function, each) for each in (allocation, better))
        saved += sum(move.frequency for move in after) < sum(move.frequency for move in before)
    assert saved >= 10
