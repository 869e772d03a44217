from pathlib import Path

import minspill
from minspill.frontends.graph import TARGET as GRAPH_TARGET
from minspill.frontends.target import Change
from minspill.ir.errors import Location
from minspill.solver.kind import Note
from minspill.terminal.diagnostics import diagnostic
from tests.face.running import run


def test_a_conflict_is_shown_with_its_source_lines_and_repairs():
    done = run("explain", "program.spill")
    assert done.code == 0
    assert done.out.startswith("program.spill:")
    assert "7 | c = in" in done.out and "help:" in done.out
    assert "calm fits without spilling" in done.out


def test_json_names_the_conflict_and_can_be_checked():
    done = run("explain", "pentagon.col", "--registers", 2, "--json")
    (result,) = done.results
    assert (done.code, result["status"], result["fits"]) == (0, "infeasible", False)
    assert sorted(result["conflict"]["values"]) == ["1", "2", "3", "4", "5"]
    assert all(where.startswith("pentagon.col:") for where in result["conflict"]["locations"])
    assert {"spill", "add-registers"} <= {repair["action"] for repair in result["repairs"]}
    Path("saved.json").write_text(done.out)
    assert run("check", "pentagon.col", "saved.json", "--prove", "z3", "--strict").code == 0


def test_no_answer_in_time_exits_3():
    assert run("explain", "hard.col", "--registers", 17, "--time-limit", 0).code == 3


def test_a_targets_repair_is_shown_only_if_it_fits(monkeypatch):
    def repairs(source, problem, options):
        for dropped in (["1"], ["1", "2"], ["1", "2", "3"]):
            rest = problem.among(problem.node_named.keys() - dropped)
            yield Change("drop", tuple(dropped), "drop them", rest)

    monkeypatch.setattr(GRAPH_TARGET, "repairs", repairs)
    found = minspill.explain("clique.col", registers=2)[0].repairs
    assert [repair.subjects for repair in found if repair.action == "drop"] == [("1", "2")]
    assert any(repair.action == "spill" for repair in found)


def test_a_targets_repair_may_spill_and_may_make_the_rest_needless(monkeypatch):
    def repairs(source, problem, options):
        yield Change("unchanged", (), "do nothing", problem, sufficient=True)
        yield Change("spilling", (), "spill", problem, spilling=True, sufficient=True)
        yield Change("needless", (), "spill again", problem, spilling=True)

    monkeypatch.setattr(GRAPH_TARGET, "repairs", repairs)
    found = minspill.explain("clique.col", registers=2)[0].repairs
    assert [repair.action for repair in found] == ["spilling", "spill", "add-registers"]


def test_excerpts_cannot_control_the_terminal_and_may_be_missing():
    Path("source.c").write_text("int x;\x1b[2J\n")
    notes = [Note("here", Location("source.c", 1)), Note("gone", Location("absent.c", 3))]
    text = "\n".join(diagnostic(Location("source.c", 1), "error", "trouble", notes))
    assert "int x;\\x1b[2J" in text
    assert "--> absent.c:3" in text and "gone" in text
