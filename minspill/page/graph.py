"""The pictures of a conflict graph: its nodes by register, and the graph itself if it is small."""

import math
from collections.abc import Iterator, Mapping, Sequence

from minspill.ir.graph.graph import Colouring, ConflictGraph
from minspill.page.charts import colour, svg, text
from minspill.page.markup import Markup, card, table, tag
from minspill.page.subject import Subject
from minspill.page.timeline import IN_MEMORY

_MOST_DRAWN = 64
_MOST_LISTED = 60
_LONGEST_NAME = 16
_CONFLICT, _EDGE = "#d92d20", "#c5cbd6"


def pictures(subject: Subject) -> Iterator[Markup]:
    graph: ConflictGraph = subject.result.problem
    colouring: Colouring | None = subject.result.answer
    homeless = "spilled" if colouring else "not allocated"
    members: dict[str | None, list[str]] = {register: [] for register in (*graph.registers, None)}
    for node in graph.nodes:
        members[colouring.registers.get(node.name) if colouring else None].append(node.name)
    members = {register: names for register, names in members.items() if names}
    shades = {each: colour(n) if each else IN_MEMORY for n, each in enumerate(members)}
    conflicting = set(subject.conflicting)
    rows = (
        [tag("b", each or homeless), _chips(names, shades[each], conflicting)]
        for each, names in members.items()
    )
    cards = [card("Registers", table(["register", "values"], rows))]
    if 0 < len(graph.nodes) <= _MOST_DRAWN:
        fills = {name: shades[each] for each, names in members.items() for name in names}
        cards.append(card("Interference", _ring(graph, fills, conflicting)))
    yield tag("div.pair", cards)


def _chips(names: Sequence[str], shade: str, conflicting: set[str]) -> Iterator[Markup]:
    for name in sorted(names, key=lambda name: name not in conflicting)[:_MOST_LISTED]:
        kind = "span.chip.conflict" if name in conflicting else "span.chip"
        yield tag(kind, name, style=f"background:{shade}")
    if len(names) > _MOST_LISTED:
        yield tag("small", f"and {len(names) - _MOST_LISTED:,} more")


def _ring(graph: ConflictGraph, fills: Mapping[str, str], conflicting: set[str]) -> Markup:
    radius = min(190, 60 + 6 * len(graph.nodes))
    angles = {node.name: math.tau * n / len(graph.nodes) for n, node in enumerate(graph.nodes)}

    def point(name: str, distance: float = radius) -> tuple[float, float]:
        angle = angles[name]
        return 280 + distance * math.sin(angle), radius + 36 - distance * math.cos(angle)

    shapes = []
    for edge in sorted(graph.edges, key=conflicting.issuperset):
        (x1, y1), (x2, y2) = map(point, edge)
        ink = _CONFLICT if conflicting.issuperset(edge) else _EDGE
        shapes.append(tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=ink))
    for name, angle in angles.items():
        (x, y), ink = point(name), _CONFLICT if name in conflicting else "#fff"
        style = {"fill": fills[name], "stroke": ink, "stroke_width": 2}
        shapes.append(tag("circle", tag("title", name), cx=x, cy=y, r=8, **style))
        side = round(math.sin(angle), 1)
        anchor = "start" if side > 0 else "end" if side < 0 else "middle"
        shapes.append(text(name[:_LONGEST_NAME], *point(name, radius + 18), anchor))
    return svg("Interference", 560, 2 * radius + 72, shapes)
