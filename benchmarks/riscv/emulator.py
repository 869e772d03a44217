"""Running a program under qemu, and counting what it executes."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.harness import need_tool
from minspill.frontends.mir import toolchain

QEMU = "qemu-riscv64"
_LABEL = "counted."
_SLOT_ACCESS = re.compile(r"\s+f?[ls][hwd]\s+(\w+),.*-byte (?:Folded )?(Spill|Reload)")
_FRAME_NOTE = re.compile(r"\s+\.cfi_(offset|restore) (\w+)")


def execute(
    program: Path, *arguments: str, data: bytes = b"", seconds: float = 60, plugin: str = ""
) -> bytes:
    """What the program prints. Raises `subprocess.SubprocessError` if it fails or hangs."""
    command = [need_tool(QEMU), *(("-plugin", plugin) if plugin else ()), program, *arguments]
    with TemporaryFile() as given:  # the number of reads from a pipe would vary
        given.write(data)
        given.seek(0)
        return subprocess.run(
            command, stdin=given, capture_output=True, check=True, timeout=seconds
        ).stdout


def label_spills(assembly: Path) -> Path:
    """Put a symbol, which names its kind, on each instruction that `Profiler` tells apart.

    llc comments on every access to a spill slot. Those that save and restore callee-saved
    registers are followed by a note for the unwinder.
    """
    lines = assembly.read_text().split("\n")
    kinds: dict[int, str] = {}
    latest: dict[tuple[str, bool], int] = {}
    for index, line in enumerate(lines):
        if access := _SLOT_ACCESS.match(line):
            kinds[index] = "spills"
            latest[access[1], access[2] == "Spill"] = index
        elif note := _FRAME_NOTE.match(line):
            if (saving := latest.pop((note[2], note[1] == "offset"), None)) is not None:
                kinds[saving] = "saves"
        elif re.match(r"\s+(mv|fmv\.[sd])\s", line):
            kinds[index] = "moves"
        elif re.match(r"\s+j\s", line):
            kinds[index] = "jumps"
        elif line.endswith("End function"):
            latest.clear()
    for index, kind in kinds.items():
        lines[index] = f"{_LABEL}{kind}.{index}: {lines[index]}"
    assembly.write_text("\n".join(lines))
    return assembly


class Profiler:
    def __init__(self, folder: Path) -> None:
        self.plugin = folder / "count.so"
        self.log = folder / "counts.txt"
        banner = subprocess.check_output([need_tool(QEMU), "--version"], text=True)
        interface = 1 if int(re.findall(r"\d+(?=\.)", banner)[0]) < 9 else 2
        source = Path(__file__).with_name("count.c")
        flags = ("-O2", "-shared", "-fPIC", f"-DPLUGIN_VERSION={interface}")
        toolchain.run("clang", *flags, source, "-o", self.plugin)

    def runs(self, program: Path, *arguments: str, data: bytes) -> tuple[bytes, Counter[int]]:
        """The program's output, and how often the instruction at each address ran."""
        output = execute(program, *arguments, data=data, plugin=f"{self.plugin},out={self.log}")
        runs: Counter[int] = Counter()
        for address, count in map(str.split, self.log.read_text().splitlines()):
            runs[int(address, 16)] += int(count)
        return output, runs


def by_kind(program: Path, runs: Counter[int]) -> Counter[str]:
    """Executed `instructions`, and among them `spills`, `saves`, `moves` and `jumps`."""
    counts = Counter(instructions=runs.total())
    symbols = toolchain.run("llvm-nm", program)
    for address, kind in re.findall(rf"^(\w+) t {re.escape(_LABEL)}(\w+)", symbols, re.M):
        counts[kind] += runs[int(address, 16)]
    return counts
