"""QPU: kernels that VC4C fails on, instructions added, and time.

The kernels are those of tests/qpu/corpus, which were written for this project and chosen for
register pressure. Each is solved with the default options, and with `--qpus` set to the
work-group size that it requires. Nothing ran on a Raspberry Pi. The time limit is by the clock,
so a busy machine proves fewer of the kernels that take over 20 seconds.

VC4C's figures are from tests/qpu/corpus/vc4c.csv. They were recorded earlier on another x86-64
machine, and VC4C is not deterministic, so each is one sample. Times are CPU seconds of allocating
and writing code, without reading or start-up.

Added instructions are compared with `--frequencies uniform`, on the kernels that VC4C compiles
only by packing or spilling. Ours are the growth over the listing with literals legalised and delay
slots added. VC4C's are the growth in its allocator alone, without the copies it makes before that.

The large kernel is from tests/qpu/kernels.py. Its time and memory are those of a whole
`minspill solve` process.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import minspill
from benchmarks.harness import table
from minspill.frontends.qpu import TARGET
from minspill.frontends.target import Solved
from tests.qpu.kernels import random_kernel
from tests.qpu.support import CORPUS, corpus

REGISTERS = 68
LARGE_STATEMENTS = 10_000


class Row(NamedTuple):
    vc4c: dict[str, str]
    result: minspill.Result
    figures: dict[str, int]
    seconds: float


def run(limit: float = 60) -> str:
    recorded = list(csv.DictReader((CORPUS / "vc4c.csv").read_text().splitlines()))
    _measure(recorded[0], limit)  # loads the solvers
    rows = [_measure(each, limit) for each in recorded]
    rescued = [
        _measure(each, limit, "uniform")
        for each in recorded
        if each["result"] == "ok" and int(each["lane_packed"]) + int(each["spilled_locals"])
    ]
    sections = [_totals(rows), "## Instructions added\n", _added(rescued)]
    return "\n".join([*sections, "## A large kernel\n", _large(limit), "## Kernels\n", _each(rows)])


def _measure(vc4c: dict[str, str], limit: float, frequencies: str = "estimate") -> Row:
    qpus = {"qpus": int(vc4c["qpus"])}
    source = TARGET.read(corpus(vc4c["kernel"]), minspill.Options(settings=qpus))
    started = time.process_time()
    (result,) = minspill.solve(source.problems[0], frequencies=frequencies, time_limit=limit)
    figures = {}
    if result.answer is not None:
        figures = dict(
            TARGET.figures(source, Solved(result.problem, result.answer), result.options)
        )
    return Row(vc4c, result, figures, time.process_time() - started)


def _totals(rows: list[Row]) -> str:
    crowded = [row for row in rows if int(row.vc4c["max_live"]) > REGISTERS]
    return table(
        ["", "minspill", "VC4C"],
        [
            [
                f"Kernels allocated, of {len(rows)}",
                sum(bool(row.figures) for row in rows),
                sum(row.vc4c["result"] == "ok" for row in rows),
            ],
            [
                "Of those, without RAM",
                sum(row.figures.get("fits_without_ram", 0) for row in rows),
                sum(row.vc4c["result"] == "ok" for row in rows),
            ],
            ["Proved optimal", sum(row.result.status == "optimal" for row in rows), None],
            [
                f"Median seconds on the {len(crowded)} with over {REGISTERS} live values",
                median(row.seconds for row in crowded),
                median(float(row.vc4c["alloc_cpu_s"]) for row in crowded),
            ],
        ],
    )


def _added(rows: list[Row]) -> str:
    counts = [
        [row.vc4c["kernel"], row.figures["added_instructions"], int(row.vc4c["added_by_fixups"])]
        for row in rows
    ]
    counts.append(["total", *(sum(each[column] for each in counts) for column in (1, 2))])
    return table(
        ["Kernel", "minspill", "VC4C", "Ratio"], ([*each, each[1] / each[2]] for each in counts)
    )


def _large(limit: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "large.log"
        log.write_text(random_kernel(1, LARGE_STATEMENTS, 40, 20, 20, 10))
        command = [sys.executable, "-m", "minspill", "solve", log, "--json"]
        with subprocess.Popen([*command, f"--time-limit={limit}"], stdout=subprocess.PIPE) as child:
            (result,) = json.load(child.stdout)["results"]
            usage = os.wait4(child.pid, 0)[2]
    figures = [result[name] for name in ("instructions", "status", "cost", "lower_bound")]
    return table(
        ["Instructions", "Status", "Cost", "Lower bound", "CPU seconds", "Peak MB"],
        [[*figures, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024]],
    )


def _each(rows: list[Row]) -> str:
    header = ["Kernel", "Live", "VC4C", "minspill", "Cost", "Bound", "Lanes", "VPM", "RAM"]
    return table(
        [*header, "Added", "Seconds", "VC4C's seconds"],
        (
            [
                *(row.vc4c[name] for name in ("kernel", "max_live", "result")),
                row.result.status,
                row.result.cost,
                row.result.lower_bound,
                *(row.figures.get(f"{tier}_slots") for tier in ("lanes", "vpm", "ram")),
                row.figures.get("added_instructions"),
                row.seconds,
                float(row.vc4c["alloc_cpu_s"]),
            ]
            for row in rows
        ),
    )
