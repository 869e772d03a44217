"""Running clang and llc around an allocation: C to MIR, and MIR to a program."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from minspill.frontends.tools import find_tool, run_tool
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options

LLVM_VERSION = 22
# RISC-V runs greedy twice; the first run is for vector registers.
BEFORE_ALLOCATION = "greedy,1"
AFTER_ALLOCATION = "virtregrewriter,1"
PARTLY_ALLOCATED = f"# Partly allocated: finish with `llc -start-before={BEFORE_ALLOCATION}`.\n"

_DEFAULT_FLAGS = ("--target=riscv64-linux-gnu", "-march=rv64gc", "-O2")


@dataclass(frozen=True)
class Toolchain:
    """Each step writes a file and returns its path."""

    flags: Sequence[str] = ()  # for clang; they override the defaults

    def clang(self, *arguments: str | Path) -> str:
        return run("clang", *_DEFAULT_FLAGS, "-Qunused-arguments", *arguments, *self.flags)

    def llvm_ir(self, source: Path, output: Path) -> Path:
        self.clang("-S", "-emit-llvm", source, "-o", output)
        return output

    def link(self, inputs: Sequence[Path], output: Path) -> Path:
        self.clang("-static", "-fuse-ld=lld", *inputs, "-lm", "-o", output)
        return output


def llc(source: Path, output: Path, *options: str) -> Path:
    """llc takes a function's features from the file, but the module's only from `-mattr`."""
    listed = re.search(r'"target-features"="([^"]*)"', read_text(source))
    features = [each for each in (listed[1] if listed else "").split(",") if each.startswith("+")]
    run("llc", "-O2", f"-mattr={','.join(features)}", *options, source, "-o", output)
    return output


def machine_ir(llvm_ir: Path, output: Path) -> Path:
    return llc(llvm_ir, output, f"-stop-before={BEFORE_ALLOCATION}")


def has_functions(mir: str) -> bool:
    return "\nname:" in mir


def has_landing_pads(mir: str) -> bool:
    """MIR leaves out the tables that lead to them, so llc cannot finish such a file."""
    return re.search(r"^\s*bb\.\d.*\blanding-pad\b", mir, re.M) is not None


def beyond_mir(mir: str) -> str | None:
    """What keeps llc from finishing this file, whoever allocates it."""
    if has_landing_pads(mir):
        return "its exception tables"
    return "the labels of `asm goto`" if re.search(r"^\s*INLINEASM_BR\b", mir, re.M) else None


def finish(allocated: Path, output: Path) -> Path:
    """Assembly for allocated MIR, verified after every pass."""
    partly = read_text(allocated).startswith(PARTLY_ALLOCATED)
    start = f"-start-before={BEFORE_ALLOCATION}" if partly else f"-start-after={AFTER_ALLOCATION}"
    return llc(allocated, output, "-x=mir", start, "-verify-machineinstrs")


def run(tool: str, *arguments: str | Path) -> str:
    """Run one of LLVM's tools, passing its messages on. Raises `InputError` if it fails."""
    program = find_tool(f"{tool}-{LLVM_VERSION}", Options()) or find_tool(tool, Options())
    if program is None:
        raise InputError(Location(tool), f"not found; install LLVM {LLVM_VERSION}")
    done = run_tool(program, [str(each) for each in arguments], "")
    sys.stderr.write(done.stderr)
    if done.returncode:
        raise InputError(Location(program), f"it failed with exit code {done.returncode}")
    return done.stdout
