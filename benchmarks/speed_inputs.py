"""A seeded input for each target, at any multiple of a usual size."""

import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.buffers_generated import training
from benchmarks.harness import ROOT, need_tool
from benchmarks.scale import machine_ir
from tests.amx import generator as amx
from tests.amx.emulator import CLANG, clang_ir
from tests.atoms import support as atoms
from tests.face.samples import dimacs
from tests.graphs.generator import live_ranges
from tests.qpu import kernels as qpu

SEED = 2718


class Family(NamedTuple):
    make: Callable[[Path, int], Path]  # in this folder, at this multiple of the usual size
    registers: int | None = None


def _saved(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def _generic(folder: Path, scale: int) -> Path:
    """A row of loops over 20 variables, on 16 registers."""
    random, names = Random(SEED), [f"v{n}" for n in range(20)]
    lines = ["spill 1", "machine m", "  class gpr = r0..r15", "function loops"]
    lines += [f"  {name} = input" for name in names]
    for loop in range(4 * scale):
        lines += [f"  -> body{loop}", f"body{loop}:"]
        lines += ["  {} = op {}, {}".format(*random.sample(names, 3)) for _ in range(40)]
        lines += [f"  -> body{loop} [weight=9], exit{loop} [weight=1]", f"exit{loop}:"]
    return _saved(folder / "loops.spill", "\n".join([*lines, *(f"  use {n}" for n in names)]))


def _graph(folder: Path, scale: int) -> Path:
    random, (size, edges) = Random(SEED), live_ranges(400 * scale, 22)
    weights = [random.randint(1, 99) for _ in range(size)]
    return _saved(folder / "ranges.col", dimacs(size, [(a + 1, b + 1) for a, b in edges], weights))


def _mir(folder: Path, scale: int) -> Path:
    need_tool("llc-22")
    return machine_ir(folder, "loops", 2 * scale)


def _amx(folder: Path, scale: int) -> Path:
    need_tool(CLANG)
    return _saved(folder / "kernel.ll", clang_ir(amx.random_kernel(SEED, 14 * scale)))


def _sme(folder: Path, scale: int) -> Path:
    """Loops of outer products into six accumulators, on four tiles."""
    need_tool("mlir-opt-22")
    random, memory = Random(SEED), "memref<?x?xf32>"
    tile, line, tiles = "vector<[4]x[4]xf32>", "vector<[4]xf32>", range(6)
    types = ", ".join([tile] * len(tiles))
    lines = [f"func.func @kernel(%M: {memory}, %x: {line}, %o: index, %n: index, %s: index) {{"]
    lines += [f"%t{n} = arm_sme.tile_load %M[%o, %o] : {memory}, {tile}" for n in tiles]
    held = [f"%t{n}" for n in tiles]
    for loop in range(2 * scale):
        inner = [f"%a{loop}_{n}" for n in tiles]
        carried = ", ".join(map("{} = {}".format, inner, held))
        lines.append(
            f"%r{loop}:6 = scf.for %k = %o to %n step %s iter_args({carried}) -> ({types}) {{"
        )
        for step in range(8):
            n, new = random.choice(tiles), f"%d{loop}_{step}"
            lines.append(f"{new} = arm_sme.outerproduct %x, %x acc({inner[n]}) : {line}, {line}")
            inner[n] = new
        lines += [f"scf.yield {', '.join(inner)} : {types}", "}"]
        held = [f"%r{loop}#{n}" for n in tiles]
    lines += [f"arm_sme.tile_store {name}, %M[%o, %o] : {memory}, {tile}" for name in held]
    return _saved(folder / "kernel.mlir", "\n".join([*lines, "return", "}\n"]))


def _qpu(folder: Path, scale: int) -> Path:
    return _saved(folder / "kernel.log", qpu.random_kernel(SEED, statements=60 * scale, vectors=30))


def _atoms(folder: Path, scale: int) -> Path:
    """Atoms with five symbols each, written and read in random orders."""
    shutil.copytree(ROOT / "examples/atoms/code/kit", folder / "code/kit")
    random, parts = Random(SEED), ['#include "kit/kit.h"\n#include "gen/auto_reg.h"\n']
    for number in range(20 * scale):
        name, symbols = f"step{number}", [f"R_S{number}_{n}" for n in range(5)]
        words = [*map(atoms.put, symbols), *map(atoms.use, random.sample(symbols, 5))]
        parts += [atoms.symbols(name, *symbols, kind="atom"), atoms.atom(name, *words)]
    return _saved(folder / "code/main.c", "".join(parts))


def _buffers(folder: Path, scale: int) -> Path:
    rows = (f"{b.name},{b.lower},{b.upper},{b.size}\n" for b in training(100 * scale, SEED).buffers)
    return _saved(folder / "training.csv", "id,lower,upper,size\n" + "".join(rows))


FAMILIES = {
    "generic": Family(_generic),
    "graph": Family(_graph, registers=16),
    "mir": Family(_mir),
    "amx": Family(_amx),
    "sme": Family(_sme),
    "qpu": Family(_qpu),
    "atoms": Family(_atoms),
    "buffers": Family(_buffers),
}
