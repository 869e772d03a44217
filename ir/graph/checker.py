"""Whether a colouring is valid, and what it costs. Shares nothing with the solver."""

from enum import StrEnum

from minspill.ir.errors import Rejected
from minspill.ir.graph.graph import Colouring, ConflictGraph, Goal, Node


class Fault(StrEnum):
    MALFORMED = "malformed colouring"
    NOT_ALLOWED = "register not allowed"
    PRECOLOURED = "precoloured node moved"
    RESERVED = "reserved register used"
    UNSPILLABLE = "unspillable node spilled"
    SHARED = "conflicting nodes share a register"


def check(graph: ConflictGraph, colouring: Colouring) -> None:
    """Raise `Rejected`, with a `Fault`, unless the colouring is valid."""
    given = colouring.registers
    for name in given:
        if name not in graph.node_named:
            raise Rejected(Fault.MALFORMED, f"there is no node {name}", graph.location)
    for node in graph.nodes:
        _check_node(graph, node, given.get(node.name))
    for reservation in graph.reservations:
        for name in given if reservation.nodes is None else reservation.nodes:
            node = graph.node_named[name]
            if node.register is None and given.get(name) in reservation.registers:
                detail = f"{name} is in {given[name]}, which {reservation.name} takes"
                raise Rejected(Fault.RESERVED, detail, node.location)
    for one, other in graph.edges:
        if one in given and given[one] == given.get(other):
            witnesses = graph.witnesses.get((one, other))
            where = witnesses[0].location if witnesses else graph.location
            raise Rejected(Fault.SHARED, f"{one} and {other} are both in {given[one]}", where)


def _check_node(graph: ConflictGraph, node: Node, register: str | None) -> None:
    if node.register is not None:
        if register != node.register:
            detail = f"{node.name} must be in {node.register}"
            raise Rejected(Fault.PRECOLOURED, detail, node.location)
    elif register is None:
        if not graph.may_spill(node):
            raise Rejected(Fault.UNSPILLABLE, node.name, node.location)
    elif register not in graph.registers or (
        node.allowed is not None and register not in node.allowed
    ):
        raise Rejected(Fault.NOT_ALLOWED, f"{node.name} cannot be in {register}", node.location)


def spilled_nodes(graph: ConflictGraph, colouring: Colouring) -> list[Node]:
    return [node for node in graph.nodes if node.name not in colouring.registers]


def registers_given(graph: ConflictGraph, colouring: Colouring) -> int:
    """How many registers hold nodes that are not precoloured."""
    given = colouring.registers.items()
    return len({register for name, register in given if graph.node_named[name].register is None})


def cost(graph: ConflictGraph, colouring: Colouring) -> int:
    if graph.goal is Goal.FEWEST_REGISTERS:
        return registers_given(graph, colouring)
    return sum(node.weight for node in spilled_nodes(graph, colouring))
