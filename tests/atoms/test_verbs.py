"""The general verbs on a unity root, the repairs, and the `RegUse_` audit."""

import pytest

import minspill
from tests.atoms.support import atom, put, symbols, use
from tests.face.running import run


@pytest.mark.parametrize("verb", ["solve", "explain", "compare"])
def test_a_verb_writes_no_header(code, verb):
    done = run(verb, code / "blend/main.c", "--json")
    assert (done.code, done.results[0]["cost"], done.results[0]["target"]) == (0, 3, "atoms")
    assert not list(code.rglob("gen"))


@pytest.mark.parametrize(
    ("example", "flags", "status", "cost"),
    [
        ("blend", ["--no-spill"], "optimal", 3),
        ("blend", ["--minimize", "values"], "optimal", 0),
        ("blend", ["--prove", "z3"], "optimal", 3),
        ("blend", ["--function", "blend_step"], "optimal", 2),
        ("blend", ["--registers", "3"], "infeasible", None),
        ("crowded", ["--no-spill"], "infeasible", None),
        ("crowded", ["--prove", "z3"], "infeasible", None),
        ("crowded", ["--minimize", "values"], "optimal", 1),
        ("crowded", ["--pool", "24"], "optimal", 3),
    ],
)
def test_a_result_can_be_checked(code, tmp_path, example, flags, status, cost):
    root, saved = code / example / "main.c", tmp_path / "result.json"
    done = run("solve", root, "--json", *flags)
    assert (done.results[0]["status"], done.results[0]["cost"]) == (status, cost)
    assert done.code == (status == "infeasible")
    assert ("z3" in flags) == (done.results[0]["proof"] == "z3")
    saved.write_text(done.out)
    assert run("check", root, saved).code == 0


def test_check_rejects_a_register_that_is_pinned(code, tmp_path):
    root, saved = code / "blend/main.c", tmp_path / "result.json"
    done = run("solve", root, "--json")
    saved.write_text(done.out.replace(done.results[0]["assignment"]["R_Tint"], "R_T1"))
    assert run("check", root, saved).code == 1


def test_an_exported_model_has_the_same_optimum(code):
    z3 = pytest.importorskip("z3")
    optimizer = z3.Optimize()
    optimizer.from_string(minspill.export(code / "blend/main.c", "smt2", function="auto_reg"))
    assert optimizer.check() == z3.sat
    assert optimizer.model().eval(optimizer.objectives()[0]).as_long() == 3


def test_an_exported_graph_has_the_symbols_and_their_conflicts(code):
    assert "p edge 3 3" in minspill.export(code / "crowded/main.c", "col")


def test_output_is_one_header(code, tmp_path):
    result = minspill.solve(code / "blend/main.c", output=tmp_path / "all.h")[0]
    assert (
        f"#define R_Tint_Code {result.assignment['R_Tint']}_Code"
        in (tmp_path / "all.h").read_text()
    )


def test_each_repair_works_when_it_is_made_in_the_source(code):
    root = code / "crowded/main.c"
    repairs = {repair.action: repair for repair in minspill.explain(root)[0].repairs}
    assert repairs.keys() == {"split", "release", "spill"}
    assert (repairs["release"].subjects, len(repairs["spill"].subjects)) == (("R_Spare",), 1)
    assert repairs["split"].message.endswith("main.c:26, 28")
    lines = root.read_text().split("\n")
    root.write_text("\n".join(lines).replace("R_T7 atom_reg", "R_T7"))
    assert minspill.solve(root)[0].cost == 3
    for number in (26, 28):
        lines[number - 1] = lines[number - 1].replace("R_First", "R_New")
    lines[4] = symbols("sum", "R_New")
    root.write_text("\n".join(lines))
    assert minspill.solve(root)[0].cost == 2


def test_a_pin_whose_release_would_not_help_is_not_offered(unit):
    pins = f"enum {{ {', '.join(f'R_P{n} = R_T{n} atom_reg' for n in range(8))} }};"
    names = ["R_A", "R_B", "R_C"]
    busy = [put(f"R_P{n}") for n in range(7)]
    root = unit(pins + symbols("a", *names) + atom("a", *map(put, names), *busy, *map(use, names)))
    repairs = {repair.action: repair.subjects for repair in minspill.explain(root)[0].repairs}
    assert repairs["release"] == ("R_P7",)
    assert "split" not in repairs


@pytest.mark.parametrize(
    ("members", "words", "needed"),
    [
        ("Reg a, b;", [put("r.a"), use("r.a"), put("r.b"), use("r.b")], 1),
        ("Reg const a; Reg b;", [use("r.a"), put("r.b"), use("r.b")], 2),
        ("Reg a, b;", [put("r.a"), put("r.b"), use("r.b")], 2),  # r.a is an output
        ("union { Reg a, c; }; Reg b;", [put("r.a"), put("r.b"), use("r.b"), use("r.c")], 2),
        ("V v; Reg idle;", [put("r.v.x"), put("r.v.y"), use("r.v.x"), use("r.v.y")], 2),
    ],
)
def test_the_audit_finds_the_fewest_slots(unit, members, words, needed):
    root = unit(
        f"typedef struct {{ Reg x, y; }} V; typedef struct {{ {members} }} RegUse_p;"
        f"MipsAtom* p(Arena* aa, RegUse_p r) MipsAtom_Proc_(aa, {{ {', '.join(words)} }})"
    )
    audit = minspill.solve(root)["RegUse_p"]
    assert (audit.status, audit.cost) == ("optimal", needed)
