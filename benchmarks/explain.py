"""Explaining an exhausted pool.

Each input has 64 registers. `solve` gets a version that needs exactly 64, and `explain` one that
needs 65, for which it finds a minimal conflict of 65 values and confirms each repair by solving
again. The program keeps its pool live through a loop with short-lived values; the graph is a clique
among live ranges.

"Command" is the CPU time of the whole process, and "API" that of one call once everything is
imported. Each is the best of three runs.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import minspill
from benchmarks.harness import table
from benchmarks.riscv import commands
from minspill.frontends.graph.dimacs import write_col
from tests.graphs.generator import graph_of, live_ranges

_POOL = 64
_HEADER = ("Input", "Through", "`solve`, seconds", "`explain`, seconds", "Ratio")


def run() -> str:
    inputs = {
        "Program, 64-step loop": ("spill", partial(_program, steps=64)),
        "Program, 1,000-step loop": ("spill", partial(_program, steps=1000)),
        "Graph, 500 nodes": ("col", _graph),
    }
    with TemporaryDirectory() as scratch:
        rows = [
            [name, *row]
            for name, (suffix, text) in inputs.items()
            for row in _rows(Path(scratch), suffix, text)
        ]
    return table(_HEADER, rows)


def _rows(folder: Path, suffix: str, text: Callable[[int], str]) -> Iterator[list[object]]:
    fitting, exhausted = folder / f"fitting.{suffix}", folder / f"exhausted.{suffix}"
    fitting.write_text(text(_POOL))
    exhausted.write_text(text(_POOL + 1))
    solve = partial(minspill.solve, fitting, registers=_POOL)
    explain = partial(minspill.explain, exhausted, registers=_POOL)
    (solved,), (explained,) = solve(), explain()
    conflict = explained.conflict
    if solved.cost or not conflict.minimal or len(conflict.values) != _POOL + 1:
        raise AssertionError("the inputs are not on the two sides of the limit")
    if {repair.action for repair in explained.repairs} != {"spill", "add-registers"}:
        raise AssertionError("a repair is missing")
    command = partial(commands.minspill, "solve", fitting, "--registers", _POOL)
    other = partial(commands.minspill, "explain", exhausted, "--registers", _POOL)
    for way, pair in {"Command": (command, other), "API": (solve, explain)}.items():
        plain, explaining = (min(_cpu_seconds(each) for _ in range(3)) for each in pair)
        yield [way, plain, explaining, explaining / plain]


def _cpu_seconds(action: Callable[[], object]) -> float:
    def clock() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    start = clock()
    action()
    return clock() - start


def _program(live: int, steps: int) -> str:
    pool = [f"v{number}" for number in range(live - 1)]
    lines = ["spill 1", "machine m", f"class gpr = r0..r{_POOL - 1}", "function f"]
    lines += [*(f"{name} = load" for name in pool), "-> loop", "loop:"]
    for step in range(steps):
        one, other = pool[step % len(pool)], pool[(7 * step + 3) % len(pool)]
        lines += [f"t{step} = mul {one}, {other}", f"{one} = add {one}, t{step}"]
    lines += ["-> loop, done", "done:", *(f"store {name}" for name in pool)]
    return "\n".join(lines) + "\n"


def _graph(live: int) -> str:
    size, edges = live_ranges(500, 20)
    return write_col(graph_of(size, sorted({*edges, *combinations(range(200, 200 + live), 2)}), 0))
