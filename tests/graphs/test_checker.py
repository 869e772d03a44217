from dataclasses import replace

import pytest

from minspill.ir.errors import Rejected
from minspill.ir.graph.checker import Fault, check
from minspill.ir.graph.graph import Colouring, ConflictGraph, Goal, Node, Reservation
from minspill.ir.options import Options
from minspill.models.certificate import DENOMINATOR
from minspill.solver.budget import Budget
from minspill.solver.graph.kind import KIND
from tests.graphs.generator import complete, graph_of

GRAPH = ConflictGraph(
    "g",
    ("r0", "r1", "r2", "r3"),
    (Node("a", register="r3"), Node("b", allowed=("r0",)), Node("c", spillable=False), Node("d")),
    (("b", "c"),),
    (Reservation("everywhere", ("r3",)), Reservation("here", ("r2",), ("c",))),
)
VALID = {"a": "r3", "b": "r0", "c": "r1"}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"z": "r0"}, Fault.MALFORMED),
        ({"b": "r2"}, Fault.NOT_ALLOWED),
        ({"d": "r9"}, Fault.NOT_ALLOWED),
        ({"a": "r0"}, Fault.PRECOLOURED),
        ({"a": None}, Fault.PRECOLOURED),
        ({"d": "r3"}, Fault.RESERVED),
        ({"c": "r2"}, Fault.RESERVED),
        ({"c": None}, Fault.UNSPILLABLE),
        ({"c": "r0"}, Fault.SHARED),
    ],
)
def test_each_fault_is_rejected(change, fault):
    check(GRAPH, Colouring(VALID))
    with pytest.raises(Rejected) as caught:
        check(GRAPH, Colouring({node: r for node, r in (VALID | change).items() if r}))
    assert caught.value.fault == fault


@pytest.mark.parametrize("goal", [Goal.FIT, Goal.FEWEST_REGISTERS])
def test_some_goals_forbid_every_spill(goal):
    with pytest.raises(Rejected, match=Fault.UNSPILLABLE):
        check(replace(GRAPH, goal=goal), Colouring(VALID))


@pytest.mark.parametrize("data", [None, [], {}, {"registers": []}, {"registers": {"a": 1}}])
def test_a_malformed_answer_is_rejected(data):
    with pytest.raises(Rejected):
        KIND.decode(GRAPH, data)


def test_a_tampered_certificate_proves_less_or_is_rejected():
    size, edges = complete(4)
    graph = graph_of(size + 1, [*edges, (0, 4)], 2)
    certificate = KIND.solve(graph, Options(), Budget.of(60)).certificate

    def bound(**change):
        return KIND.verify_certificate(graph, replace(certificate, **change), Options())

    assert bound() == 2
    assert bound(multipliers={"clique:0": 5 * DENOMINATOR}) < 2
    assert bound(model="cliques/0") is None
    for clique in "01234", "01233", "0123x":
        with pytest.raises(Rejected, match="clique"):
            bound(witness=(tuple(clique),))
