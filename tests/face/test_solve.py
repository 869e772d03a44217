import gzip
import json
from pathlib import Path

import pytest

from minspill import inputs
from minspill.frontends.generic import TARGET as GENERIC
from minspill.frontends.registry import Entry
from minspill.frontends.target import Refusal, Source
from minspill.ir.errors import InputError, Location
from minspill.solver.graph.kind import KIND as GRAPHS
from minspill.solver.kind import Outcome
from tests.face import samples
from tests.face.running import run


def test_json_has_the_fields_that_scripts_rely_on():
    done = run("solve", "clique.col", "--registers", 2, "--json")
    assert (done.code, done.err, json.loads(done.out)["format"]) == (0, "", 1)
    (result,) = done.results
    expected = {
        "input": "clique.col",
        "name": "clique",
        "target": "graph",
        "instructions": 0,
        "status": "optimal",
        "cost": 5,
        "lower_bound": 5,
        "proof": "certificate",
        "spilled": ["1", "2"],
    }
    assert {key: result[key] for key in expected} == expected
    assert sorted(result["assignment"]) == ["3", "4"]
    assert sorted(result["assignment"].values()) == ["r0", "r1"]
    assert result["options"]["registers"] == 2
    assert result["assumptions"] and result["allocation"] and result["certificate"]["multipliers"]


def test_the_summary_says_what_where_how_much_and_how_sure():
    out = run("solve", "program.spill").out
    assert "tight: optimal, cost 2" in out
    assert "spilled (1): a" in out
    assert "program.spill:" in out
    assert "proved by a certificate" in out
    assert "2 problems: 2 optimal" in out


def test_many_functions_are_summarised_unless_verbose():
    more = "".join(f"function f{n}\n  a = in\n  use a\n" for n in range(120))
    Path("many.spill").write_text(samples.PROGRAM + more)
    brief = run("solve", "many.spill").out
    assert len(brief.splitlines()) < 40
    assert "tight" in brief and "122 optimal" in brief and "total cost 2" in brief
    assert "f119: optimal" in run("solve", "many.spill", "-v").out


@pytest.mark.parametrize("method", ["staged", "direct"])
def test_both_methods_find_the_optimum(method):
    results = run("solve", "program.spill", "--method", method, "--json").results
    assert [(each["status"], each["cost"]) for each in results] == [("optimal", 2), ("optimal", 0)]


@pytest.mark.parametrize(
    ("options", "cost"),
    [(["--weights", "3,10"], 13), (["--minimize", "values"], 1), (["--frequencies", "uniform"], 2)],
)
def test_options_reach_the_problem(options, cost):
    (result,) = run("solve", "program.spill", "--function", "tight", "--json", *options).results
    assert result["cost"] == cost


def test_an_infeasible_input_exits_1_and_is_explained():
    done = run("solve", "pentagon.col", "--registers", 2, "--no-spill")
    assert done.code == 1
    assert "infeasible" in done.out and "minimal conflict" in done.out and "help:" in done.out


def test_a_time_limit_gives_a_checked_answer_and_its_bound():
    done = run("solve", "hard.col", "--registers", 12, "--time-limit", 0, "--json")
    (result,) = done.results
    assert (done.code, result["status"], result["proof"]) == (0, "feasible", "none")
    assert result["lower_bound"] < result["cost"]


def test_a_time_limit_with_no_allocation_exits_3():
    done = run("solve", "hard.col", "--registers", 17, "--no-spill", "--time-limit", 0, "--json")
    assert (done.code, done.results[0]["status"], done.results[0]["cost"]) == (3, "unknown", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.col"], "absent.col: error: no such file"),
        (["clique.col"], "give --registers"),
        (["clique.col", "--registers", "x"], "not a number"),
        (["clique.col", "--registers", "9..3"], "must rise"),
        (["program.spill", "--target", "graph", "--registers", 2], "program.spill:1: error:"),
        (["program.spill", "--baseline", "x"], "the generic target has no option --baseline"),
        (["program.spill", "--function", "nobody"], "nothing here is named 'nobody'"),
        (["program.spill", "--weights", "1"], "not LOAD,STORE"),
        (["program.spill", "--time-limit", "nan"], "--time-limit: error:"),
        (["program.spill", "--move-cost", "-1"], "--move-cost: error:"),
        (["program.spill", "clique.col", "-o", "out"], "exactly one input"),
        (["program.spill", "-o", "program.spill"], "would overwrite the input"),
        (["program.spill", "-o", "absent/out"], "cannot write"),
    ],
)
def test_bad_usage_and_input_exit_2(arguments, message):
    done = run("solve", *arguments)
    assert done.code == 2
    assert message in done.err


