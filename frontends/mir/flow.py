"""A function's control flow, and which of its edges can take code."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from minspill.frontends.mir import opcodes
from minspill.frontends.mir.statement import Statement
from minspill.frontends.mir.syntax import MirBlock, MirFunction, referenced_blocks
from minspill.ir.errors import InputError, Location
from minspill.ir.walks import reachable


class Flow:
    def __init__(self, function: MirFunction) -> None:
        blocks = function.blocks
        self.named = {block.name: block for block in blocks}
        self.following = {a.name: b.name for a, b in pairwise(blocks)}
        self.successors = {block.name: self._successors(block) for block in blocks}
        for block in blocks:
            for name in self.successors[block.name]:
                if name not in self.named:
                    location = Location(function.start.file, block.line)
                    raise InputError(location, f"there is no block {name}")
        reached = set(reachable([blocks[0].name], self.successors.__getitem__))
        self.reachable = [block for block in blocks if block.name in reached]
        self.entries = Counter(name for b in self.reachable for name in self.successors[b.name])
        self.tables = [set(referenced_blocks(table)) for table in function.items("jumpTable")]
        self.indirect = [
            block.name
            for block in self.reachable
            if any(each.opcode in opcodes.INDIRECT_JUMPS for each in block.statements[-2:])
        ]

    @property
    def statements(self) -> Iterator[Statement]:
        return (each for block in self.reachable for each in block.statements)

    def is_entered(self, block: MirBlock) -> bool:
        """Whether control arrives there from outside: from the caller, or the unwinder."""
        return block is self.reachable[0] or self.is_pad(block.name)

    def is_pad(self, name: str) -> bool:
        return self.named[name].has("landing-pad")

    def splittable(self, source: str, target: str) -> bool:
        if self.is_pad(target):
            return False
        if source not in self.indirect or self.entries[target] == 1:
            return True
        tables = [self.tables[index] for index in self.tables_of(source, target)]
        shared = any(
            table <= self.successors[other].keys()
            for table in tables
            for other in self.indirect
            if other != source
        )
        return bool(tables) and not shared and not self.named[target].has("address-taken")

    def tables_of(self, source: str, target: str) -> list[int]:
        """The jump tables by which one block may reach another."""
        if source not in self.indirect:
            return []
        reached = self.successors[source].keys()
        return [i for i, table in enumerate(self.tables) if target in table and table <= reached]

    def falls_into(self, block: MirBlock) -> str | None:
        if any(each.opcode in opcodes.BARRIERS for each in block.statements):
            return None
        return self.following.get(block.name)

    def _successors(self, block: MirBlock) -> dict[str, int | None]:
        """Those listed, or else those that LLVM would infer."""
        if block.successors is not None:
            return block.successors
        names = [name for each in block.statements for name in branch_targets(each)]
        return dict.fromkeys(filter(None, [*names, self.falls_into(block)]))


def branch_targets(statement: Statement) -> list[str]:
    if statement.opcode == "PHI":
        return []
    texts = (each for each in statement.operands if isinstance(each, str))
    return [name for text in texts if text.startswith("%bb.") for name in referenced_blocks(text)]
