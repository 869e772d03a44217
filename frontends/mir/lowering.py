"""From a machine function to the allocation problem.

Every virtual register is a value. So is each live range of a physical register, which is fixed
only where a call, a return or the entry needs it. Copies between values then need no code of
their own, and the solver decides which moves to make.
"""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, NoReturn

from minspill.frontends.mir import opcodes, riscv
from minspill.frontends.mir.flow import Flow
from minspill.frontends.mir.statement import Reg, Statement
from minspill.frontends.mir.syntax import MirBlock, MirFunction, referenced_blocks
from minspill.ir.errors import InputError, Location
from minspill.ir.program.function import (
    Access,
    Block,
    Edge,
    Function,
    Instruction,
    Operand,
    Recipe,
    Value,
)

_UNDEFINED = Recipe(opcodes.UNDEFINED, 0)
_OTHER_REGISTER = re.compile(r"\$(v\d+\w*|x\d+_\w+|f\d+_q)\b")


class Step(NamedTuple):
    """A statement, or an instruction of the problem, or both."""

    statement: Statement | None
    instruction: Instruction | None = None
    binding: dict[int, int] | None = None  # for a statement's operand, the instruction's


@dataclass
class Lowered:
    """A problem, with what is needed to write its answer back."""

    source: MirFunction
    subtarget: riscv.Subtarget
    flow: Flow
    function: Function
    steps: dict[str, list[Step]]  # by the problem's block
    recipes: dict[str, Statement]
    classes: dict[str, str]  # of virtual registers, as declared


def after_call(name: str) -> str:
    """The problem's name for the part of a block that runs only if its call does not throw."""
    return f"{name}.returned"


def lower(source: MirFunction, subtarget: riscv.Subtarget, load_price: int) -> Lowered:
    """Raises `InputError` for what is not modelled."""
    return _Lowering(source, subtarget, load_price).run()


