"""Builds @kernel of an MLIR file with the stock tools and runs it under qemu-aarch64."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TOOLS = ("mlir-opt-22", "mlir-translate-22", "llc-22", "llvm-nm-22", "clang-22", "qemu-aarch64")
# An i128 is opaque: nothing computes with one.
DTYPES = {
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "i128": np.dtype("complex128"),
}
TO_CF = "convert-arm-sme-to-scf,convert-vector-to-scf{full-unroll},convert-scf-to-cf"
ENABLE = "enable-arm-streaming{streaming-mode=streaming-locally za-mode=new-za}"
TO_LLVM = (
    "func.func(convert-arm-sme-to-llvm),canonicalize,cse,expand-strided-metadata,lower-affine,"
    "convert-vector-to-scf,convert-scf-to-cf,convert-vector-to-llvm{enable-arm-sve},"
    "convert-to-llvm,reconcile-unrealized-casts"
)

_DRIVER = Path(__file__).with_name("sme_driver.c")
_CLANG = ("clang-22", "--target=aarch64-linux-gnu", "-w")
_LLC = ("llc-22", "-O2", "-mtriple=aarch64-linux-gnu", "-mattr=+sve,+sme,+sme-f64f64,+sme-i16i64")
_MOST_WORDS = 96
_STACK = 2**32  # the driver's own memory lies below, and the stack above
_VECTOR_ACCESS = re.compile(
    r"(?:@llvm\.aarch64\.sme\.(?:ld1|st1)|@llvm\.masked\.(?:load|store)|(?:load|store) <vscale)"
    r".*?\bptr (?:align \d+ )?(%[\w.]+)"
)
_SCALAR_ACCESS = re.compile(r"(?:load|store) (i\d+|half|bfloat|float|double)\b.*?\bptr (%[\w.]+)")
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}

Argument = int | np.ndarray  # an index, or a two-dimensional memref


@dataclass(frozen=True)
class Run:
    buffers: list[np.ndarray]
    stack_bytes: int  # moved to and from the stack by the program as MLIR left it


def tool(*command: object, text: str = "") -> str:
    done = subprocess.run(list(map(str, command)), input=text, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[:2000]}")
    return done.stdout


def llvm_ir(mlir: str, enable_streaming: bool = False) -> str:
    """MLIR's own allocator numbers any tiles that are left."""
    passes = [TO_CF, *([f"func.func({ENABLE})"] if enable_streaming else []), TO_LLVM]
    lowered = tool("mlir-opt-22", f"-pass-pipeline=builtin.module({','.join(passes)})", text=mlir)
    return tool("mlir-translate-22", "-mlir-to-llvmir", text=lowered)


def with_stack_counter(ir: str) -> str:
    """Before every load and store of any kind, add its size to a counter if it is on the stack."""
    lines = []
    for n, line in enumerate(ir.splitlines()):
        if vector := _VECTOR_ACCESS.search(line):
            pointer, size = vector[1], f"%size{n}"
            lines += [
                f"%vscale{n} = call i64 @llvm.vscale.i64()",
                f"{size} = mul i64 %vscale{n}, 16",
            ]
        elif scalar := _SCALAR_ACCESS.search(line):
            pointer, size = scalar[2], str((_FLOAT_BITS.get(scalar[1]) or int(scalar[1][1:])) // 8)
        if vector or scalar:
            lines += [
                f"%stack{n} = icmp uge ptr {pointer}, inttoptr (i64 {_STACK} to ptr)",
                f"%moved{n} = select i1 %stack{n}, i64 {size}, i64 0",
                f"%before{n} = load i64, ptr @stack_bytes",
                f"%after{n} = add i64 %before{n}, %moved{n}",
                f"store i64 %after{n}, ptr @stack_bytes",
            ]
        lines.append(line)
    return "\n".join([*lines, "@stack_bytes = external global i64"])


def link(ir: str, executable: Path) -> Path:
    driver, kernel = executable.with_name("driver.o"), executable.with_suffix(".o")
    if not driver.exists():
        tool(*_CLANG, "-O1", "-c", _DRIVER, "-o", driver)
    tool(*_LLC, "-filetype=obj", "-o", kernel, text=ir)
    tool(*_CLANG, "-static", "-fuse-ld=lld", driver, kernel, "-o", executable)
    return executable


def execute(executable: Path, arguments: Sequence[Argument], svl: int, *flags: str) -> Run:
    words, memory, offsets = [], b"", []
    for each in arguments:
        if isinstance(each, int):
            words.append((each, 0))
            continue
        rows, columns = each.shape
        words += [(len(memory), 1)] * 2 + [(n, 0) for n in (0, rows, columns, columns, 1)]
        offsets.append((each, len(memory)))
        memory += each.tobytes() + bytes(-each.nbytes % 64)
    words += [(0, 0)] * (_MOST_WORDS - len(words))
    header = np.array([len(memory), *(n for word in words for n in word)], "<i8").tobytes()
    # As on hardware, streaming vectors may be longer than the others.
    cpu = f"max,sve-default-vector-length=16,sme-default-vector-length={svl // 8}"
    command = ["qemu-aarch64", "-cpu", cpu, *flags, str(executable)]
    output = subprocess.run(
        command, input=header + memory, stdout=subprocess.PIPE, check=True, timeout=120
    ).stdout
    buffers = [np.frombuffer(output, a.dtype, a.size, at).reshape(a.shape) for a, at in offsets]
    return Run(buffers, int.from_bytes(output[-8:], "little"))


def executed_instructions(executable: Path, arguments: Sequence[Argument], svl: int) -> int:
    """Inside @kernel, from qemu's log of single steps."""
    symbols = tool("llvm-nm-22", "-S", executable)
    address, size = re.findall(r"(\w+) (\w+) T kernel\n", symbols)[0]
    log = executable.with_suffix(".log")
    trace = ("-singlestep", "-d", "exec,nochain", "-dfilter", f"0x{address}+0x{size}")
    execute(executable, arguments, svl, *trace, "-D", str(log))
    with log.open("rb") as lines:
        count = sum(line.startswith(b"Trace") for line in lines)
    log.unlink()
    return count


def declared_arguments(mlir: str) -> list[Argument]:
    """Small whole numbers in the shapes that the file's `// args:` line gives."""
    given = re.findall(r"// args: (.*)", mlir)[0].split()
    signature = re.findall(r"func\.func @kernel\((.*?)\)", mlir, re.DOTALL)[0]
    elements = re.findall(r": (?:memref<\?x\?x(\w+)>|index)", signature)
    random = np.random.default_rng(1)
    return [
        random.integers(-3, 4, tuple(map(int, text.split("x")))).astype(DTYPES[element])
        if element
        else int(text)
        for element, text in zip(elements, given, strict=True)
    ]
