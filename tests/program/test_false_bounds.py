"""Cases on which a plain residency model claims more than the true optimum. Two registers."""

from tests.program.agreement import assert_optimum
from tests.program.texts import TWO_REGISTERS, function_of

ONE_SLOT = f"{TWO_REGISTERS}; tier scratch [capacity=1]"


def test_copies_share_a_register():
    # Three names are live, but only two contents.
    assert_optimum(function_of("a = in; b = copy a; c = in; use a c; use b c"), 0)


def test_a_parameter_shares_a_register_with_its_argument():
    assert_optimum(function_of("a = in; -> next(a); next(b):; c = in; use a c; use b c"), 0)


def test_copies_share_a_slot():
    # One store and one load serve both names.
    assert_optimum(function_of("a = in; b = copy a; x = in; y = in; use x y; use a; use b"), 2)


def test_a_copy_is_made_in_memory_for_nothing():
    # a is out across both peaks, and becomes b without coming back in between.
    body = "a = in; x = in; y = in; use x y; b = copy a; use x y; use b"
    assert_optimum(function_of(body), 2)


def test_a_value_that_only_an_unread_copy_keeps_alive_needs_no_place():
    assert_optimum(function_of("a = in; x = in; y = in; use x y; b = copy a"), 0)


def test_a_bounded_tier_is_reused_between_peaks():
    # a leaves the slot before b needs it: two stores and two loads.
    body = "a = in; x = in; y = in; use x y; b = in; nop; use a; p = in; q = in; use p q; use b"
    assert_optimum(function_of(body, ONE_SLOT), 4)


def test_a_full_machine_cannot_swap_a_register_with_a_slot():
    # Three values fit in three places, but a can come back only over x or y, which are needed.
    body = "a = in; x = in; y = in; use x y; use a x; use a y"
    assert_optimum(function_of(body, ONE_SLOT), None)


def test_a_value_moves_between_two_clobbers():
    function = function_of("a = in; nop [clobbers=r0]; nop [clobbers=r1]; use a")
    assert_optimum(function, 0)
    assert_optimum(function, 2, split=False)  # no register survives both


def test_a_value_defined_just_before_a_window_is_stored_before_it():
    body = "a = in; nop; x = in [glued]; y = in [glued]; use x y [glued]; use a"
    assert_optimum(function_of(body), 2)


def test_code_goes_inside_a_block_whose_edges_are_unsplittable():
    # The store and the load both go in `busy`, at 8 each, and not around the branch at 16 each.
    body = """
        entry: [frequency=16]; a = in; branch [terminator]
          -> busy [frequency=8, unsplittable], done [frequency=8, unsplittable]
        busy: [frequency=8]; x = in; y = in; use x y; jump [terminator]
          -> done [frequency=8, unsplittable]
        done: [frequency=16]; use a
    """
    assert_optimum(function_of(body), 16)


def test_a_recomputable_definition_is_deleted():
    body = "a = in; b = in; k = const [recipe=k{}]; use a b; use k"
    assert_optimum(function_of(body.format("")), 1)
    assert_optimum(function_of(body.format(", credit")), 0)
    # Otherwise a makes room for k, and k for a.
    assert_optimum(function_of(body.format("")), 4, remat=False)


def test_code_goes_wherever_it_is_cheapest_when_flow_is_not_conserved():
    # The store goes in `cold` and the load in `colder`, though neither block mentions a.
    body = """
        entry: [frequency=9]; a = in; -> cold [frequency=9]
        cold: [frequency=2]; -> busy [frequency=9]
        busy: [frequency=9]; x = in; y = in; use x y; -> colder [frequency=9]
        colder: [frequency=1]; -> done [frequency=9]
        done: [frequency=9]; use a
    """
    assert_optimum(function_of(body), 3)


def test_the_fewest_values_are_not_the_least_traffic():
    # Spilling a alone takes a store and four loads, 9. Spilling b and c takes two of each, 6.
    body = """
        a = in; b = in; x = in; use x; use a; x = in; use x; use a; use b
        c = in; x = in; use x; use a; x = in; use x; use a; use c
    """
    machine = f"{TWO_REGISTERS}; tier stack [load=2]"
    assert_optimum(function_of(body, machine), 6)
    assert_optimum(function_of(body, machine), 1, minimize="values")
