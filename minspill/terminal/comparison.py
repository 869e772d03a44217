"""What `compare` found, as tables and as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

import click

from minspill.results import Baseline, Report, Result
from minspill.terminal.summary import totals
from minspill.terminal.text import MOST_IN_DETAIL, duration, number, plain, table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def comparison(report: Report[Result], *, verbose: bool) -> Iterator[str]:
    results = report.results
    in_detail = verbose or len(results) <= MOST_IN_DETAIL
    for position, result in enumerate(results if in_detail else ()):
        yield from [""] if position else []
        yield from _one(result)
    if len(results) > 1:
        yield from [""] if in_detail else []
        yield from [*_sums(results), "", totals(results)]
        yield from [] if in_detail else ["-v shows each problem, and why a method failed"]


def _one(result: Result) -> Iterator[str]:
    yield f"{click.style(plain(result.name), bold=True)}  ({plain(result.input)})"
    spills, gap = (None, None) if result.cost is None else (len(result.spilled), 0)
    ours = [number(result.cost), number(spills), number(gap), "", duration(result.seconds)]
    rows = [["minspill", result.status, *ours]]
    rows += (_row(baseline, result) for baseline in result.baselines or ())
    yield from table(["method", "status", "cost", "spills", "gap", "ratio", "seconds"], rows)
    if result.status == "feasible":
        yield f"  gaps are to our best answer; the bound is {number(result.lower_bound)}"
    for baseline in result.baselines or ():
        counted = baseline.status == "feasible" and not baseline.checked
        remarks = [baseline.detail, "its cost is counted, not checked" if counted else ""]
        if any(remarks):
            yield plain(f"  {baseline.name}: {'; '.join(filter(None, remarks))}")


def _row(baseline: Baseline, result: Result) -> list[str]:
    return [
        baseline.name,
        baseline.status,
        number(baseline.cost),
        number(baseline.spills),
        _signed(baseline.gap),
        _ratio(baseline.cost, result.cost),
        duration(baseline.seconds),
    ]


def _sums(results: Sequence[Result]) -> Iterator[str]:
    """Each method's totals, over the problems for which both it and minspill have an answer."""
    by_name: dict[str, list[Baseline]] = {}
    for result in results:
        for baseline in result.baselines or ():
            by_name.setdefault(baseline.name, []).append(baseline)
    solved = [result for result in results if result.cost is not None]
    cost = sum(result.cost or 0 for result in solved)
    spills = sum(len(result.spilled) for result in solved)
    seconds = duration(sum(result.seconds for result in results))
    counts = [number(len(solved)), number(len(results) - len(solved))]
    rows = [["minspill", *counts, "", number(cost), number(spills), "0", "", seconds]]
    rows += (_sum_row(name, baselines) for name, baselines in by_name.items())
    header = ["method", "solved", "failed", "worse", "cost", "spills", "gap", "ratio", "seconds"]
    yield from table(header, rows)
    yield "  a method's cost, gap and ratio cover only what both it and minspill solved"


def _sum_row(name: str, baselines: Sequence[Baseline]) -> list[str]:
    both = [baseline for baseline in baselines if baseline.gap is not None]
    failed = sum(baseline.status == "failed" for baseline in baselines)
    cost, gap = sum(each.cost or 0 for each in both), sum(each.gap or 0 for each in both)
    spills = [each.spills for each in both if each.spills is not None]
    seconds = [each.seconds for each in baselines if each.seconds is not None]
    return [
        name,
        number(len(baselines) - failed),
        number(failed),
        number(sum((each.gap or 0) > 0 for each in both)),
        number(cost if both else None),
        number(sum(spills) if spills else None),
        _signed(gap if both else None),
        _ratio(cost, cost - gap),
        duration(sum(seconds) if seconds else None),
    ]


def _signed(gap: int | None) -> str:
    return f"{gap:+,}" if gap else number(gap)


def _ratio(theirs: int | None, ours: int | None) -> str:
    return f"{theirs / ours:.2f}x" if theirs is not None and ours and ours > 0 else "-"


def csv_lines(report: Report[Result]) -> list[str]:
    """A row for minspill and one for each baseline, for every result."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    header = "input name registers method status cost lower_bound spills gap seconds detail"
    writer.writerow(header.split())
    for result in report:
        writer.writerows(map(_as_text, row) for row in _csv_rows(result))
    return stream.getvalue().split("\n")


def _csv_rows(result: Result) -> Iterator[list[object]]:
    key = [result.input, result.name, result.options.registers]
    spills, gap = (None, None) if result.cost is None else (len(result.spilled), 0)
    ours = [result.status, result.cost, result.lower_bound, spills, gap, result.seconds]
    yield [*key, "minspill", *ours, f"proof: {result.proof}"]
    for each in result.baselines or ():
        theirs = [each.status, each.cost, None, each.spills, each.gap, each.seconds]
        yield [*key, each.name, *theirs, each.detail]


def _as_text(cell: object) -> object:
    """A spreadsheet must not take a name for a formula."""
    if isinstance(cell, str):
        return plain("'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell)
    return f"{cell:.4f}" if isinstance(cell, float) else cell
