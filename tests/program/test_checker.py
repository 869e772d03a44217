"""The checker accepts a right allocation, and rejects each small change to it for its reason."""

import random
from dataclasses import replace
from typing import NamedTuple

import pytest

from minspill.ir.errors import Rejected
from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Gap,
    Load,
    Move,
    Recompute,
    Shuffle,
    Slot,
    Store,
    Wait,
)
from minspill.ir.program.checker import Fault, check
from minspill.ir.program.cost import spill_cost
from tests.program.searched_cases import searched_cases
from tests.program.texts import prepared_of

MACHINE = """
    machine m [ports=bank, slow=late]; register d0 [units=(r0 r1)]
    class gpr = r0..r6; class bank = r2 r3; class wide = d0; class tile = t0 t1 [no-moves]
    class late = r4; class state = flags [no-memory]
    tier stack; tier near [capacity=1]; tier lanes [hosts=r5..r6, per-host=2]
    tier far [load-clobbers=flags]; tier farther [store-clobbers=flags]
"""
S0, S1 = Slot("stack", 0), Slot("stack", 1)


class Case(NamedTuple):
    fault: Fault
    body: str
    right: Allocation
    wrong: Allocation


def allocation(places, edits=None, homes=None):
    """Places are `block: instruction; instruction | block: ...`; `-` is a deleted instruction."""
    operands = {}
    for block in places.split("|"):
        name, _, rows = block.rpartition(":")
        operands[name.strip() or "entry"] = tuple(
            None if row.strip() == "-" else tuple({"S0": S0}.get(p, p) for p in row.split())
            for row in rows.split(";")
        )
    gaps = {Gap("entry", at) if isinstance(at, int) else at: c for at, c in (edits or {}).items()}
    return Allocation(operands, {gap: tuple(code) for gap, code in gaps.items()}, homes or {})


def placed(fault, body, right, wrong):
    return Case(fault, body, allocation(right), allocation(wrong))


def edited(fault, body, places, right, wrong, homes=None):
    return Case(fault, body, allocation(places, right, homes), allocation(places, wrong, homes))


def moved(value, source, target):
    return Shuffle((Move(value, source, target),))


def through(slot, value="a", source="r0", target="r1"):
    return [Store(value, source, slot), Load(value, slot, target)]


PLAIN = "a = in; use a"
TWO = "a = in; b = in; use a b"
LOOP = "a = in; -> loop; loop:; use a; a = in; -> loop, done; done:; nop"
TILE = "value a [class=tile, shape=s]; a = in; "
SHAPED = [Configure((("t0", "s"), ("t1", "s")))]
RUNTIME = [Configure((("t0", "n"),))]
MOVE = [moved("a", "r0", "r1")]
WAIT = [Wait()]
FLAGS = "value f [class=state]; a = in; f = cmp; test f; use a"
FAR, FARTHER = Slot("far", 0), Slot("farther", 0)
BACK_EDGE = Gap("loop", 0, on_edge=True)

