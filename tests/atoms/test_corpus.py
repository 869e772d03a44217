"""The fourteen test projects: the right answer, and headers that compile and run."""

import csv
import shutil
import subprocess

import pytest

import minspill
from tests.atoms.r3000 import R3000
from tests.atoms.support import conflicts, warnings
from tests.face.running import run
from tests.support import need_tool, shared_path

DATA = shared_path("targets/atoms")
ROWS = list(csv.DictReader((DATA / "baselines.csv").read_text().splitlines()))
FLAGS = [
    *("-std=gnu11", "-march=mips1", "-mfp32", "-mno-abicalls", "-fno-pic", "-G0"),
    *("-ffreestanding", "-nostdlib", "-static", "-Icode"),
    "-Wl,-z,noseparate-code,--section-start=.scratch=0x1F800000",
]
LOAD_DELAY_TRAP = "11_load_delay_trap"
WARNINGS = {LOAD_DELAY_TRAP: [("load_delay_read", 15)], "10_exhausted_by_pins": [("idle_pin", 10)]}


def cases(answer=None):
    rows = [row for row in ROWS if answer in (None, row["right_answer"])]
    return pytest.mark.parametrize("row", rows, ids=lambda row: row["project"])


def root_of(row):
    return DATA / "corpus" / row["project"] / "code/app/main.c"


def copy_of(name, tmp_path):
    project = shutil.copytree(DATA / "corpus" / name, tmp_path / name)
    for path in (project, *project.rglob("*")):
        path.chmod(0o755)
    return project


def build(project):
    compiler = need_tool("mipsel-linux-gnu-gcc")
    subprocess.run([compiler, *FLAGS, "code/app/main.c", "-o", "app.elf"], cwd=project, check=True)
    return project / "app.elf"


@cases()
def test_the_answer_is_the_known_one(row):
    result = minspill.solve(root_of(row), prove="z3")[0]
    assert len(result.problem.registers) == int(row["pool"])
    assert len(result.problem.nodes) == int(row["symbols"])
    if row["right_answer"] == "fits":
        assert (result.status, result.cost) == ("optimal", int(row["min_registers"]))
    else:
        assert result.status == "infeasible"
        assert len(result.conflict.values) == int(row["min_registers"])
    assert result.proof == "z3"


@cases()
def test_exactly_the_known_pairs_conflict(row):
    found = conflicts(root_of(row))
    if row["must_differ"].endswith("pairs"):
        assert len(found) == int(row["must_differ"].split()[0])
    else:
        assert found == set(row["must_differ"].replace("R_", "").split())


@cases()
def test_only_real_faults_are_warned_of(row):
    assert warnings(root_of(row)) == WARNINGS.get(row["project"], [])


@cases()
def test_first_fit_does_what_the_lua_pass_did(row):
    observed = row["lua_a37ffe6" if row["pool"] == "24" else "lua_144c605"]
    baselines = {each.name: each for each in minspill.compare(root_of(row))[0].baselines}
    first_fit = baselines["first-fit"]
    assert "reimplemented" in first_fit.detail
    assert (first_fit.status == "feasible") == ("right output" in observed)
    assert ("gives up" in first_fit.detail) == ("reports exhaustion" in observed)
    assert first_fit.cost is None or f"using {first_fit.cost} registers" in observed


@cases("fits")
def test_the_header_compiles_and_runs(row, tmp_path):
    project = copy_of(row["project"], tmp_path)
    assert run("atoms", "--unity-root", project / "code/app/main.c").code == 0
    program, expected = build(project), (project / "expected_output.txt").read_text()
    assert R3000().run_elf(program.read_bytes()) == expected
    if row["project"] != LOAD_DELAY_TRAP:
        emulated = subprocess.run([need_tool("qemu-mipsel"), program], capture_output=True)
        assert emulated.stdout.decode() == expected


def test_the_interpreter_catches_sharing_across_a_load_delay(tmp_path):
    project = copy_of(LOAD_DELAY_TRAP, tmp_path)
    shared = "#define R_Level_Code R_T0_Code\n#define R_Probe_Code R_T0_Code\n"
    (project / "code/app/gen/auto_reg.h").write_text(shared)
    output = R3000().run_elf(build(project).read_bytes()).split()
    expected = (project / "expected_output.txt").read_text().split()
    assert (int(expected[1], 16), int(output[1], 16)) == (5, 9)


@cases("exhausted")
def test_parking_one_value_is_enough(row):
    result = minspill.solve(root_of(row), minimize="values")[0]
    assert (result.status, result.cost) == ("optimal", 1)
    assert "R_Early" not in result.spilled
