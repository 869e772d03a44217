from dataclasses import replace
from itertools import combinations

import pytest

from minspill.ir.errors import Location
from minspill.ir.graph.graph import Goal, Node, Reservation, Witness
from minspill.solver.budget import Budget
from minspill.solver.graph.explain import explain
from tests.graphs.generator import brute_force, complete, cycle, graph_of, mycielski, random_graph


def fits(graph):
    return brute_force(replace(graph, goal=Goal.FIT)) is not None


def released(graph, names):
    kept = (each for each in graph.reservations if not (each.releasable and each.name in names))
    return replace(graph, reservations=tuple(kept))


def least(names, works):
    sizes = range(len(names) + 1)
    return next((n for n in sizes if any(map(works, combinations(names, n)))), None)


def assert_minimal(graph, conflict):
    named = {note.text.split()[0] for note in conflict.notes if " takes " in note.text}
    core = graph.among(conflict.values)
    core = replace(core, reservations=tuple(r for r in core.reservations if r.name in named))
    assert conflict.minimal
    assert not fits(core)
    for name in conflict.values:
        assert fits(core.among(set(conflict.values) - {name}))
    for name in named:
        assert fits(replace(core, reservations=[r for r in core.reservations if r.name != name]))


def assert_smallest(graph, repairs):
    subjects = {repair.action: repair.subjects for repair in repairs}
    everyone = set(graph.node_named)
    changes = {
        "spill": (
            [node.name for node in graph.nodes if node.spillable and not node.register],
            lambda names: fits(graph.among(everyone - set(names))),
        ),
        "release": (
            sorted({each.name for each in graph.reservations}),
            lambda names: fits(released(graph, names)),
        ),
    }
    for action, (candidates, works) in changes.items():
        assert least(candidates, works) == (len(subjects[action]) if action in subjects else None)
        assert action not in subjects or works(subjects[action])
    if "add-registers" in subjects:
        extra = tuple(f"x{n}" for n in range(int(*subjects["add-registers"])))
        assert fits(replace(graph, registers=graph.registers + extra))
        assert not fits(replace(graph, registers=graph.registers + extra[1:]))


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_conflicts_are_minimal_and_repairs_smallest(first):
    for seed in range(first, first + 50):
        graph = random_graph(seed, Goal.FIT)
        explanation = explain(graph, Budget.of(60))
        assert explanation.fits == fits(graph), seed
        if not explanation.fits:
            assert_minimal(graph, explanation.conflict)
            assert_smallest(graph, explanation.repairs)


def test_an_odd_cycle_is_named_in_order():
    size, edges = cycle(5)
    explanation = explain(graph_of(size + 1, [*edges, (0, 5)], 2), Budget.of(60))
    assert explanation.conflict.message.startswith("0, 1, 2, 3 and 4 conflict in a cycle of odd")
    assert [repair.action for repair in explanation.repairs] == ["spill", "add-registers"]


def test_a_conflict_with_no_triangle():
    conflict = explain(graph_of(*mycielski(4), 3), Budget.of(60)).conflict
    assert (len(conflict.values), conflict.minimal) == (11, True)


def test_an_exhausted_pool_shows_what_took_the_rest():
    pins = tuple(
        Reservation(f"pin{n}", (f"r{n}",), witnesses=(Witness(Location("a.c", n + 1), "pinned"),))
        for n in range(24)
    )
    graph = graph_of(*complete(43), 64, reservations=pins, extensible=False)
    explanation = explain(replace(graph, spill_advice="park {}"), Budget.of(60))
    assert "41 values" in explanation.conflict.message
    assert sum(note.text == "pinned" for note in explanation.conflict.notes) == 24
    spill, release = explanation.repairs
    assert (len(spill.subjects), len(release.subjects)) == (3, 3)
    assert spill.message.startswith("park ")


def test_what_cannot_fit_at_all_comes_first():
    graph = graph_of(*complete(5), 2)
    fixed = (Node("3", register="r1"), Node("4", register="r1"))
    explanation = explain(replace(graph, nodes=graph.nodes[:3] + fixed), Budget.of(60))
    assert explanation.conflict.message == "3 and 4 conflict, yet both must be in r1"
    assert not explanation.repairs


def test_out_of_time_is_no_answer():
    assert explain(graph_of(*mycielski(5), 4), Budget.of(0)).fits is None
