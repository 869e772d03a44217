"""Spill cost on the stb set, against LLVM's greedy allocator and the classic heuristics.

`minspill compare` on the four files of the [stb set](stb.md), with default settings. All costs are
under one set of frequencies and prices, and include callee-saved registers. `llvm-greedy` is
counted from LLVM's own output after `virtregrewriter,1`. The heuristics are reimplemented, and
their answers are checked.

A ratio is an allocator's cost over minspill's, for each function that has a cost under minspill.
Greedy can be cheaper where it does what minspill's model does not permit: it recomputes from
other registers, and stores the zero register without first copying it.
"""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import geometric_mean, need_tool, table
from benchmarks.riscv import stb_set
from benchmarks.riscv.commands import minspill
from minspill.frontends.mir import toolchain

_Pair = tuple[dict[str, Any], int | None]  # minspill's result, and the other allocator's cost


def run() -> str:
    need_tool("llc-22")
    pairs: dict[str, list[_Pair]] = defaultdict(list)
    with TemporaryDirectory() as scratch:
        for mir in stb_set.machine_ir(Path(scratch)):
            stop = f"-stop-after={toolchain.AFTER_ALLOCATION}"
            greedy = toolchain.llc(mir.with_suffix(".ll"), mir.with_suffix(".greedy"), stop)
            compared = minspill("compare", mir, "--baseline", greedy, "--jobs", 2, "--json")
            for result in compared.results:
                for baseline in result["baselines"]:
                    pairs[baseline["name"]].append((result, baseline["cost"]))
    header = ("Allocator", "Dearer", "Equal", "Cheaper", "Failed")
    header += ("Mean ratio (geometric)", "Where minspill spills", "Worst ratio")
    return table(header, ((name, *_figures(each)) for name, each in pairs.items()))


def _figures(pairs: list[_Pair]) -> tuple[object, ...]:
    costs = [(ours, theirs) for ours, theirs in pairs if theirs is not None]
    ratios = [(ours, theirs / ours["cost"]) for ours, theirs in costs if ours["cost"] and theirs]
    return (
        sum(theirs > ours["cost"] for ours, theirs in costs),
        sum(theirs == ours["cost"] for ours, theirs in costs),
        sum(theirs < ours["cost"] for ours, theirs in costs),
        len(pairs) - len(costs),
        geometric_mean(ratio for _, ratio in ratios),
        geometric_mean(ratio for ours, ratio in ratios if ours["spilled"]),
        max(ratio for _, ratio in ratios),
    )
