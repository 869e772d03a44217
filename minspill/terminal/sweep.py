"""Cost against the number of registers."""

import math
from collections.abc import Iterable, Iterator, Sequence

import click

from minspill.results import Report, Result
from minspill.terminal.text import MOST_IN_DETAIL, number, plain, table

_LONGEST_BAR = 40
_WORST_FIRST = ("infeasible", "unknown", "feasible", "optimal")


def curves(report: Report[Result], *, verbose: bool) -> Iterator[str]:
    by_problem: dict[tuple[str, str], list[Result]] = {}
    for result in report:
        by_problem.setdefault((result.input, result.name), []).append(result)
    if len(by_problem) > MOST_IN_DETAIL and not verbose:
        yield f"Totals of {len(by_problem):,} problems, with the worst status; -v shows each"
        yield from _curve(report)
        return
    for position, ((file, name), results) in enumerate(by_problem.items()):
        yield from [""] if position else []
        yield f"{click.style(plain(name), bold=True)}  ({plain(file)})"
        yield from _curve(results)


def _curve(results: Iterable[Result]) -> list[str]:
    by_count: dict[int | None, list[Result]] = {}
    for result in results:
        by_count.setdefault(result.options.registers, []).append(result)
    dearest = max(1, *(_total([each.cost for each in group]) or 0 for group in by_count.values()))
    header = ["registers", "status", "cost", "bound", "spilled", ""]
    return table(header, (_row(group, dearest) for group in by_count.values()))


def _row(results: Sequence[Result], dearest: int) -> list[str]:
    cost = _total([each.cost for each in results])
    return [
        number(results[0].options.registers),
        min((each.status for each in results), key=_WORST_FIRST.index),
        number(cost),
        number(_total([each.lower_bound for each in results])),
        number(None if cost is None else sum(len(each.spilled) for each in results)),
        "#" * math.ceil((cost or 0) * _LONGEST_BAR / dearest),
    ]


def _total(figures: Sequence[int | None]) -> int | None:
    return None if None in figures else sum(filter(None, figures))
