"""An allocated function as `.spill` text: with fixed operands, and the inserted code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from minspill.frontends.generic.lexer import spell
from minspill.frontends.generic.printer import Comments, format_commented
from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Edit,
    Gap,
    Load,
    Place,
    Recompute,
    Shuffle,
    Slot,
    Store,
    Wait,
)
from minspill.ir.program.cost import spill_cost
from minspill.ir.program.function import Access, Block, Edge, Function, Instruction, Operand
from minspill.ir.program.liveness import liveness, passed_on

_Line = tuple[Instruction, str]  # with its comment


def format_listing(allocated: Iterable[tuple[Function, Allocation]]) -> str:
    return format_commented(_Listing(*each).build() for each in allocated)


class _Listing:
    def __init__(self, function: Function, allocation: Allocation) -> None:
        self.function = function
        self.allocation = allocation
        self.live_out = liveness(function).live_out
        self.labels = set(function.block_named)
        self.blocks: list[Block] = []
        self.comments: dict[tuple[str, int], str] = {}

    def build(self) -> tuple[Function, str, Comments]:
        for block in self.function.blocks:
            self.add_block(block)
        heading = f"spill cost {spill_cost(self.function, self.allocation)}"
        values = tuple(replace(value, slot=None) for value in self.function.values)
        listed = replace(self.function, values=values, blocks=tuple(self.blocks))
        return listed, heading, self.comments

    def add_block(self, block: Block) -> None:
        lines: list[_Line] = []
        for position, instruction in enumerate(block.instructions):
            lines += self.inserted(Gap(block.name, position), {})
            lines.append(_placed(instruction, self.allocation.operands[block.name][position]))
        lines += self.inserted(Gap(block.name, len(block.instructions)), {})
        edges, detours = [], []
        for position, edge in enumerate(block.edges):
            gap = Gap(block.name, position, on_edge=True)
            if code := self.inserted(gap, passed_on(self.function, edge)):
                detours.append(self.detour(block, edge, code))
                edges.append(replace(edge, target=detours[-1].name, arguments=()))
            else:
                edges.append(edge)
        self.blocks += [self.filled(replace(block, edges=tuple(edges)), lines), *detours]

    def detour(self, block: Block, edge: Edge, code: list[_Line]) -> Block:
        """Code on an edge gets a block of its own."""
        name = f"{block.name}.to.{edge.target}"
        while name in self.labels:
            name += "_"
        self.labels.add(name)
        edges = (replace(edge, weight=None),)
        return self.filled(Block(name, edges=edges, frequency=edge.frequency), code)

    def filled(self, block: Block, lines: Sequence[_Line]) -> Block:
        self.comments |= {(block.name, index): note for index, (_, note) in enumerate(lines)}
        return replace(block, instructions=tuple(instruction for instruction, _ in lines))

    def inserted(self, gap: Gap, arguments: Mapping[str, str]) -> list[_Line]:
        """A parameter that is still live has two meanings on an edge. Only stores mean the new."""
        unborn = {new: old for new, old in arguments.items() if new not in self.live_out[gap.block]}
        return [
            _edit(edit, arguments if isinstance(edit, Store) else unborn)
            for edit in self.allocation.edits.get(gap, ())
        ]


def _slot(slot: Slot) -> str:
    return f"{spell(slot.tier)}[{slot.number}]"


def _placed(instruction: Instruction, places: tuple[Place, ...] | None) -> _Line:
    if places is None:
        return instruction, "no code" if instruction.copy else "deleted"
    operands, notes = [], []
    for operand, place in zip(instruction.operands, places, strict=True):
        if isinstance(place, Slot):
            assert operand.memory
            operands.append(replace(operand, memory=replace(operand.memory, only=True)))
            notes.append(f"{spell(operand.value)} in {_slot(place)}")
        elif instruction.copy:  # a copy's operands take no constraints
            return instruction, f"no code; both in {spell(place)}"
        else:
            operands.append(replace(operand, within=place, memory=None))
    return replace(instruction, operands=tuple(operands)), ", ".join(notes)


def _edit(edit: Edit, arguments: Mapping[str, str]) -> _Line:
    def at(value: str, register: str, access: Access = Access.USE) -> Operand:
        return Operand(arguments.get(value, value), access, register)

    match edit:
        case Load(value, slot, register):
            return Instruction("reload", (at(value, register, Access.DEF),)), f"from {_slot(slot)}"
        case Store(value, register, slot):
            return Instruction("save", (at(value, register),)), f"to {_slot(slot)}"
        case Recompute(value, key, register):
            return Instruction("recompute", (at(value, register, Access.DEF),)), f"by {spell(key)}"
        case Shuffle(moves):
            # A name is written once, so further copies of it are left to the comment.
            firsts = {arguments.get(move.value, move.value): move for move in moves}.values()
            written = [at(move.value, move.target, Access.DEF) for move in firsts]
            read = [at(move.value, move.source) for move in firsts]
            note = ", ".join(f"{spell(move.source)} to {spell(move.target)}" for move in moves)
            return Instruction("move", (*written, *read)), note
        case Configure(shapes):
            note = ", ".join(f"{spell(register)} as {spell(shape)}" for register, shape in shapes)
            return Instruction("configure"), note
        case Wait():
            return Instruction("wait"), ""
