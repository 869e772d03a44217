"""SME tiles: minspill against MLIR's linear scan, emulated.

Each program is built twice with the same stock tools and flags: once as it is, so that MLIR
allocates, and once as `minspill solve -o` wrote it. Both run under qemu-aarch64 with 512-bit
vectors, on the inputs that the program declares, and must leave the same memory. No hardware was
used, so these are counts and not times. The programs were written to put pressure on ZA; they are
not a sample of real use.

Traffic is the bytes that any load or store moves to or from the stack, counted in the LLVM IR.
Instructions are those executed inside the kernel, in a build without counters. In the geometric
mean, a program that minspill leaves without traffic counts as one slice.

Solving time is the wall time of the whole command, mlir-opt included, as a multiple of the time
that a new process takes to import OR-Tools' `cp_model`.
"""

import json
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import sme_emulator as emulator
from benchmarks.harness import ROOT, Unavailable, geometric_mean, need_tool, table, timed

CORPUS = ROOT.parent / "shared/targets/sme/corpus"
SVL = 512


class Counts(NamedTuple):
    traffic: int
    instructions: int


class Solution(NamedTuple):
    program: Path
    output: Path
    status: str
    proof: str
    seconds: float


def run() -> str:
    for name in emulator.TOOLS:
        need_tool(name)
    programs = [path for path in sorted(CORPUS.glob("*.mlir")) if ".cf" not in path.suffixes]
    if not programs:
        raise Unavailable("the SME corpus is not on this machine")
    importing = (sys.executable, "-c", "from ortools.sat.python import cp_model")
    imports, solutions = [], []
    with TemporaryDirectory() as scratch:
        for number, program in enumerate(programs):
            if number % 4 == 0:  # throughout, so that both see the same load
                imports.append(timed(lambda: emulator.tool(*importing))[1])
            solutions.append(_solve(program, Path(scratch) / program.name))
        counts = list(map(_measure, solutions))
    yardstick = median(imports)
    header = ["Program", "MLIR traffic", "minspill traffic", "MLIR instructions"]
    header += ["minspill instructions", "Status", "Proof", "Solving time"]
    rows = (
        (
            each.program.stem,
            theirs.traffic if theirs else "fails",
            ours.traffic,
            theirs and theirs.instructions,
            ours.instructions,
            each.status,
            each.proof,
            each.seconds / yardstick,
        )
        for each, (theirs, ours) in zip(solutions, counts, strict=True)
    )
    return f"{_summary(solutions, counts, yardstick)}\n{table(header, rows)}"


def _solve(program: Path, output: Path) -> Solution:
    command = (sys.executable, "-m", "minspill", "solve", program, "--json", "-o", output)
    printed, seconds = timed(lambda: emulator.tool(*command))
    (result,) = json.loads(printed)["results"]
    return Solution(program, output, result["status"], result["proof"], seconds)


def _measure(solution: Solution) -> tuple[Counts | None, Counts]:
    original = solution.program.read_text("utf-8")
    arguments = emulator.declared_arguments(original)

    def measured(ir: str) -> tuple[Counts, list[np.ndarray]]:
        executable = solution.output.with_suffix("")
        emulator.link(emulator.with_stack_counter(ir), executable)
        counted = emulator.execute(executable, arguments, SVL)
        instructions = emulator.executed_instructions(emulator.link(ir, executable), arguments, SVL)
        return Counts(counted.stack_bytes, instructions), counted.buffers

    ours, our_memory = measured(emulator.llvm_ir(solution.output.read_text("utf-8")))
    try:
        their_ir = emulator.llvm_ir(original, enable_streaming=True)
    except RuntimeError as error:
        if "move required" not in str(error):
            raise
        return None, ours
    theirs, their_memory = measured(their_ir)
    if not all(map(np.array_equal, our_memory, their_memory)):
        raise RuntimeError(f"the two builds of {solution.program.name} give different results")
    return theirs, ours


def _summary(
    solutions: list[Solution], counts: list[tuple[Counts | None, Counts]], yardstick: float
) -> str:
    compared = [(theirs, ours) for theirs, ours in counts if theirs]
    spilling = [(theirs, ours) for theirs, ours in compared if theirs.traffic]
    total = sum(ours.traffic for _, ours in spilling) / sum(t.traffic for t, _ in spilling)
    traffic = [max(ours.traffic, SVL // 8) / theirs.traffic for theirs, ours in spilling]
    instructions = [ours.instructions / theirs.instructions for theirs, ours in spilling]
    fitting = [o.instructions / theirs.instructions for theirs, o in compared if not theirs.traffic]
    times = [each.seconds / yardstick for each in solutions]
    rows = [
        ("Programs", len(counts)),
        ("MLIR spills in", len(spilling)),
        ("MLIR fails on", len(counts) - len(compared)),
        ("Where MLIR spills: traffic over MLIR's, in total", total),
        ("Where MLIR spills: traffic over MLIR's, geometric mean", geometric_mean(traffic)),
        (
            "Where MLIR spills: instructions over MLIR's, geometric mean",
            geometric_mean(instructions),
        ),
        ("Where MLIR does not: instructions over MLIR's, geometric mean", geometric_mean(fitting)),
        ("Programs with more traffic than MLIR's", sum(o.traffic > t.traffic for t, o in compared)),
        ("Proved optimal", sum(each.status == "optimal" for each in solutions)),
        ("Solving time, median", median(times)),
        ("Solving time, longest", max(times)),
        ("Seconds to import `cp_model`", yardstick),
    ]
    return table(("Measure", "Figure"), rows)
