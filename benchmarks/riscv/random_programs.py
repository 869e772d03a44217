"""Random C programs from csmith, which print a checksum of all that they compute."""

import subprocess
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import minspill
from benchmarks.harness import need_tool
from benchmarks.riscv.emulator import execute
from minspill.frontends.mir import toolchain
from minspill.frontends.mir.toolchain import Toolchain

LEVELS = ("-O2", "-O1", "-Os", "-O3")
_SMALL = ("--max-funcs", "4", "--max-block-depth", "3", "--max-array-dim", "2")
_HEADERS = "/usr/include/csmith"
_PATIENCE = 0.5  # seconds; csmith's programs either end at once or hardly ever


class Program(NamedTuple):
    seed: int
    mir: Path
    expected: bytes  # what LLVM's own build prints


def program(folder: Path, seed: int) -> Program | None:
    """None if LLVM's own build of it does not end."""
    source = folder / f"random{seed}.c"
    command = [need_tool("csmith"), "--seed", str(seed), "--no-argc", *_SMALL]
    subprocess.run([*command, "-o", source], cwd=folder, check=True)
    compiler = Toolchain(("-w", "-I", _HEADERS, LEVELS[seed % len(LEVELS)]))
    llvm_ir = compiler.llvm_ir(source, source.with_suffix(".ll"))
    try:
        expected = _run(toolchain.llc(llvm_ir, source.with_suffix(".s")), _PATIENCE)
    except subprocess.TimeoutExpired:
        return None
    return Program(seed, toolchain.machine_ir(llvm_ir, source.with_suffix(".mir")), expected)


def programs(folder: Path, first: int = 1) -> Iterator[Program]:
    return filter(None, (program(folder, seed) for seed in count(first)))


def round_trip(
    mir: Path, options: minspill.Options
) -> tuple[bytes, minspill.Report[minspill.Result]]:
    """What the program prints with minspill's allocation."""
    allocated = mir.with_suffix(".allocated")
    report = minspill.solve(mir, options, output=allocated)
    return _run(toolchain.finish(allocated, mir.with_suffix(".s")), 30), report


def _run(assembly: Path, seconds: float) -> bytes:
    return execute(Toolchain().link([assembly], assembly.with_suffix("")), seconds=seconds)
