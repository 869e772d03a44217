"""Small pieces of text that every view uses."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence

import click

MOST_IN_DETAIL = 4  # more results than this are summed up, unless the user asks for all

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+]?[\d,.]*[x%]?|-")
_COLOURS = {
    "optimal": "green",
    "verified": "green",
    "feasible": "yellow",
    "partial": "yellow",
    "unknown": "yellow",
    "infeasible": "red",
    "rejected": "red",
    "failed": "red",
}


def plain(text: object) -> str:
    """The user's text, made unable to move the cursor or start a line of its own."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", str(text))


def coloured(status: str) -> str:
    return click.style(status, fg=_COLOURS[status], bold=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: int | None) -> str:
    return "-" if value is None else f"{value:,}"


def duration(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.3f}"


def listed(label: str, words: Sequence[str], limit: int | None) -> list[str]:
    """`label: a, b, c`, indented and wrapped."""
    rest = [f"and {len(words) - limit:,} more"] if limit and len(words) > limit else []
    return wrapped(f"{label}: {', '.join([*words[:limit], *rest])}")


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        plain(text),
        max(60, shutil.get_terminal_size((100, 24)).columns),
        initial_indent="  ",
        subsequent_indent="      ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Aligned columns, with those that hold only numbers set to the right."""
    grid = [header, *([plain(cell) for cell in row] for row in rows)]
    columns = []
    for cells in zip(*grid, strict=True):
        align = str.rjust if all(map(_NUMBER.fullmatch, cells[1:])) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    return [click.style(lines[0], bold=True), *lines[1:]]
