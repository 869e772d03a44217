"""A conflict graph in numbers. A set of nodes or registers is an integer with a bit for each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from minspill.ir.graph.graph import Colouring, ConflictGraph

SPILLED = -1
Colours = list[int]  # for each node, a register's number or SPILLED


def mask_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in members)


def members_of(mask: int) -> Iterator[int]:
    """In ascending order."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def lowest(mask: int) -> int:
    """The first member; SPILLED if there is none."""
    return (mask & -mask).bit_length() - 1


@dataclass(frozen=True)
class Instance:
    names: Sequence[str]
    neighbours: Sequence[Sequence[int]]  # ascending
    domains: Sequence[int]  # the registers that each node may have
    weights: Sequence[int | None]  # None: it may not spill

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def adjacent(self) -> list[int]:
        return [mask_of(each) for each in self.neighbours]

    @cached_property
    def penalties(self) -> list[int]:
        """The weights, with a node that may not spill dearer than all that may."""
        prohibitive = sum(weight or 0 for weight in self.weights) + 1
        return [prohibitive if weight is None else weight for weight in self.weights]

    @cached_property
    def interchangeable(self) -> list[list[int]]:
        """The registers, in groups that no node tells apart."""
        domains = set(self.domains)
        groups: dict[tuple[int, ...], list[int]] = {}
        for register in members_of(reduce(or_, domains, 0)):
            groups.setdefault(tuple(d >> register & 1 for d in domains), []).append(register)
        return list(groups.values())

    def palette(self, nodes: Iterable[int]) -> int:
        """The registers that any of these nodes may have."""
        return reduce(or_, map(self.domains.__getitem__, nodes), 0)

    def cost(self, colours: Colours) -> int:
        return sum(w for w, colour in zip(self.penalties, colours, strict=True) if colour < 0)

    def among(self, nodes: Sequence[int]) -> "Instance":
        """The subgraph of these ascending nodes, numbered by their positions."""
        if len(nodes) == len(self):
            return self
        position = {node: number for number, node in enumerate(nodes)}
        return Instance(
            [self.names[node] for node in nodes],
            [[position[n] for n in self.neighbours[node] if n in position] for node in nodes],
            [self.domains[node] for node in nodes],
            [self.weights[node] for node in nodes],
        )


def register_mask(graph: ConflictGraph, names: Iterable[str]) -> int:
    wanted = set(names)
    return mask_of(number for number, name in enumerate(graph.registers) if name in wanted)


def instance_of(graph: ConflictGraph) -> Instance:
    """The nodes that have a choice. Reservations and precoloured nodes only narrow their domains.

    A precoloured node stays, with no register to have, if a neighbour is precoloured alike.
    """
    everything = (1 << len(graph.registers)) - 1
    for reservation in graph.reservations:
        if reservation.nodes is None:
            everything &= ~register_mask(graph, reservation.registers)
    domains = {
        node.name: everything & (-1 if node.allowed is None else register_mask(graph, node.allowed))
        for node in graph.nodes
        if node.register is None
    }
    for reservation in graph.reservations:
        taken = register_mask(graph, reservation.registers)
        for name in domains.keys() & (reservation.nodes or ()):
            domains[name] &= ~taken
    fixed = {node.name: node.register for node in graph.nodes if node.register is not None}
    for edge in graph.edges if fixed else ():
        for one, other in (edge, edge[::-1]):
            if one in fixed and other not in fixed:
                domains[other] &= ~register_mask(graph, [fixed[one]])
            elif one in fixed and fixed[one] == fixed[other]:
                domains[other] = 0
    number = {name: position for position, name in enumerate(domains)}
    neighbours: list[list[int]] = [[] for _ in domains]
    for one, other in graph.edges:
        if one in number and other in number:
            neighbours[number[one]].append(number[other])
            neighbours[number[other]].append(number[one])
    nodes = [graph.node_named[name] for name in domains]
    return Instance(
        list(domains),
        [sorted(set(each)) for each in neighbours],
        list(domains.values()),
        [node.weight if graph.may_spill(node) else None for node in nodes],
    )


def colouring_of(graph: ConflictGraph, instance: Instance, colours: Colours) -> Colouring:
    pairs = zip(instance.names, colours, strict=True)
    given = {name: graph.registers[colour] for name, colour in pairs if colour != SPILLED}
    placed = ((node.name, given.get(node.name, node.register)) for node in graph.nodes)
    return Colouring({name: register for name, register in placed if register is not None})


def merge_twins(instance: Instance) -> tuple[Instance, list[int]]:
    """One node for all that have the same neighbours and domain; and each node's number there.

    Twins do not conflict with each other, so if one has a register, all may as well have it.
    """
    groups: dict[tuple[int, ...], list[int]] = {}
    for node, neighbours in enumerate(instance.neighbours):
        groups.setdefault((instance.domains[node], *neighbours), []).append(node)
    merged_as = [0] * len(instance)
    weights: list[int | None] = []
    for number, twins in enumerate(groups.values()):
        for node in twins:
            merged_as[node] = number
        finite = [weight for node in twins if (weight := instance.weights[node]) is not None]
        weights.append(sum(finite) if len(finite) == len(twins) else None)
    first = instance.among([twins[0] for twins in groups.values()])
    return Instance(first.names, first.neighbours, first.domains, weights), merged_as
