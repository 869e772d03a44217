"""From an LLVM function to the program to allocate, with what the writer needs to go back."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from minspill.frontends.amx.effects import Effects, Objects
from minspill.frontends.amx.flow import Flow
from minspill.frontends.amx.intrinsics import DOTS, LOADS, STORE, ZERO, Operation
from minspill.frontends.amx.shapes import WHOLE, Shape
from minspill.frontends.amx.syntax import BasicBlock, Definition, Module, Statement
from minspill.frontends.amx.tiles import Tiles
from minspill.frontends.amx.weights import branch_weights
from minspill.frontends.target import Diagnostic
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.program.function import (
    Access,
    Block,
    Edge,
    Function,
    InMemory,
    Instruction,
    Operand,
    Recipe,
    Value,
)
from minspill.ir.program.liveness import liveness
from minspill.ir.program.machine import Machine, Register, RegisterClass, Tier, Transfer

LOAD_COST, STORE_COST, CONFIGURE_COST = 8, 16, 204
REGISTERS = tuple(f"tmm{number}" for number in range(8))
MACHINE = Machine(
    "amx",
    tuple(map(Register, REGISTERS)),
    (RegisterClass("tile", REGISTERS, (Transfer("stack", LOAD_COST, STORE_COST),), moves=False),),
    (Tier("stack"),),
    configure_cost=CONFIGURE_COST,
)

# Opcodes beside the intrinsics' own. A slot always has the layout of the largest shape.
CALL, WRITE, SHAPE = "call", "write", "shape"  # they stand for ordinary statements
WIDEN = "widen"  # store a tile into a cleared slot, which can then be read in any shape
NARROW = "narrow"  # load part of a slot
IMPORT, EXPORT = "import", "export"  # copy a vector into a slot, or out of one


class Step(NamedTuple):
    """An instruction, with its place in the source and the source text that it needs."""

    instruction: Instruction
    before: Statement
    text: tuple[str, ...] = ()  # a pointer and a stride, or a vector's type and name
    written: Objects = frozenset()


@dataclass
class Lowered:
    flow: Flow
    tiles: Tiles
    function: Function = field(init=False)
    steps: dict[str, list[Step]] = field(default_factory=dict)  # for each of its blocks
    edge_blocks: dict[str, tuple[str, str]] = field(default_factory=dict)  # with the edge of each
    shapes: dict[str, Shape] = field(default_factory=dict)
    recipes: dict[str, Step] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)


def lower(module: Module, definition: Definition, options: Options) -> Lowered:
    return _Lowering(module, definition, options).run()


class _Lowering:
    def __init__(self, module: Module, definition: Definition, options: Options) -> None:
        self.module = module
        self.definition = definition
        self.flow = Flow(definition)
        self.effects = Effects(module, self.flow)
        self.tiles = Tiles(self.flow, self.effects)
        self.result = Lowered(self.flow, self.tiles)
        self.recomputes = options.remat
        self.load_cost, self.store_cost = (options.weights or (LOAD_COST, STORE_COST))[:2]
        self.values: dict[str, Value] = {}
        self.symbols: dict[Shape, str] = {}
        self.steps: list[Step] = []
        self.converted: dict[tuple[str, Shape], str] = {}  # within the current block

    def run(self) -> Lowered:
        for name, shape in self.tiles.shapes.items():
            self.declare(name, shape, self.definition.defining[name].location)
        changes = self.shape_changes()
        blocks = [b for each in self.flow.blocks.values() for b in self.lower_block(each, changes)]
        self.result.function = Function(
            self.definition.name,
            MACHINE,
            tuple(self.values.values()),
            tuple(blocks),
            tuple(symbol for symbols in changes.values() for symbol in symbols),
            self.definition.location,
        )
        self.resolve_writes()
        return self.result

    # Values and shapes

    def symbol(self, shape: Shape) -> str:
        symbol = self.symbols.setdefault(shape, str(shape))
        self.result.shapes[symbol] = shape
        return symbol

    def declare(self, name: str, shape: Shape, location: Location) -> str:
        self.values[name] = Value(name, "tile", shape=self.symbol(shape), location=location)
        return name

    def temporary(self, after: str, shape: Shape, location: Location) -> str:
        name = f"{after if after.startswith('%') else '%constant'}.{len(self.values)}"
        while name in self.definition.defining:
            name += "_"
        return self.declare(name, shape, location)

    def shape_changes(self) -> dict[Statement, list[str]]:
        """The shapes that have a new value just before each statement."""
        order = {statement: index for index, statement in enumerate(self.flow.home)}
        reads = [shape for each in self.tiles.operations.values() for _, shape in each.reads]
        changes: dict[Statement, list[str]] = {}
        for shape in dict.fromkeys([*self.tiles.shapes.values(), *reads]):
            if inputs := [each for each in map(self.flow.producer, shape.inputs) if each]:
                place = self.flow.first_after(max(inputs, key=order.__getitem__))
                changes.setdefault(place, []).append(self.symbol(shape))
        return changes

    # Blocks

    def lower_block(self, block: BasicBlock, changes: dict[Statement, list[str]]) -> list[Block]:
        branch = block.terminator
        if branch.opcode in ("catchswitch", "catchret", "cleanupret"):
            raise InputError(branch.location, f"{branch.opcode} is not supported beside tiles")
        self.begin(block.label)
        for statement in block.statements:
            if symbols := tuple(changes.get(statement, ())):
                self.add(Instruction(SHAPE, forgets=symbols, allows=symbols), statement)
            if statement in self.tiles.operations:
                self.lower_operation(statement, self.tiles.operations[statement])
            elif statement.result not in self.tiles.virtual:
                self.lower_ordinary(statement)
        weights = branch_weights(self.module, self.flow, block)
        edges, extra = [], []
        for target in self.flow.successors[block.label]:
            edge, between = self.lower_edge(block, target)
            edges.append(replace(edge, weight=weights.get(target)))
            extra += between
        return [self.block(block.label, edges, self.parameters(block), block.location), *extra]

    def begin(self, name: str) -> None:
        self.steps = self.result.steps[name] = []
        self.converted = {}

    def block(self, name: str, edges: list[Edge], phis: list[str], location: Location) -> Block:
        instructions = tuple(step.instruction for step in self.result.steps[name])
        return Block(name, instructions, tuple(edges), tuple(phis), location=location)

    def parameters(self, block: BasicBlock) -> list[str]:
        phis = (each.result for each in block.statements if each.opcode == "phi")
        return [name for name in phis if name and name in self.tiles.shapes]

    def lower_edge(self, block: BasicBlock, target: str) -> tuple[Edge, list[Block]]:
        """The edge, and a block on it if a phi's input has to change shape."""
        branch, name = block.terminator, f"{block.label}->{target}"
        self.begin(name)
        arguments = tuple(
            self.read(
                self.tiles.incoming(phi)[block.label], self.tiles.shapes[phi], self.tiles.phis[phi]
            )
            for phi in self.parameters(self.flow.blocks[target])
        )
        is_normal_return = branch.opcode == "invoke" and target == branch.targets[0]
        splittable = branch.opcode in ("br", "switch") or is_normal_return
        if not self.steps:
            del self.result.steps[name]
            return Edge(target, arguments, splittable=splittable), []
        if not splittable:
            cause = f"a tile changes shape on the way from this {branch.opcode} to %{target}"
            raise InputError(branch.location, f"{cause}, where no code can go")
        self.result.edge_blocks[name] = (block.label, target)
        between = self.block(name, [Edge(target, arguments)], [], branch.location)
        return Edge(name, stands_for=target), [between]

    # Statements

    def add(
        self,
        instruction: Instruction,
        before: Statement,
        text: tuple[str, ...] = (),
        written: Objects = frozenset(),
    ) -> None:
        step = Step(replace(instruction, location=before.location), before, text, written)
        self.steps.append(step)
        if instruction.recipe:
            self.result.recipes[instruction.recipe.key] = step

    def lower_operation(self, statement: Statement, operation: Operation) -> None:
        uses = tuple(Operand(self.read(v, shape, statement)) for v, shape in operation.reads)
        name, result = operation.name, statement.result or ""
        if name == ZERO:
            self.zero(result, statement)
        elif name in DOTS:
            operands = (Operand(result, Access.DEF, tied=1), *uses)
            self.add(Instruction(name, operands, distinct=True), statement)
        elif name == STORE:
            written = self.effects.written(statement)
            self.add(Instruction(name, uses), statement, operation.address, written)
        else:
            recipe = Recipe(result, self.load_cost, credit=True) if self.recomputes else None
            load = Instruction(name, (Operand(result, Access.DEF),), recipe=recipe)
            self.add(load, statement, operation.address)

    def zero(self, name: str, before: Statement) -> str:
        recipe = Recipe(f"zero.{self.values[name].shape}", 0) if self.recomputes else None
        self.add(Instruction(ZERO, (Operand(name, Access.DEF),), recipe=recipe), before)
        return name

    def lower_ordinary(self, statement: Statement) -> None:
        for name in self.tiles.exports.get(statement, ()):
            self.warn_of_vector(statement, f"the tile {name} is read as a vector")
            vector = (self.tiles.foreign_type(name, statement.location), name)
            whole = self.in_memory(self.tiles.origin(name), WHOLE, statement)
            self.add(Instruction(EXPORT, (_slot(whole, Access.USE, 0),)), statement, vector)
        written = self.effects.written(statement)
        ends = statement is self.flow.home[statement].terminator
        if self.effects.is_call(statement):
            call = Instruction(CALL, clobbers=REGISTERS, unconfigures=True, terminator=ends)
            self.add(call, statement, written=written)
        elif written:
            self.add(Instruction(WRITE, terminator=ends), statement, written=written)

    # Conversions

    def read(self, value: str, shape: Shape, reader: Statement) -> str:
        """The name of a tile in this shape, made just before the reader if there is none."""
        origin = self.tiles.origin(value)
        held = self.tiles.shapes.get(origin)
        if held == shape:
            return origin
        if self.tiles.is_zero(origin):
            return self.zero(self.temporary(origin, shape, reader.location), reader)
        if (origin, shape) not in self.converted:
            if held:
                use = f"joins {reader.result}" if reader.opcode == "phi" else "is read"
                change = f"{origin} is {self.symbol(held)} but {use} as {self.symbol(shape)}"
                self.warn(reader, f"{change}, so it is converted through memory")
            name = self.in_memory(origin, shape, reader)
            if shape != WHOLE:
                source = _slot(name, Access.USE, self.load_cost)
                name = self.temporary(origin, shape, reader.location)
                self.add(Instruction(NARROW, (Operand(name, Access.DEF), source)), reader)
            self.converted[origin, shape] = name
        return self.converted[origin, shape]

    def in_memory(self, origin: str, shape: Shape, reader: Statement) -> str:
        """A value whose slot holds at least this much of the tile, with zeros beyond its own."""
        held = self.tiles.shapes.get(origin)
        if held and held.covers(shape):
            return origin
        whole = self.temporary(origin, WHOLE, reader.location)
        if self.tiles.is_zero(origin):
            return self.zero(whole, reader)
        if held:
            result = _slot(whole, Access.DEF, self.store_cost)
            self.add(Instruction(WIDEN, (result, Operand(origin))), reader)
        else:
            vector = (self.tiles.foreign_type(origin, reader.location), origin)
            self.warn_of_vector(reader, f"a vector is read as a {self.symbol(shape)} tile")
            self.add(Instruction(IMPORT, (_slot(whole, Access.DEF, 0),)), reader, vector)
        return whole

    def warn(self, statement: Statement, message: str) -> None:
        self.result.warnings.append(Diagnostic(statement.location, message))

    def warn_of_vector(self, statement: Statement, what: str) -> None:
        """Once for each function, since unoptimised code does it at every intrinsic."""
        advice = "it goes through memory; clang -O2 -S -emit-llvm keeps local tiles out of it"
        if not any(each.message.endswith(advice) for each in self.result.warnings):
            self.warn(statement, f"{what}, so {advice}")

    # Writes to memory

    def resolve_writes(self) -> None:
        """Say which live loads each write spoils, and drop the steps that then do nothing."""
        function = self.result.function
        live = liveness(function)
        sources = {
            key: self.effects.objects(step.text[0])
            for key, step in self.result.recipes.items()
            if step.instruction.opcode in LOADS
        }
        # A load that is passed to a phi may live on under the phi's name.
        passed = {a for b in function.blocks for edge in b.edges for a in edge.arguments}
        passed &= sources.keys()
        blocks = []
        for block in function.blocks:
            steps = []
            pairs = zip(reversed(self.result.steps[block.name]), live.backwards(block), strict=True)
            for step, (instruction, after) in pairs:
                loads = sorted(sources.keys() & after | passed) if step.written else ()
                keys = tuple(k for k in loads if self.effects.may_change(step.written, sources[k]))
                if keys or instruction.opcode != WRITE:
                    steps.append(step._replace(instruction=replace(instruction, spoils=keys)))
            self.result.steps[block.name] = steps = _merged(steps[::-1])
            blocks.append(replace(block, instructions=tuple(step.instruction for step in steps)))
        self.result.function = replace(function, blocks=tuple(blocks))


def _slot(name: str, access: Access, cost: int) -> Operand:
    return Operand(name, access, memory=InMemory("stack", cost, only=True))


def _merged(steps: list[Step]) -> list[Step]:
    """Join each run of calls, and of writes. Code inside a run is as good before or after it."""
    merged: list[Step] = []
    for step in steps:
        new = step.instruction
        if merged and new.opcode in (CALL, WRITE) and merged[-1].instruction.opcode == new.opcode:
            old = merged[-1].instruction
            spoils = tuple(dict.fromkeys(old.spoils + new.spoils))
            joined = replace(old, spoils=spoils, terminator=new.terminator)
            merged[-1] = merged[-1]._replace(instruction=joined)
        else:
            merged.append(step)
    return merged
