"""The examples and the manual. Each example derives its cost in its heading."""

import re

import pytest

import minspill
from minspill.frontends.generic.parser import parse
from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
MANUAL = (ROOT / "docs" / "spill.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", ["staged", "direct"])
@pytest.mark.parametrize("name, cost", [("amx", 432), ("sme", 9), ("qpu", 93), ("atom", 3)])
def test_each_target_has_its_derived_cost(name, cost, method):
    (result,) = minspill.solve(EXAMPLES / f"{name}.spill", method=method)
    calls = result.problem.blocks[0].frequency
    assert (result.status, result.cost) == ("optimal", cost * calls)


def test_the_demo_spills_and_is_proved():
    (result,) = minspill.solve(EXAMPLES / "demo.spill")
    assert result.status == "optimal"
    assert "state" in result.spilled  # it is not touched in the loop


@pytest.mark.parametrize("text", re.findall(r"```spill\n(.*?)```", MANUAL, re.DOTALL))
def test_the_manual_shows_valid_files(text):
    (function,) = parse(text)
    assert prepare(function, Options()).blocks[0].frequency > 0


def test_the_demo_listing_needs_no_more_spills(tmp_path):
    listing = tmp_path / "out.spill"
    (result,) = minspill.solve(EXAMPLES / "demo.spill", output=listing)
    text = listing.read_text(encoding="utf-8")
    assert f"# spill cost {result.cost}" in text
    assert text.count("# to stack[") == result.figures["stores"]
    assert text.count("# from stack[") == result.figures["loads"]
    assert not minspill.solve(listing)[0].spilled
