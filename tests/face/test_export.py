"""Exports are solved by programs that share no code with minspill."""

import re
import subprocess
from pathlib import Path

import pytest
import z3

import minspill
from minspill.models import export
from minspill.models.linear import Model
from tests.face.models import optimum, random_model
from tests.face.running import run
from tests.support import ROOT, need_tool


def glpk(file):
    form = "--lp" if file.suffix == ".lp" else "--freemps"
    subprocess.run(
        [need_tool("glpsol"), form, file, "-o", "answer"], check=True, capture_output=True
    )
    found = re.search(r"INTEGER OPTIMAL\s+Objective: +cost = (\S+)", Path("answer").read_text())
    return found and round(float(found[1]))


def cbc(file):
    command = [need_tool("cbc"), file, "solve", "solution", "answer"]
    subprocess.run(command, check=True, capture_output=True)
    found = re.match(r"Optimal - objective value (\S+)", Path("answer").read_text())
    return found and round(float(found[1]))


def z3_optimum(file):
    """Runs the file's own commands, as the `z3` program does."""
    context = z3.Context()
    script = file.read_text().removesuffix("(get-objectives)\n")
    if z3.Z3_eval_smtlib2_string(context.ref(), script).strip() != "sat":
        return None
    objectives = z3.Z3_eval_smtlib2_string(context.ref(), "(get-objectives)")
    sign, digits = re.search(r"\(cost (\(- )?(\d+)", objectives).groups()
    return -int(digits) if sign else int(digits)


SOLVERS = pytest.mark.parametrize(
    ("form", "solver"),
    [("lp", glpk), ("mps", glpk), ("lp", cbc), ("mps", cbc), ("smt2", z3_optimum)],
)


@SOLVERS
def test_any_model_keeps_its_optimum_and_offset(form, solver):
    impossible = Model()
    impossible.at_least(("never",), [], 1)
    file = Path(f"model.{form}")
    for model in (Model(offset=7), impossible, *map(random_model, range(12))):
        file.write_text(getattr(export, form)(model))
        assert solver(file) == optimum(model)


@SOLVERS
@pytest.mark.parametrize(
    ("arguments", "cost"),
    [
        (["clique.col", "--registers", 2], 5),
        (["pentagon.col", "--registers", 2], 1),
        (["pentagon.col", "--registers", 2, "--no-spill"], None),
        (["program.spill", "--function", "tight", "--weights", "3,4"], 7),
        (["program.spill", "--function", "tight", "--minimize", "values"], 1),
    ],
)
def test_another_solver_finds_the_same_optimum(form, solver, arguments, cost):
    file = Path(f"model.{form}")
    assert run("export", *arguments, "--as", form, "-o", file).code == 0
    assert solver(file) == run("solve", *arguments, "--json").results[0]["cost"] == cost


@pytest.mark.parametrize(("form", "solver"), [("lp", glpk), ("mps", cbc)])
def test_the_relaxed_model_gives_the_bound_on_compiler_output(form, solver):
    arguments, file = (ROOT / "examples/mir/mix.mir", "--function", "mix"), Path(f"model.{form}")
    assert run("export", *arguments, "--as", form, "--relaxed", "-o", file).code == 0
    assert solver(file) == run("solve", *arguments, "--json").results[0]["lower_bound"] > 0


def test_spill_text_carries_the_options():
    Path("again.spill").write_text(
        run("export", "program.spill", "--as", "spill", "--weights", "3,4").out
    )
    assert [result.cost for result in minspill.solve("again.spill")] == [7, 0]


def test_a_graph_survives_and_a_program_becomes_one():
    Path("again.col").write_text(minspill.export("clique.col", "col"))
    assert minspill.solve("again.col", registers=2)[0].cost == 5
    Path("tight.col").write_text(minspill.export("program.spill", "col", function="tight"))
    assert "p edge 3 3" in Path("tight.col").read_text()
    assert minspill.solve("tight.col", registers=2)[0].cost == 2


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["program.spill", "--as", "lp"], 2, "--function from tight, calm"),
        (["clique.col", "--as", "spill"], 2, "cannot hold"),
        (["program.spill", "--as", "spill", "--relaxed"], 2, "is for mps"),
        (["program.spill", "--as", "spill", "-o", "program.spill"], 2, "overwrite"),
        (["hard.col", "--as", "lp", "--registers", 12, "--time-limit", 0], 3, "time ran out"),
    ],
)
def test_what_cannot_be_exported_is_refused(arguments, code, message):
    done = run("export", *arguments)
    assert done.code == code and message in done.err
