"""Validate a conflict graph and apply the user's options to it."""

from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import chain

from minspill.ir.errors import InputError, Location
from minspill.ir.graph.graph import ConflictGraph, Goal
from minspill.ir.options import Options

MAX_NODES = 50_000
MAX_EDGES = 5_000_000
MAX_REGISTERS = 4096
MAX_WEIGHT = 2**44  # so that the weights of all nodes sum within the solvers' 64 bits


def prepare(graph: ConflictGraph, options: Options) -> ConflictGraph:
    if not graph.registers:
        graph = replace(graph, registers=_numbered(options.registers, graph.location))
    validate(graph)
    if options.registers is not None and options.registers < len(graph.registers):
        graph = _limited(graph, options.registers)
    if not options.spill:
        return replace(graph, goal=Goal.FIT) if graph.goal is Goal.LEAST_SPILLED else graph
    if options.minimize == "values" and graph.goal is not Goal.FIT:
        nodes = tuple(replace(node, weight=1) for node in graph.nodes)
        return replace(graph, nodes=nodes, goal=Goal.LEAST_SPILLED)
    return graph


def validate(graph: ConflictGraph) -> None:
    """Raise `InputError` at the first fault."""
    for what, count, limit in (
        ("nodes", len(graph.nodes), MAX_NODES),
        ("edges", len(graph.edges), MAX_EDGES),
        ("registers", len(graph.registers), MAX_REGISTERS),
    ):
        if count > limit:
            raise InputError(graph.location, f"{count:,} {what} are over the limit of {limit:,}")
    registers = set(graph.registers)
    if len(registers) < len(graph.registers):
        raise InputError(graph.location, "a register is declared twice")
    names: set[str] = set()
    for node in graph.nodes:
        if node.name in names:
            raise InputError(node.location, f"node {node.name} is declared twice")
        names.add(node.name)
        if not 0 <= node.weight <= MAX_WEIGHT:
            raise InputError(node.location, f"weights must be between 0 and {MAX_WEIGHT}")
        fixed = () if node.register is None else (node.register,)
        _require("register", (*(node.allowed or ()), *fixed), registers, node.location)
    _require("node", chain.from_iterable(graph.edges), names, graph.location)
    for one, other in graph.edges:
        if one == other:
            raise InputError(graph.node_named[one].location, f"node {one} conflicts with itself")
    for reservation in graph.reservations:
        _require("register", reservation.registers, registers, graph.location)
        _require("node", reservation.nodes or (), names, graph.location)


def _require(what: str, names: Iterable[str], declared: Container[str], where: Location) -> None:
    for name in names:
        if name not in declared:
            raise InputError(where, f"{what} {name} is not declared")


def _numbered(count: int | None, where: Location) -> tuple[str, ...]:
    if count is None:
        raise InputError(where, "a graph has no registers of its own: give --registers")
    if not 0 <= count <= MAX_REGISTERS:
        raise InputError(where, f"--registers must be between 0 and {MAX_REGISTERS}")
    return tuple(f"r{number}" for number in range(count))


def _limited(graph: ConflictGraph, count: int) -> ConflictGraph:
    """Keep `count` registers, those of precoloured nodes first."""
    fixed = {node.register for node in graph.nodes}
    kept = set(sorted(graph.registers, key=lambda name: name not in fixed)[:count])
    return replace(graph, registers=tuple(name for name in graph.registers if name in kept))
