import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import minspill
from minspill.frontends.target import MemoryRow
from minspill.ir.program.allocation import Slot
from minspill.page.chapter import chapter
from minspill.page.charts import Bar, Point, bar_chart, line_chart
from minspill.page.document import document
from minspill.page.subject import Subject
from tests.face import samples
from tests.face.browser import evaluated, rendered
from tests.face.running import run
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
HOSTILE = "</script><img src=x onerror=document.title=1>&amp;'"


def page_of(*arguments, code=0):
    done = run("report", *arguments, "-o", "page.html")
    assert done.code == code, done.err
    return Path("page.html").read_text(encoding="utf-8")


def panels_of(page):
    data = re.search(r'<script type="application/json">(.*?)</script>', page)[1]
    return json.loads(data)["panels"]


def test_a_spilled_value_goes_from_a_register_to_memory_and_back():
    pressure, values = panels_of(page_of("program.spill", "--function", "tight"))
    assert max(step[1:] for step in pressure["steps"]) == [3, 2]
    places = [span[6] for span in values["spans"] if span[5] == "a"]
    assert [place[0] for place in places] == ["r", "s", "r"] and places[1] == "stack[0]"
    row = values["rows"].index("a")
    assert sorted(mark[1:3] for mark in values["marks"]) == [[row, "load"], [row, "store"]]


def test_no_two_values_are_drawn_in_one_register_at_once():
    spans = panels_of(page_of(EXAMPLES / "demo.spill", "--no-sweep"))[1]["spans"]
    held = [
        (half, place)
        for start, end, *_, place in spans
        for half in range(int(2 * start), int(2 * end))
        if place
    ]
    assert len(held) == len(set(held)) > 600


def test_a_call_lowers_the_capacity():
    steps = panels_of(page_of(EXAMPLES / "demo.spill", "--no-sweep"))[0]["steps"]
    assert {capacity for *_, capacity in steps} == {12, 5}  # four are preserved; one is the result


def test_the_sweep_and_the_comparison_show_the_costs():
    page = page_of("clique.col", "--registers", 2, "--sweep", "1..4")
    assert re.findall(r"<title>(\d): (\d+)</title>", page) == [
        ("4", "0"),
        ("3", "2"),
        ("2", "5"),
        ("1", "10"),
    ]
    assert ">chaitin-briggs<" in page
    assert "Register sweep" in page_of("clique.col", "--registers", 2)
    assert "Register sweep" not in page_of("clique.col", "--registers", 2, "--no-sweep")


def test_an_infeasible_function_shows_its_conflict_beside_the_source():
    page = page_of("program.spill", "--function", "tight", "--no-spill", code=1)
    assert re.search(r'<tr class="blamed"><td class="number">7</td><td><code>c = in<', page)
    assert re.findall(r'"chip conflict">(\w)<', page) == ["a", "b", "c"]
    assert {span[5] for span in panels_of(page)[1]["spans"]} == {"a", "b", "c"}


def test_buffers_are_rectangles_at_their_offsets():
    Path("two.csv").write_text("id,lower,upper,size\nx,0,2,8\ny,1,5,4\n")
    (result,) = minspill.report("two.csv", output="page.html")
    load, layout = panels_of(Path("page.html").read_text())
    x, y = result.assignment["x"], result.assignment["y"]
    assert [span[:4] for span in layout["spans"]] == [[0, 2, x, x + 8], [1, 5, y, y + 4]]
    assert [step[:2] for step in load["steps"]] == [[0, 8], [1, 12], [2, 4], [5, 0]]


def test_bounded_tiers_and_shared_rows_name_their_tenants():
    (result,) = minspill.solve(EXAMPLES / "qpu.spill")
    rows = [MemoryRow("kernel"), MemoryRow("QPU 0", Slot("vpm", 0)), MemoryRow()]
    page = chapter(Subject(result, {}, {"VPM": rows}))
    slots = panels_of(page)[-1]
    assert slots["title"] == "Slots of vpm: 1 of 1"
    assert f"QPU 0<small>{slots['spans'][0][5]}</small>" in page


