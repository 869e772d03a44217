"""The targets, with what must be known of each before its package is imported."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from minspill.frontends.target import Target, TargetOption


@dataclass(frozen=True)
class Entry:
    name: str
    suffixes: tuple[str, ...]
    options: tuple[TargetOption, ...] = ()
    signature: str | None = None  # a regular expression that claims a `.log` or `.txt` file
    mark: str | None = None  # one without which a file in a directory is taken for another tool's

    def load(self) -> Target[Any]:
        target: Target[Any] = import_module(f"minspill.frontends.{self.name}").TARGET
        return target


TARGETS = (
    Entry("generic", (".spill",)),
    Entry("graph", (".col",)),
    Entry(
        "sme",
        (".mlir",),
        (
            TargetOption("svl", "int", "The streaming vector length that costs assume (512 bits)."),
            TargetOption("mlir_opt", "text", "The mlir-opt to run, instead of the one on PATH."),
        ),
        mark=r"arm_sme|\[\d+\]x\[\d+\]",
    ),
    Entry(
        "amx",
        (".ll",),
        (TargetOption("llc", "text", "The llc that compare runs."),),
        mark=r"x86_amx|llvm\.x86\.t",
    ),
    Entry(
        "mir",
        (".mir",),
        (TargetOption("baseline", "text", "The same MIR after LLVM's greedy allocator."),),
    ),
    Entry(
        "atoms",
        (".c",),
        (
            TargetOption("include", "list", "Look for included files here too.", "-I"),
            TargetOption("define", "list", "Define a macro: NAME or NAME=VALUE.", "-D"),
            TargetOption("pool", "int", "10 or 24 registers; inferred from R_TapePtr by default."),
            TargetOption("project_root", "text", "The directory that holds code/."),
            TargetOption("source", "list", "A further file of the same unit."),
            TargetOption("separate_phases", "flag", "Assume that phases never interleave."),
        ),
        mark=r"MipsAtom|_auto_reg|tb_emit",
    ),
    Entry(
        "qpu",
        (),
        (
            TargetOption("qpus", "int", "The QPUs that share the VPM (12)."),
            TargetOption("vpm_rows", "int", "Free VPM rows; by default, those the kernel leaves."),
            TargetOption("tiers", "text", "The ways to make room (remat,lanes,vpm,ram)."),
            TargetOption("mutex_wait", "int", "What waiting for the mutex costs (4 instructions)."),
            TargetOption("dma_wait", "int", "What waiting for a DMA costs (12 instructions)."),
        ),
        signature=r"Basic block ----|Running optimization passes for: ",
    ),
    Entry(
        "buffers",
        (".csv", ".tsv"),
        (
            TargetOption("capacity", "int", "Fit in this many bytes, rather than minimise."),
            TargetOption("alignment", "int", "Align and pad buffers that state no alignment."),
            TargetOption("evict", "flag", "Leave out the least that lets the rest fit."),
            TargetOption("after", "text", "In a trace log, take the program after this pass."),
            TargetOption("keep_order", "flag", "Keep the order in which a kernel is emitted."),
        ),
        mark=r"(?i)\bsize\b",
        signature=r"@\d+ += +[@a-z]| = @param:",
    ),
)
