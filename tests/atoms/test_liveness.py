"""Which names may share a register."""

import pytest

import minspill
from tests.atoms.support import atom, conflicts, load, put, symbols, use

AB = symbols("p", "R_A", "R_B")
SKIP = "branch_ne(R_AT, R_0, atom_offset(x, end))"
CALL = "call_reg(R_AT)"
LWL, LWR = "enc_i(0x22, R_0, R_A, 3)", "enc_i(0x26, R_0, R_A, 0)"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([put("R_A"), use("R_A"), put("R_B"), use("R_B")], set()),
        ([put("R_A"), "add_ui(R_B, R_A, 1)", use("R_B")], set()),
        ([put("R_A"), put("R_B"), use("R_A")], {"A/B"}),  # though R_B is never read
        ([put("R_A"), put("R_T3"), use("R_A")], {"A/T3"}),
        ([put("R_T3"), put("R_A"), use("R_T3")], {"A/T3"}),
        ([put("R_A"), put("R_B"), use("R_B"), load("R_A"), "nop", use("R_A")], set()),
        ([put("R_A"), put("R_B"), use("R_B"), load("R_A"), use("R_A")], {"A/B"}),
        ([put("R_A"), put("R_B"), use("R_B"), load("R_A"), load("R_A"), use("R_A")], {"A/B"}),
        ([put("R_B"), load("R_A"), use("R_B")], {"A/B"}),  # an interrupt lands the load early
        ([load("R_A"), put("R_B"), use("R_B")], {"A/B"}),
        ([put("R_B"), use("R_B"), LWL, LWR, "nop", use("R_A")], set()),
        ([put("R_B"), use("R_B"), LWL, "nop", use("R_A")], {"A/B"}),
        ([put("R_A"), "branch_ne(R_A, R_0, 1)", put("R_B"), use("R_B")], set()),
        ([put("R_A"), SKIP, put("R_B"), put("R_A"), "atom_label(end) " + use("R_A")], {"A/B"}),
        ([put("R_A"), "branch_equal(R_0, R_0, 2)", put("R_B"), use("R_A")], set()),
        ([put("R_A"), use("R_A"), put("R_B"), "branch_ne(R_B, R_0, -3)", "nop"], {"A/B"}),
        ([SKIP, load("R_A"), "nop", "atom_label(end) " + put("R_B")], {"A/B"}),
        ([put("R_T1"), put("R_A"), CALL, "nop"], {"A/T1"}),  # the BIOS takes its function in T1
        ([put("R_A"), "enc_i(1, R_0, 1, 1)", "enc_r(R_0, R_0, R_B, 0, 0x18)", use("R_A")], set()),
        ([put("R_A"), "0x240B0001", use("R_A")], {"A/T3"}),  # addiu t3, zero, 1
    ],
)
def test_within_an_atom(unit, words, expected):
    assert conflicts(unit(AB + atom("a", *words, phase="p"))) == expected


def test_a_call_leaves_only_the_saved_registers(unit):
    root = unit(AB + atom("a", put("R_A"), CALL, "nop", use("R_A")))
    assert minspill.solve(root)[0].status == "infeasible"
    assert minspill.solve(root, settings={"pool": 24})[0].assignment["R_A"] == "R_S0"


def test_a_carried_symbol_outlives_atoms_that_never_mention_it(unit):
    atoms = atom("a", put("R_A")) + atom("b", put("R_B"), put("R_T0")) + atom("c", use("R_A"))
    assert conflicts(unit(AB + atoms)) == {"A/B", "A/T0"}


def test_a_carried_hard_coded_register_is_kept(unit):
    assert conflicts(unit(AB + atom("a", put("R_A")) + atom("b", use("R_T2")))) == {"A/T2"}


def test_a_load_in_the_last_slot_reaches_the_next_atom(unit):
    ending = f"MipsAtom_(a) {{ {put('R_AtomJmp')}, jump_reg(R_AtomJmp), {load('R_A')} }};"
    assert conflicts(unit(AB + ending + atom("b", put("R_B")))) == {"A/B"}


