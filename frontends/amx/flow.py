"""The control-flow graph of an LLVM function."""

from minspill.frontends.amx.syntax import BasicBlock, Definition, Statement
from minspill.ir.errors import InputError
from minspill.ir.walks import reachable, reverse_postorder


class Flow:
    """Only the blocks that can run. `blocks` lists each after those that dominate it."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        named = {block.label: block for block in definition.blocks}
        for block in definition.blocks:
            for label in block.terminator.targets:
                if label not in named:
                    raise InputError(block.terminator.location, f"there is no block %{label}")
        self.successors = {
            label: list(dict.fromkeys(block.terminator.targets)) for label, block in named.items()
        }
        order = reverse_postorder(definition.blocks[0].label, self.successors.__getitem__)
        self.blocks = {label: named[label] for label in order}
        self.predecessors: dict[str, list[str]] = {label: [] for label in self.blocks}
        for label in self.blocks:
            for target in self.successors[label]:
                self.predecessors[target].append(label)
        self.home = {s: block for block in self.blocks.values() for s in block.statements}
        self._bit = {label: 1 << index for index, label in enumerate(self.blocks)}
        self._dominators = self._find_dominators()

    def dominates(self, one: str, other: str) -> bool:
        return bool(self._dominators[other] & self._bit[one])

    def producer(self, value: str) -> Statement | None:
        """None for constants and parameters."""
        statement = self.definition.defining.get(value)
        return statement if statement in self.home else None

    def first_after(self, statement: Statement) -> Statement:
        """The first statement before which inserted code can read this one's result."""
        block: BasicBlock = self.home[statement]
        if statement is block.terminator:
            return self.blocks[statement.targets[0]].first_insertable
        if statement.opcode == "phi":
            return block.first_insertable
        return block.statements[block.statements.index(statement) + 1]

    def loop(self, header: str) -> set[str]:
        """The blocks of the natural loop with this header; empty if it heads none."""
        latches = [each for each in self.predecessors[header] if self.dominates(header, each)]
        return set(reachable(latches, lambda b: () if b == header else self.predecessors[b]))

    def _find_dominators(self) -> dict[str, int]:
        entry, *others = self.blocks
        dominators = dict.fromkeys(others, -1) | {entry: self._bit[entry]}
        changed = True
        while changed:
            changed = False
            for label in others:
                common = -1
                for predecessor in self.predecessors[label]:
                    common &= dominators[predecessor]
                common |= self._bit[label]
                changed = changed or common != dominators[label]
                dominators[label] = common
        return dominators
