"""What every benchmark shares.

A benchmark is a module here with `run() -> str`, which returns Markdown. The first line of the
module's docstring is the title of its page, and the rest is the method.
"""

import os
import platform
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

from minspill.page import charts

__all__ = [
    "FIGURES",
    "ROOT",
    "Unavailable",
    "bar_chart",
    "geometric_mean",
    "line_chart",
    "need_tool",
    "setting",
    "table",
    "timed",
]

ROOT = Path(__file__).resolve().parent.parent

FIGURES: dict[str, str] = {}  # by file name: the charts that are to be written beside the page

T = TypeVar("T")


class Unavailable(Exception):
    """This machine lacks something that a benchmark needs."""


def need_tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise Unavailable(f"{name} is not installed")


def timed(action: Callable[[], T]) -> tuple[T, float]:
    """The action's result and its wall time in seconds."""
    start = time.perf_counter()
    result = action()
    return result, time.perf_counter() - start


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table. Integers get separators, and floats about three significant digits."""
    lines = [header, ["---"] * len(header), *([_cell(each) for each in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def bar_chart(name: str, title: str, values: Mapping[str, float | None]) -> str:
    """The Markdown that shows a chart. A bar whose label starts with "minspill" stands out."""
    bars = [
        charts.Bar(label, value, _cell(value) or "none", label.startswith("minspill"))
        for label, value in values.items()
    ]
    return _figure(name, title, charts.bar_chart(title, bars))


def line_chart(
    name: str,
    title: str,
    x_label: str,
    series: Mapping[str, Iterable[Sequence[float]]],
    *,
    logarithmic: bool = False,
) -> str:
    """The Markdown that shows a chart of (x, y) points."""
    points = {label: [charts.Point(*point) for point in each] for label, each in series.items()}
    return _figure(name, title, charts.line_chart(title, x_label, points, logarithmic=logarithmic))


def _figure(name: str, title: str, svg: str) -> str:
    FIGURES[f"{name}.svg"] = svg + "\n"
    return f"![{title}]({name}.svg)\n"


def _cell(content: object) -> str:
    if isinstance(content, bool):
        return "yes" if content else "no"
    if isinstance(content, int):
        return f"{content:,}"
    if isinstance(content, float):
        return f"{content:,.0f}" if abs(content) >= 100 else f"{content:.3g}"
    return "" if content is None else str(content).replace("|", "\\|")


def setting() -> str:
    """The hardware and the versions that the figures were measured with."""
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{name} {version(name)}" for name in ("minspill", "ortools", "z3-solver")]
    for tool in filter(shutil.which, ("llc-22", "qemu-riscv64")):
        banner = subprocess.run([tool, "--version"], capture_output=True, text=True).stdout
        versions.append(banner.strip().partition("\n")[0])
    return f"{_processor()}, {os.cpu_count()} cores, {platform.system()}. {'; '.join(versions)}."


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
