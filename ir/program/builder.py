"""Make a machine and a function step by step, leaving out whatever has a default.

    machine = MachineBuilder("tiny").register_class("gpr", ["r0", "r1"]).build()
    f = FunctionBuilder("sum", machine)
    f.add("input", "a").add("input", "b").add("add", "c", ["a", "b"])
    f.add("return", uses=Operand("c", within="r0"))
    function = f.build()

Wherever a list is taken, a single name or operand will do. Nothing is validated until it is solved.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self, TypedDict, Unpack

from minspill.ir.errors import NOWHERE, InputError, Location
from minspill.ir.program.function import (
    Access,
    Block,
    Edge,
    Function,
    Instruction,
    Operand,
    Recipe,
    Value,
)
from minspill.ir.program.machine import Machine, Register, RegisterClass, Tier, Transfer

DEFAULT_TIER = "stack"
ENTRY = "entry"

Names = str | Iterable[str]
Operands = str | Operand | Iterable[str | Operand]


class Rules(TypedDict, total=False):
    """The fields of an `Instruction` besides its opcode and operands."""

    clobbers: tuple[str, ...]
    copy: bool
    recipe: Recipe | None
    spoils: tuple[str, ...]
    glued: bool
    terminator: bool
    distinct: bool
    unconfigures: bool
    forgets: tuple[str, ...]
    allows: tuple[str, ...]
    location: Location


class Terms(TypedDict, total=False):
    """The fields of a `Transfer` besides its tier."""

    load: int
    store: int
    load_clobbers: tuple[str, ...]
    store_clobbers: tuple[str, ...]
    other_store: int
    other_store_clobbers: tuple[str, ...]


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _operands(operands: Operands) -> list[Operand]:
    listed = [operands] if isinstance(operands, str | Operand) else operands
    return [Operand(each) if isinstance(each, str) else each for each in listed]


class MachineBuilder:
    """With `memory`, a machine that is given no tier gets an unbounded stack."""

    def __init__(
        self,
        name: str,
        *,
        ports: Names = (),
        slow: str | None = None,
        move_cost: int = 0,
        configure_cost: int = 0,
        memory: bool = True,
    ) -> None:
        self._machine = Machine(name, (), (), (), _names(ports), move_cost, configure_cost, slow)
        self._memory = memory
        self._registers: list[Register] = []
        self._classes: list[RegisterClass] = []
        self._tiers: list[tuple[Tier, Transfer]] = []
        self._transfers: dict[str, list[Transfer]] = {}

    def register(self, names: Names, *, units: Names = (), first_use: int = 0) -> Self:
        """Needed only for registers that overlap others, or cost something to use."""
        shared = _names(units)
        self._registers += [Register(name, shared, first_use) for name in _names(names)]
        return self

    def register_class(
        self, name: str, registers: Names, *, moves: bool = True, memory: bool = True, size: int = 1
    ) -> Self:
        """The first class is the default. With `memory` it may use every tier."""
        self._classes.append(RegisterClass(name, _names(registers), (), moves, size))
        if not memory:
            self._transfers.setdefault(name, [])
        return self

    def tier(
        self,
        name: str,
        *,
        capacity: int | None = None,
        lock: str | None = None,
        lock_cost: int = 0,
        hosts: Names = (),
        per_host: int | None = None,
        last_resort: bool = False,
        **terms: Unpack[Terms],
    ) -> Self:
        """The terms are those of every class that is given no transfer of its own."""
        tier = Tier(name, capacity, lock, lock_cost, _names(hosts), per_host, last_resort)
        self._tiers.append((tier, Transfer(name, **terms)))
        return self

    def transfer(self, register_class: str, tier: str, **terms: Unpack[Terms]) -> Self:
        """A class that is given any transfers has only those."""
        if all(each.name != register_class for each in self._classes):
            raise InputError(NOWHERE, f"there is no class {register_class} yet")
        self._transfers.setdefault(register_class, []).append(Transfer(tier, **terms))
        return self

    def build(self) -> Machine:
        tiers = self._tiers or [(Tier(DEFAULT_TIER), Transfer(DEFAULT_TIER))] * self._memory
        everywhere = [transfer for _, transfer in tiers]
        declared = {register.name for register in self._registers}
        mentioned = dict.fromkeys(name for each in self._classes for name in each.registers)
        return replace(
            self._machine,
            registers=(*self._registers, *(Register(n) for n in mentioned if n not in declared)),
            classes=tuple(
                replace(each, transfers=tuple(self._transfers.get(each.name, everywhere)))
                for each in self._classes
            ),
            tiers=tuple(tier for tier, _ in tiers),
        )


def mentions(blocks: Iterable[Block]) -> Iterator[tuple[str, Location]]:
    """Every occurrence of a value's name, in the order of the text."""
    for block in blocks:
        for name in block.parameters:
            yield name, block.location
        for instruction in block.instructions:
            for operand in instruction.operands:
                yield operand.value, instruction.location
        for edge in block.edges:
            for name in edge.arguments:
                yield name, block.location