def test_failures_are_on_the_page_and_never_replace_a_good_one():
    Path("bad.spill").write_text("nonsense")
    page = page_of("bad.spill", "program.spill", "--jobs", 2, code=2)
    assert "bad.spill:1: error:" in page and "<h2>calm</h2>" in page
    assert page_of("bad.spill", code=2) == page
    assert run("report", "program.spill", "-o", "program.spill").code == 2
    assert Path("program.spill").read_text() == samples.PROGRAM


@pytest.mark.parametrize("costs", [[0], [7, 7], [-3, 0, 10**15], [0.004, 0.02]])
def test_charts_are_well_formed_whatever_the_figures(costs):
    curve = line_chart(HOSTILE, "x", {"one": [Point(n, cost) for n, cost in enumerate(costs)]})
    heights = [float(each.get("cy")) for each in ElementTree.XML(curve).findall("{*}circle")]
    assert heights == sorted(heights, reverse=True) and 0 < heights[-1] <= heights[0] < 236
    bars = ElementTree.XML(bar_chart("t", [Bar(HOSTILE, cost, "") for cost in costs]))
    assert all(0 <= float(each.get("width")) <= 560 for each in bars.findall("{*}rect"))


def test_every_kind_is_drawn_in_a_browser():
    files = ["amx.spill", "buffers/arena.csv", "buffers/gate.txt", "atoms/code/crowded/main.c"]
    page = page_of(*(EXAMPLES / each for each in files), "--no-sweep", code=1)
    assert not re.search(r'(src|href)="[^#]|url\(|@import', page)
    assert rendered("page.html").count('aria-label="Points ') == 3  # under the page's own policy
    found = evaluated("page.html", "return [all('canvas').map(colours), all('circle').length];")
    assert len(found[0]) == 9 and min(found[0]) > 3 and found[1] == 3


def test_names_stay_text_in_a_browser():
    Path("odd.spill").write_text(re.sub(r"\b(a|tight)\b", f'"{HOSTILE}"', samples.PROGRAM))
    page_of("odd.spill", "--function", HOSTILE)
    found = evaluated(
        "page.html",
        "return [all('img').length, all('h2')[0].textContent, hover(all('canvas')[2], 0.15, 9)];",
    )
    assert found[:2] == [0, HOSTILE]
    assert f"\n{HOSTILE}: r" in found[2]


def test_ten_thousand_instructions_can_be_explored():
    lines = ["spill 1", "machine m", "  class gpr = r0..r1", "function long", "  v0 = in"]
    lines += [f"  v{n + 1} = step v{n}" for n in range(9995)]
    lines += ["  b = in", "  c = in", "  use b, c", "  use v9995"]
    Path("long.spill").write_text("\n".join(lines))
    report = minspill.solve("long.spill")
    Path("page.html").write_text(document(report, [chapter(Subject(report[0], {}, {}))]))
    steps = """
        const seen = [all("*").length, view()];
        press("Next spill"); seen.push(view());
        Object.assign(all("input")[0], { value: "v5000" }).oninput();
        seen.push(view(), hover(all("canvas")[2], 0.505, 9));
        press("Fit"); press("Zoom in");
        return [...seen, view()];
    """
    elements, whole, spill, searched, tip, half = evaluated("page.html", steps)
    assert elements < 200
    assert (whole, spill) == ("Points 0 to 10000", "Points 9940 to 10000")
    assert (searched, half) == ("Points 4970 to 5031", "Points 2500 to 7500")
    assert tip.startswith("5005: v5000 = step v4999\n")


def test_only_the_dearest_of_many_functions_starts_open():
    tight, calm = minspill.solve("program.spill")
    report = minspill.Report((calm, calm, tight, calm, replace(calm, input="\udcff")))
    page = document(report, [chapter(Subject(each, {}, {})) for each in report])
    assert re.findall(r'<details id="(\w+)" open', page) == ["p2"]
    assert b"\\udcff" in page.encode()
