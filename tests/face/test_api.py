import gc
from dataclasses import fields
from pathlib import Path

import pytest

import minspill
from minspill import api


def test_a_problem_built_in_code_is_solved_checked_and_exported():
    machine = minspill.MachineBuilder("tiny").register_class("gpr", ["r0", "r1"]).build()
    builder = minspill.FunctionBuilder("f", machine).add("in", "a").add("in", "b").add("in", "c")
    function = builder.add("use", uses=["b", "c"]).add("use", uses="a").build()
    report = minspill.solve(function, weights=(3, 4))
    assert (report["f"].status, report["f"].cost, report["f"].spilled) == ("optimal", 7, ("a",))
    assert minspill.check(function, report)[0].status == "verified"
    assert minspill.explain(function)[0].fits is False
    assert "function f" in minspill.export(function, "spill")


def test_failures_raise_unless_told_to_keep_going():
    with pytest.raises(minspill.InputError, match=r"absent\.col"):
        minspill.solve(["absent.col", Path("clique.col")], registers=2)
    control = minspill.Control(keep_going=True)
    report = minspill.solve(["absent.col", Path("clique.col")], registers=2, control=control)
    assert [result.cost for result in report] == [5]
    assert [failure.input for failure in report.failures] == ["absent.col"]


def test_keywords_override_options_and_are_validated():
    assert minspill.solve("clique.col", minspill.Options(registers=2), registers=3)[0].cost == 2
    with pytest.raises(minspill.InputError, match="traffic or values"):
        minspill.solve("clique.col", registers=2, minimize="regret")


def test_an_interruption_marks_what_was_not_started():
    heard = []
    control = minspill.Control(
        progress=heard.append, interrupted=lambda: any("tight" in line for line in heard)
    )
    report = minspill.solve("program.spill", control=control)
    assert report.interrupted
    assert report["tight"].cost is not None and report["calm"].status == "unknown"
    assert [each.faults for each in minspill.check("program.spill", report)] == [(), ()]


def test_the_names_that_are_repeated_for_type_checkers_agree():
    assert set(api.Keywords.__annotations__) == {field.name for field in fields(minspill.Options)}
    assert all(getattr(minspill, name) for name in minspill.__all__)


def test_the_collector_is_left_as_it_was():
    before = gc.get_threshold()
    minspill.solve(Path(__file__).parents[2] / "examples/demo.spill")
    assert gc.get_threshold() == before