def test_a_contradiction_exits_4_with_one_line(monkeypatch):
    monkeypatch.setattr(GRAPHS, "solve", lambda *_: Outcome(object(), cost=1, lower_bound=2))
    done = run("solve", "clique.col", "--registers", 2)
    assert done.code == 4
    assert done.err.count("\n") == 1 and "internal error in clique" in done.err


def test_an_exception_outside_a_batch_exits_4_with_one_line(monkeypatch):
    monkeypatch.setattr(GRAPHS, "exact_model", lambda *_: 1 // 0)
    done = run("export", "clique.col", "--registers", 2, "--as", "lp")
    assert done.code == 4
    assert done.err.count("\n") == 1 and "ZeroDivisionError" in done.err


def test_a_refused_function_does_not_stop_the_rest(monkeypatch):
    read = GENERIC.read
    refusal = Refusal("wide", InputError(Location("program.spill", 7), "vectors"))
    monkeypatch.setattr(GENERIC, "read", lambda *a: Source(read(*a).problems, None, (refusal,)))
    done = run("solve", "program.spill", "--json", "-o", "out.spill")
    assert done.code == 2
    assert "program.spill:7: error: vectors [in wide]" in done.err
    assert [result["name"] for result in done.results] == ["tight", "calm"]
    assert json.loads(done.out)["errors"][0]["name"] == "wide"
    assert not Path("out.spill").exists()


def test_the_target_follows_the_name_or_a_logs_content(monkeypatch):
    Path("A.COL.gz").write_bytes(gzip.compress(samples.CLIQUE.encode()))
    assert run("solve", "A.COL.gz", "--registers", 3, "--json").results[0]["cost"] == 2
    Path("dump.log").write_text("c noise\n" + samples.CLIQUE)
    assert "give --target" in run("solve", "dump.log", "--registers", 3).err
    assert run("solve", "dump.log", "--registers", 3, "--target", "graph").code == 0
    monkeypatch.setattr(inputs, "TARGETS", (Entry("graph", (), signature="^p edge"),))
    assert run("solve", "dump.log", "--registers", 3).code == 0


def test_a_directory_is_searched_in_order():
    for name in ("tree/b.col", "tree/a/z.col", "tree/.hidden/c.col", "tree/notes.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(samples.CLIQUE)
    results = run("solve", "tree", "--registers", 3, "--json").results
    assert [result["name"] for result in results] == ["z", "b"]
    Path("empty").mkdir()
    assert run("solve", "empty").code == 2


def test_output_is_written_only_with_an_allocation():
    Path("out.col").write_text("precious")
    assert run("solve", "clique.col", "--registers", 3, "--no-spill", "-o", "out.col").code == 1
    assert Path("out.col").read_text() == "precious"
    assert run("solve", "clique.col", "--registers", 3, "-o", "out.col").code == 0
    assert "l 1 0" in Path("out.col").read_text()
    run("solve", "clique.col", "--registers", 3, "-o", "out.col.gz")
    assert gzip.decompress(Path("out.col.gz").read_bytes()) == Path("out.col").read_bytes()


def test_a_sweep_gives_the_cost_at_each_count():
    results = run("solve", "clique.col", "--registers", "1..5", "--json").results
    curve = [(result["options"]["registers"], result["cost"]) for result in results]
    assert curve == [(1, 10), (2, 5), (3, 2), (4, 0), (5, 0)]
    assert "####" in run("solve", "clique.col", "--registers", "1..5").out


def test_a_sweep_of_many_problems_is_totalled():
    for number in range(5):
        Path(f"copy{number}.col").write_text(samples.CLIQUE)
    out = run("solve", *sorted(Path().glob("copy*")), "--registers", "2..3").out
    assert [line.split()[:5] for line in out.splitlines()[2:4]] == [
        ["2", "optimal", "25", "25", "10"],
        ["3", "optimal", "10", "10", "5"],
    ]


def test_a_sweep_fails_only_if_its_largest_count_does():
    assert run("solve", "clique.col", "--registers", "2..4", "--no-spill").code == 0
    assert run("solve", "clique.col", "--registers", "2..3", "--no-spill").code == 1


def test_a_directory_s_files_for_other_tools_are_passed_over():
    Path("tree").mkdir()
    Path("tree/program.spill").write_text(samples.PROGRAM)
    for name in ("main.c", "main.ll", "main.mlir", "timings.csv", "notes.txt"):
        Path("tree", name).write_text('#include "absent.h"\n')
    done = run("solve", "tree", "--json")
    assert (done.code, [each["name"] for each in done.results]) == (0, ["tight", "calm"])
    assert "absent.h" in run("solve", "tree", "--target=atoms").err


def test_a_sweep_past_the_machine_says_so_once():
    assert run("solve", "program.spill", "--registers", "30..32").err.count("adds none") == 1
    assert "adds none" not in run("solve", "program.spill", "--registers", 2).err
