"""Runs AMX kernels on an x86-64 Linux machine without AMX, and counts their tile traffic.

A module defines `void kernel(A, B, C, int M, int N, int K)` and may call `post(void *)`. In llc's
assembly, each AMX instruction becomes a call into emulator.c. The reference instead runs the
virtual tiles with no allocation at all.
"""

import json
import re
import subprocess
from itertools import count, zip_longest
from pathlib import Path
from typing import NamedTuple

from minspill.frontends.amx.parser import parse
from minspill.frontends.amx.syntax import value_of

CLANG, LLC = "clang-22", "llc-22"
FEATURES = [f"-mamx-{name}" for name in ("tile", "int8", "bf16", "fp16", "complex")]
# The rest of immintrin.h takes ten times as long to read as a kernel does to compile.
ONLY_AMX_HEADERS = [
    "-D__IMMINTRIN_H",
    *(f"-includeamx{x}intrin.h" for x in ("", "fp16", "complex")),
]
KERNELS = Path(__file__).with_name("kernels")
OPERATIONS = [
    *("ldtilecfg", "tilerelease", "call", "tilezero", "tileloadd", "tilestored"),
    *("tdpbssd", "tdpbsud", "tdpbusd", "tdpbuud"),
    *("tdpbf16ps", "tdpfp16ps", "tcmmimfp16ps", "tcmmrlfp16ps"),
]
RED_ZONE = 128
MEMORY = re.compile(r"([^\s,(]*)\((%\w+)?(?:,(%\w+))?(?:,(\d))?\)")
REFERENCE_CASTS = """
declare ptr @ref_data(ptr)
declare ptr @ref_tilezero(i16, i16)
declare void @ref_edge(i32)
define internal <256 x i32> @ref_to_vector(ptr %t) noinline {
  %p = call ptr @ref_data(ptr %t)
  %v = load <256 x i32>, ptr %p, align 4
  ret <256 x i32> %v
}
define internal ptr @ref_to_tile(<256 x i32> %v) noinline {
  %t = call ptr @ref_tilezero(i16 16, i16 64)
  %p = call ptr @ref_data(ptr %t)
  store <256 x i32> %v, ptr %p, align 4
  ret ptr %t
}
"""


class BuildError(Exception):
    """A compiler refused its input or crashed."""


class Run(NamedTuple):
    hash: str = ""  # of the three buffers
    trap: str | None = None
    loads: int = 0
    stores: int = 0
    configurations: int = 0
    released: bool = False
    edges: tuple = ()

    def cost(self, reference, weights):
        load, store, configure = weights
        traffic = load * (self.loads - reference.loads) + store * (self.stores - reference.stores)
        return traffic + configure * self.configurations


class Program(NamedTuple):
    path: Path
    edges: tuple = ()  # what a reference's counters count: (function, block, successor)

    def run(self, sizes):
        command = [self.path, *map(str, sizes)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)
        return (
            Run(**json.loads(done.stdout)) if done.stdout else Run(trap=f"exit {done.returncode}")
        )

    def profile(self, sizes):
        """A reference's true edge counts, as a file for `--frequencies`."""
        rows = zip_longest(self.edges, self.run(sizes).edges[: len(self.edges)], fillvalue=0)
        return "".join(f"{','.join(edge)},{taken}\n" for edge, taken in rows)


