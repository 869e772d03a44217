"""Every verb and option, on QPU kernels."""

import json

import pytest

from minspill import Options
from minspill.frontends.qpu import TARGET
from tests.face.running import run
from tests.qpu.kernels import chain, listing
from tests.qpu.support import CORPUS, EXAMPLES, read, saved
from tests.support import shared_path

FEW = ("--registers", 12)
WHOLE = CORPUS / "saxpy.full.txt.gz"


def result(*arguments):
    (only,) = run(*arguments, "--json").results
    return only


def vc4c(found):
    return next((each for each in found["baselines"] if each["name"] == "vc4c"), None)


@pytest.fixture
def crowded(tmp_path):
    """Eleven vectors and three scalars are live at once: two too many for twelve registers."""
    return saved(tmp_path, listing(chain(11)))


def test_solve_names_its_rules_and_counts_what_it_adds(tmp_path, crowded):
    found = result("solve", crowded, *FEW, "-o", tmp_path / "out.qasm")
    assert (found["status"], found["proof"]) == ("optimal", "certificate")
    stated = " ".join(found["assumptions"])
    assert all(f"`{rule}`" in stated for rule in ("covered", "unwritten", "work-group"))
    listed = sum(" = " in line or "nop" in line or "mutex" in line for line in crowded.open())
    written = sum(line.startswith(" ") for line in (tmp_path / "out.qasm").open())
    assert found["added_instructions"] == written - (listed + 1 + 3 + 1) > 0  # br, slots, a literal


def test_minimize_values_counts_those_in_the_vpm_and_not_in_lanes(tmp_path, crowded):
    found = result("solve", crowded, *FEW, "--minimize", "values", "--tiers", "vpm")
    assert (found["status"], found["cost"], len(found["spilled"])) == ("optimal", 2, 2)
    splats = saved(tmp_path, listing(chain(20, splat=True)))
    found = result("solve", splats, *FEW, "--minimize", "values")
    assert (found["status"], found["cost"], found["spilled"]) == ("optimal", 0, [])


def test_no_spill_tells_whether_the_registers_suffice(crowded):
    assert run("solve", crowded, "--no-spill").code == 0
    assert run("solve", crowded, *FEW, "--no-spill").code == 1


def test_ram_is_a_last_resort_even_when_it_is_cheap(crowded):
    figures = result("solve", crowded, *FEW, "--weights", "500,500", "--tiers", "vpm,ram")[
        "figures"
    ]
    assert (figures["fits_without_ram"], figures["ram_slots"]) == (1, 0)
    figures = result("solve", crowded, *FEW, "--tiers", "ram")["figures"]
    assert (figures["fits_without_ram"], figures["ram_buffer_bytes"]) == (0, 3 * 12 * 64)


def test_too_few_slots_are_infeasible_without_ram(crowded):
    assert run("solve", crowded, *FEW, "--tiers", "vpm", "--vpm-rows", 24).code == 0
    assert run("solve", crowded, *FEW, "--tiers", "vpm", "--vpm-rows", 23).code == 1


def test_rows_that_the_kernel_has_are_never_written(tmp_path, crowded):
    done = run("solve", crowded, "--vpm-rows", 64, "-o", tmp_path / "out.qasm")
    assert (done.code, (tmp_path / "out.qasm").exists()) == (2, False)


def test_check_verifies_a_result_and_rejects_a_changed_one(tmp_path, crowded):
    printed = run("solve", crowded, *FEW, "--qpus", 6, "--json").out
    assert run("check", crowded, saved(tmp_path, printed, "result.json")).code == 0
    changed = json.loads(printed)
    changed["results"][0]["cost"] -= 1
    assert run("check", crowded, saved(tmp_path, json.dumps(changed), "result.json")).code == 1


def test_z3_proves_the_optimum(crowded):
    found = result("solve", crowded, *FEW, "--prove", "z3")
    assert (found["status"], found["proof"]) == ("optimal", "z3")


def test_the_exported_problem_has_the_same_optimum(tmp_path, crowded):
    assert run("export", crowded, *FEW, "--as", "spill", "-o", tmp_path / "k.spill").code == 0
    assert result("solve", tmp_path / "k.spill")["cost"] == result("solve", crowded, *FEW)["cost"]


@pytest.mark.parametrize(
    ("form", "word"), [("lp", "Minimize"), ("mps", "COLUMNS"), ("smt2", "check-sat"), ("col", "e ")]
)
def test_export_writes_each_form(tmp_path, form, word):
    tiny = saved(tmp_path, listing(chain(3)))
    assert (
        run(
            "export",
            tiny,
            "--registers",
            5,
            "--tiers",
            "vpm",
            "--as",
            form,
            "-o",
            tmp_path / "model",
        ).code
        == 0
    )
    assert word in (tmp_path / "model").read_text()


def test_explain_says_what_would_fit_without_ram(tmp_path):
    log = saved(tmp_path, listing(chain(14), rows=30))
    found = result("explain", log, *FEW)
    assert found["conflict"]["values"]
    assert found["conflict"]["locations"]
    repairs = {each["action"]: each["subjects"] for each in found["repairs"]}
    # The scalars share one register, which leaves eleven for fourteen vectors, and two slots.
    assert (repairs["qpus"], repairs["rows"], len(repairs["cut"])) == (["11"], ["28"], 1)


def test_explain_asks_no_change_of_a_kernel_that_fits_in_the_vpm(crowded):
    actions = {each["action"] for each in result("explain", crowded, *FEW)["repairs"]}
    assert "tiers" in actions
    assert actions.isdisjoint({"qpus", "rows", "cut"})


def test_compare_reads_vc4cs_outcome_from_a_whole_log():
    assert (vc4c(result("compare", WHOLE))["cost"]) == 0
    assert vc4c(result("compare", EXAMPLES / "saxpy.log")) is None


def with_aftermath(folder, *lines):
    log = (EXAMPLES / "saxpy.log").read_text() + "\n".join(["-----", *lines])
    return vc4c(result("compare", saved(folder, log), "--frequencies", "uniform"))


def test_compare_reports_vc4cs_failure(tmp_path):
    failure = "\x1b[31m[E] Sat Jan  2 17:14:23 2027: Error assigning local to register: %tmp.9"
    found = with_aftermath(tmp_path, failure)
    assert (found["status"], "%tmp.9" in found["detail"]) == ("failed", True)


def test_a_failed_run_is_read_from_vc4cs_own_output():
    source = read(shared_path("targets/qpu/corpus/pbkdf2_sha256.full.txt.gz"))
    ((found,),) = TARGET.baselines(source, source.problems, Options()).values()
    assert (found.cost, "left 6 locals" in found.detail) == (None, True)


def test_compare_counts_what_vc4cs_blocks_gained(tmp_path):
    found = with_aftermath(
        tmp_path,
        "Spilling local '%tmp.8' with rating: 0.1",
        "Mapping label '%repeat_group_id_z' to byte-position 560",
        "Mapping label '%end_of_function' to byte-position 680",
        "Generated 89 instructions!",
    )
    assert (found["cost"], found["spills"]) == (15 - 7, 1)


def test_the_report_shows_each_qpus_rows(tmp_path, crowded):
    assert run("report", crowded, *FEW, "--tiers", "vpm", "-o", tmp_path / "page.html").code == 0
    assert "QPU 11" in (tmp_path / "page.html").read_text()
