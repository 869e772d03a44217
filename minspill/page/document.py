"""The whole page, with its style and script inside it."""

import base64
import hashlib
import html
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import PurePath

from minspill.page.markup import Content, Markup, card, joined, table, tag
from minspill.results import Report, Result
from minspill.terminal.text import MOST_IN_DETAIL, counted, number


def document(report: Report[Result], chapters: Sequence[Markup]) -> str:
    """`chapters` are those of the report's results."""
    script, style = _asset("timeline.js"), _asset("page.css")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    inputs = list(dict.fromkeys(PurePath(result.input).name for result in report))
    title = inputs[0] if len(inputs) == 1 else counted(len(inputs), "input")
    head = joined(
        Markup('<meta charset="utf-8">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{html.escape(policy)}">'),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"{title} - minspill"),
        tag("style", style),
    )
    problems = [*map(str, report.failures), *map(str, report.warnings)]
    if report.interrupted:
        problems.insert(0, "The run was interrupted; these are the best answers so far.")
    opened = sorted(range(len(report)), key=lambda n: _urgency(report[n]))
    opened = opened if len(report) <= MOST_IN_DETAIL else opened[:1]
    body = joined(
        tag("h1", tag("span", "minspill"), title),
        tag("div.scroll", (tag("p.warning", each) for each in problems)),
        _overview(report) if len(report) > 1 else None,
        (
            tag("details", _heading(result), chapter, id=f"p{n}", open="" if n in opened else None)
            for n, (result, chapter) in enumerate(zip(report, chapters, strict=True))
        ),
        tag("script", script),
    )
    page = tag("html", tag("head", head), tag("body", body), lang="en")
    # A file's name may hold bytes that are no Unicode.
    return f"<!doctype html>\n{page}\n".encode(errors="backslashreplace").decode()


def _asset(name: str) -> Markup:
    return Markup(files("minspill.page").joinpath(name).read_text(encoding="utf-8"))


def _urgency(result: Result) -> tuple[bool, int]:
    return result.cost is not None, -(result.cost or 0)


def _status(result: Result) -> Markup:
    return tag(f"span.status.{result.status}", result.status)


def _heading(result: Result) -> Markup:
    size = counted(result.instructions, "instruction") if result.instructions else None
    facts = filter(None, [result.input, result.target, size, f"{result.seconds:.2f} s"])
    return tag("summary", tag("h2", result.name), _status(result), tag("small", ", ".join(facts)))


def _overview(report: Report[Result]) -> Markup:
    header = ["name", "status", "cost", "bound", "spilled", "instructions", "input"]
    rows: Iterable[Sequence[Content | int]] = (
        (
            tag("a", result.name, href=f"#p{position}"),
            _status(result),
            *(tag("div.number", number(each)) for each in (result.cost, result.lower_bound)),
            len(result.spilled),
            result.instructions,
            result.input,
        )
        for position, result in sorted(enumerate(report), key=lambda each: _urgency(each[1]))
    )
    title = f"{counted(len(report), 'problem')}, the dearest first"
    return card(title, tag("div.scroll", table(header, rows)))
