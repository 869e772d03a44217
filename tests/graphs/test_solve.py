import subprocess
import sys
from dataclasses import replace

import pytest

from minspill.frontends.graph.dimacs import read_col
from minspill.ir.errors import InputError, Rejected
from minspill.ir.graph.graph import Goal, Node, Reservation
from minspill.ir.options import Options
from minspill.solver import smt
from minspill.solver.budget import Budget
from minspill.solver.graph.kind import KIND
from tests.graphs.generator import (
    brute_force,
    complete,
    cycle,
    graph_of,
    live_ranges,
    mycielski,
    queens,
    random_graph,
)
from tests.support import ROOT, shared_path

PLAIN = Options()
# The chromatic number, and the fewest spills with 16 registers.
DIMACS = {
    "fpsol2.i": [(65, 63), (30, 27), (30, 27)],
    "inithx.i": [(54, 60), (31, 28), (31, 28)],
    "mulsol.i": [(49, 51), (31, 30), (31, 30), (31, 30), (31, 29)],
    "zeroin.i": [(49, 46), (30, 22), (30, 22)],
}


def solve(graph, seconds=60, **options):
    options = Options(**options)
    prepared = KIND.prepare(graph, options)
    outcome = KIND.solve(prepared, options, Budget.of(seconds))
    if outcome.answer is not None:
        assert KIND.checked_cost(prepared, outcome.answer, options) == outcome.cost
        certified = KIND.verify_certificate(prepared, outcome.certificate, options)
        assert certified <= outcome.lower_bound
        assert (outcome.proof == "certificate") == (certified == outcome.cost)
    elif outcome.proof == "certificate":
        assert KIND.overfull(prepared, options)
    return outcome


@pytest.mark.parametrize("goal", Goal)
@pytest.mark.parametrize(("method", "seeds"), [("staged", 600), ("direct", 100)])
def test_optimum_equals_brute_force(goal, method, seeds):
    for seed in range(seeds):
        graph = random_graph(seed, goal)
        best, outcome = brute_force(graph), solve(graph, method=method)
        assert outcome.cost == best, seed
        assert outcome.status == ("infeasible" if best is None else "optimal"), seed
        assert best is None or not KIND.overfull(graph, PLAIN), seed


@pytest.mark.parametrize("goal", Goal)
def test_z3_finds_the_same_optimum_in_the_exact_model(goal):
    for seed in range(40):
        graph, budget = random_graph(seed, goal), Budget.of(60)
        best, model = brute_force(graph), KIND.exact_model(graph, PLAIN, budget)
        assert smt.decide(model, budget, below=best).satisfiable is False, seed
        if best is not None:
            assert smt.decide(model, budget, below=best + 1).satisfiable, seed
            relaxed = KIND.relaxed_model(graph, PLAIN, budget)
            assert smt.decide(relaxed, budget, below=best + 1).satisfiable, seed


@pytest.mark.parametrize("goal", Goal)
def test_heuristics_are_valid_and_never_beat_the_optimum(goal):
    for seed in range(200):
        graph = random_graph(seed, goal)
        for heuristic in KIND.heuristics(graph, PLAIN).values():
            if answer := heuristic():
                assert KIND.checked_cost(graph, answer, PLAIN) >= brute_force(graph), seed


@pytest.mark.parametrize(
    ("name", "chromatic", "spills"),
    [(f"{stem}.{n}", *known) for stem, all_ in DIMACS.items() for n, known in enumerate(all_, 1)],
)
def test_dimacs_optima(name, chromatic, spills):
    graph, _ = read_col(shared_path(f"targets/graphs/{name}.col"))
    outcome = solve(graph, registers=16)
    assert (outcome.cost, outcome.proof) == (spills, "certificate")
    assert solve(graph, registers=chromatic, spill=False).status == "optimal"
    short = solve(graph, registers=chromatic - 1, spill=False)
    assert (short.status, short.proof) == ("infeasible", "certificate")


