"""What LLVM's greedy allocator and the textbook allocators lose.

`minspill compare` on the [stb set](stb.md), with default settings. All costs are under one set of
frequencies and prices, and include saving callee-saved registers and recomputing constants. The
four textbook methods are reimplemented, and their allocations are checked. `llvm-greedy` is counted
from LLVM's own output after `virtregrewriter,1`, and is not timed. It can be cheaper where it does
what minspill's model does not permit: it recomputes from other registers, and stores the zero
register without first copying it.

The ratios cover the functions for which every method, and the optimum, has a cost above zero. A few
deep loop nests dominate the total, so the geometric mean and the median are the typical figures.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import bar_chart, geometric_mean, need_tool, table
from benchmarks.riscv import stb_set
from benchmarks.riscv.commands import minspill
from minspill.frontends.mir import toolchain

_GREEDY = "llvm-greedy"
_METHODS = (_GREEDY, "furthest-next-use", "chaitin-briggs", "linear-scan", "first-fit")
_RATIOS = ("Geometric mean", "Where minspill spills", "Median", "Worst", "Total")


def run() -> str:
    need_tool("llc-22")
    with TemporaryDirectory() as scratch:
        results = [each for mir in stb_set.machine_ir(Path(scratch)) for each in _compared(mir)]
    functions = [{"minspill": r} | {each["name"]: each for each in r["baselines"]} for r in results]
    methods = ("minspill", *_METHODS)
    priced = [each for each in functions if all(each[name]["cost"] for name in methods)]
    rows, means = [], {}
    for method in methods:
        ratios = [each[method]["cost"] / each["minspill"]["cost"] for each in priced]
        spilling = [
            r for r, each in zip(ratios, priced, strict=True) if each["minspill"]["spilled"]
        ]
        costs = [sum(each[name]["cost"] for each in priced) for name in (method, "minspill")]
        means[method] = geometric_mean(ratios)
        solved = [each for each in functions if each[method]["cost"] is not None]
        gaps = [each[method]["cost"] - each["minspill"]["cost"] for each in solved]
        counts = [len(solved), gaps.count(0), sum(gap < 0 for gap in gaps)]
        seconds = None if method == _GREEDY else sum(each[method]["seconds"] for each in functions)
        typical = [means[method], geometric_mean(spilling), median(ratios)]
        rows.append([method, *counts, *typical, max(ratios), costs[0] / costs[1], seconds])
    proved = sum(each["status"] == "optimal" for each in results)
    return "\n".join(
        [
            f"{len(results)} functions, of which {proved} are proved optimal. "
            f"The ratios are of cost to minspill's, over {len(priced)} functions.\n",
            table(("Method", "Solved", "Equal", "Cheaper", *_RATIOS, "Seconds"), rows),
            bar_chart("heuristics", "Cost relative to the optimum, geometric mean", means),
        ]
    )


def _compared(mir: Path) -> list[dict]:
    stop = f"-stop-after={toolchain.AFTER_ALLOCATION}"
    greedy = toolchain.llc(mir.with_suffix(".ll"), mir.with_suffix(".greedy"), stop)
    return minspill("compare", mir, "--baseline", greedy, "--jobs", 2, "--json").results
