"""Which names are live, and where each is, all through a function.

Time counts instructions. Instruction `n` reads at `n`, after the code inserted before it, and has
written at `n + 0.5`.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from minspill.ir.program.allocation import Allocation, Place, Slot
from minspill.ir.program.checker import Checker
from minspill.ir.program.function import Block, Function, Instruction
from minspill.ir.program.liveness import liveness


class Holding(NamedTuple):
    content: Hashable  # equal for names that are copies of each other
    register: str | None = None
    slot: Slot | None = None


Moment = dict[str, Holding]


def moments(function: Function, allocation: Allocation | None) -> Iterator[Moment]:
    """Two for each instruction, in the order of the blocks."""
    if allocation is None:
        return _unallocated(function)
    watcher = _Watcher(function, allocation)
    watcher.run()
    return (moment for block in function.blocks for moment in watcher.seen[block.name])


def _unallocated(function: Function) -> Iterator[Moment]:
    live = liveness(function)
    holdings = {value.name: Holding(value.name) for value in function.values}
    for block in function.blocks:
        sets = []
        for instruction, after in live.backwards(block):
            written = {operand.value for operand in instruction.operands if operand.writes}
            read = {operand.value for operand in instruction.operands if operand.reads}
            sets += [after | written, (after - written) | read]
        for names in reversed(sets):
            yield {name: holdings[name] for name in sorted(names)}


class _Watcher(Checker):
    """The checker runs a block until nothing changes, so what it saw last is the truth."""

    def __init__(self, function: Function, allocation: Allocation) -> None:
        super().__init__(function, allocation)
        self.seen: dict[str, list[Moment]] = {}
        self._block = ""
        self._holdings: dict[tuple[Hashable, str | None, Slot | None], Holding] = {}

    def run_block(self, block: Block) -> None:
        self._block = block.name
        self.seen[block.name] = []
        super().run_block(block)

    def run_instruction(self, instruction: Instruction, places: tuple[Place, ...] | None) -> None:
        seen = self.seen[self._block]
        before = self._moment()
        super().run_instruction(instruction, places)
        after = self._moment()
        written = {operand.value for operand in instruction.operands if operand.writes}
        for name in set(self.deaths[self._block][len(seen) // 2]) - written:
            after.pop(name, None)
        seen += [before, after]

    def _moment(self) -> Moment:
        state, known = self.state, self._holdings
        register = {token: register for register, token in state.registers.items()}.get
        slot = {token: slot for slot, (token, _) in state.slots.items()}.get
        return {
            name: known.get(key := (token, register(token), slot(token)))
            or known.setdefault(key, Holding(*key))
            for name, token in state.names.items()
        }
