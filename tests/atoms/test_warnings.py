"""Each warning appears at its line, and none on the correct idiom nearest to it."""

import pytest

from tests.atoms.support import atom, load, put, symbols, use, warnings

CLASH = "phase_register_clash"
A = symbols("a", "R_A", kind="atom")
PIN = "enum { R_Pin = R_T0 atom_reg };\n"
BIND = PIN + atom("bind", put("R_Pin"), phase="p") + atom("read", use("R_Pin"), phase="p")
COMPONENT = f"MipsAtomComp_(ac_c) {{ {put('R_T1')}, {use('R_T1')} }};\n"
PROC = f"MipsAtom* built(Arena* aa, Reg r) MipsAtom_Proc_(aa, {{ {put('r')}, mac_yield() }})\n"
CARRIED = symbols("a", "R_A") + atom("a", put("R_A")) + atom("b", use("R_A"))


def called_with(*registers):
    words = [put("x"), put("R_T2"), use("x"), use("R_T2"), put("y"), put("z"), use("y"), use("z")]
    head = "MipsAtom* a(Arena* aa, Reg x, Reg y, Reg z)"
    call = f"void f(Arena* aa) {{ a(aa, {', '.join(registers)}); }}"
    return f"{head} MipsAtom_Proc_(aa, {{ {', '.join(words)}, mac_yield() }})\n{call}"


def emitted(*names):
    return f"void f(Tape* t) {{ {' '.join(f'tb_emit(t, {name});' for name in names)} }}"


@pytest.mark.parametrize(
    ("text", "warning", "line"),
    [
        (A + atom("a", put("R_A"), load("R_A"), use("R_A")), "load_delay_read", 2),
        (A + atom("a", load("R_A"), "nop"), "unread_load", 2),
        (A + atom("a", load("R_A"), "nop", put("R_A"), use("R_A")), "unread_load", 2),
        (A + atom("b", put("R_A")), "unknown_scope", 1),
        (A + atom("a", use("R_A"), put("R_A")), "carried_atom_symbol", 2),
        (A + atom("a", use("R_A")), "unset_symbol", 2),
        (PIN + atom("a", put("R_Pin"), use("R_Pin")), "idle_pin", 1),
        (CARRIED + PROC, "run_time_register", 1),
        (BIND + atom("a", put("R_Pin"), put("R_T0"), use("R_Pin")), CLASH, 4),
        (BIND + atom("a", put("R_T0"), use("R_T0"), phase="p"), CLASH, 4),
        (BIND + atom("a", put("R_T0")) + emitted("bind", "a", "read"), CLASH, 4),
        (BIND + "enum { R_B = R_T0 atom_reg };" + atom("a", put("R_B"), phase="p"), CLASH, 4),
        (atom("a", put("R_T9")), CLASH, 1),
        (called_with("R_T0", "R_T1", "R_T1"), CLASH, 1),
        (called_with("R_T2", "R_T0", "R_T1"), CLASH, 1),
        (atom("a", put("R_T1"), "call_reg(R_AT)", "nop", use("R_T1"), put("R_TapePtr")), CLASH, 1),
        (COMPONENT + atom("a", put("R_T1"), "mac_c()", use("R_T1")), CLASH, 2),
    ],
)
def test_a_fault_is_reported(unit, text, warning, line):
    assert warnings(unit(text)) == [(warning, line)]


@pytest.mark.parametrize(
    "text",
    [
        CARRIED,
        CARRIED + PROC + "void f(Arena* aa) { built(aa, R_T5); }",
        A + atom("a", load("R_A"), "branch_ne(R_AT, R_0, 2)", "nop", use("R_A")),
        A + atom("a", "enc_i(0x22, R_0, R_A, 3)", "enc_i(0x26, R_0, R_A, 0)", "nop", use("R_A")),
        atom("a", load("R_0")),
        called_with("R_T0", "R_T0", "R_T2"),
        f"MipsAtom_(a) {{ {load('R_V0')}, jump_reg(R_RA), nop }};",
        atom("a", put("R_V0"), "call_reg(R_AT)", "nop", use("R_V0"), put("R_TapePtr")),
        PIN + atom("a", load("R_Pin")) + "void f(void) { register int x rgcc(R_Pin); }",
        BIND + atom("a", "add_ui(R_T0, R_T0, 4)", phase="p"),
        BIND + atom("a", put("R_T0")) + emitted("bind", "read", "a"),
        BIND + atom("a", put("R_Pin"), use("R_T0")) + atom("b", put("R_T0"), use("R_T0")),
        COMPONENT + atom("a", put("R_T1"), use("R_T1"), "mac_c()", use("R_T1")),
    ],
)
def test_a_correct_idiom_is_not(unit, text):
    assert warnings(unit(text)) == []


def test_a_marker_whose_header_is_not_included(unit, code):
    (code / "kit/more.h").write_text(A)
    root = unit('#include "kit/more.h"\n' + atom("a", put("R_A")))
    assert warnings(root) == [("header_not_included", 1)]
