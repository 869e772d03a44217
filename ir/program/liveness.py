"""Which names are live where. Handing a value to a dead name, by copy or edge, is no read."""

from collections.abc import Iterator
from dataclasses import dataclass

from minspill.ir.program.function import Access, Block, Edge, Function, Instruction

_DEF = Access.DEF


@dataclass(frozen=True)
class Liveness:
    """A block's live parameters are among its `live_in`."""

    function: Function
    live_in: dict[str, set[str]]
    live_out: dict[str, set[str]]

    def backwards(self, block: Block) -> Iterator[tuple[Instruction, set[str]]]:
        """Each instruction, last first, with the names live after it. The set is reused."""
        live = set(self.live_out[block.name])
        for instruction in reversed(block.instructions):
            yield instruction, live
            _step_back(self.function, instruction, live)


def passed_on(function: Function, edge: Edge) -> dict[str, str]:
    """The argument that each parameter of an edge's target receives."""
    return dict(zip(function.block_named[edge.target].parameters, edge.arguments, strict=True))


def liveness(function: Function) -> Liveness:
    predecessors: dict[str, list[str]] = {block.name: [] for block in function.blocks}
    for block in function.blocks:
        for edge in block.edges:
            predecessors[edge.target].append(block.name)

    live_in: dict[str, set[str]] = {name: set() for name in predecessors}
    live_out = {}
    postorder = function.reverse_postorder()[::-1]
    pending = {block.name for block in postorder}
    while pending:
        for block in postorder:
            if block.name not in pending:
                continue
            pending.remove(block.name)
            live: set[str] = set()
            for edge in block.edges:
                passed, wanted = passed_on(function, edge), live_in[edge.target]
                live.update([passed.get(name, name) for name in wanted] if passed else wanted)
            live_out[block.name] = set(live)
            for instruction in reversed(block.instructions):
                _step_back(function, instruction, live)
            if live != live_in[block.name]:
                live_in[block.name] = live
                pending.update(predecessors[block.name])
    return Liveness(function, live_in, live_out)


def _step_back(function: Function, instruction: Instruction, live: set[str]) -> None:
    operands = instruction.operands
    if instruction.copy and operands[0].value not in live and function.shares(instruction):
        return
    for operand in operands:
        if operand.access is _DEF:
            live.discard(operand.value)
    for operand in operands:
        if operand.access is not _DEF:
            live.add(operand.value)