class FunctionBuilder:
    """Instructions and edges go to the latest block, or to an entry block made for them."""

    def __init__(
        self,
        name: str,
        machine: Machine,
        *,
        runtime_shapes: Names = (),
        location: Location = NOWHERE,
    ) -> None:
        self._function = Function(name, machine, (), (), _names(runtime_shapes), location)
        self._values: list[Value] = []
        self._blocks: list[tuple[Block, list[Instruction], list[Edge]]] = []

    def value(
        self,
        names: Names,
        *,
        register_class: str | None = None,
        splittable: bool = True,
        spillable: bool = True,
        shape: str | None = None,
        slot: str | None = None,
        location: Location = NOWHERE,
    ) -> Self:
        """Needed only for values that are not plain members of the machine's first class."""
        chosen = self._default_class() if register_class is None else register_class
        self._values += [
            Value(name, chosen, splittable, spillable, shape, slot, location)
            for name in _names(names)
        ]
        return self

    def block(
        self, name: str, parameters: Names = (), *, frequency: int = 0, location: Location = NOWHERE
    ) -> Self:
        self._blocks.append((Block(name, (), (), _names(parameters), frequency, location), [], []))
        return self

    def add(
        self, opcode: str, defs: Operands = (), uses: Operands = (), **rules: Unpack[Rules]
    ) -> Self:
        """Operands are numbered, for `Operand.tied`, from the first of `defs`."""
        written = [replace(each, access=Access.DEF) for each in _operands(defs)]
        return self.append(Instruction(opcode, (*written, *_operands(uses)), **rules))

    def copy(self, target: str, source: str) -> Self:
        return self.add("copy", target, source, copy=True)

    def append(self, instruction: Instruction) -> Self:
        self._latest()[1].append(instruction)
        return self

    def edge(
        self,
        target: str,
        arguments: Names = (),
        *,
        weight: float | None = None,
        frequency: int = 0,
        splittable: bool = True,
        stands_for: str | None = None,
    ) -> Self:
        edge = Edge(target, _names(arguments), weight, frequency, splittable, stands_for)
        self._latest()[2].append(edge)
        return self

    def build(self) -> Function:
        self._latest()
        blocks = tuple(
            replace(block, instructions=tuple(instructions), edges=tuple(edges))
            for block, instructions, edges in self._blocks
        )
        values = list(self._values)
        known = {value.name for value in values}
        for name, location in mentions(blocks):
            if name not in known:
                known.add(name)
                values.append(Value(name, self._default_class(), location=location))
        return replace(self._function, values=tuple(values), blocks=blocks)

    def _latest(self) -> tuple[Block, list[Instruction], list[Edge]]:
        if not self._blocks:
            self.block(ENTRY, location=self._function.location)
        return self._blocks[-1]

    def _default_class(self) -> str:
        machine = self._function.machine
        if not machine.classes:
            raise InputError(self._function.location, f"machine {machine.name} has no class")
        return machine.classes[0].name
