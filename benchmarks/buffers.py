"""Buffers

Every baseline is reimplemented: neither MIGraphX nor MiniMalloc is run. Heights are in bytes, and a
kernel's cost is the sum of its buffers' element sizes. Seconds include the heuristics and the
checker, but not importing. CPU seconds add up both threads, and include reading.

The named kernels are those of examples/buffers/kernels, written for this project; `fanout_order`
was built to reward reordering. The generated ones are random graphs, and no sample of real
kernels. The listings and `rnn_dom` come from ROCm/AMDMIGraphX.

A to K are the challenging instances of google/minimalloc (Moffitt, ASPLOS 2023),
each asked to fit in 1,048,576 bytes within 30 s.

Generated packings are minimised. A tiled one is cut from a full rectangle, so its bound can be met,
and only by a layout that wastes no byte. The search was tuned on other seeds of these generators.
Generated kernels and packings get 10 s each, or `--limit`.
"""

import time
from dataclasses import replace
from pathlib import Path

import minspill
from benchmarks.buffers_generated import kernel, scattered, tiled, training
from benchmarks.harness import ROOT, table
from minspill.ir.ordering.problem import Ordering
from minspill.ir.packing.cost import height
from minspill.ir.packing.problem import Packing
from minspill.solver.packing.heuristics import greedy_by_size, memory_coloring

_PUBLIC = ROOT.parent / "shared/targets/buffers/public"
_CAPACITY, _FIT_SECONDS = 2**20, 30
_SEED = 101
_RESULT = ("minspill", "Bound", "Proof", "Seconds", "CPU seconds")
_KERNEL = ("Kernel", "Operations", "no-reuse", "per-type-coloring", "in-place", *_RESULT[:-1])
_PACKING = ("Input", "Buffers", "memory-coloring", "greedy-by-size", *_RESULT)


def run(limit: float = 10) -> str:
    minspill.solve(ROOT / "examples/buffers/arena.csv", settings={"capacity": 9000, "evict": True})
    kernels = [
        *sorted((ROOT / "examples/buffers/kernels").glob("*.txt")),
        *(kernel(count, _SEED) for count in (20, 40, 80, 160)),
    ]
    generated = [
        training(1000, _SEED),
        *(scattered(*shape, _SEED) for shape in ((400, 100), (5000, 40), (5000, 2500))),
        *(tiled(count, _SEED) for count in (100, 200, 400, 5000)),
    ]
    sections = {"Fused reductions": table(_KERNEL, [_kernel(each, limit) for each in kernels])}
    missing = "These inputs are not on this machine.\n"
    sections["MIGraphX's programs"] = _listings(limit) if _PUBLIC.exists() else missing
    sections["MiniMalloc's instances"] = _minimalloc() if _PUBLIC.exists() else missing
    rows = [_packing(each.name, each, limit) for each in generated]
    sections["Generated packings"] = table(_PACKING, rows)
    return "\n".join(f"## {title}\n\n{text}" for title, text in sections.items())


def _kernel(what: Path | Ordering, limit: float) -> list[object]:
    (result,) = minspill.compare(what, time_limit=limit)
    name = what.stem if isinstance(what, Path) else what.name
    costs = [*(baseline.cost for baseline in result.baselines), result.cost, result.lower_bound]
    return [name, result.instructions, *costs, result.proof, result.seconds]


def _listings(limit: float) -> str:
    rows = [
        _packing(path.stem, path, limit)
        for path in sorted(_PUBLIC.glob("*.txt"))
        if "fragment" not in path.stem
    ]
    rnn = _PUBLIC / "migraphx_rnn_dom.csv"
    rows += [_packing(f"rnn_dom, aligned to {n}", rnn, limit, alignment=n) for n in (16, 4)]
    return table(_PACKING, rows)


def _minimalloc() -> str:
    rows = [
        _packing(path.name[0], path, _FIT_SECONDS, capacity=_CAPACITY)
        for path in sorted(_PUBLIC.glob(f"minimalloc/*.{_CAPACITY}.csv"))
    ]
    fitting = sum(row[_PACKING.index("minspill")] != "no fit" for row in rows)
    return f"{fitting} of {len(rows)} fit.\n\n{table(_PACKING, rows)}"


def _packing(name: str, what: Path | Packing, limit: float, **settings: int) -> list[object]:
    start = time.process_time()
    (result,) = minspill.solve(what, time_limit=limit, settings=settings)
    cpu = time.process_time() - start
    problem = replace(result.problem, capacity=None)
    heights = [height(problem, each(problem)) for each in (memory_coloring, greedy_by_size)]
    ours = ["no fit" if result.cost is None else result.cost, result.lower_bound, result.proof]
    return [name, len(problem.buffers), *heights, *ours, result.seconds, cpu]