@pytest.mark.parametrize(
    ("family", "chromatic"), [(cycle(9), 3), (mycielski(5), 5), (queens(6), 7)]
)
def test_graphs_that_need_more_registers_than_their_cliques(family, chromatic):
    fewest = solve(graph_of(*family, 12, goal=Goal.FEWEST_REGISTERS))
    assert (fewest.cost, fewest.status, fewest.proof) == (chromatic, "optimal", "solver")
    short = solve(graph_of(*family, chromatic - 1), spill=False)
    assert (short.status, short.proof) == ("infeasible", "z3")


def test_long_live_ranges_are_proved_by_a_certificate():
    outcome = solve(graph_of(*live_ranges(400, 12), 8))
    assert outcome.cost > 0
    assert outcome.proof == "certificate"


def test_an_odd_cycle_spills_its_cheapest_node():
    graph = graph_of(*cycle(7), 2)
    graph = replace(graph, nodes=tuple(Node(str(n), 3 if n == 4 else 9) for n in range(7)))
    outcome = solve(graph)
    assert (outcome.cost, outcome.status) == (3, "optimal")
    assert KIND.summarize(graph, outcome.answer).spilled == ("4",)
    assert solve(graph, minimize="values").cost == 1


def test_fewest_registers_becomes_fewest_spills_on_request():
    graph = graph_of(*complete(5), 3, goal=Goal.FEWEST_REGISTERS)
    assert solve(graph).infeasible
    assert solve(graph, minimize="values").cost == 2
    assert solve(graph, minimize="values", registers=1).cost == 4
    assert solve(graph, minimize="values", spill=False).infeasible


def test_registers_are_used_in_order():
    pin = Reservation("pin", ("r1",))
    graph = graph_of(*complete(3), 6, reservations=(pin,), goal=Goal.FEWEST_REGISTERS)
    assert solve(graph).answer.registers == {"0": "r0", "1": "r2", "2": "r3"}


@pytest.mark.parametrize("method", ["staged", "direct"])
def test_with_no_time_there_is_an_answer_but_no_false_claim(method):
    graph = graph_of(*mycielski(5), 4)
    outcome = solve(graph, seconds=0, method=method)
    assert (outcome.status, outcome.proof) == ("feasible", "none")
    assert solve(graph, seconds=0, method=method, spill=False).status == "unknown"


def test_an_easy_graph_imports_no_solver():
    script = """if True:
        import sys
        from minspill.ir.graph.graph import Goal
        from minspill.solver.budget import Budget
        from minspill.solver.graph.kind import explain, stages
        from tests.graphs.generator import complete, graph_of
        for registers, goal in (9, Goal.FEWEST_REGISTERS), (4, Goal.LEAST_SPILLED), (4, Goal.FIT):
            graph = graph_of(*complete(6), registers, goal=goal)
            assert stages.solve(graph, Budget.of(60)).proof == "certificate"
            explain(graph, Budget.of(60))
        assert not {"ortools", "z3"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_users_spill_list_or_map_is_completed():
    graph, budget = graph_of(*cycle(5), 2), Budget.of(60)
    answer = KIND.complete(graph, PLAIN, budget, spilled=("0", "2"))
    assert KIND.checked_cost(graph, answer, PLAIN) == 2
    answer = KIND.complete(graph, PLAIN, budget, assignment={"0": "r0", "1": 1})
    assert KIND.checked_cost(graph, answer, PLAIN) == 3
    for spilled, fault in ((), "do not fit"), (("x",), "no node x"):
        with pytest.raises(Rejected, match=fault):
            KIND.complete(graph, PLAIN, budget, spilled=spilled)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"registers": ()}, "--registers"),
        ({"registers": ("r0", "r0")}, "twice"),
        ({"nodes": (Node("0"), Node("0"))}, "twice"),
        ({"nodes": (Node("0", -1), Node("1"))}, "weights"),
        ({"nodes": (Node("0", register="r9"), Node("1"))}, "r9 is not declared"),
        ({"edges": (("0", "7"),)}, "7 is not declared"),
        ({"edges": (("0", "0"),)}, "itself"),
        ({"reservations": (Reservation("pin", ("r0",), ("7",)),)}, "7 is not declared"),
    ],
)
def test_a_malformed_graph_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        KIND.prepare(replace(graph_of(*complete(2), 2), **change), PLAIN)
