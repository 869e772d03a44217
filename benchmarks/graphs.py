"""Conflict graphs

The least weight to spill, beside what first-fit and Chaitin-Briggs spill (both reimplemented), and
the time to a proof of the staged method beside that of the exact model alone (`--method direct`).
Times include building the models, but not reading or importing. The limit is 5 s for each solve.

The first table has G. Lewandowski's register-allocation graphs from the second DIMACS challenge,
with 16 registers. The second has generated graphs: live ranges like a compiler's, and families
that are hard to colour, where cliques say little.
"""

from dataclasses import replace
from random import Random

from benchmarks.harness import ROOT, table, timed
from minspill.frontends.graph.dimacs import read_col
from minspill.ir.graph.graph import ConflictGraph, Node
from minspill.ir.options import Options
from minspill.solver.budget import Budget
from minspill.solver.graph.kind import KIND
from tests.graphs.generator import graph_of, live_ranges, mycielski, queens, uniform

_SECONDS = 5
_HEADER = ("Graph", "Nodes", "Edges", "Registers", "first-fit", "chaitin-briggs", "minspill")
_PROOF = ("Bound", "Proof", "Seconds", "Direct, seconds")


def run() -> str:
    for method in ("staged", "direct"):  # so that no row pays for an import
        KIND.solve(graph_of(*queens(4), 3), Options(method=method), Budget.of(_SECONDS))
    paths = sorted((ROOT.parent / "shared/targets/graphs").glob("*.col"))
    dimacs = [KIND.prepare(read_col(path)[0], Options(registers=16)) for path in paths]
    generated = {
        "live ranges": graph_of(*live_ranges(500, 25), 16),
        "live ranges, long": graph_of(*live_ranges(5000, 25), 16),
        "live ranges, long, weighted": _weighted(graph_of(*live_ranges(5000, 25), 16)),
        "live ranges with holes, weighted": _weighted(graph_of(*live_ranges(500, 20, 0.1), 16)),
        "Mycielski": graph_of(*mycielski(5), 3),
        "queens, weighted": _weighted(graph_of(*queens(8), 5)),
        "random": graph_of(*uniform(5000, 0.01), 8),
    }
    tables = [dimacs, [replace(graph, name=name) for name, graph in generated.items()]]
    missing = "" if dimacs else "The DIMACS graphs are not on this machine.\n\n"
    return missing + "\n".join(table(_HEADER + _PROOF, map(_row, each)) for each in tables if each)


def _weighted(graph: ConflictGraph) -> ConflictGraph:
    random = Random(1)
    weights = (random.randint(1, 9) * random.choice((1, 1, 10, 100)) for _ in graph.nodes)
    return replace(graph, nodes=tuple(map(Node, graph.node_named, weights)))


def _row(graph: ConflictGraph) -> list[object]:
    plain, exact = Options(), Options(method="direct")
    heuristics = KIND.heuristics(graph, plain)
    costs = [KIND.checked_cost(graph, heuristics[name](), plain) for name in _HEADER[4:6]]
    staged, seconds = timed(lambda: KIND.solve(graph, plain, Budget.of(_SECONDS)))
    direct, direct_seconds = timed(lambda: KIND.solve(graph, exact, Budget.of(_SECONDS)))
    if direct.cost < staged.lower_bound or staged.cost < direct.lower_bound:
        raise AssertionError(f"the two methods disagree on {graph.name}")
    sizes = [graph.name, len(graph.nodes), len(graph.edges), len(graph.registers)]
    times = [seconds, direct_seconds if direct.status == "optimal" else "unproved"]
    return [*sizes, *costs, staged.cost, staged.lower_bound, staged.proof, *times]
