"""What every benchmark shares.

A benchmark is a module here with `run() -> str`, which returns Markdown. The first line of the
module's docstring is the title of its page, and the rest is the method.
"""

import os
import platform
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

__all__ = ["ROOT", "Unavailable", "geometric_mean", "need_tool", "setting", "table", "timed"]

ROOT = Path(__file__).resolve().parent.parent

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
