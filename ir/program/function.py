"""A function: blocks of instructions over named values. SSA is allowed, not required."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from minspill.ir.errors import Location, location_field
from minspill.ir.program.machine import Machine
from minspill.ir.walks import reverse_postorder


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    register_class: str
    splittable: bool = True  # otherwise it keeps one register, or one slot, all its life
    spillable: bool = True  # otherwise it is never in memory; it may still be recomputed
    shape: str | None = None  # a register holds it only while configured with this shape
    slot: str | None = None  # values that name the same slot group may hand a slot on
    location: Location = location_field()

    @property
    def group(self) -> str:
        return self.slot or self.name


class Access(StrEnum):
    USE = "use"
    DEF = "def"
    MODIFY = "modify"  # read and written in one place, as by a partial write


@dataclass(frozen=True, slots=True)
class InMemory:
    """An operand may be a slot of this tier, at a price."""

    tier: str
    cost: int = 0
    only: bool = False  # no register will do


@dataclass(frozen=True, slots=True)
class Operand:
    value: str
    access: Access = Access.USE
    within: str | None = None  # a class, or one fixed register
    tied: int | None = None  # on a def: the index of the use whose register it overwrites
    early: bool = False  # on a def: written before the uses are read
    memory: InMemory | None = None
    settled: bool = False  # on a use: its register, slow or not, was not written just before
    blind: bool = False  # on a modify: the old value only stays, so it needs no port and no wait

    @property
    def reads(self) -> bool:
        return self.access is not Access.DEF

    @property
    def writes(self) -> bool:
        return self.access is not Access.USE


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to make a definition's value again, from no other value, into any register of its class.

    Definitions with one key give the same value, so a name stays recomputable where they meet.
    The definition itself may be deleted, which earns its cost back only with `credit`.
    """

    key: str
    cost: int = 1
    credit: bool = False


@dataclass(frozen=True, slots=True)
class Instruction:
    opcode: str
    operands: tuple[Operand, ...] = ()
    clobbers: tuple[str, ...] = ()  # lost after the uses are read, before the defs are written
    copy: bool = False  # (def, use): a second name for a value, which needs no code of its own
    recipe: Recipe | None = None  # on an instruction whose only operand is a def
    spoils: tuple[str, ...] = ()  # recipe keys that no longer give their earlier values
    glued: bool = False  # no code may go right before it
    terminator: bool = False  # no code may go after it in its block
    distinct: bool = False  # no two operands are read from one register
    unconfigures: bool = False  # no register has a shape afterwards
    forgets: tuple[str, ...] = ()  # run-time shapes that change here, and are not legal after
    allows: tuple[str, ...] = ()  # run-time shapes that may be configured from here on
    location: Location = location_field()

    @property
    def silent(self) -> bool:
        """Whether it emits no code, so that its neighbours are adjacent."""
        return self.copy or (self.recipe is not None and not self.recipe.cost)


@dataclass(frozen=True, slots=True)
class Edge:
    target: str
    arguments: tuple[str, ...] = ()  # copied in parallel to the target's parameters
    weight: float | None = None  # relative to the block's other edges; None: estimate it
    frequency: int = 0
    splittable: bool = True  # code may go on it
    stands_for: str | None = None  # the successor that a profile names, if not `target`


@dataclass(frozen=True, slots=True)
class Block:
    name: str
    instructions: tuple[Instruction, ...] = ()
    edges: tuple[Edge, ...] = ()
    parameters: tuple[str, ...] = ()
    frequency: int = 0
    location: Location = location_field()

    def open_gaps(self) -> list[bool]:
        """Whether code may go before each instruction, and, last, at the end."""
        gaps = []
        ended = False
        for instruction in self.instructions:
            gaps.append(not (ended or instruction.glued))
            ended = ended or instruction.terminator
        return [*gaps, not ended]


@dataclass(frozen=True)
class Function:
    """The first block is the entry. Where its frequency is 0, all frequencies are estimated."""

    name: str
    machine: Machine
    values: tuple[Value, ...]
    blocks: tuple[Block, ...]
    runtime_shapes: tuple[str, ...] = ()  # legal only where allowed; all others always are
    location: Location = location_field()

    @cached_property
    def value_named(self) -> dict[str, Value]:
        return {value.name: value for value in self.values}

    @cached_property
    def block_named(self) -> dict[str, Block]:
        return {block.name: block for block in self.blocks}

    @cached_property
    def recipe_named(self) -> dict[str, Recipe]:
        recipes = (each.recipe for block in self.blocks for each in block.instructions)
        return {recipe.key: recipe for recipe in recipes if recipe}

    @property
    def size(self) -> int:
        return sum(len(block.instructions) for block in self.blocks)

    def shares(self, instruction: Instruction) -> bool:
        """Whether this is a copy whose names may share a place.

        A copy to or from an unsplittable value is instead a def tied to its use.
        """
        return instruction.copy and all(
            self.value_named[operand.value].splittable for operand in instruction.operands
        )

    def reverse_postorder(self) -> list[Block]:
        """The reachable blocks, each before its successors except along back edges."""
        named = self.block_named
        order = reverse_postorder(self.blocks[0].name, lambda b: [e.target for e in named[b].edges])
        return [named[name] for name in order]
