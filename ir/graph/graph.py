"""A conflict graph, and its answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from minspill.ir.errors import Location, location_field

Edge = tuple[str, str]  # two nodes that may not share a register


class Witness(NamedTuple):
    """A source line and what happens there, such as "`a` is written here while `b` is live"."""

    location: Location
    text: str


class Goal(StrEnum):
    LEAST_SPILLED = "least-spilled"  # the cost is the weight of the spilled nodes
    # Nothing is spilled, and the cost is the number of registers given to nodes that are not
    # precoloured. `--minimize values` turns it into the fewest nodes to spill.
    FEWEST_REGISTERS = "fewest-registers"
    FIT = "fit"  # nothing is spilled, and every answer costs 0


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    weight: int = 1  # the cost of spilling it
    allowed: tuple[str, ...] | None = None  # None: any register
    register: str | None = None  # precoloured: it has this one, reserved or not, and never spills
    spillable: bool = True
    location: Location = location_field()


@dataclass(frozen=True, slots=True)
class Reservation:
    """Takes registers away from nodes."""

    name: str  # in the user's words, such as the name of a pin
    registers: tuple[str, ...]
    nodes: tuple[str, ...] | None = None  # None: every node
    witnesses: tuple[Witness, ...] = field(default=(), compare=False, repr=False)
    releasable: bool = True  # an explanation may advise doing without it


@dataclass(frozen=True)
class ConflictGraph:
    name: str
    registers: tuple[str, ...]  # in order of preference; if empty, `--registers` makes them
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...] = ()
    # Several may bear one name, each with its own nodes and witnesses; they are released together.
    reservations: tuple[Reservation, ...] = ()
    goal: Goal = Goal.LEAST_SPILLED
    # For an edge as `edges` spells it: where one end is written while the other is live, then
    # where that other is next read.
    witnesses: Mapping[Edge, tuple[Witness, ...]] = field(
        default_factory=dict, compare=False, repr=False
    )
    # How an explanation words its repairs, and whether more registers are a possible one.
    spill_advice: str = field(default="spill {}", compare=False, repr=False)
    release_advice: str = field(default="release {}", compare=False, repr=False)
    extensible: bool = field(default=True, compare=False, repr=False)
    location: Location = location_field()

    @cached_property
    def node_named(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    def may_spill(self, node: Node) -> bool:
        return self.goal is Goal.LEAST_SPILLED and node.spillable and node.register is None

    def among(self, names: Iterable[str]) -> "ConflictGraph":
        """The subgraph of these nodes."""
        kept = set(names)
        reservations = (
            each
            if each.nodes is None
            else replace(each, nodes=tuple(name for name in each.nodes if name in kept))
            for each in self.reservations
        )
        return replace(
            self,
            nodes=tuple(node for node in self.nodes if node.name in kept),
            edges=tuple(edge for edge in self.edges if edge[0] in kept and edge[1] in kept),
            reservations=tuple(each for each in reservations if each.nodes != ()),
        )


@dataclass(frozen=True)
class Colouring:
    registers: Mapping[str, str]  # by node; a node that is absent is spilled
