"""From a machine function to the allocation problem."""

from dataclasses import dataclass, replace

from minspill.frontends.mir import riscv
from minspill.frontends.mir.flow import Flow
from minspill.frontends.mir.instructions import Step, Translator
from minspill.frontends.mir.statement import Reg, Statement
from minspill.frontends.mir.syntax import MirBlock, MirFunction, referenced_blocks
from minspill.frontends.mir.values import Values
from minspill.ir.errors import InputError, Location
from minspill.ir.program.function import Access, Block, Edge, Function, Instruction, Operand
from minspill.ir.program.machine import Machine

_UNMODELLED = {
    "exposesReturnsTwice": "a call that returns twice, such as setjmp,",
    "callsEHReturn": "eh_return",
    "hasEHFunclets": "exception handling by funclets",
}


@dataclass(frozen=True)
class Lowered:
    """A problem, with what is needed to write its answer back."""

    source: MirFunction
    subtarget: riscv.Subtarget
    flow: Flow
    function: Function
    steps: dict[str, list[Step]]  # by the problem's block
    recipes: dict[str, Statement]
    classes: dict[str, str]  # of virtual registers, as declared


def lower(source: MirFunction, subtarget: riscv.Subtarget, load_price: int) -> Lowered:
    """Raises `InputError` for what is not modelled."""
    for key, what in _UNMODELLED.items():
        if source.scalar(key) == "true":
            raise InputError(source.location, f"{what} is not modelled")
    return _Lowering(source, subtarget, load_price).run()


class _Lowering:
    def __init__(self, source: MirFunction, subtarget: riscv.Subtarget, load_price: int) -> None:
        self.source = source
        self.subtarget = subtarget
        self.flow = Flow(source)
        self.values = Values(source, subtarget, self.flow)
        self.translator = Translator(source, self.values, load_price)
        self.steps: dict[str, list[Step]] = {}

    def at(self, line: int) -> Location:
        return Location(self.source.start.file, line)

    def run(self) -> Lowered:
        source, values = self.source, self.values
        entry, *rest = (part for block in self.flow.reachable for part in self.parts(block))
        steps = self.steps[entry.name]
        start = sum(step.statement is None for step in steps[:1])
        steps[start:start] = (
            self.translator.undefined(n, entry.location) for n in values.undefined
        )
        blocks = (self.filled(entry, steps), *rest)
        function = Function(source.name, self.machine(), values.all(), blocks, (), source.location)
        recipes = self.translator.recipes
        return Lowered(
            source, self.subtarget, self.flow, function, self.steps, recipes, values.classes
        )

    def machine(self) -> Machine:
        files = sorted({"gpr", *self.values.files.values()}, reverse=True)
        if "fpr64" in files and self.subtarget.abi == "f":
            cause = "doubles under an ABI that saves only floats are not modelled"
            raise InputError(self.source.location, cause)
        classes = (*files, *sorted(self.values.narrow))
        return riscv.machine(self.subtarget, classes, frozenset(self.translator.overwritten))

    def parts(self, block: MirBlock) -> list[Block]:
        self.values.holding.clear()
        steps = self.arrival(block) if self.flow.is_entered(block) else []
        steps += (self.translator.step(each) for each in block.statements if each.opcode != "PHI")
        parameters = tuple(self.phi_value(phi, 0) for phi in block.phis)
        edges = tuple(self.edge(block, name) for name in self.flow.successors[block.name])
        whole = Block(block.name, (), edges, parameters, location=self.at(block.line))
        if any(self.flow.is_pad(edge.target) for edge in edges):
            return self.split_at_call(whole, steps)
        return [self.filled(whole, steps)]

    def filled(self, block: Block, steps: list[Step]) -> Block:
        self.steps[block.name] = steps
        return replace(block, instructions=tuple(s.instruction for s in steps if s.instruction))

    def arrival(self, block: MirBlock) -> list[Step]:
        """An instruction that stands for the caller, or the unwinder, leaving values behind."""
        location = self.at(block.line)
        wanted = (name for name in dict.fromkeys(block.live_ins) if name in self.values.read)
        operands = tuple(
            Operand(value, Access.DEF, riscv.bare(name))
            for name in wanted
            if (value := self.values.of(Reg(name, writes=True), location))
        )
        entry = Instruction("liveins", operands, glued=True, location=location)
        return [Step(None, entry)] if operands else []

    def split_at_call(self, block: Block, steps: list[Step]) -> list[Block]:
        """An exception leaves from the labelled call, so no later code is on its path."""
        names = [step.statement.opcode if step.statement else "" for step in steps]
        end = max((i for i, name in enumerate(names) if name == "EH_LABEL"), default=0)
        calls = [i for i, s in enumerate(steps[:end]) if s.instruction and s.instruction.clobbers]
        if not calls:
            cause = f"{block.name} leads to a landing pad but has no labelled call"
            raise InputError(block.location, cause)
        *before, (statement, call, binding) = steps[: calls[-1] + 1]
        before.append(Step(statement, call and replace(call, terminator=True), binding))
        after = steps[len(before) :]
        thrown = tuple(edge for edge in block.edges if self.flow.is_pad(edge.target))
        normal = tuple(edge for edge in block.edges if edge not in thrown)
        weights = [edge.weight for edge in block.edges if edge.weight is not None]
        returns = sum(edge.weight or 0 for edge in normal) if weights else None
        onward = Edge(f"{block.name}.returned", weight=returns)
        return [
            self.filled(replace(block, edges=(onward, *thrown)), before),
            self.filled(Block(onward.target, edges=normal, location=block.location), after),
        ]

    def edge(self, block: MirBlock, target: str) -> Edge:
        arguments = []
        for phi in self.flow.named[target].phis:
            sources = [referenced_blocks(str(operand)) for operand in phi.operands]
            if [block.name] not in sources:
                raise InputError(self.at(phi.line), f"this PHI has no value for {block.name}")
            arguments.append(self.phi_value(phi, sources.index([block.name]) - 1))
        weight = self.flow.successors[block.name][target]
        splittable = self.flow.splittable(block.name, target)
        return Edge(target, tuple(arguments), weight, splittable=splittable)

    def phi_value(self, phi: Statement, position: int) -> str:
        register, location = phi.operands[position] if phi.operands else None, self.at(phi.line)
        if not isinstance(register, Reg) or not register.virtual:
            raise InputError(location, "a PHI takes pairs of a virtual register and a block")
        return self.values.of(register, location) or self.values.undefined_like(register, location)
