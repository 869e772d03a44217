"""The other verbs and options, on SME programs."""

import json

import pytest

from tests.face.running import run
from tests.sme.support import EXAMPLES, kernel, product, saved, store
from tests.support import need_tool

ALIASING = EXAMPLES / "aliasing.mlir"
BLOCK = EXAMPLES / "block.mlir"


def result(*arguments):
    (only,) = run(*arguments, "--json").results
    return only


def linear_scan(found):
    return next((b for b in found["baselines"] if b["name"] == "mlir-linear-scan"), None)


def test_the_smaller_tile_is_spilled():
    found = result("solve", ALIASING)
    assert (found["status"], found["cost"], found["spilled"]) == ("optimal", 32, ["%total"])


def test_minimize_values_counts_tiles():
    found = result("solve", ALIASING, "--minimize", "values")
    assert (found["status"], found["cost"], len(found["spilled"])) == ("optimal", 1, 1)


def test_no_spill_tells_whether_the_tiles_fit(tmp_path):
    assert run("solve", ALIASING, "--no-spill").code == 1
    zero = "%z = arm_sme.zero : vector<[4]x[4]xf32>\n"
    sums = [f"%s{n}" for n in range(4)]
    fits = kernel(zero + "".join(product(s, "%z") for s in sums) + "".join(map(store, sums)))
    assert run("solve", saved(tmp_path, fits), "--no-spill").code == 0


def test_explain_shows_the_aliasing():
    found = result("explain", ALIASING)
    assert sorted(found["conflict"]["values"]) == ["%pixels", "%total"]
    shown = run("explain", ALIASING).out
    assert all(words in shown for words in ("aliasing.mlir:10", "za.b", "za.s"))


def test_check_verifies_a_result_and_rejects_a_changed_one(tmp_path):
    printed = run("solve", ALIASING, "--svl", 256, "--json").out
    assert run("check", ALIASING, saved(tmp_path, printed, "result.json")).code == 0
    changed = json.loads(printed)
    changed["results"][0]["cost"] -= 1
    assert run("check", ALIASING, saved(tmp_path, json.dumps(changed), "result.json")).code == 1


def test_z3_proves_the_optimum():
    need_tool("mlir-opt-22")
    for path in (ALIASING, BLOCK):
        found = result("solve", path, "--prove", "z3")
        assert (found["status"], found["proof"]) == ("optimal", "z3")


def test_the_exported_problem_has_the_same_optimum(tmp_path):
    need_tool("mlir-opt-22")
    assert run("export", BLOCK, "--as", "spill", "-o", tmp_path / "block.spill").code == 0
    assert result("solve", tmp_path / "block.spill")["cost"] == result("solve", BLOCK)["cost"]


@pytest.mark.parametrize(
    ("form", "word"), [("lp", "Minimize"), ("mps", "COLUMNS"), ("smt2", "check-sat"), ("col", "e ")]
)
def test_export_writes_each_form(tmp_path, form, word):
    assert run("export", ALIASING, "--as", form, "-o", tmp_path / "model").code == 0
    assert word in (tmp_path / "model").read_text()


def test_compare_runs_mlirs_allocator():
    need_tool("mlir-opt-22")
    # Two tiles, each with a zero, 32 products and 16 slice stores, at four transfers of 16 slices.
    assert linear_scan(result("compare", BLOCK))["cost"] == 2 * (1 + 32 + 16) * 4 * 16
    # Those two, and the one that leaves tile 0 for each of their ops.
    assert linear_scan(result("compare", BLOCK, "--minimize", "values"))["cost"] == 3


def test_compare_reports_mlirs_failure_for_that_function_alone(tmp_path):
    copies = kernel(product("%t") + product("%u", "%t") + store("%u") + store("%t"))
    simple = kernel(product("%t") + store("%t")).replace("@kernel", "@simple")
    path = saved(tmp_path, f"{copies}{simple}module {{ {simple} }}")
    failed, *others = map(linear_scan, run("compare", path, "--json").results)
    assert (failed["status"], "move required" in failed["detail"]) == ("failed", True)
    assert [(each["status"], each["cost"]) for each in others] == [("feasible", 0)] * 2


def test_compare_does_without_mlir(monkeypatch):
    monkeypatch.setenv("PATH", "")
    found = result("compare", ALIASING)
    assert found["baselines"]
    assert linear_scan(found) is None
