"""The answer for a function: a place for every operand, and the code to insert."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Slot(NamedTuple):
    tier: str
    number: int

    def __str__(self) -> str:
        return f"{self.tier}[{self.number}]"


Place = str | Slot  # a string is a register's name


class Gap(NamedTuple):
    """Before instruction `position` of a block (past the last: at its end), or on that edge."""

    block: str
    position: int
    on_edge: bool = False


@dataclass(frozen=True, slots=True)
class Load:
    value: str
    slot: Slot
    register: str


@dataclass(frozen=True, slots=True)
class Store:
    """On an edge, `value` may be a parameter of the target, standing for its argument."""

    value: str
    register: str
    slot: Slot


@dataclass(frozen=True, slots=True)
class Recompute:
    value: str
    key: str
    register: str


@dataclass(frozen=True, slots=True)
class Move:
    value: str
    source: str
    target: str


@dataclass(frozen=True, slots=True)
class Shuffle:
    """Moves made in parallel. They may form cycles."""

    moves: tuple[Move, ...]


@dataclass(frozen=True, slots=True)
class Configure:
    """Give these registers these shapes, and the rest none. Every shaped value is lost."""

    shapes: tuple[tuple[str, str], ...]  # (register, shape)


@dataclass(frozen=True, slots=True)
class Wait:
    """An instruction that does nothing, between a write and a read that must not be adjacent."""


Edit = Load | Store | Recompute | Shuffle | Configure | Wait


@dataclass(frozen=True)
class Allocation:
    # For each block, for each instruction, a place for each operand. None marks an instruction
    # that is gone: a deleted recomputable definition, or a copy whose names share.
    # No copy needs code of its own: the two places of one that has them are the same.
    operands: Mapping[str, tuple[tuple[Place, ...] | None, ...]]
    edits: Mapping[Gap, tuple[Edit, ...]] = field(default_factory=dict)
    # The one place of each unsplittable value. One that is absent is recomputed for every use.
    homes: Mapping[str, Place] = field(default_factory=dict)

    def slots(self) -> set[Slot]:
        """Every slot that it names."""
        places = [p for block in self.operands.values() for each in block for p in each or ()]
        places += self.homes.values()
        places += (
            e.slot for gap in self.edits.values() for e in gap if isinstance(e, Load | Store)
        )
        return {place for place in places if isinstance(place, Slot)}