def tool(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    if done.returncode:
        errors = re.findall(r"(?:error|ERROR): (?:<unknown>:0:0: )?(.*)", done.stderr)
        raise BuildError(errors[0] if errors else f"crashed: {done.stderr[:300]}")
    return done.stdout


def clang_ir(source, *flags, language="c"):
    command = [CLANG, "-O2", *FEATURES, *ONLY_AMX_HEADERS, *flags, "-S", "-emit-llvm"]
    command += ["-x", language, "-", "-o-"]
    return tool(*command, stdin=source)


def assembly(ir, level="-O2", *flags):
    command = [LLC, level, "-relocation-model=pic", "-disable-symbolication", *flags]
    return tool(*command, stdin=ir)


def sizes_of(source):
    """The arguments M, N and K on each `// run:` line of a kernel's source."""
    return [tuple(map(int, line.split())) for line in re.findall(r"// run: (.*)", source)]


class Emulator:
    def __init__(self, folder):
        self.folder = folder
        self.numbers = count()
        self.runtime = folder / "emulator.o"
        source = Path(__file__).with_suffix(".c")
        tool(CLANG, "-O2", "-fno-builtin", "-ffp-contract=off", "-c", source, "-o", self.runtime)

    def compiled(self, ir, level="-O2"):
        """What llc makes of IR with physical tiles, or with virtual ones."""
        lines = (new for line in assembly(ir, level).split("\n") for new in _emulated(line))
        return Program(self._link("\n".join(lines), "assembler"))

    def reference(self, ir):
        ir, edges = _with_edge_counters(ir)
        ir = re.sub(r"(?m)^declare .*@llvm\.x86\.(cast\.|tilezero).*$", "", ir)
        ir = ir.replace("llvm.x86.cast.tile.to.vector.v256i32", "ref_to_vector")
        ir = ir.replace("llvm.x86.cast.vector.to.tile.v256i32", "ref_to_tile")
        ir = re.sub(r"@llvm\.x86\.(t\w+)\.internal", r"@ref_\1", ir)
        ir = re.sub(r"\bx86_amx\b", "ptr", ir) + REFERENCE_CASTS
        return Program(self._link(ir, "ir"), edges)

    def _link(self, text, language):
        path = self.folder / f"program{next(self.numbers)}"
        tool(CLANG, "-O0", "-w", self.runtime, "-x", language, "-", "-o", path, stdin=text)
        return path


def _with_edge_counters(ir):
    """Count the two ways of each conditional branch."""
    module, edges = parse(ir, "<reference>"), []
    for definition in module.with_tiles:
        for block in definition.blocks:
            branch, first = block.terminator, len(edges)
            if branch.opcode == "br" and len(branch.targets) == 2:
                edges += [(definition.name, block.label, target) for target in branch.targets]
                module.lines[branch.location.line - 1] = (
                    f"%edge.{first} = select i1 {value_of(branch.fields[0])}, "
                    f"i32 {first}, i32 {first + 1}\n"
                    f"call void @ref_edge(i32 %edge.{first})\n{branch.text}"
                )
    return "\n".join(module.lines), tuple(edges)


def _emulated(line):
    mnemonic, _, operands = line.partition("#")[0].strip().partition("\t")
    mnemonic = mnemonic.replace("tileloaddt1", "tileloadd")
    if mnemonic in OPERATIONS:
        return _stub(mnemonic, operands)
    if "%tmm" in operands:
        raise BuildError(f"not emulated: {mnemonic}")
    return [line, *_stub("call", "")] if mnemonic == "callq" else [line]


def _stub(operation, operands):
    """Assembly that hands one instruction to the emulator, and keeps registers and flags."""
    memory = MEMORY.search(operands)
    offset, base, index, scale = memory.groups() if memory else ("0", None, None, None)
    if base == "%rsp":
        offset = f"{offset or 0}+{RED_ZONE + 16}"
    tiles = [int(number) for number in reversed(re.findall(r"%tmm(\d)", operands))]
    fields = [OPERATIONS.index(operation), int(scale or 1).bit_length() - 1, *tiles]
    return [
        f"leaq -{RED_ZONE}(%rsp), %rsp",
        f"pushq {index or '$0'}",
        "pushq %rax",
        f"leaq {offset}({base}), %rax" if base else f"leaq {offset or 0}, %rax",
        "pushq %rax",
        f"pushq ${sum(field << 4 * place for place, field in enumerate(fields))}",
        "callq amx_entry",
        "movq 16(%rsp), %rax",
        f"leaq {RED_ZONE + 32}(%rsp), %rsp",
    ]
