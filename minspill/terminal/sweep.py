"""Cost against the number of registers."""

from collections.abc import Iterator

import click

from minspill.results import Report, Result
from minspill.terminal.text import number, plain, table

_LONGEST_BAR = 40


def curves(report: Report[Result]) -> Iterator[str]:
    by_problem: dict[tuple[str, str], list[Result]] = {}
    for result in report:
        by_problem.setdefault((result.input, result.name), []).append(result)
    for position, ((file, name), results) in enumerate(by_problem.items()):
        yield from [""] if position else []
        yield f"{click.style(plain(name), bold=True)}  ({plain(file)})"
        dearest = max(1, *(result.cost or 0 for result in results))
        header = ["registers", "status", "cost", "bound", "spilled", ""]
        yield from table(header, (_row(result, dearest) for result in results))


def _row(result: Result, dearest: int) -> list[str]:
    return [
        number(result.options.registers),
        result.status,
        number(result.cost),
        number(result.lower_bound),
        number(None if result.cost is None else len(result.spilled)),
        "#" * -(-(result.cost or 0) * _LONGEST_BAR // dearest),
    ]
