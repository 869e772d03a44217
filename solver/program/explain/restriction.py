"""A function with only some of its values. If that does not fit, neither does the whole."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

from minspill.ir.program.function import Access, Block, Function, InMemory, Instruction, Operand
from minspill.ir.program.liveness import liveness, passed_on
from minspill.ir.walks import reachable

_STAND_IN = "(arguments)"  # for what is left of a block's parameters, or of an edge's arguments


def only(function: Function, names: Collection[str]) -> Function:
    """Instructions are emptied, not removed; `position_before` finds where each came from."""
    kept = with_origins(function, set(names))
    if len(kept) == len(function.values):
        return function
    values = tuple(value for value in function.values if value.name in kept)
    return replace(function, values=values, blocks=_Restriction(function, kept).blocks)


def position_before(block: Block, position: int) -> int:
    """Where an instruction of a restricted block is in the whole function's."""
    leading = takewhile(_defines_parameters, block.instructions)
    return position - sum(1 for _ in leading)


def _defines_parameters(instruction: Instruction) -> bool:
    return instruction.opcode == _STAND_IN and any(o.writes for o in instruction.operands)


def compacted(function: Function) -> Function:
    """Without the instructions that have no effect left, which only make a model larger."""

    def needed(block: Block) -> tuple[Instruction, ...]:
        is_open = block.open_gaps()
        return tuple(
            each
            for at, each in enumerate(block.instructions)
            if _matters(each) or not (is_open[at] and is_open[at + 1])
        )

    return replace(
        function, blocks=tuple(replace(b, instructions=needed(b)) for b in function.blocks)
    )


def _matters(each: Instruction) -> bool:
    shapes = each.unconfigures or each.forgets or each.allows
    return bool(each.operands or each.clobbers or each.spoils or shapes)


def with_origins(function: Function, names: set[str]) -> set[str]:
    """Add the names through which two of these may be equal, or one may be recomputable."""
    sources: dict[str, list[str]] = {}
    recomputable = set()
    for block in function.blocks:
        for each in block.instructions:
            if each.recipe:
                recomputable.add(each.operands[0].value)
            elif function.shares(each):
                sources.setdefault(each.operands[0].value, []).append(each.operands[1].value)
        for edge in block.edges:
            for parameter, argument in passed_on(function, edge).items():
                sources.setdefault(parameter, []).append(argument)
    lineages = [set(reachable([name], lambda each: sources.get(each, ()))) for name in names]
    heirs = Counter(name for lineage in lineages for name in lineage)
    telling = recomputable | {name for name, count in heirs.items() if count > 1}
    return names.union(*(lineage for lineage in lineages if lineage & telling))


class _Restriction:
    def __init__(self, function: Function, kept: set[str]) -> None:
        self.function, self.kept = function, kept
        self.passed = {block.name: set(block.parameters) & kept for block in function.blocks}
        for block in function.blocks:
            for edge in block.edges:
                pairs = passed_on(function, edge).items()
                self.passed[edge.target] -= {p for p, argument in pairs if argument not in kept}
        has_parameters = any(block.parameters for block in function.blocks)
        self.live_in = liveness(function).live_in if has_parameters else {}
        self.blocks = tuple(map(self._block, function.blocks))

    def _block(self, block: Block) -> Block:
        passed = self.passed[block.name]
        edges, lost = [], []
        for edge in block.edges:
            pairs = passed_on(self.function, edge).items()
            still = self.passed[edge.target]
            edges.append(replace(edge, arguments=tuple(a for p, a in pairs if p in still)))
            lost += [a for p, a in pairs if p not in still and p in self.live_in[edge.target]]
        instructions = [self._instruction(each) for each in block.instructions]
        arriving = [p for p in block.parameters if p not in passed and p in self.kept]
        if arriving:
            instructions.insert(0, self._stand_in(arriving, Access.DEF, block))
        if leaving := [name for name in dict.fromkeys(lost) if name in self.kept]:
            instructions.append(self._stand_in(leaving, Access.USE, block))
        parameters = tuple(name for name in block.parameters if name in passed)
        return replace(
            block, instructions=tuple(instructions), edges=tuple(edges), parameters=parameters
        )

    def _stand_in(self, names: list[str], access: Access, block: Block) -> Instruction:
        operands = tuple(self._anywhere(Operand(name, access)) for name in names)
        return Instruction(_STAND_IN, operands, location=block.location)

    def _anywhere(self, operand: Operand) -> Operand:
        """A copy or an argument asks for no register, so neither may what is left of it."""
        value = self.function.value_named[operand.value]
        transfers = self.function.machine.class_named[value.register_class].transfers
        if not (value.spillable and transfers):
            return operand
        return replace(operand, memory=InMemory(transfers[0].tier))

    def _instruction(self, instruction: Instruction) -> Instruction:
        left = [at for at, each in enumerate(instruction.operands) if each.value in self.kept]
        if len(left) == len(instruction.operands):
            return instruction
        operands = [instruction.operands[at] for at in left]
        if instruction.copy:
            operands = [self._anywhere(operand) for operand in operands]
        untied = (
            operand
            if operand.tied is None
            else replace(operand, tied=left.index(operand.tied) if operand.tied in left else None)
            for operand in operands
        )
        return replace(instruction, operands=tuple(untied), copy=False, recipe=None)
