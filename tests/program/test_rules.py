"""Rules of tiers and hazards, each on a function whose least cost is derived beside it."""

import pytest

from tests.program.agreement import assert_optimum
from tests.program.texts import function_of

TWO = "class gpr = r0 r1; class state = s [no-memory]"
STATE = "value m [class=state]; "
SQUEEZE = "b = in; c = in; use b c"  # which leaves no register for anything else


@pytest.mark.parametrize(
    "body, least",
    [
        (f"a = in; {SQUEEZE}; use a", 2 + 2 * 4),
        (f"a = in; m = lock; {SQUEEZE}; unlock m; use a", 2),  # both under the function's own lock
        (f"a = in; {SQUEEZE}; m = lock; unlock m; use a", 2 + 4),  # the load is made early
    ],
)
def test_a_lock_is_paid_for_unless_it_is_held(body, least):
    machine = f"machine m; {TWO}; tier shared [lock=s, lock-cost=4]"
    assert_optimum(function_of(STATE + body, machine), least)


@pytest.mark.parametrize(
    "body, least",
    [
        (f"a = in; m = set; {SQUEEZE}; test m; use a", 2),  # stored before the state is set
        (f"m = set; a = in; {SQUEEZE}; test m; use a", 10),  # it cannot be stored in `near`
        (f"a = in; m = set; {SQUEEZE}; use a m", 10),  # nor loaded from there
    ],
)
def test_a_transfer_stays_clear_of_the_state_that_it_clobbers(body, least):
    tiers = "tier near [load-clobbers=s, store-clobbers=s]; tier far [load=5, store=5]"
    assert_optimum(function_of(STATE + body, f"machine m; {TWO}; {tiers}"), least)


@pytest.mark.parametrize(
    "reads, least",
    [
        ("use c; use b; use a", 4),  # with r1 set aside, two values go to its lanes
        ("use c b; use a", 10),  # both registers are read at once, so neither can be a host
    ],
)
def test_a_host_is_lost_to_the_whole_function(reads, least):
    tiers = "tier lanes [hosts=r1, per-host=2]; tier far [load=5, store=5]"
    function = function_of(f"a = in; b = in; c = in; {reads}", f"machine m; {TWO}; {tiers}")
    assert_optimum(function, least)


def test_a_value_in_a_lane_is_not_spilled():
    machine = f"machine m; {TWO}; tier lanes [hosts=r1, per-host=2]"
    body = "value a b c [unspillable]; a = in; b = in; c = in; use c; use b; use a"
    assert_optimum(function_of(body, machine), 0, minimize="values")


@pytest.mark.parametrize(
    "values, least",
    [("a", 10), ("a d", 2 + 2)],  # once it is needed, the cheaper tier serves for everything
)
def test_a_last_resort_is_used_only_if_nothing_else_fits(values, least):
    tiers = "tier near [capacity=1, load=5, store=5]; tier ram [last-resort]"
    made = "; ".join(f"{name} = in" for name in values.split())
    function = function_of(f"{made}; {SQUEEZE}; use {values}", f"machine m; {TWO}; {tiers}")
    assert_optimum(function, least)


@pytest.mark.parametrize(
    "body, least",
    [
        ("a@r0 = in; use a", 0),  # a wait has no price
        ("a@r0 = in; use a [glued]", None),
        ("a@r0 = in; set a{modify, blind} [glued]", 0),
        ("a@r1 = in; use a{settled} [glued]", None),
        ("a@r0 = in; k = li [recipe=k, credit, glued]; use a [glued]", 0),  # k must stay between
        ("a@r1 = in; k = li [recipe=k, credit, glued]; use a [glued]", -1),
        ("b@r1 = in; a = in; use a [glued]; use b", 3),  # b moves to make room for a in r1
    ],
)
def test_a_hazard_binds_only_where_no_wait_can_go(body, least):
    machine = "machine m [slow=late, move-cost=3]; class gpr = r0 r1 [no-memory]; class late = r0"
    assert_optimum(function_of(body, machine), least)


def test_two_operands_on_one_port_need_a_move():
    machine = "machine m [ports=file, move-cost=3]; class gpr = r0..r2; class file = r0 r1"
    function = function_of("a@file = in; b@file = in; use a b", machine + "; tier far [load=9]")
    assert_optimum(function, 3)
    assert_optimum(function_of("a@file = in; b@file = in; set a{modify, blind} b", machine), 0)
