"""A function with its allocation applied, as LLVM's own rewriter would leave it."""

import re
from dataclasses import replace

from minspill.frontends.mir import opcodes, riscv
from minspill.frontends.mir.code import Code, CodeBlock, Item
from minspill.frontends.mir.edges import EdgePlacer, jump, retargeted
from minspill.frontends.mir.frame import Frame
from minspill.frontends.mir.instructions import Step
from minspill.frontends.mir.lowering import Lowered
from minspill.frontends.mir.moves import Copy, free_register, in_turn
from minspill.frontends.mir.statement import Reg, Statement
from minspill.frontends.mir.syntax import MirBlock
from minspill.ir.program.allocation import Allocation, Gap, Load, Place, Recompute, Shuffle, Store
from minspill.ir.program.function import Block, Function

_ALLOCATED = {
    "isSSA": "false",
    "noPhis": "true",
    "noVRegs": "true",
    "tracksRegLiveness": "true",
    "registers": "[]",
    "callSites": "[]",  # it finds calls by their position
}


def write_function(lowered: Lowered, function: Function, allocation: Allocation) -> str:
    return _Writer(lowered, function, allocation).document()


class _Writer:
    def __init__(self, lowered: Lowered, function: Function, allocation: Allocation) -> None:
        self.lowered = lowered
        self.function = function
        self.allocation = allocation
        self.subtarget = lowered.subtarget
        self.frame = Frame(lowered.source, lowered.subtarget)

    def document(self) -> str:
        code = Code(self.subtarget, {b.name: self.block(b) for b in self.lowered.source.blocks})
        placer = EdgePlacer(code, self.lowered.flow)
        placer.place(self.edge_code())
        code.find_live_ins()
        self.order_moves(code)

        sections = dict(self.lowered.source.sections)
        for key in ("body", "..."):
            sections.pop(key, None)
        sections |= {key: f"{key}: {value}\n" for key, value in _ALLOCATED.items()}
        sections["stack"] = self.frame.section()
        if "liveins" in sections:
            sections["liveins"] = re.sub(r",\s*virtual-reg:\s*'[^']*'", "", sections["liveins"])
        if placer.tables:
            head, *tables = re.split(r"(?=- id:)", sections["jumpTable"])
            rewritten = (retargeted(t, placer.tables.get(i, {})) for i, t in enumerate(tables))
            sections["jumpTable"] = head + "".join(rewritten)
        body = "\n".join(map(str, code.blocks.values()))
        return "".join(sections.values()) + f"body: |\n{body}...\n"

    # Blocks

    def block(self, source: MirBlock) -> CodeBlock:
        flow, name = self.lowered.flow, source.name
        if name not in self.function.block_named:  # unreachable, though something may name it
            return CodeBlock(name, source.label)
        items = self.items(self.function.block_named[name])
        if (following := flow.falls_into(source)) and following in flow.successors[name]:
            items.append(jump(following))
        arrivals = tuple(
            register
            for register in source.live_ins
            if flow.is_entered(source) or not self.subtarget.allocatable(register)
        )
        return CodeBlock(name, source.label, items, dict(flow.successors[name]), arrivals)

    def items(self, block: Block) -> list[Item]:
        items: list[Item] = []
        places = iter(enumerate(self.allocation.operands[block.name]))
        for step in self.lowered.steps[block.name]:
            if step.instruction is not None:
                position, chosen = next(places)
                items += self.edits(Gap(block.name, position))
                if step.statement and chosen is not None and not step.instruction.copy:
                    items.append(self.rewritten(step, step.statement, chosen))
            elif step.statement and step.statement.opcode in opcodes.MARKERS:
                items.append(_without_virtual_registers(step.statement))
        return items + self.edits(Gap(block.name, len(block.instructions)))

    def edge_code(self) -> dict[tuple[str, str], list[Item]]:
        return {
            (block.name, edge.target): items
            for block in self.function.blocks
            for position, edge in enumerate(block.edges)
            if (items := self.edits(Gap(block.name, position, on_edge=True)))
        }

    # Instructions

    def rewritten(self, step: Step, statement: Statement, places: tuple[Place, ...]) -> Statement:
        assert step.instruction is not None
        operands = list(statement.operands)
        for position, register in enumerate(operands):
            if not isinstance(register, Reg):
                continue
            # Kill flags are optional, and no longer true where names share a register.
            flags = tuple(flag for flag in register.flags if flag not in ("killed", "renamable"))
            name = register.name
            if (index := (step.binding or {}).get(position)) is not None:
                operand = step.instruction.operands[index]
                name = riscv.spelled(str(places[index]), self.class_of(operand.value))
                if operand.within not in self.function.machine.register_named:
                    flags += ("renamable",)
            elif register.virtual:
                name = self.any_register(register)
            operands[position] = register._replace(name=name, flags=flags)
        return replace(statement, operands=tuple(operands))

    def any_register(self, undefined: Reg) -> str:
        declared = self.lowered.classes[undefined.name]
        register = riscv.members(declared, self.subtarget)[0]
        return riscv.spelled(register, riscv.whole_class(declared) or declared)

    def class_of(self, value: str) -> str:
        return self.function.value_named[value].register_class

    def edits(self, gap: Gap) -> list[Item]:
        items: list[Item] = []
        for edit in self.allocation.edits.get(gap, ()):
            match edit:
                case Load(value, slot, register):
                    items.append(self.frame.load(slot, register, self.class_of(value)))
                case Store(value, register, slot):
                    items.append(self.frame.store(slot, register, self.class_of(value)))
                case Recompute(value, key, register):
                    model = self.lowered.recipes[key]
                    result = free_register(register, self.class_of(value), writes=True)
                    items.append(replace(model, operands=(result, *model.inputs)))
                case Shuffle(moves):
                    items.append(
                        tuple(Copy(m.target, m.source, self.class_of(m.value)) for m in moves)
                    )
        return items

    def order_moves(self, code: Code) -> None:
        """Replace each parallel move by instructions."""
        usable = self.costless_registers(code)
        for block in code.blocks.values():
            if not any(isinstance(item, tuple) for item in block.items):
                continue
            items: list[Item] = []
            for item, live in code.backwards(block):
                if isinstance(item, tuple):
                    busy = {riscv.bare(name) for name in live.union(*code.touched(item))}
                    spare = [register for register in usable if register not in busy]
                    items += reversed(in_turn(item, spare, self.frame.detour))
                else:
                    items.append(item)
            block.items = items[::-1]

    def costless_registers(self, code: Code) -> list[str]:
        """The machine's registers that need no saving, or are saved already."""
        machine = self.function.machine
        items = (item for block in code.blocks.values() for item in block.items)
        written = {riscv.bare(name) for item in items for name in code.touched(item)[1]}
        registers = dict.fromkeys(name for each in machine.classes for name in each.registers)
        return [r for r in registers if r in written or not machine.register_named[r].first_use]


def _without_virtual_registers(marker: Statement) -> Statement:
    """A variable that was in a virtual register has no known place."""
    operands = (
        Reg("$noreg") if isinstance(each, Reg) and each.virtual else each
        for each in marker.operands
    )
    return replace(marker, operands=tuple(operands))