CASES = {
    "missing instruction": placed(Fault.MALFORMED, PLAIN, "r0; r0", "r0"),
    "missing operand": placed(Fault.MALFORMED, TWO, "r0; r1; r0 r1", "r0; r1; r0"),
    "no such gap": edited(Fault.MALFORMED, PLAIN, "r0; r1", {1: MOVE}, {1: MOVE, 3: MOVE}),
    "overwritten": placed(Fault.WRONG_VALUE, TWO, "r0; r1; r0 r1", "r0; r0; r0 r0"),
    "swapped": placed(Fault.WRONG_VALUE, TWO, "r0; r1; r0 r1", "r0; r1; r1 r0"),
    "clobbered": placed(
        Fault.WRONG_VALUE, "a = in; call [clobbers=d0]; use a", "r2; ; r2", "r1; ; r1"
    ),
    "aliased": placed(
        Fault.WRONG_VALUE, f"value b [class=wide]; {TWO}", "r2; d0; r2 d0", "r1; d0; r1 d0"
    ),
    "wrong slot loaded": edited(
        Fault.WRONG_VALUE,
        PLAIN,
        "r0; r1",
        {1: through(S0)},
        {1: [Store("a", "r0", S0), Load("a", S1, "r1")]},
    ),
    "stale slot": edited(
        Fault.WRONG_VALUE,
        "a = in; inc a{modify}; use a",
        "r0; r0; r1",
        {2: through(S0)},
        {1: [Store("a", "r0", S0)], 2: [Load("a", S0, "r1")]},
    ),
    "wrong on the second trip": edited(
        Fault.WRONG_VALUE, LOOP, "r1 | loop: r1; r0 | done:", {BACK_EDGE: MOVE}, {}
    ),
    "other class": placed(Fault.WRONG_CLASS, PLAIN, "r0; r0", "t0; t0"),
    "not the fixed register": placed(Fault.WRONG_CLASS, "a = in; use a@r1", "r1; r1", "r0; r0"),
    "not in memory": placed(
        Fault.WRONG_CLASS, "a{memory=stack, only} = in; use a{memory=stack}", "S0; S0", "r0; r0"
    ),
    "no memory operand": placed(Fault.WRONG_SLOT, PLAIN, "r0; r0", "S0; S0"),
    "past the capacity": edited(
        Fault.WRONG_SLOT,
        PLAIN,
        "r0; r1",
        {1: through(Slot("near", 0))},
        {1: through(Slot("near", 1))},
    ),
    "untied": placed(Fault.BROKEN_TIE, "a = in; b{tied=a} = neg a", "r0; r0 r0", "r0; r1 r0"),
    "early": placed(Fault.OVERLAP, "a = in; b{early} = neg a", "r0; r1 r0", "r0; r0 r0"),
    "two results": placed(Fault.OVERLAP, "a, b = in", "r0 r1", "r0 r0"),
    "not distinct": Case(
        Fault.OVERLAP,
        "a = in; use a a [distinct]",
        allocation("r0; r0 r1", {1: MOVE}),
        allocation("r0; r0 r0", {1: MOVE}),
    ),
    "read port": placed(Fault.PORT, TWO, "r0; r2; r0 r2", "r3; r2; r3 r2"),
    "write port": placed(Fault.PORT, "a, b = in", "r0 r2", "r3 r2"),
    "in a window": edited(
        Fault.CLOSED_GAP, "a = in; nop; use a [glued]", "r0; ; r1", {1: MOVE}, {2: MOVE}
    ),
    "after a terminator": edited(
        Fault.CLOSED_GAP, "a = in; ret a [terminator]", "r0; r0", {1: MOVE}, {2: MOVE}
    ),
    "on an unsplittable edge": edited(
        Fault.CLOSED_GAP,
        "a = in; -> next [unsplittable]; next:; use a",
        "r0 | next: r1",
        {1: MOVE},
        {Gap("entry", 0, on_edge=True): MOVE},
    ),
    "moved tile": edited(
        Fault.NO_MOVES,
        f"{TILE} use a",
        "t0; t1",
        {0: SHAPED, 1: through(S0, "a", "t0", "t1")},
        {0: SHAPED, 1: [moved("a", "t0", "t1")]},
    ),
    "spoiled recipe": edited(
        Fault.NOT_RECOMPUTABLE,
        "a = lw [recipe=k]; sw [spoils=k]; use a",
        "-; ; r0",
        {1: [Recompute("a", "k", "r0")]},
        {2: [Recompute("a", "k", "r0")]},
    ),
    "deleted": placed(Fault.DELETED, "a = in", "r0", "-"),
    "away from home": Case(
        Fault.SPLIT,
        f"value a [unsplittable]; {PLAIN}",
        allocation("r0; r0", homes={"a": "r0"}),
        allocation("r0; r0", homes={"a": "r1"}),
    ),
    "stray copy kept": edited(
        Fault.WRONG_VALUE,
        "value a [unsplittable]; a = in; nop; use a",
        "r0; ; r1",
        {2: MOVE},
        {1: MOVE},
        homes={"a": "r0"},
    ),
    "stored": edited(
        Fault.UNSPILLABLE, f"value a [unspillable]; {PLAIN}", "r0; r1", {1: MOVE}, {1: through(S0)}
    ),
    "read at once": edited(Fault.HAZARD, PLAIN, "r4; r4", {1: WAIT}, {}),
    "not settled": edited(Fault.HAZARD, "a = in; rotate a{settled}", "r0; r0", {1: WAIT}, {}),
    "only a copy between": edited(
        Fault.HAZARD, "a = in; b = copy a; use b", "r4; -; r4", {1: WAIT}, {}
    ),
    "only a deleted definition between": placed(
        Fault.HAZARD, "a = in; k = li [recipe=k]; use a", "r4; r0; r4", "r4; -; r4"
    ),
    "read at once on the second trip": edited(
        Fault.HAZARD, LOOP, "r4 | loop: r4; r4 | done:", {1: WAIT, BACK_EDGE: WAIT}, {1: WAIT}
    ),
    "read as soon as loaded": edited(
        Fault.HAZARD,
        PLAIN,
        "r0; r4",
        {1: through(S0, target="r4") + WAIT},
        {1: WAIT + through(S0, target="r4")},
    ),
    "moved at once": edited(
        Fault.HAZARD,
        PLAIN,
        "r4; r0",
        {1: [Wait(), moved("a", "r4", "r0")]},
        {1: [moved("a", "r4", "r0"), Wait()]},
    ),
    "blind beside a port": placed(
        Fault.PORT,
        "a = in; b = in; set a{modify, blind} b; add a{modify} b",
        "r0; r3; r0 r3; r0 r3",
        "r2; r3; r2 r3; r2 r3",
    ),
    "flags lost to a load": edited(
        Fault.WRONG_VALUE,
        FLAGS,
        "r0; flags; flags; r1",
        {2: through(FAR)[:1], 3: through(FAR)[1:]},
        {2: through(FAR)},
    ),
    "flags lost to a store": edited(
        Fault.WRONG_VALUE,
        FLAGS,
        "r0; flags; flags; r1",
        {1: through(FARTHER)[:1], 2: through(FARTHER)[1:]},
        {2: through(FARTHER)},
    ),
    "in a host": edited(
        Fault.HOST,
        "b = in; a = in; use a",
        "r6; r0; r1",
        {2: through(Slot("lanes", 1))},
        {2: through(Slot("lanes", 2))},
    ),
    "past the last host": edited(
        Fault.WRONG_SLOT,
        PLAIN,
        "r0; r1",
        {1: through(Slot("lanes", 3))},
        {1: through(Slot("lanes", 4))},
    ),
    "never configured": edited(Fault.WRONG_SHAPE, f"{TILE} use a", "t0; t0", {0: SHAPED}, {}),
    "lost to a configuration": edited(
        Fault.WRONG_VALUE, f"{TILE} use a", "t0; t0", {0: SHAPED}, {0: SHAPED, 1: SHAPED}
    ),
    "shape not known yet": edited(
        Fault.ILLEGAL_SHAPE,
        "value a [class=tile, shape=n]; measure [allows=n]; a = in",
        "; t0",
        {1: RUNTIME},
        {0: RUNTIME},
    ),
}


