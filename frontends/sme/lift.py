"""From an MLIR function to the allocation problem for its tiles."""

from collections import Counter
from dataclasses import dataclass

from minspill.frontends.sme import generic
from minspill.frontends.sme.collapse import collapsed
from minspill.frontends.sme.flow import Body, body_of
from minspill.frontends.sme.generic import Op
from minspill.frontends.sme.layouts import transposed_values
from minspill.frontends.sme.ops import (
    TileOp,
    Usage,
    decode,
    has_tiles,
    is_call,
    result_name,
    tile_operands,
)
from minspill.frontends.sme.slice_loops import SliceLoop, folded
from minspill.frontends.sme.text import Malformed, SourceText
from minspill.frontends.sme.tiles import STACK, TileType, assumed_svl, machine, tile_type
from minspill.frontends.sme.trips import branch_weights
from minspill.ir.options import Options, Weights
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

ALL_OF_ZA = "za0.b"


@dataclass(frozen=True)
class Storage:
    """What a slot needs to know of a value."""

    tile: TileType
    transposed: bool


@dataclass(frozen=True)
class Kernel:
    """A function with tiles, its problem, and the way back from one to the other."""

    op: Op
    body: Body
    problem: Function
    tile_ops: dict[Op, TileOp]
    positions: dict[Op, range]  # of an op's instructions in its block; the last is the op itself
    storage: dict[str, Storage]  # by the problem's names
    slice_loops: dict[str, SliceLoop]


def block_name(block: generic.Block) -> str:
    return block.label or "entry"


def lift(name: str, function: Op, source: SourceText, options: Options) -> Kernel:
    """Raises `Malformed`."""
    return _Lifter(function, source, options).kernel(name)


