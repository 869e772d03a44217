"""AMX: executed tile traffic against LLVM's.

The kernels are those of tests/amx/kernels, which were written for this project. Each goes through
`clang -O2` and then either `llc -O2` alone, or minspill and `llc -O2`. Nothing ran on AMX hardware:
the counts are from the emulator in tests/amx, at the sizes on a kernel's first `// run:` line.
Every allocation is compared with a reference on all of those lines, and LLVM is right on a kernel
if it matches on all of them.

A cost is the weighted number of tile loads and stores beyond the source's own, plus
configurations. The profile is the true edge counts of the measured run, so it is the best case.
llc is given no profile, and never reads a source twice.

Times are CPU times of whole processes, start-up included: `minspill solve -o` with the default
options, against the best of two runs of `clang -O2 -c` on the source, even where that ends in an
error.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import minspill
from benchmarks.harness import need_tool, table
from tests.amx.emulator import (
    CLANG,
    FEATURES,
    KERNELS,
    LLC,
    BuildError,
    Emulator,
    clang_ir,
    sizes_of,
)

WEIGHTS = (minspill.Weights(1, 1, 4), minspill.Weights(8, 16, 204))
SETTINGS = [(weights, profiled) for weights in WEIGHTS for profiled in (False, True)]


@dataclass
class Row:
    name: str
    llvm_failure: str | None
    llvm: dict[minspill.Weights, int]
    ours: dict[tuple[minspill.Weights, bool], int]
    proved: bool
    seconds: float
    clang_seconds: float


def run(limit: float = 60) -> str:
    need_tool(CLANG)
    need_tool(LLC)
    with tempfile.TemporaryDirectory() as folder:
        emulator = Emulator(Path(folder))
        rows = [_measure(path, emulator, limit) for path in sorted(KERNELS.glob("*.c"))]
    return "\n".join([_totals(rows), _speed(rows), "## Kernels\n", _kernels(rows)])


def _measure(path: Path, emulator: Emulator, limit: float) -> Row:
    source = path.read_text()
    sizes, ir = sizes_of(source), clang_ir(source)
    reference = emulator.reference(ir)
    expected = [reference.run(each) for each in sizes]

    def first_run(code: str):
        program = emulator.compiled(code)
        runs = [program.run(each) for each in sizes]
        for got, wanted in zip(runs, expected, strict=True):
            if got.hash != wanted.hash:
                raise BuildError(got.trap or "wrong result")
        return runs[0]

    try:
        greedy, failure = first_run(ir), None
    except BuildError as error:
        greedy, failure = None, str(error)
    llvm = {weights: greedy.cost(expected[0], weights) for weights in WEIGHTS if greedy}

    given, output, profile = (emulator.folder / name for name in ("in.ll", "out.ll", "edges.csv"))
    given.write_text(ir)
    profile.write_text(reference.profile(sizes[0]))
    ours, proved = {}, True
    for weights, profiled in SETTINGS:
        frequencies = str(profile) if profiled else "estimate"
        report = minspill.solve(
            given, output=output, weights=weights, frequencies=frequencies, time_limit=limit
        )
        proved = proved and report[0].status == "optimal"
        ours[weights, profiled] = first_run(output.read_text()).cost(expected[0], weights)

    solve = [sys.executable, "-m", "minspill", "solve", given, "-o", output]
    seconds = _seconds([*solve, "--time-limit", str(limit)], check=True)
    clang = [CLANG, "-O2", *FEATURES, "-c", path, "-o", emulator.folder / "kernel.o"]
    return Row(path.stem, failure, llvm, ours, proved, seconds, min(_seconds(clang) for _ in "12"))


def _seconds(command: list[str | Path], check: bool = False) -> float:
    before = os.times()
    subprocess.run(command, capture_output=True, check=check)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def _label(weights: minspill.Weights) -> str:
    return ",".join(map(str, weights))


def _totals(rows: list[Row]) -> str:
    shared = [row for row in rows if not row.llvm_failure]
    lines = []
    for weights, profiled in SETTINGS:
        llvm = sum(row.llvm[weights] for row in shared)
        ours = sum(row.ours[weights, profiled] for row in shared)
        worse = [row.name for row in shared if row.ours[weights, profiled] > row.llvm[weights]]
        lines.append(
            [_label(weights), profiled, llvm, ours, llvm / ours, ", ".join(worse) or "none"]
        )
    header = ["Weights", "Profile", "LLVM", "minspill", "LLVM / minspill", "Worse than LLVM"]
    return (
        f"minspill's code is right on all {len(rows)} kernels, and LLVM's on {len(shared)}. "
        f"Emulated totals over those {len(shared)}:\n\n{table(header, lines)}"
    )


def _speed(rows: list[Row]) -> str:
    ratios = {row.name: row.seconds / row.clang_seconds for row in rows}
    slowest = max(ratios, key=ratios.__getitem__)
    return (
        f"{sum(row.proved for row in rows)} of {len(rows)} are proved optimal in all four "
        f"settings. Solving takes {median(ratios.values()):.1f}x the time of `clang -O2 -c` at "
        f"the median, and {ratios[slowest]:.1f}x at most ({slowest}).\n"
    )


def _kernels(rows: list[Row]) -> str:
    header = ["Kernel"]
    for weights in WEIGHTS:
        header += [f"LLVM {_label(weights)}", "minspill", "with profile"]
    lines = []
    for row in rows:
        line: list[object] = [row.name]
        for weights in WEIGHTS:
            line += [row.llvm.get(weights), row.ours[weights, False], row.ours[weights, True]]
        lines.append([*line, row.proved, row.seconds / row.clang_seconds, row.llvm_failure])
    return table([*header, "Proved", "Time / clang", "LLVM's failure"], lines)