def test_every_fault_has_a_case():
    assert {case.fault for case in CASES.values()} == set(Fault)


@pytest.mark.parametrize("name", CASES)
def test_a_mutated_allocation_is_rejected(name):
    fault, body, right, wrong = CASES[name]
    function = prepared_of(body, MACHINE, "function f [runtime-shapes=n]")
    check(function, right)
    with pytest.raises(Rejected) as caught:
        check(function, wrong)
    assert caught.value.fault == fault


def mutants(allocation, chance):
    """Each edit dropped, and moved to some other gaps."""
    gaps = [Gap(b, at) for b, rows in allocation.operands.items() for at in range(len(rows) + 1)]
    for gap, code in allocation.edits.items():
        for index, edit in enumerate(code):
            without = {**allocation.edits, gap: code[:index] + code[index + 1 :]}
            yield replace(allocation, edits=without)
            for other in chance.sample(gaps, 3):
                yield replace(allocation, edits={**without, other: (*without.get(other, ()), edit)})


def test_no_change_to_an_optimum_is_both_accepted_and_cheaper():
    chance, rejected = random.Random(0), 0
    for function, optimum in searched_cases():
        for mutant in mutants(optimum.allocation, chance):
            try:
                check(function, mutant)
            except Rejected:
                rejected += 1
            else:
                assert spill_cost(function, mutant) >= optimum.cost
    assert rejected > 300
