"""One problem's part of the page."""

from collections.abc import Callable, Iterator
from pathlib import PurePath

from minspill.ir.errors import Location
from minspill.ir.graph.graph import ConflictGraph
from minspill.ir.ordering.problem import Ordering
from minspill.ir.packing.problem import Packing
from minspill.ir.program.function import Function
from minspill.page import buffers, graph, program
from minspill.page.charts import Bar, Point, bar_chart, line_chart
from minspill.page.markup import Markup, card, joined, table, tag
from minspill.page.subject import Subject
from minspill.results import Baseline, Result
from minspill.terminal.summary import certainty

_PICTURES: dict[type, Callable[[Subject], Iterator[Markup]]] = {
    Function: program.pictures,
    ConflictGraph: graph.pictures,
    Packing: buffers.packing_pictures,
    Ordering: buffers.ordering_pictures,
}
_MOST_NOTES = 200


def chapter(subject: Subject) -> Markup:
    result, conflict = subject.result, _conflict(subject)
    return joined(
        _figures(result),
        (tag("p.warning", warning) for warning in result.warnings),
        conflict if result.answer is None else None,
        _PICTURES[type(result.problem)](subject),
        tag("div.pair", _comparison(result), _sweep(subject)),
        None if result.answer is None else conflict,
        _notes(result),
        card("Assumptions", tag("ul", (tag("li", each) for each in result.assumptions))),
    )


def _figures(result: Result) -> Markup:
    spilled = len(result.spilled) or None
    figures = {"cost": result.cost, "lower bound": result.lower_bound, "spilled": spilled}
    figures |= {name.replace("_", " "): count for name, count in result.figures.items() if count}
    tiles = (
        tag("div", tag("b", f"{n:,}"), name.removesuffix("s") if n == 1 else name)
        for name, n in figures.items()
        if n is not None
    )
    sentence = certainty(result).replace("`", "")
    return joined(tag("div.figures", tiles), tag("p", f"{sentence[0].upper()}{sentence[1:]}."))


def _comparison(result: Result) -> Markup | None:
    if not result.baselines or result.status == "infeasible":
        return None
    ours = result.status if result.cost is None else f"{result.cost:,}"
    bars = [Bar("minspill", result.cost, ours, ours=True)]
    bars += (_bar(baseline, result) for baseline in result.baselines)
    remarks = (tag("p.remark", f"{b.name}: {b.detail}") for b in result.baselines if b.detail)
    return card("Other allocators", bar_chart("Cost, under one cost model", bars), remarks)


def _bar(baseline: Baseline, result: Result) -> Bar:
    if baseline.cost is None:
        return Bar(baseline.name, None, "failed")
    ratio = f" ({baseline.cost / result.cost:.2f}x)" if result.cost and result.cost > 0 else ""
    counted = "" if baseline.checked else ", counted"
    return Bar(baseline.name, baseline.cost, f"{baseline.cost:,}{ratio}{counted}")


def _sweep(subject: Subject) -> Markup | None:
    points, remarks = [], []
    for count, outcome in subject.sweep.items():
        if outcome.cost is not None:
            points.append(Point(count, outcome.cost, outcome.status == "optimal"))
        else:
            fate = "does not fit" if outcome.infeasible else "was not allocated in time"
            remarks.append(f"With {count}, it {fate}.")
    if not points:
        return None
    if not all(point.proved for point in points):
        remarks.append("A hollow point is not proved optimal.")
    chart = line_chart("Cost of the best allocation", "registers", {"cost": points})
    return card("Register sweep", chart, tag("p.remark", " ".join(remarks)))


def _conflict(subject: Subject) -> Markup | None:
    result, conflict = subject.result, subject.result.conflict
    if conflict is None:
        return None
    label = "Minimal conflict: " if conflict.minimal else "Conflict, perhaps not minimal: "
    names = (tag("span.chip.conflict", name) for name in conflict.values)
    placeless = (n.text for n in conflict.notes if n.location not in subject.conflict_notes)
    return card(
        "Why it does not fit without spilling" if result.fits is False else "The tightest point",
        tag("p", conflict.message),
        tag("p", label, names) if conflict.values else None,
        tag("table.source", _source_rows(subject)),
        (tag("p.remark", text) for text in placeless),
        (tag("p.repair", repair.message) for repair in result.repairs or ()),
    )


def _source_rows(subject: Subject) -> Iterator[Markup]:
    """Each line that the conflict points at, between its neighbours."""
    notes = dict(list(subject.conflict_notes.items())[:_MOST_NOTES])
    shown = {Location(file, line + step) for file, line in notes for step in (-1, 0, 1)}
    previous = None
    for place in sorted(each for each in shown if each in notes or subject.excerpts.line(each)):
        if previous is None or place.file != previous.file:
            yield tag("tr", tag("th", place.file, colspan=3))
        kind = "tr.blamed" if place in notes else "tr"
        apart = previous is not None and place.line > previous.line + 1
        yield tag(
            kind + ".apart" * apart,
            tag("td.number", str(place.line)),
            tag("td", tag("code", subject.excerpts.line(place))),
            tag("td", (tag("div", text) for text in notes.get(place, ()))),
        )
        previous = place


def _notes(result: Result) -> Markup | None:
    if not result.notes:
        return None
    header = ["where", "what"]
    rows = [
        [f"{PurePath(at.file).name}:{at.line}" if at and at.line else "", note.text]
        for note in result.notes[:_MOST_NOTES]
        for at in [note.location]
    ]
    if not any(where for where, _ in rows):
        header, rows = header[1:], [row[1:] for row in rows]
    rest = len(result.notes) - _MOST_NOTES
    more = tag("p.remark", f"And {rest:,} more; solve -v lists them.") if rest > 0 else None
    return card("What is paid for", tag("div.scroll", table(header, rows)), more)
