import csv
import json
from pathlib import Path

import pytest

import minspill
from minspill.frontends.graph import TARGET as GRAPH_TARGET
from minspill.frontends.target import Incumbent
from minspill.ir.graph.graph import Colouring
from minspill.solver.graph.kind import KIND as GRAPHS
from minspill.solver.kind import Outcome
from tests.face import samples
from tests.face.running import run

CLIQUE = ("clique.col", "--registers", 2)


def baselines(*arguments):
    done = run("compare", *arguments, "--json")
    assert done.code == 0, done.err
    return {baseline["name"]: baseline for baseline in done.results[0]["baselines"]}


def test_each_heuristic_has_a_cost_a_spill_count_a_gap_and_a_time():
    # First-fit gives nodes 1 and 2 the registers, and spills the two heaviest.
    first_fit = baselines(*CLIQUE)["first-fit"]
    assert (first_fit["cost"], first_fit["spills"], first_fit["gap"]) == (12, 2, 7)
    assert first_fit["checked"] and first_fit["seconds"] is not None
    assert "2.40x" in run("compare", *CLIQUE).out


def test_several_inputs_are_totalled():
    lines = run("compare", *["clique.col"] * 5, "--registers", 2).out.splitlines()
    assert next(line for line in lines if "first-fit" in line).split()[:8] == (
        ["first-fit", "5", "0", "5", "60", "10", "+35", "2.40x"]
    )


def test_incumbents_are_checked_counted_or_failed(monkeypatch):
    incumbents = [
        Incumbent("first-fit", Colouring({"1": "r0", "4": "r1"})),
        Incumbent("clashing", Colouring({"1": "r0", "2": "r0"})),
        Incumbent("counted", cost=1, detail="from its log"),
        Incumbent("crashed", detail="it crashed"),
    ]
    monkeypatch.setattr(GRAPH_TARGET, "baselines", lambda *_: {"clique": incumbents})
    found = baselines(*CLIQUE)
    assert found["first-fit"]["cost"] == 8
    assert found["clashing"]["status"] == "failed" and "checker" in found["clashing"]["detail"]
    assert (found["counted"]["gap"], found["counted"]["checked"]) == (-4, False)
    assert found["crashed"]["status"] == "failed"
    out = run("compare", *CLIQUE).out
    assert out.count("first-fit") == 1 and "from its log; its cost is counted, not checked" in out


def test_a_checked_answer_below_the_bound_is_an_internal_error(monkeypatch):
    lie = Outcome(Colouring({}), 17, 17, proof="solver")
    monkeypatch.setattr(GRAPHS, "solve", lambda *_: lie)
    assert run("compare", *CLIQUE).code == 4


@pytest.mark.parametrize(
    "text",
    [
        '["1", "3"]',
        "[1, 3]",
        "1 3\n",
        "\ufeff# ours\r\n1,\r\n\r\n3  # heavy\r\n",
        '{"2": "r0", "4": "r1", "1": null}',
        "2 = r0\n4=r1\n",
        "2 = 0\n4 = 1\n",
        '{"registers": {"2": "r0", "4": "r1"}}',
        '{"spilled": ["1", "3"]}',
        '{"results": [{"name": "clique", "spilled": ["1", "3"]}]}',
    ],
)
def test_an_answer_may_take_many_forms(text):
    Path("mine").write_bytes(text.encode())
    answer = baselines(*CLIQUE, "--answer", "mine")["answer"]
    assert (answer["status"], answer["cost"], answer["gap"]) == ("feasible", 7, 2)


@pytest.mark.parametrize("text", ["", "1", "9 1 2", "1=r0\n2=r0", '{"registers": {"1": 3}}'])
def test_a_wrong_answer_fails_with_the_reason(text):
    Path("mine").write_text(text)
    answer = baselines(*CLIQUE, "--answer", "mine")["answer"]
    assert answer["status"] == "failed" and "rejected" in answer["detail"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1=r0\n2\n", "mine:2: error:"),
        ("1=r0\n1=r1\n", "placed twice"),
        ("[1,", "mine:1: error:"),
        ("// ours\n[1]", "mine:2: error:"),
    ],
)
def test_an_unreadable_answer_is_a_located_error(text, message):
    Path("mine").write_text(text)
    done = run("compare", *CLIQUE, "--answer", "mine")
    assert done.code == 2 and message in done.err


def test_a_result_file_answers_for_every_function_but_a_bare_list_for_one():
    Path("saved.json").write_text(run("solve", "program.spill", "--json").out)
    results = run("compare", "program.spill", "--answer", "saved.json", "--json").results
    assert [result["baselines"][-1]["gap"] for result in results] == [0, 0]
    Path("mine").write_text(json.dumps(["a"]))
    assert "give --function" in run("compare", "program.spill", "--answer", "mine").err
    assert (
        baselines("program.spill", "--answer", "mine", "--function", "tight")["answer"]["cost"] == 2
    )


def test_the_api_scores_callables():
    allocators = {
        "everything": lambda graph: [node.name for node in graph.nodes],
        "map": lambda _: {"3": "r0", "4": "r1"},
        "whole": lambda _: Colouring({"4": "r0"}),
        "nothing": lambda _: None,
    }
    result = minspill.compare("clique.col", registers=2, allocators=allocators)[0]
    assert [each.cost for each in result.baselines[-4:]] == [17, 5, 10, None]


def test_csv_keeps_names_as_text():
    Path("=1+1, x.col").write_text(samples.CLIQUE)
    out = run("compare", "=1+1, x.col", "--registers", 2, "--csv").out
    ours, first_fit, *_ = csv.DictReader(out.splitlines())
    assert (ours["name"], ours["method"], ours["cost"]) == ("'=1+1, x", "minspill", "5")
    assert (first_fit["method"], first_fit["gap"]) == ("first-fit", "7")


def test_an_answer_may_be_cheaper_by_a_last_resort():
    Path("resort.spill").write_text(
        "spill 1\nmachine m\nclass gpr = r0\ntier dear [load=9, store=9]\n"
        "tier cheap [last-resort]\nfunction f\na = op\nb = op\nuse b\nuse a\n"
    )
    whole = run("solve", "resort.spill", "--json").out
    Path("answer.json").write_text(whole.replace("dear", "cheap"))
    done = run("compare", "resort.spill", "--answer", "answer.json")
    assert done.code == 0 and "cheaper only by a last resort" in done.out
