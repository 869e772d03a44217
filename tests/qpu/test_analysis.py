"""Liveness under conditional writes, and which locals may be parked in a lane."""

import csv

import pytest

from minspill.ir.program.function import Access
from minspill.ir.program.validate import validate
from tests.qpu.kernels import load, store
from tests.qpu.support import CORPUS, corpus, lowered, read

TEST = "register - = i32 %id (setf )\n"
USE = store(["%x"])
COUNTED = list(csv.DictReader((CORPUS / "vc4c.csv").read_text().splitlines()))


def writes(function, name):
    operands = (o for b in function.blocks for i in b.instructions for o in i.operands)
    return [each.access for each in operands if each.value == name and each.writes]


def lane(number):
    return f"register - = xor register elem_num, i8 {number} (setf )\ni32 %x = i32 %id (ifz )\n"


@pytest.mark.parametrize(
    ("body", "keeps"),
    [
        (f"i32 %x = i32 1 (ifz )\n{USE}", True),
        (f"i32 %x = i32 1 (ifz )\ni32 %x = i32 2 (ifzc )\n{USE}", False),
        (f"i32 %x = i32 1 (ifz )\n{TEST}i32 %x = i32 2 (ifzc )\n{USE}", True),
        (f"i32 %x = i32 1 (ifz )\ni32 %x = i32 2 (ifnc )\n{USE}", True),
        (f"i32 %x = i32 1 (ifz )\ni32 %id = i32 %x (ifz )\n{store(['%id'])}", False),
        (f"i32 %x = i32 1 (ifz )\n{TEST}i32 %id = i32 %x (ifz )\n{store(['%id'])}", True),
        (f"i32 %x = i32 1 (ifz )\ni32 %id = i32 %x << 1 (full) (ifz )\n{store(['%id'])}", True),
        (f"i32 %x = i32 1 (truncLSBToByte0 )\n{USE}", True),
        ("".join(map(lane, range(16))) + USE, False),
        ("".join(map(lane, range(15))) + USE, True),
    ],
)
def test_a_partial_write_keeps_the_old_value_unless_all_that_is_read_is_covered(
    tmp_path, body, keeps
):
    function = lowered(tmp_path, f"i32 %x = i32 7\n{TEST}{body}")
    assert writes(function, "%x")[1] is (Access.MODIFY if keeps else Access.DEF)


def test_a_first_partial_write_is_not_live_around_the_work_group_loop(tmp_path):
    function = lowered(tmp_path, f"{TEST}i32 %x = i32 1 (ifz )\n{USE}")
    assert validate(function).live_in["%start_of_function"] - {"$parameters"} == {"%group_id_x"}


def test_only_a_branch_back_starts_a_new_work_group(tmp_path):
    body = f"i32 %x = i32 7\nbr %on (wg_loop)\nlabel: %on\n{USE}"
    assert "%x" in validate(lowered(tmp_path, body)).live_in["%on"]


def test_a_partial_write_in_a_loop_keeps_what_the_last_trip_wrote(tmp_path):
    body = f"label: %loop\n{TEST}i32 %x = i32 %id (ifz )\nbr.ifallzc %loop\n{USE}"
    live = validate(lowered(tmp_path, body))
    assert "%x" in live.live_in["%loop"]
    assert "%x" not in live.live_in["%start_of_function"]


def test_a_local_that_is_never_written_may_be_read(tmp_path):
    assert writes(lowered(tmp_path, USE), "%x") == [Access.DEF]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"i32 %x = add i32 %id, i32 1\n{USE}", "splat"),
        (load("%x", 0, splat=True) + USE, "splat"),
        (load("%x", 0) + USE, "vector"),
        (load("%x", 0) + store(["%x"], columns=1), "scalar"),
        (load("%x", 0) + store(["%x"], columns=2), "vector"),
        (load("%x", 0) + "register rep_all|r5 = i32 %x\n", "scalar"),
        (load("%x", 0) + "i32 %y = i32 %x << 3 (full)\n" + store(["%y"], columns=1), "vector"),
        (f"i32 %x = i32 1\n{lane(3)}{USE}", "vector"),
        (load("%x", 0) + "register - = i32 %x (setf )\nbr.ifanyz %next_group", "vector"),
        (
            load("%x", 0) + "register - = or register elem_num, i32 %x (setf )\n"
            "br.ifanyz %next_group",
            "scalar",
        ),
    ],
)
def test_lanes_decide_the_class_and_types_do_not(tmp_path, body, kind):
    assert lowered(tmp_path, body).value_named["%x"].register_class == kind


@pytest.mark.parametrize("row", COUNTED, ids=lambda row: row["kernel"])
def test_pressure_agrees_with_a_separate_count(row):
    (function,) = read(corpus(row["kernel"])).problems
    live = validate(function)
    states = {value.name for value in function.values if not value.spillable}
    after = (names for block in function.blocks for _, names in live.backwards(block))
    assert max(len(names - states) for names in after) == int(row["max_live"])
