import json
import re
import subprocess
from pathlib import Path

import pytest

import minspill
from tests.face import samples
from tests.face.running import PROGRAM, run

FILES = ("program.spill", "clique.col", "pentagon.col")
JOURNAL = Path("run.jsonl")


def resumed(what=FILES, **keywords):
    report = minspill.solve(what, control=minspill.Control(resume=JOURNAL), **keywords)
    return [result.name for result in report if result.resumed]


@pytest.mark.parametrize("form", ["--json", "--verbose"])
@pytest.mark.parametrize("verb", [["solve"], ["solve", "--no-spill"], ["explain"], ["compare"]])
def test_a_resumed_run_prints_what_the_first_did(verb, form):
    first, second = (run(*verb, *FILES, "--registers=2", form, "--resume", JOURNAL) for _ in "12")
    rounded = [re.sub(r" +\d+\.\d+", "", each.out) for each in (first, second)]
    assert (first.code, rounded[0]) == (second.code, rounded[1])
    assert "4 of 4 results were resumed" in second.err and "resumed" not in first.err
    assert len(JOURNAL.read_text().splitlines()) == 4


def test_whatever_changed_is_solved_again():
    assert resumed(registers=2) == []
    assert resumed(registers=3) == []
    Path("clique.col").write_text(samples.PENTAGON)
    assert resumed(registers=2, time_limit=99) == ["tight", "calm", "pentagon"]
    assert "resumed" not in run("compare", *FILES, "--registers=2", "--resume", JOURNAL).err


def test_only_a_longer_limit_redoes_what_ran_out_of_time():
    assert resumed("hard.col", registers=12, time_limit=0) == []
    assert resumed("hard.col", registers=12, time_limit=0) == ["hard"]
    assert resumed("hard.col", registers=12, time_limit=0.01) == []


def test_a_torn_or_false_line_is_solved_again():
    resumed(registers=2)
    tight, calm, clique, pentagon = JOURNAL.read_text().splitlines(keepends=True)
    assert '"cost": 5' in clique
    JOURNAL.write_text(tight + calm + clique.replace('"cost": 5', '"cost": 4') + pentagon[:200])
    assert resumed(registers=2) == ["tight", "calm"]
    assert resumed(registers=2) == ["tight", "calm", "clique", "pentagon"]


def test_a_resumed_answer_can_be_written_and_checked():
    for output in ("one.spill", "two.spill"):
        assert run("solve", "program.spill", "-o", output, "--resume", JOURNAL).code == 0
    assert Path("one.spill").read_text() == Path("two.spill").read_text()
    Path("line.json").write_text(JOURNAL.read_text().splitlines()[0])
    assert run("check", "program.spill", "line.json", "--strict", "--function=tight").code == 0


@pytest.mark.parametrize("journal", ["program.spill", ".", "absent/run.jsonl"])
def test_a_file_that_is_no_journal_is_refused_and_left_alone(journal):
    done = run("solve", "clique.col", "--registers=2", "--resume", journal)
    assert (done.code, done.err.partition(": error:")[0]) == (2, journal)
    assert Path("program.spill").read_text() == samples.PROGRAM


def test_an_answer_cut_short_by_an_interruption_is_not_kept():
    heard = []
    control = minspill.Control(
        resume=JOURNAL, progress=heard.append, interrupted=lambda: "calm" in "".join(heard)
    )
    minspill.solve("program.spill", control=control)
    assert resumed("program.spill") == ["tight"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_run_keeps_what_it_had_finished(jobs):
    options = ["--registers=12", "--resume", JOURNAL, f"-j{jobs}", "--json"]
    command = [*PROGRAM, "solve", "clique.col", "hard.col", "--time-limit=600", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("1/2 done; hard" in line for line in process.stderr)
        finally:
            process.kill()
    assert json.loads(JOURNAL.read_text())["results"][0]["name"] == "clique"
    done = run("solve", "clique.col", "hard.col", "--time-limit=0", *options)
    assert "1 of 2 results were resumed" in done.err
    assert [result["status"] for result in done.results] == ["optimal", "feasible"]
