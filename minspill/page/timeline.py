"""What timeline.js draws: panels over one zoomable axis of program points or times."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minspill.page.markup import Content, Markup, card, data, tag

IN_MEMORY = "#d5d9e0"
UNPLACED = "#b8c0cf"
_MOST_NAMED_ROWS = 30


class Span(NamedTuple):
    """A rectangle. `low` and `high` count rows, or the panel's unit."""

    start: float
    end: float
    low: int
    high: int
    colour: str
    name: str
    place: str  # without one, it is drawn as a thin line


class Mark(NamedTuple):
    at: float
    row: int | None  # None: across the panel
    symbol: str  # a key of SYMBOLS in timeline.js
    text: str


class Step(NamedTuple):
    """The demand and the capacity from here to the next step."""

    at: float
    demand: int
    capacity: int


class Band(NamedTuple):
    start: int
    end: int
    name: str
    frequency: int


class Tick(NamedTuple):
    """The program point that starts at its own index."""

    label: str
    source: str
    in_conflict: bool


@dataclass(frozen=True, kw_only=True)
class Panel:
    """Has steps, or spans that lie in rows, or spans that measure up to `top`."""

    title: str
    steps: Sequence[Step] = ()
    rows: Sequence[str] = ()
    top: int = 0
    spans: Sequence[Span] = ()
    marks: Sequence[Mark] = ()


@dataclass(frozen=True, kw_only=True)
class Timeline:
    start: int = 0
    end: int
    panels: Sequence[Panel]
    ticks: Sequence[Tick] = ()  # without them the axis shows its own numbers
    bands: Sequence[Band] = ()
    conflict: Sequence[str] = ()  # the names to outline


def rows_for(extents: Mapping[str, tuple[float, float]]) -> tuple[dict[str, int], list[str]]:
    """Each name's row, and the rows' labels. Many names share rows, which then have no label."""
    ordered = sorted(extents, key=lambda name: extents[name][0])
    if len(ordered) <= _MOST_NAMED_ROWS:
        return {name: row for row, name in enumerate(ordered)}, ordered
    row_of: dict[str, int] = {}
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for name in ordered:
        start, end = extents[name]
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        row_of[name] = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, row_of[name]))
    return row_of, [""] * (len(busy) + len(free))


def changes(steps: Iterable[Step]) -> list[Step]:
    """Only the steps that differ from the one before. Of those at one time, the last counts."""
    kept: list[Step] = []
    for step in {step.at: step for step in steps}.values():
        if not kept or kept[-1][1:] != step[1:]:
            kept.append(step)
    return kept


def swatch(colour: str, label: str) -> Markup:
    return tag("span", tag("i", style=f"background:{colour}"), label)


def drawn(title: str, timeline: Timeline, legend: Content = None) -> Markup:
    content = {**vars(timeline), "panels": [vars(panel) for panel in timeline.panels]}
    fallback = tag("noscript", "This picture needs JavaScript.")
    return card(title, tag("div.timeline", data(content), fallback), tag("p.legend", legend))
