"""The DSL's forms, and input that must be refused."""

import pytest

import minspill
from tests.atoms.support import atom, conflicts, put, symbols, use

AB = symbols("p", "R_A", "R_B")
BODY = f"{{ {put('x')}, {put('y')}, {put('R_T2')}, {use('x')} }}"
X_OUTLIVES = {"A/B", "A/T2"}
STRUCT = "typedef struct { Reg x; union { Reg y, z[2]; }; } Pair;"
FIELDS = f"{{ {put('r.x')}, {put('r.z[0]')}, {put('R_T2')}, {use('r.x')} }}"


@pytest.mark.parametrize(
    "text",
    [
        atom("a", "mac_c(R_A, R_B)") + f"void ac_c(Arena* ab, U4 x, U4 y) {marker}"
        for marker in (f"MipsAtomComp_Proc_(ab, {BODY})", f"MipsAtomComp_Proc_(ac_c, ab, {BODY})")
    ]
    + [
        f"void ac_c(Arena* ab, U4 x, U4 y) MipsAtomComp_Proc_(ab, {BODY})"
        "void ac_d(Arena* ab, U4 y, U4 x) atom_dbg_skip MipsAtomComp_ProcMap_(ab, mac_c(x, y))"
        + atom("a", "mac_d(R_B, R_A)"),
        f"#define two {put('R_B')}, {put('R_T2')}\n"
        f"void ac_c(Arena* ab, MipsCode slot) MipsAtomComp_Proc_(ab, {{ {put('R_A')}, slot }})"
        + atom("a", "mac_c(two)", use("R_A")),
        f"void ac_c(Arena* ab, U4 x, U4 y) MipsAtomComp_Proc_(ab, {BODY})"
        "void f(Arena* ab) { ac_c(ab, R_A, R_B); }",
        f"void a_proc(Arena* ab, U4 x, U4 y) MipsAtom_Proc_(a, ab, {BODY})"
        "void f(Arena* ab) { a_proc(ab, R_A, R_B); }",
        "MipsAtom* a(Arena*, U4, U4); void f(Arena* aa) { a(aa, R_A, R_B); }"
        f"MipsAtom* a(Arena* aa, U4 x, U4 y) atom_info(atom_phase(p)) MipsAtom_Proc_(aa, {BODY})",
        *(
            f"{STRUCT} MipsAtom* a(Arena* aa, Pair r) MipsAtom_Proc_(aa, {FIELDS})"
            f"void f(Arena* aa) {{ a(aa, (Pair){{ {fields} }}); }}"
            for fields in ("R_A, R_B", ".y = R_B, .x = R_A", ".x = R_A, .z = { R_B, pick() }")
        ),
        f"{STRUCT} void ac_c(Arena* ab, Pair r) MipsAtomComp_Proc_(ab, {FIELDS})"
        + atom("a", "mac_c(((Pair){ R_A, R_B }))"),
        "enum { x = R_A, y = R_B_Code, R_Next = (U4)R_T1, R_After };"
        + atom("a", put("x"), put("y"), put("R_After"), use("x")),
        "enum { y = R_T5 }; void f(void) { enum { x = R_A, y = R_B };"
        f"static MipsAtom_(a) {BODY}; }}",
        f"#define DEFINE(x, y) MipsAtom_(a) {BODY};\nDEFINE(R_A, R_B)",
        f"MipsAtom_(a) {{ {put('R_A')},\n#if 1 + 1 == 3\n{put('R_T7')},\n#else\n"
        f"#define R_Two R_T2\n{put('R_Two')},\n#endif\n{put('R_B')}, {use('R_A')} }};",
    ],
)
def test_every_spelling_gives_the_same_conflicts(unit, text):
    assert conflicts(unit(AB + text)) == X_OUTLIVES


def test_a_comment_is_a_marker_and_a_disabled_marker_is_not(unit):
    text = (
        "enum { R_A = R_A_Code /* atom_auto_reg: a */,\n#if 0\natom_auto_reg(a, R_B),\n#endif\n};"
    )
    assert list(minspill.solve(unit(text + atom("a", put("R_A"))))[0].assignment) == ["R_A"]


def test_generated_headers_are_never_read(code):
    root = code / "blend/main.c"
    clean = conflicts(root)
    (code / "blend/gen").mkdir()
    (code / "blend/gen/macs.h").write_text("#define mac_average(a, b) nop\n#error stale\n")
    (code / "blend/gen/auto_reg.h").write_text("#error stale\n")
    assert "Back/T0" in clean
    assert conflicts(root) == clean


def test_windows_files_read_the_same(code):
    root = code / "blend/main.c"
    clean = minspill.solve(root)[0].assignment
    for path in (root, code / "kit/kit.h"):
        text = path.read_text().replace("kit/", "kit\\").replace("gen/", "gen\\")
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert minspill.solve(root)[0].assignment == clean


def test_include_paths_and_defines(unit, tmp_path):
    (tmp_path / "extra.h").write_text(AB)
    root = unit('#include "extra.h"\n' + atom("a", put("R_A"), put("SPARE"), use("R_A")))
    assert conflicts(root, include=(str(tmp_path),), define=("SPARE=R_T4",)) == {"A/T4"}


