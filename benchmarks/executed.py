"""Executed instructions, against LLVM's greedy allocator.

Programs on the [stb set](stb.md) run under qemu, where a plugin counts each instruction, the C
library's included. These are emulated counts, not times. Both builds come from the same LLVM IR,
which clang optimised with a profile from other inputs: another picture, another font and other
numbers. One is `llc -O2`. The other is `minspill solve -o` with the options shown and 180 s
for each function, finished by `llc -verify-machineinstrs`. The benchmark fails unless both print
the same bytes.

Spills are the loads and stores of spill slots. Saves are those of callee-saved registers and the
return address. Each cell is minspill's count, and its share of greedy's.

The second table prices moves. The third makes memory dear beside recomputation, so it shows about
the fewest spills and saves that the model allows for the profile. With a profile clang inlines
differently, so there are more functions here than in the plain set.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import need_tool, table
from benchmarks.riscv import emulator, stb_set
from benchmarks.riscv.commands import allocated
from minspill.frontends.mir import toolchain

KINDS = ("instructions", "spills", "saves", "moves", "jumps")
SETTINGS = ((), ("--move-cost", "1"), ("--weights", "20,20"))
_TIME_LIMIT = 180

_Counts = dict[str, Counter[str]]  # by program, then by kind


def run() -> str:
    need_tool("llc-22")
    need_tool(emulator.QEMU)
    with TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        rows = ([name, *(each[kind] for kind in KINDS)] for name, each in bench.greedy.items())
        sections = [_compared(bench, *options) for options in SETTINGS]
        return "\n".join([*sections, f"## llvm-greedy\n\n{table(_HEADER, rows)}"])


_HEADER = ("Program", *(kind.capitalize() for kind in KINDS))


class Bench:
    """LLVM's build of the programs, with what it printed and executed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.profiler = emulator.Profiler(folder)
        llvm_ir = stb_set.profiled_llvm_ir(folder)
        self.files = [toolchain.machine_ir(ll, ll.with_suffix(".mir")) for ll in llvm_ir]
        for each in llvm_ir:
            emulator.label_spills(toolchain.llc(each, each.with_suffix(".s")))
        program = self.link()
        self.inputs = stb_set.inputs(
            lambda name, data: emulator.execute(program, name, data=data), training=False
        )
        self.printed: dict[str, bytes] = {}
        self.greedy = self.count(program)

    def link(self) -> Path:
        return stb_set.link([mir.with_suffix(".s") for mir in self.files], self.folder / "program")

    def count(self, program: Path) -> _Counts:
        counts = {}
        for name, data in self.inputs.items():
            printed, runs = self.profiler.runs(program, name, data=data)
            if self.printed.setdefault(name, printed) != printed:
                raise RuntimeError(f"{name} prints other bytes than LLVM's build")
            counts[name] = emulator.by_kind(program, runs)
        return counts | {"all": sum(counts.values(), Counter())}


def _compared(bench: Bench, *options: str) -> str:
    results, seconds = [], 0.0
    for mir in bench.files:
        output, finished = allocated(mir, "--time-limit", _TIME_LIMIT, *options)
        emulator.label_spills(toolchain.finish(output, mir.with_suffix(".s")))
        results += finished.results
        seconds += finished.seconds
    counts = bench.count(bench.link())
    rows = (
        [name, *(_share(counts[name][kind], bench.greedy[name][kind]) for kind in KINDS)]
        for name in counts
    )
    proved = sum(result["status"] == "optimal" for result in results)
    title = f"`{' '.join(options)}`" if options else "Default prices"
    status = f"{proved} of {len(results)} functions proved optimal, in {seconds:.0f} s."
    return f"## {title}\n\n{status}\n\n{table(_HEADER, rows)}"


def _share(ours: int, theirs: int) -> str:
    return f"{ours:,} ({ours / theirs:.1%})" if theirs else f"{ours:,}"
