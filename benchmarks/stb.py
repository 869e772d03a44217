"""Proofs on the stb set.

The stb set is `stb_image`, `stb_image_write`, `stb_truetype` and `stb_sprintf` from Debian's
libstb-dev, compiled by clang at `-O2` for RV64GC and stopped before register allocation.

Times are the wall times of whole commands, with default settings and `--jobs 2`; `solve` also
writes every allocation and certificate as JSON. `llc -O2` compiles the four files in turn from
LLVM IR to assembly, and its best of three runs counts. [proofs](proofs.md) has the
certificates and the time to check them.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import need_tool, table, timed
from benchmarks.riscv import stb_set
from benchmarks.riscv.commands import minspill
from minspill.frontends.mir import toolchain


def run() -> str:
    need_tool("llc-22")
    with TemporaryDirectory() as scratch:
        files = stb_set.machine_ir(Path(scratch))
        llc = min(timed(lambda: _compile(files))[1] for _ in range(3))
        solved = minspill("solve", *files, "--jobs", 2, "--json")
    results = solved.results
    counts = [
        ("Functions", len(results)),
        ("Instructions", sum(each["instructions"] for each in results)),
        ("Proved optimal", sum(each["status"] == "optimal" for each in results)),
    ]
    times = [
        ("`llc -O2`", llc, 1.0),
        ("`minspill solve`", solved.seconds, solved.seconds / llc),
    ]
    columns = ("name", "instructions", "status", "proof", "seconds")
    slowest = sorted(results, key=lambda each: -each["seconds"])[:5]
    return "\n".join(
        [
            table(("", "Count"), counts),
            table(("Command", "Seconds", "Times llc"), times),
            "## The slowest functions\n",
            table([c.capitalize() for c in columns], ([r[c] for c in columns] for r in slowest)),
        ]
    )


def _compile(files: list[Path]) -> None:
    for mir in files:
        toolchain.llc(mir.with_suffix(".ll"), mir.with_suffix(".s"))
