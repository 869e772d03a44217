import json
import random
from dataclasses import replace
from typing import get_args

import pytest

from minspill.ir.errors import Rejected
from minspill.ir.program.allocation import Edit
from minspill.ir.program.checker import Fault, check
from minspill.ir.program.codec import decode, encode
from minspill.ir.program.cost import spill_cost
from tests.program.searched_cases import searched_cases
from tests.program.texts import prepared_of

JUNK = [None, True, -1, 10**30, 0.5, "", "r0", "v0", "b0", [], {}, [[]], ["stack", 0], ["move"]]


def test_every_kind_of_edit_survives_json():
    kinds = set()
    for function, (_, allocation) in searched_cases():
        assert decode(function, json.loads(json.dumps(encode(function, allocation)))) == allocation
        kinds.update(type(edit) for code in allocation.edits.values() for edit in code)
    assert kinds == set(get_args(Edit))


def test_the_order_of_mappings_does_not_reach_the_text():
    for function, (_, allocation) in searched_cases():
        turned = {name: dict(reversed(each.items())) for name, each in vars(allocation).items()}
        one, other = (
            encode(function, each) for each in (allocation, replace(allocation, **turned))
        )
        assert json.dumps(one) == json.dumps(other)


GOOD = {"operands": {"entry": [["r0"]]}, "edits": [], "homes": {}}
GAP = {"block": "entry", "before": 1, "code": []}


@pytest.mark.parametrize(
    "change",
    [
        {"operands": []},
        {"operands": {"entry": ["r0"]}},
        {"operands": {"entry": [["r9"]]}},
        {"operands": {"entry": [[["stack", True]]]}},
        {"operands": {"entry": [[["heap", 0]]]}},
        {"homes": {"z": "r0"}},
        {"edits": [GAP, GAP]},
        {"edits": [{**GAP, "edge": 0}]},
        {"edits": [{**GAP, "before": "1"}]},
        {"edits": [{**GAP, "code": [["load", "a", "r0", "r1"]]}]},
        {"edits": [{**GAP, "code": [["jump"]]}]},
    ],
    ids=json.dumps,
)
def test_data_of_the_wrong_form_is_malformed(change):
    function = prepared_of("a = in")
    check(function, decode(function, {**GOOD, "edits": [GAP]}))
    with pytest.raises(Rejected) as caught:
        decode(function, GOOD | change)
    assert caught.value.fault == Fault.MALFORMED


def damaged(data, chance):
    if not isinstance(data, list | dict) or not data or chance.random() < 0.1:
        return chance.choice(JUNK)
    key = chance.choice(list(data) if isinstance(data, dict) else range(len(data)))
    copy = data.copy()
    copy[key] = damaged(data[key], chance)
    return copy


def test_damaged_data_raises_nothing_but_rejected():
    chance, rejected = random.Random(0), 0
    for function, (cost, allocation) in searched_cases():
        data = encode(function, allocation)
        for _ in range(60):
            try:
                decoded = decode(function, damaged(data, chance))
                check(function, decoded)
            except Rejected:
                rejected += 1
            else:
                assert spill_cost(function, decoded) >= cost
    assert rejected > 1000
