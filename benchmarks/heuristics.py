"""What the textbook allocators lose.

`minspill compare` on the stb set (see stb.md), with default settings. All four methods are
reimplemented, and each allocation is checked and priced as the optimum is. The cost includes saving
callee-saved registers and recomputing constants.

The ratios cover the functions that every method solves and whose optimum is above zero. A few deep
loop nests dominate the total, so the geometric mean and the median are the typical figures.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import bar_chart, geometric_mean, need_tool, table
from benchmarks.riscv import stb_set
from benchmarks.riscv.commands import minspill

_METHODS = ("furthest-next-use", "chaitin-briggs", "linear-scan", "first-fit")
_RATIOS = ("Geometric mean", "Median", "Worst", "Total")


def run() -> str:
    need_tool("llc-22")
    with TemporaryDirectory() as scratch:
        files = stb_set.machine_ir(Path(scratch))
        results = minspill("compare", *files, "--jobs", 2, "--json").results
    functions = [{"minspill": r} | {each["name"]: each for each in r["baselines"]} for r in results]
    priced = [
        each
        for each in functions
        if each["minspill"]["cost"] > 0 and all(each[m]["cost"] is not None for m in _METHODS)
    ]
    rows, means = [], {}
    for method in ("minspill", *_METHODS):
        ratios = [each[method]["cost"] / each["minspill"]["cost"] for each in priced]
        costs = [sum(each[name]["cost"] for each in priced) for name in (method, "minspill")]
        means[method] = geometric_mean(ratios)
        solved = sum(each[method]["cost"] is not None for each in functions)
        equal = sum(each[method]["cost"] == each["minspill"]["cost"] for each in functions)
        seconds = sum(each[method]["seconds"] for each in functions)
        figures = [means[method], median(ratios), max(ratios), costs[0] / costs[1]]
        rows.append([method, solved, equal, *figures, seconds])
    proved = sum(each["status"] == "optimal" for each in results)
    return "\n".join(
        [
            f"{len(results)} functions, of which {proved} are proved optimal. "
            f"The ratios are of cost to minspill's, over {len(priced)} functions.\n",
            table(("Method", "Solved", "As cheap as minspill", *_RATIOS, "Seconds"), rows),
            bar_chart("heuristics", "Cost relative to the optimum, geometric mean", means),
        ]
    )
