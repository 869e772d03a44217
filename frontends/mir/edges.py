"""Finding a place for the code that an allocation puts on an edge."""

import re
from dataclasses import replace
from itertools import count

from minspill.frontends.mir import opcodes
from minspill.frontends.mir.code import Code, CodeBlock, Item
from minspill.frontends.mir.flow import Flow
from minspill.frontends.mir.statement import Statement
from minspill.frontends.mir.syntax import BLOCK_REFERENCE

CERTAIN = 1 << 31


def jump(target: str) -> Statement:
    return Statement(opcodes.JUMP, (f"%{target}",))


def retargeted(text: str, renamed: dict[str, str]) -> str:
    def new(match: re.Match[str]) -> str:
        name = f"bb.{match[1]}"
        return f"%{renamed[name]}" if name in renamed else match[0]

    return BLOCK_REFERENCE.sub(new, text)


class EdgePlacer:
    """Every block ends in explicit jumps here. LLVM lays the blocks out, and drops idle jumps."""

    def __init__(self, code: Code, flow: Flow) -> None:
        self.code = code
        self.flow = flow
        last = max(int(name.removeprefix("bb.")) for name in code.blocks)
        self.fresh_names = (f"bb.{number}" for number in count(last + 1))
        self.tables: dict[int, dict[str, str]] = {}  # the new targets in each jump table

    def place(self, edges: dict[tuple[str, str], list[Item]]) -> None:
        blocks = self.code.blocks
        entering: dict[str, list[list[Item]]] = {}
        for block in blocks.values():
            for target in block.successors:
                entering.setdefault(target, []).append(edges.get((block.name, target), []))
        common = {name: ways[0] for name, ways in entering.items() if ways == ways[:1] * len(ways)}
        for target, items in common.items():
            blocks[target].items[:0] = items
        added: dict[str, list[CodeBlock]] = {}
        for (source, target), items in edges.items():
            if target in common:
                continue
            if self._only_jumps(blocks[source]):
                position = blocks[source].first_terminator
                blocks[source].items[position:position] = items
            else:
                added.setdefault(source, []).append(self._split(blocks[source], target, items))
        layout = (each for name, block in blocks.items() for each in (block, *added.get(name, ())))
        self.code.blocks = {block.name: block for block in layout}

    def _only_jumps(self, block: CodeBlock) -> bool:
        ending = block.items[block.first_terminator :]
        return len(block.successors) == 1 and not any(self.code.touched(e)[0] for e in ending)

    def _split(self, source: CodeBlock, target: str, items: list[Item]) -> CodeBlock:
        name = next(self.fresh_names)
        renamed = {target: name}
        source.successors = {renamed.get(n, n): chance for n, chance in source.successors.items()}
        for position in range(source.first_terminator, len(source.items)):
            if isinstance(branch := source.items[position], Statement):
                operands = (
                    retargeted(each, renamed) if isinstance(each, str) else each
                    for each in branch.operands
                )
                source.items[position] = replace(branch, operands=tuple(operands))
        for index in self.flow.tables_of(source.name, target):
            self.tables.setdefault(index, {}).update(renamed)
        in_call = re.search(r"call-frame-size \d+", self.code.blocks[target].label)
        label = f"{name} ({in_call[0]}):" if in_call else f"{name}:"
        return CodeBlock(name, label, [*items, jump(target)], {target: CERTAIN})
