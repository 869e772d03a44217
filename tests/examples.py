"""A small example for every reader."""

from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT

FOLDER = ROOT / "examples"


class Example(NamedTuple):
    target: str
    path: Path
    registers: int | None = None

    @property
    def arguments(self):
        return [] if self.registers is None else [f"--registers={self.registers}"]


EXAMPLES = {
    "spill": Example("generic", FOLDER / "demo.spill"),
    "spill-shapes": Example("generic", FOLDER / "amx.spill"),
    "spill-tiers": Example("generic", FOLDER / "qpu.spill"),
    "spill-units": Example("generic", FOLDER / "sme.spill"),
    "col": Example("graph", FOLDER / "graphs/ring.col", registers=2),
    "mir": Example("mir", FOLDER / "mir/mix.mir"),
    "ll": Example("amx", FOLDER / "amx/k_tail.ll"),
    "mlir": Example("sme", FOLDER / "sme/block.mlir"),
    "atoms": Example("atoms", FOLDER / "atoms/code/blend/main.c"),
    "vc4c": Example("qpu", FOLDER / "qpu/saxpy.log"),
    "csv": Example("buffers", FOLDER / "buffers/arena.csv"),
    "listing": Example("buffers", FOLDER / "buffers/gate.txt"),
}