@pytest.mark.parametrize(
    ("settings", "size"),
    [({}, 10), ({"define": ("WIDE_POOL",)}, 24), ({"define": ("WIDE_POOL",), "pool": 10}, 10)],
)
def test_the_pool_follows_the_runtime(code, settings, size):
    result = minspill.solve(code / "blend/main.c", settings=settings)[0]
    assert len(result.problem.registers) == size
    assert result.assumptions[0].startswith(f"pool of {size} ")


def test_sdk_headers_and_unreachable_data_are_not_needed(unit):
    text = '#include <psxgpu.h>\n#include "libgte.h"\n#include "gen/tables.h"\n' + AB
    root = unit(text + f"MipsAtom_(a) {{ {put('R_A')}, mac_yield(), (U4)&table }};")
    assert minspill.solve(root)[0].cost == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('#include "lost.h"', 'cannot find "lost.h"'),
        ('#include "atoms.c"', "nest deeper"),
        ("#include", "needs"),
        ("#error not ready", "#error not ready"),
        ("#ifdef", "malformed #ifdef"),
        ("#define", "needs a name"),
        ("#if 1", "Unterminated"),
        ("#if", "malformed #if"),
        ("}", "closes nothing"),
        ("{" * 257, "brackets nest deeper"),
        ('#if __has_include("more.h")\n#endif', "__has_include is not supported"),
        ("static const Reg R_Pin = R_T0 atom_reg;", "entry of an enum"),
        (atom("tape_enter", put("R_A"), put("R_B"), use("R_A")), "`R_A` must be pinned"),
        ("MipsAtom_(a) { nop,", "no partner"),
        ("MipsAtom_(a);", "expected a body"),
        ("MipsAtom_Proc_(aa, { nop })", "must follow a function"),
        ("int x = atom_auto_reg(a, R_C);", "entry of an enum"),
        ("enum { atom_auto_reg(R_C) };", "takes 2 names"),
        ("enum { atom_auto_reg(a, Tmp) };", "R_Name"),
        ("enum { atom_auto_reg(a, R_T0) };", "defines R_T0_Code"),
        ("enum { R_Pin = R_Lost atom_reg };", "which register `R_Pin` pins"),
        (atom("a", "mac_lost(R_A)"), "`mac_lost` is not defined"),
        (atom("a", "mac_lost(R_T0)"), "`mac_lost` is not defined"),
        (atom("a", "add_u(R_A, R_B)"), "requires 3 arguments"),
        (atom("a", put("R_Typo")), "`R_Typo` names no register"),
        (atom("a", put("R_A + 1")), "register is computed"),
        (atom("a", put("32")), "no register 32"),
        (atom("a", "add_ui(R_A, R_0, R_B)"), "`R_B` is used, but not as a register"),
        (atom("a", "add_ui(R_A, R_0, R_A)"), "`R_A` is used, but not as a register"),
        (atom("a", "enc_i(0x3F, R_A, 0, 0)"), "not an R3000 instruction"),
        (atom("a", "branch_ne(R_A, R_0, atom_offset(x, lost))", "nop"), "no label `lost`"),
        (atom("a", "branch_ne(R_A, R_0, 99)", "nop"), "leaves the atom"),
        (atom("a", "atom_label(x) nop", "atom_label(x) nop"), "defined twice"),
        ("MipsAtomComp_(ac_x) { mac_x() };" + atom("a", "mac_x()"), "`mac_x` is not defined"),
    ],
)
def test_bad_input_is_refused_at_its_line(unit, text, cause):
    with pytest.raises(minspill.InputError, match=cause) as raised:
        minspill.solve(unit(AB + text + "\n"))
    assert raised.value.location.file.endswith("atoms.c")
    assert raised.value.location.line == 2


@pytest.mark.parametrize(
    "text", ["m0;", "#if m0\n#endif", "m28;" * 30, "twice(" * 20 + "a" + ")" * 20 + ";"]
)
def test_runaway_macros_are_refused(unit, monkeypatch, text):
    monkeypatch.setattr("minspill.frontends.atoms.preprocess.MAX_EXPANDED_TOKENS", 10_000)
    doubling = "".join(f"#define m{level} m{level + 1} m{level + 1}\n" for level in range(40))
    with pytest.raises(minspill.InputError, match="expand too far"):
        minspill.solve(unit(f"{doubling}#define glue(x) x##x\n#define twice(x) glue(x)\n{text}\n"))


def test_has_include_can_be_answered(unit):
    root = unit(f"#if __has_include(<more.h>)\n{AB}#endif\n" + atom("a", put("R_A")))
    assert minspill.solve(root, settings={"define": ("__has_include(f)=1",)})[0].cost == 1


def test_an_enum_may_have_an_attribute(unit):
    text = "enum __attribute__((packed)) Regs { R_Pin = R_T0 atom_reg, atom_auto_reg(a, R_A) };"
    assert minspill.solve(unit(text + atom("a", put("R_A"))))[0].assignment == {"R_A": "R_T1"}


def test_a_file_without_atoms_is_refused(unit):
    with pytest.raises(minspill.InputError, match="no atoms"):
        minspill.solve(unit("int x;"))
