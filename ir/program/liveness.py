"""Which names are live where."""

from collections.abc import Iterator
from dataclasses import dataclass

from minspill.ir.program.function import Block, Edge, Function, Instruction


@dataclass(frozen=True)
class Liveness:
    """A block's live parameters are among its `live_in`; a dead one's argument is not read."""

    live_in: dict[str, set[str]]
    live_out: dict[str, set[str]]

    def backwards(self, block: Block) -> Iterator[tuple[Instruction, set[str]]]:
        """Each instruction, last first, with the names live after it. The set is reused."""
        live = set(self.live_out[block.name])
        for instruction in reversed(block.instructions):
            yield instruction, live
            _step_back(instruction, live)


def passed_on(function: Function, edge: Edge) -> dict[str, str]:
    """The argument that each parameter of an edge's target receives."""
    return dict(zip(function.block_named[edge.target].parameters, edge.arguments, strict=True))


def liveness(function: Function) -> Liveness:
    exposed: dict[str, set[str]] = {}
    written: dict[str, set[str]] = {}
    predecessors: dict[str, list[str]] = {block.name: [] for block in function.blocks}
    for block in function.blocks:
        exposed[block.name] = set()
        for instruction in reversed(block.instructions):
            _step_back(instruction, exposed[block.name])
        written[block.name] = {o.value for i in block.instructions for o in i.operands if o.writes}
        for edge in block.edges:
            predecessors[edge.target].append(block.name)

    live_in: dict[str, set[str]] = {name: set() for name in exposed}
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
            live_out[block.name] = live
            live = (live - written[block.name]) | exposed[block.name]
            if live != live_in[block.name]:
                live_in[block.name] = live
                pending.update(predecessors[block.name])
    return Liveness(live_in, live_out)


def _step_back(instruction: Instruction, live: set[str]) -> None:
    live.difference_update([o.value for o in instruction.operands if o.writes])
    live.update([o.value for o in instruction.operands if o.reads])
