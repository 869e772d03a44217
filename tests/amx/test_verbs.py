"""The command line on AMX input."""

import json

import pytest

from tests.amx.emulator import KERNELS, LLC, clang_ir
from tests.amx.snippets import NINE_SHAPES, PRODUCTS, SHAPES, dot, load, module, store, zero
from tests.face.running import run

# Nine loads that a store spoils, then their uses: one tile too many.
NAMES = [f"%t{number}" for number in range(9)]
CROWDED = module(*map(load, NAMES), "store i8 0, ptr %A", *map(store, NAMES))


def result_of(*arguments, code=0):
    done = run(*arguments, "--json")
    assert done.code == code, done.err
    return done.results[0]


@pytest.mark.parametrize(
    ("text", "options", "cost"),
    [
        (CROWDED, [], 204 + 16 + 8),
        (CROWDED, ["--weights", "1,1,4"], 4 + 1 + 1),
        (CROWDED, ["--registers", "7"], 204 + 2 * (16 + 8)),
        (CROWDED, ["--minimize", "values"], 1),
        (NINE_SHAPES, [], 2 * 204),
        (NINE_SHAPES, ["--no-spill"], 2 * 204),
        # The second copy of a factor is read again from its source, or else goes through a slot.
        (module(zero("%c"), load("%a"), dot("%d", "%c", "%a", "%a")), [], 204 + 8),
        (module(zero("%c"), load("%a"), dot("%d", "%c", "%a", "%a")), ["--no-remat"], 204 + 24),
        # After a call, a zero is recomputed for nothing and a loaded tile is reloaded.
        (
            module(zero("%z"), load("%t"), "call void @post(ptr %A)", store("%t"), store("%z")),
            [],
            2 * 204 + 16 + 8,
        ),
    ],
)
def test_optimal_cost(saved, text, options, cost):
    result = result_of("solve", saved(text), *options)
    assert (result["status"], result["cost"]) == ("optimal", cost)


def test_no_spill_is_proved_infeasible(saved):
    result = result_of("solve", saved(CROWDED), "--no-spill", code=1)
    assert result["status"] == "infeasible"
    assert set(result["conflict"]["values"]) == set(NAMES)


@pytest.mark.parametrize("text", [CROWDED, NINE_SHAPES], ids=["crowded", "shapes"])
def test_z3_proves_the_optimum(saved, text):
    result = result_of("solve", saved(text), "--prove", "z3")
    assert (result["status"], result["proof"]) == ("optimal", "z3")


def test_check_knows_shapes(saved):
    path = saved(NINE_SHAPES)
    report = run("solve", path, "--json").out
    assert run("check", path, saved(report, "result.json")).code == 0
    tampered = json.loads(report)
    allocation = json.dumps(tampered["results"][0]["allocation"])
    tampered["results"][0]["allocation"] = json.loads(allocation.replace('"12x48"', '"16x64"'))
    rejected = run("check", path, saved(json.dumps(tampered), "result.json"))
    assert rejected.code == 1
    assert "wrong shape" in rejected.out + rejected.err


def test_the_exported_problem_has_the_same_optimum(saved, tmp_path):
    path, exported = saved(NINE_SHAPES), tmp_path / "kernel.spill"
    assert run("export", path, "--as", "spill", "-o", exported).code == 0
    assert result_of("solve", exported)["cost"] == result_of("solve", path)["cost"]


@pytest.mark.parametrize(
    ("form", "mark"), [("mps", "ROWS"), ("lp", "Subject To"), ("smt2", "assert"), ("col", "p edge")]
)
def test_export(saved, tmp_path, form, mark):
    assert run("export", saved(CROWDED), "--as", form, "-o", tmp_path / "model").code == 0
    assert mark in (tmp_path / "model").read_text()


def test_explain_names_the_shapes_that_one_configuration_cannot_hold(saved):
    done = run("explain", saved(NINE_SHAPES))
    assert done.code == 0
    for m, n, k in SHAPES:
        assert all(shape in done.out for shape in (f"{m}x{n}", f"{m}x{k}", f"{k // 4}x{n}"))


def test_explain_counts_shapes_beside_another_conflict(saved):
    text = module(load("%t"), "call void @post(ptr %A)", store("%t"), *PRODUCTS)
    out = run("explain", saved(text)).out
    assert "%t is live across call" in out
    assert "one configuration cannot serve" in out


def test_explain_does_not_count_shapes_across_a_call(saved):
    text = module(*PRODUCTS[:5], "call void @post(ptr %A)", *PRODUCTS[5:])
    assert "one configuration" not in run("explain", saved(text)).out


def compared(saved, name, *options):
    path = saved(clang_ir((KERNELS / name).read_text()))
    result = result_of("compare", path, "--llc", LLC, *options)
    return result, {each["name"]: each for each in result["baselines"]}


def test_llvms_cost_is_what_its_code_runs(emulator, saved):
    ir, sizes = clang_ir((KERNELS / "tail_k.c").read_text()), (64, 64, 544)
    reference = emulator.reference(ir)
    profile = saved(reference.profile(sizes), "profile.csv")
    result, baselines = compared(saved, "tail_k.c", "--frequencies", profile)
    calls = result["figures"]["entry_frequency"]
    for name, level in (("llvm-greedy", "-O2"), ("llvm-fast", "-O0")):
        executed = emulator.compiled(ir, level).run(sizes).cost(reference.run(sizes), (8, 16, 204))
        assert baselines[name]["cost"] / calls == pytest.approx(executed, rel=0.01)
    assert result["cost"] < baselines["llvm-greedy"]["cost"]
    assert result["cost"] < baselines["shape-blind"]["cost"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("shapes_9.c", "ran out of registers"),
        ("runtime_m_tail.c", "no configuration"),
        ("miscompiled/same_operand.c", "one tile twice"),
    ],
)
def test_llvms_failures_are_shown(llvm, saved, name, cause):
    greedy = compared(saved, name)[1]["llvm-greedy"]
    assert greedy["status"] == "failed"
    assert cause in greedy["detail"]


def test_an_llc_that_cannot_read_the_input_is_not_blamed_for_its_allocator(saved):
    old = saved("#!/bin/sh\necho 'llc: <stdin>:7:31: error: expected type' >&2; exit 1\n", "llc")
    old.chmod(0o755)
    baselines = result_of("compare", saved(CROWDED), "--llc", old)["baselines"]
    assert "cannot read this IR (expected type)" in baselines[-1]["detail"]