def test_nothing_is_carried_out_of_an_atom_that_returns_to_c(unit):
    returning = f"MipsAtom_(z) {{ {CALL}, nop, jump_reg(R_RA), nop }};"
    assert conflicts(unit(AB + atom("a", put("R_A")) + atom("b", use("R_A")) + returning)) == set()


def test_a_computed_jump_may_reach_a_label_whose_offset_is_taken(unit):
    words = [put("R_A"), "add_ui(R_AT, R_0, atom_offset(x, far))", put("R_B"), "jump_reg(R_AT)"]
    assert conflicts(unit(AB + atom("a", *words, "nop", "atom_label(far) " + use("R_A")))) == {
        "A/B"
    }


def test_entering_the_tape_carries_nothing(unit):
    assert conflicts(unit(AB + atom("tape_enter", use("R_T0")) + atom("a", put("R_A")))) == set()


@pytest.mark.parametrize("mention", ["register int x rgcc(R_A);", 'asm("$R_A_Code");', "g(R_A);"])
def test_a_symbol_that_c_uses_shares_with_nothing(unit, mention):
    atoms = atom("a", put("R_A")) + atom("b", put("R_B"), put("R_T0"))
    assert conflicts(unit(f"{AB}{atoms} void f(void) {{ {mention} }}")) == {"A/B", "A/T0"}


@pytest.mark.parametrize(
    "body", ["register int x rgcc(R_A), y rgcc(R_T3);", "Pair r = { R_T3, R_A }; build(r);"]
)
def test_a_symbol_that_c_uses_avoids_the_registers_named_beside_it(unit, body):
    functions = f"void f(void) {{ {body} }} void g(void) {{ h(R_T4); }}"
    assert conflicts(unit(AB + atom("a", put("R_A")) + functions)) == {"A/B", "A/T3"}


def test_a_pin_through_an_alias_is_reserved(unit):
    pins = "enum { R_First = R_T0, R_Second = R_First atom_reg };"
    assert minspill.solve(unit(pins + AB + atom("a", put("R_A"))))[0].assignment["R_A"] == "R_T1"


PHASES = (
    symbols("p", "R_A")
    + symbols("q", "R_B")
    + "".join(
        atom(f"{phase}_set", put(name), phase=phase) + atom(f"{phase}_use", use(name), phase=phase)
        for phase, name in (("p", "R_A"), ("q", "R_B"))
    )
)


def tape(*atoms):
    return f"void f(Tape* t) {{ {''.join(f'tb_emit(t, {name});' for name in atoms)} }}"


def test_phases_share_registers_only_when_declared_separate(unit):
    root = unit(PHASES + tape("p_set", "p_use", "q_set", "q_use"))
    assert conflicts(root) == {"A/B"}
    assert conflicts(root, separate_phases=True) == set()


def test_phases_that_are_seen_to_interleave_cannot_be_declared_separate(unit):
    with pytest.raises(minspill.InputError, match=r"unsafe here.*p_use"):
        conflicts(unit(PHASES + tape("p_set", "q_set", "p_use")), separate_phases=True)


@pytest.mark.parametrize("loop", ["for (;;) { %s }", "do { if (t) { %s } } while (t);"])
def test_a_loop_interleaves_phases_unless_each_starts_afresh(unit, loop):
    start, rest = "tb_emit(t, p_set);", "tb_emit(t, p_use); tb_emit(t, q_set); tb_emit(t, q_use);"
    afresh = unit(f"{PHASES} void f(Tape* t) {{ {loop % (start + rest)} }}")
    assert conflicts(afresh, separate_phases=True) == set()
    resumed = unit(f"{PHASES} void f(Tape* t) {{ {start} {loop % rest} }}")
    with pytest.raises(minspill.InputError, match=r"unsafe here.*p_use.*R_A"):
        conflicts(resumed, separate_phases=True)