class _Lifter:
    def __init__(self, function: Op, source: SourceText, options: Options) -> None:
        self.function = function
        self.source = source
        self.options = options
        self.svl = assumed_svl(options)
        self.body = body_of(function)
        ops = (op for block in self.body.blocks for op in block.ops)
        self.tile_ops = {op: known for op in ops if (known := decode(op))}
        self.undefined = {t.result: t for t in self.tile_ops.values() if t.usage is Usage.UNDEFINED}
        self.transposed = transposed_values(self.body, self.tile_ops.values())
        self.names: dict[str, str] = {}  # the problem's name for each SSA value
        self.spellings: Counter[str] = Counter()
        self.values: list[Value] = []
        self.storage: dict[str, Storage] = {}
        self.positions: dict[Op, range] = {}
        self.instructions: list[Instruction] = []

    def kernel(self, name: str) -> Kernel:
        self.declare_values()
        self.split_undefined_jumps()
        weights = branch_weights(self.body, self.svl)
        blocks = [self.block(block, weights.get(block)) for block in self.body.blocks]
        loops: dict[str, SliceLoop] = {}
        if self.options.frequencies == "estimate":  # other counts belong to the blocks as given
            blocks = collapsed(blocks)
            if self.options.split:  # otherwise a tile may not be loaded once for a whole loop
                blocks, loops = folded(blocks)
        location = self.source.location(self.function.at)
        problem = Function(
            name, machine(self.svl), tuple(self.values), tuple(blocks), location=location
        )
        return Kernel(
            self.function, self.body, problem, self.tile_ops, self.positions, self.storage, loops
        )

    # Values

    def declare_values(self) -> None:
        for block in self.function.regions[0]:
            if block not in self.body.jumps:
                continue
            declared = [(a.name, a.type, a.at, index) for index, a in enumerate(block.arguments)]
            for op in block.ops:
                results = enumerate(op.result_types)
                declared += [(result_name(op, i), text, op.at, i) for i, text in results]
            for ssa, text, at, index in declared:
                if (tile := tile_type(text)) and ssa not in self.undefined:
                    if ssa in self.names:
                        raise Malformed(at, f"{ssa} is defined twice")
                    self.names[ssa] = self.declare(ssa, tile, at, index)

    def declare(self, ssa: str, tile: TileType, at: int, index: int = 0) -> str:
        """A name that the user's regions or our copies repeat gets a number: `%t`, `%t'2`."""
        name = self.source.spelling(at, index) or ssa
        self.spellings[name] += 1
        if self.spellings[name] > 1:
            name = f"{name}'{self.spellings[name]}"
        self.values.append(Value(name, tile.register_class, location=self.source.location(at)))
        self.storage[name] = Storage(tile, ssa in self.transposed)
        return name

    def read(self, ssa: str, tile: TileType, op: Op) -> str:
        """An undefined tile is made afresh for each use, wherever the use wants it."""
        if undefined := self.undefined.get(ssa):
            name = self.declare(ssa, undefined.tile, undefined.op.at)
            self.add(undefined.op, Operand(name, Access.DEF, memory=InMemory(STACK)))
        elif ssa in self.names:
            name = self.names[ssa]
        else:
            raise Malformed(op.at, f"{op.name} reads {ssa}, which is not a tile defined before it")
        if self.storage[name].tile != tile:
            raise Malformed(op.at, f"{op.name} reads {ssa} as another type than it has")
        return name

    # Blocks

    def split_undefined_jumps(self) -> None:
        """An undefined tile must not compete with those that are live on another way only."""
        for block, jumps in list(self.body.jumps.items()):
            for index, jump in enumerate(jumps):
                if len(jumps) > 1 and any(name in self.undefined for name in jump.arguments):
                    self.body.split(block, index)

    def block(self, block: generic.Block, weights: list[int] | None) -> Block:
        self.instructions = []
        location = self.source.location(block.at)
        parameters = tuple(self.names[a.name] for a in block.arguments if tile_type(a.type))
        if block is self.body.blocks[0]:
            arrivals = ((Operand(name, Access.DEF),) for name in parameters)
            self.instructions += [Instruction("argument", o, location=location) for o in arrivals]
            parameters = ()
        jumps = self.body.jumps[block]
        for op in block.ops[:-1] if jumps else block.ops:
            first = len(self.instructions)
            if op in self.tile_ops:
                self.tile_op(self.tile_ops[op])
            else:
                self.other_op(op)
            self.positions[op] = range(first, len(self.instructions))
        edges = []
        for index, (target, arguments) in enumerate(jumps):
            passed = zip(arguments, (tile_type(a.type) for a in target.arguments), strict=True)
            names = tuple(self.read(ssa, tile, block.ops[-1]) for ssa, tile in passed if tile)
            edges.append(Edge(block_name(target), names, weights[index] if weights else None))
        instructions = tuple(self.instructions)
        return Block(block_name(block), instructions, tuple(edges), parameters, location=location)

    # Instructions

    def add(
        self,
        op: Op,
        *operands: Operand,
        copy: bool = False,
        recipe: Recipe | None = None,
        clobbers: tuple[str, ...] = (),
    ) -> None:
        location = self.source.location(op.at)
        self.instructions.append(
            Instruction(op.name, operands, clobbers, copy, recipe, location=location)
        )

    def tile_op(self, known: TileOp) -> None:
        op, usage = known.op, known.usage
        if usage is Usage.UNDEFINED:
            return
        source = self.read(known.source, known.tile, op) if known.source else ""
        result = self.names[known.result] if known.result else ""
        memory = self.in_slot(known, source or result)
        if usage in (Usage.COPY, Usage.WRITE_SLICE):
            self.add(op, Operand(result, Access.DEF), Operand(source), copy=True)
        match usage:
            case Usage.ZERO:
                # It moves nothing to or from a slot, so it is free.
                recipe = Recipe(f"zero.{known.tile.element}", 0) if self.options.remat else None
                self.add(op, Operand(result, Access.DEF), recipe=recipe)
            case Usage.READ_ALL | Usage.READ_SLICE:
                self.add(op, Operand(source, memory=memory))
            case Usage.WRITE_SLICE:
                self.add(op, Operand(result, Access.MODIFY, memory=memory))
            case Usage.ACCUMULATE if source:
                self.add(op, Operand(result, Access.DEF, tied=1), Operand(source))
            case Usage.ACCUMULATE | Usage.WRITE_ALL:
                self.add(op, Operand(result, Access.DEF, memory=memory))

    def in_slot(self, known: TileOp, name: str) -> InMemory | None:
        """What the op costs if it works on the slot itself.

        A slice that runs across the slot's layout is moved element by element, each at the price
        of a slice.
        """
        across = known.vertical != self.storage[name].transposed
        if not known.touches_slices or (across and not known.tile.has_vectors):
            return None
        weights = self.options.weights or Weights(1, 1)
        price = weights.store if known.result else weights.load
        whole = known.usage in (Usage.READ_ALL, Usage.WRITE_ALL)
        return InMemory(STACK, price * known.tile.slices(self.svl) ** (whole + across))

    def other_op(self, op: Op) -> None:
        """An op that is not known needs all its tiles in ZA. A call may overwrite any tile."""
        calls = any(map(is_call, op.walk()))
        if calls or has_tiles(op):
            # Like other arguments, tiles that no register can take could be passed in memory.
            memory = InMemory(STACK) if op.name.startswith("func.") else None
            uses = [Operand(self.read(*each, op), memory=memory) for each in tile_operands(op)]
            results = (result_name(op, i) for i, t in enumerate(op.result_types) if tile_type(t))
            definitions = [Operand(self.names[ssa], Access.DEF, memory=memory) for ssa in results]
            self.add(op, *definitions, *uses, clobbers=(ALL_OF_ZA,) if calls else ())