@dataclass
class _Lowering:
    source: MirFunction
    subtarget: riscv.Subtarget
    load_price: int
    virtual: dict[str, Value] = field(default_factory=dict)
    physical: dict[str, Value] = field(default_factory=dict)
    holding: dict[str, str] = field(default_factory=dict)  # a physical register's present value
    narrow: set[str] = field(default_factory=set)
    recipes: dict[str, Statement] = field(default_factory=dict)
    steps: dict[str, list[Step]] = field(default_factory=dict)
    has_calls: bool = False
    line: int = 0

    @property
    def location(self) -> Location:
        return Location(self.source.start.file, self.line)

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(self.location, cause)

    def run(self) -> Lowered:
        self.line = self.source.location.line
        self.check_function()
        blocks = [part for block in self.flow.reachable for part in self.lower_block(block)]
        blocks[0] = self.with_undefined_arguments(blocks[0])
        # Virtual registers come first, so that a slot group is known by one of the user's names.
        values = (*self.virtual.values(), *self.physical.values())
        files = sorted({"gpr", *(value.register_class for value in values)}, reverse=True)
        if "fpr64" in files and self.subtarget.abi == "f":
            self.refuse("doubles under an ABI that saves only floats are not modelled")
        machine = riscv.machine(self.subtarget, (*files, *sorted(self.narrow)), self.has_calls)
        name, location = self.source.name, self.source.location
        function = Function(name, machine, values, tuple(blocks), location=location)
        return Lowered(
            self.source, self.subtarget, self.flow, function, self.steps, self.recipes, self.classes
        )

    def check_function(self) -> None:
        source = self.source
        for statement in self.statements:
            for register in statement.registers:
                if register.part or _OTHER_REGISTER.match(register.name):
                    self.line = statement.line
                    kind = "vector register" if register.name[1] == "v" else "sub-register or pair"
                    self.refuse(f"the {kind} {register.name}{register.part or ''} is not modelled")
        if source.scalar("exposesReturnsTwice") == "true":
            self.refuse("a call that returns twice, such as setjmp, is not modelled")
        if source.scalar("callsEHReturn") == "true" or source.scalar("hasEHFunclets") == "true":
            self.refuse("eh_return and funclets are not modelled")

    # Facts about the whole function

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.source)

    @cached_property
    def statements(self) -> list[Statement]:
        return [each for block in self.flow.reachable for each in block.statements]

    @cached_property
    def classes(self) -> dict[str, str]:
        listed = self.source.sections.get("registers", "")
        classes = {f"%{n}": c for n, c in re.findall(r"id:\s*(\d+),\s*class:\s*(\w+)", listed)}
        for statement in self.statements:
            classes.update(
                (r.name, r.register_class) for r in statement.registers if r.register_class
            )
        return classes

    @cached_property
    def with_floats(self) -> bool:
        used = (
            r.name for s in self.statements if s.opcode not in opcodes.MARKERS for r in s.registers
        )
        return any(self.file_of(name) not in (None, "gpr") for name in used)

    @cached_property
    def crossing(self) -> set[str]:
        """The physical registers that are live between blocks. Each is a single value."""
        blocks = (b for b in self.flow.reachable[1:] if not self.flow.is_pad(b.name))
        return {name for block in blocks for name in block.live_ins}

    @cached_property
    def immutable(self) -> set[str]:
        objects = self.source.records("fixedStack")
        return {f"%fixed-stack.{o.get('id')}" for o in objects if o.get("isImmutable") == "true"}

    # Values

    def file_of(self, name: str) -> str | None:
        """The class of a register's values, or None if it is not ours to allocate."""
        if name[0] == "%":
            return riscv.whole_class(self.classes.get(name, ""))
        found = self.subtarget.allocatable(name)
        return found and found[1]

    def value(self, register: Reg) -> str | None:
        """The value that an operand reads or writes, if any."""
        name = register.name
        file = self.file_of(name)
        if file is None and register.virtual:
            declared = self.classes.get(name)
            if declared is None:
                self.refuse(f"{name} has no register class")
            kind = "vector register class" if declared.startswith("v") else "register class"
            self.refuse(f"{name} has the {kind} {declared}, which is not modelled")
        if file is None or not (register.reads or register.writes):
            return None
        if register.virtual:
            if name not in self.virtual:
                self.virtual[name] = Value(name, file, location=self.location)
            return name
        if name in self.crossing:
            self.physical.setdefault(name, Value(name, file, location=self.location))
            return name
        if register.writes:
            self.holding[name] = fresh = f"{name}.{len(self.physical)}"
            self.physical[fresh] = Value(fresh, file, location=self.location)
        elif name not in self.holding:
            self.refuse(f"{name} is read here, but is neither written before nor among the liveins")
        return self.holding[name]

    def within(self, register: Reg) -> str | None:
        if found := self.subtarget.allocatable(register.name):
            return found[0]
        declared = self.classes[register.name]
        if declared in riscv.FILES:
            return None
        self.narrow.add(declared)
        return declared

    # Blocks

    def lower_block(self, block: MirBlock) -> list[Block]:
        self.line = block.line
        location = self.location
        self.holding = {}
        arrives = block is self.flow.reachable[0] or self.flow.is_pad(block.name)
        steps = self.arrival(block) if arrives else []
        parameters = []
        for statement in block.statements:
            self.line = statement.line
            if statement.opcode == "PHI":
                parameters.append(self.phi_value(statement, 0))
            else:
                steps.append(self.step(statement))
        self.line = block.line
        edges = [self.edge(block, name) for name in self.flow.successors[block.name]]
        whole = Block(block.name, (), tuple(edges), tuple(parameters), location=location)
        if any(self.flow.is_pad(edge.target) for edge in edges):
            return self.split_at_call(whole, steps)
        return [self.filled(whole, steps)]

    def filled(self, block: Block, steps: list[Step]) -> Block:
        self.steps[block.name] = steps
        return replace(block, instructions=tuple(s.instruction for s in steps if s.instruction))

    def arrival(self, block: MirBlock) -> list[Step]:
        """An instruction that stands for the caller, or the unwinder, leaving values behind."""
        read = {r.name for each in self.statements for r in each.registers if r.reads}
        registers = [
            Reg(name, writes=True) for name in dict.fromkeys(block.live_ins) if name in read
        ]
        operands = tuple(
            Operand(name, Access.DEF, self.within(register))
            for register in registers
            if (name := self.value(register))
        )
        entry = Instruction("liveins", operands, glued=True, location=self.location)
        return [Step(None, entry)] if operands else []

    def split_at_call(self, block: Block, steps: list[Step]) -> list[Block]:
        """An exception leaves from the labelled call, so no later code is on its path."""
        names = [step.statement.opcode if step.statement else "" for step in steps]
        end = max((i for i, name in enumerate(names) if name == "EH_LABEL"), default=0)
        calls = [i for i, s in enumerate(steps[:end]) if s.instruction and s.instruction.clobbers]
        if not calls:
            self.refuse(f"{block.name} leads to a landing pad but has no labelled call")
        statement, call, binding = steps[calls[-1]]
        between = steps[calls[-1] + 1 : end + 1]
        before = [
            *steps[: calls[-1]],
            Step(statement, call and replace(call, terminator=True), binding),
            *(step for step in between if not step.instruction),
        ]
        after = [*(step for step in between if step.instruction), *steps[end + 1 :]]
        thrown = tuple(edge for edge in block.edges if self.flow.is_pad(edge.target))
        normal = tuple(edge for edge in block.edges if edge not in thrown)
        weights = [edge.weight for edge in normal if edge.weight is not None]
        onward = Edge(after_call(block.name), weight=sum(weights) if weights else None)
        return [
            self.filled(replace(block, edges=(onward, *thrown)), before),
            self.filled(Block(onward.target, edges=normal, location=block.location), after),
        ]

    def edge(self, block: MirBlock, target: str) -> Edge:
        arguments = []
        for phi in self.flow.named[target].statements:
            if phi.opcode != "PHI":
                break
            sources = [referenced_blocks(str(operand)) for operand in phi.operands]
            if [block.name] not in sources:
                self.refuse(f"a PHI in {target} has no value for {block.name}")
            arguments.append(self.phi_value(phi, sources.index([block.name]) - 1))
        weight = self.flow.successors[block.name][target]
        splittable = self.flow.splittable(block.name, target)
        return Edge(target, tuple(arguments), weight, splittable=splittable)

    def phi_value(self, phi: Statement, position: int) -> str:
        register = phi.operands[position] if phi.operands else None
        if not isinstance(register, Reg) or not register.virtual:
            self.refuse("a PHI takes pairs of a virtual register and a block")
        if name := self.value(register):
            return name
        file = self.file_of(register.name) or ""
        name = f"undef.{file}"
        self.physical.setdefault(name, Value(name, file, location=self.location))
        return name

    def with_undefined_arguments(self, entry: Block) -> Block:
        """Define the values that stand for `undef` in a PHI."""
        steps = self.steps[entry.name]
        position = int(bool(steps) and steps[0].statement is None)
        for name in self.physical:
            if name.startswith("undef."):
                steps.insert(position, self.undefined(name))
        return self.filled(entry, steps)

    # Instructions

    def step(self, statement: Statement) -> Step:
        opcode = statement.opcode
        if opcode in opcodes.MARKERS:
            return Step(statement)
        if opcode in opcodes.UNMODELLED or (opcode == "KILL" and statement.results):
            self.refuse(f"{opcode} is not modelled")
        operands, binding = self.operands(statement)
        accesses = [operand.access for operand in operands]
        if opcode == "COPY" and accesses == [Access.USE, Access.DEF]:
            source, result = operands
            if len({self.file_of(register.name) for register in statement.registers}) == 1:
                copy = Instruction(opcode, (result, source), copy=True, location=self.location)
                return Step(statement, None if source.value == result.value else copy, {})
        recipe = None
        if accesses == [Access.DEF] and statement.results == 1:
            if opcode == "COPY" and not statement.registers[-1].reads:
                return self.undefined(operands[0].value)
            recipe = self.recipe(statement)
        if recipe:
            operands = [Operand(operands[0].value, Access.DEF)]
        instruction = Instruction(
            opcode,
            tuple(operands),
            self.clobbers(statement),
            recipe=recipe,
            terminator=opcodes.is_terminator(statement),
            distinct=any(
                operands[index].tied is not None and "early-clobber" in register.flags
                for position, index in binding.items()
                if isinstance(register := statement.operands[position], Reg)
            ),
            location=self.location,
        )
        return Step(statement, instruction, binding)

    def undefined(self, name: str) -> Step:
        statement = Statement(opcodes.UNDEFINED, (Reg("%undef", writes=True),), 1)
        self.recipes.setdefault(_UNDEFINED.key, statement)
        operands = (Operand(name, Access.DEF),)
        instruction = Instruction(
            opcodes.UNDEFINED, operands, recipe=_UNDEFINED, location=self.location
        )
        return Step(statement, instruction, {0: 0})

    def operands(self, statement: Statement) -> tuple[list[Operand], dict[int, int]]:
        """The uses, then the defs, and which of them each of the statement's operands is."""
        registers = {i: r for i, r in enumerate(statement.operands) if isinstance(r, Reg)}
        free = statement.opcode in opcodes.UNCONSTRAINED
        ties = {} if free else self.ties(statement, registers)
        is_call = not free and opcodes.call_mask(statement) is not None
        operands: list[Operand] = []
        binding: dict[int, int] = {}
        for position, register in sorted(registers.items(), key=lambda item: item[1].writes):
            if is_call and register.writes and register.name == "$x1":
                continue  # it is among the clobbers
            if (name := self.value(register)) is None:
                continue
            implicit = not register.virtual and any("implicit" in f for f in register.flags)
            operand = Operand(name, within=None if free and not implicit else self.within(register))
            if register.writes:
                tied = next(
                    (binding[u] for u, d in ties.items() if d == position and u in binding), None
                )
                early = tied is None and "early-clobber" in register.flags
                operand = Operand(name, Access.DEF, operand.within, tied, early)
            if operand not in operands:
                operands.append(operand)
            binding[position] = operands.index(operand)
        binding.update(
            (use, binding[result])
            for use, result in ties.items()
            if result in binding and use not in binding
        )
        return operands, binding

    def ties(self, statement: Statement, registers: dict[int, Reg]) -> dict[int, int]:
        """For each tied use, the position of its def.

        Only inline assembly shows its ties. Elsewhere a tie has left one name on both operands.
        """
        if statement.opcode == "INLINEASM":
            return {position: r.tied for position, r in registers.items() if r.tied is not None}
        results = {r.name: position for position, r in registers.items() if r.writes and r.virtual}
        if results and len(registers) > len(results) and self.source.scalar("isSSA") == "true":
            self.refuse(f"in SSA form the ties of {statement.opcode} are unknown")
        uses = ((position, r.name) for position, r in registers.items() if not r.writes)
        return {position: results[name] for position, name in uses if name in results}

    def clobbers(self, statement: Statement) -> tuple[str, ...]:
        mask = opcodes.call_mask(statement)
        if mask is None or statement.opcode in opcodes.BARRIERS:
            return ()
        abi = riscv.mask_abi(mask)
        if abi is None:
            self.refuse(f"the call's register mask {mask.partition('(')[0]} is not modelled")
        self.has_calls = True
        return riscv.clobbered(self.subtarget, abi, self.with_floats)

    def recipe(self, statement: Statement) -> Recipe | None:
        inputs = statement.inputs
        for operand in inputs:
            if operand.name != "$x0" if isinstance(operand, Reg) else "-symbol " in operand:
                return None
        if statement.opcode in opcodes.PURE:
            cost = opcodes.length(statement)
        elif statement.opcode in opcodes.LOADS and self.is_invariant(statement):
            cost = self.load_price
        else:
            return None
        key = str(Statement(statement.opcode, tuple(inputs)))
        self.recipes.setdefault(key, statement)
        return Recipe(key, cost)

    def is_invariant(self, load: Statement) -> bool:
        constant = "invariant load" in load.memory or not self.immutable.isdisjoint(load.inputs)
        return constant and "volatile" not in load.memory
