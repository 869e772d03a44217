"""Charts as SVG that carries its own style, so that one can also stand as a file."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from minspill.page.markup import Content, Markup, tag

_INK, _FAINT, _GRID, _OTHERS = "#1c2433", "#667085", "#e4e7ec", "#a8b1c2"
_SERIES = ("#2563eb", "#ea580c", "#0d9488", "#9333ea", "#db2777", "#65a30d", "#a16207", "#475467")
_WIDTH = 560
_CHARACTER = 7  # a generous width, in pixels
_LONGEST_LABEL = 36


class Bar(NamedTuple):
    label: str
    value: float | None  # None draws no bar
    caption: str
    ours: bool = False


class Point(NamedTuple):
    x: float
    y: float
    proved: bool = True  # otherwise it is drawn hollow


def colour(number: int) -> str:
    """Pale enough to write on. Neighbours are a golden angle apart, and so never alike."""
    return f"hsl({(215 + number * 137.508) % 360:.0f},72%,{(74, 66, 81)[number % 3]}%)"


def svg(title: str, width: int, height: int, *contents: Content) -> Markup:
    return tag(
        "svg",
        tag("rect", width=width, height=height, fill="#fff"),
        *contents,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        role="img",
        aria_label=title,
        font_family="system-ui, sans-serif",
        font_size=12,
        fill=_INK,
    )


def text(content: str, x: float, y: float, anchor: str = "start", **style: object) -> Markup:
    return tag("text", content, x=x, y=y + 4, text_anchor=anchor, **style)


def bar_chart(title: str, bars: Sequence[Bar]) -> Markup:
    labels = [bar.label[:_LONGEST_LABEL] for bar in bars]
    left = 12 + _CHARACTER * max(map(len, labels), default=0)
    room = max(80, _WIDTH - left - 12 - _CHARACTER * max((len(b.caption) for b in bars), default=0))
    longest = max([0, *(bar.value or 0 for bar in bars)]) or 1
    shapes = [text(title, 4, 12, fill=_FAINT)]
    for row, (label, bar) in enumerate(zip(labels, bars, strict=True)):
        y, length = 42 + 26 * row, room * max(0, bar.value or 0) / longest
        fill, weight = (_SERIES[0], 600) if bar.ours else (_OTHERS, None)
        shapes += [
            text(label, left - 8, y, "end", font_weight=weight),
            tag("rect", x=left, y=y - 9, width=length, height=18, rx=3, fill=fill),
            text(bar.caption, left + length + 6, y, font_weight=weight),
        ]
    return svg(title, _WIDTH, 34 + 26 * len(bars), shapes)


def line_chart(
    title: str, x_label: str, series: Mapping[str, Sequence[Point]], *, logarithmic: bool = False
) -> Markup:
    points = [point for each in series.values() for point in each]
    legend = _CHARACTER * max(map(len, series)) + 24 if len(series) > 1 else 0
    xs, ys = [point.x for point in points], [point.y for point in points]
    x_ticks = _decades(xs) if logarithmic else _ticks(min(xs), max(xs))
    y_ticks = _decades(ys) if logarithmic else _ticks(min(0, *ys), max(ys))
    left, right = 16 + _CHARACTER * len(_figure(y_ticks[-1])), _WIDTH - 24 - legend
    across, up = _scale(x_ticks, left, right, logarithmic), _scale(y_ticks, 190, 34, logarithmic)

    def shapes() -> Iterator[Markup]:
        yield text(title, 4, 12, fill=_FAINT)
        yield text(x_label, (left + right) / 2, 224, "middle", fill=_FAINT)
        for y in y_ticks:
            yield tag("line", x1=left, x2=right, y1=up(y), y2=up(y), stroke=_GRID)
            yield text(_figure(y), left - 8, up(y), "end", fill=_FAINT)
        for x in x_ticks:
            yield text(_figure(x), across(x), 205, "middle", fill=_FAINT)
        for number, (name, each) in enumerate(series.items()):
            ink = _SERIES[number % len(_SERIES)]
            path = " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y, _ in sorted(each))
            yield tag("polyline", points=path, fill="none", stroke=ink, stroke_width=2)
            for x, y, proved in each:
                hint = tag("title", f"{_figure(x)}: {_figure(y)}")
                fill = ink if proved else "#fff"
                yield tag("circle", hint, cx=across(x), cy=up(y), r=4, fill=fill, stroke=ink)
            if legend:
                yield text(name, right + 24, 40 + 18 * number, fill=ink, font_weight=600)

    return svg(title, _WIDTH, 236, shapes())


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _ticks(low: float, high: float) -> list[float]:
    """About five round numbers that span the range; whole ones, if its ends are."""
    rough = (high - low) / 5 or 1
    if low == int(low) and high == int(high):
        rough = max(rough, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _decades(values: Sequence[float]) -> list[float]:
    first = math.floor(math.log10(min(values)))
    return [10.0**n for n in range(first, max(first + 1, math.ceil(math.log10(max(values)))) + 1)]


def _scale(
    ticks: Sequence[float], start: float, end: float, logarithmic: bool
) -> Callable[[float], float]:
    bent: Callable[[float], float] = math.log10 if logarithmic else float
    low, high = bent(ticks[0]), bent(ticks[-1])
    return lambda value: start + (end - start) * (bent(value) - low) / (high - low)
