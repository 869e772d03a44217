"""What each machine instruction asks of an allocator."""

from typing import NamedTuple

from minspill.frontends.mir import opcodes, riscv
from minspill.frontends.mir.statement import Reg, Statement
from minspill.frontends.mir.syntax import MirFunction
from minspill.frontends.mir.values import Values
from minspill.ir.errors import InputError, Location
from minspill.ir.program.function import Access, Instruction, Operand, Recipe

_UNDEFINED = Statement(opcodes.UNDEFINED, (Reg("%undef", writes=True),), 1)

_Binding = dict[int, int]  # for the position of a statement's operand, that of the instruction's


class Step(NamedTuple):
    """A statement, or an instruction of the problem, or both."""

    statement: Statement | None
    instruction: Instruction | None = None
    binding: _Binding | None = None


class Translator:
    """Takes a block's statements in order. Raises `InputError` for what is not modelled."""

    def __init__(self, source: MirFunction, values: Values, load_price: int) -> None:
        self.file = source.start.file
        self.values = values
        self.load_price = load_price
        self.is_ssa = source.scalar("isSSA") == "true"
        self.has_floats = any(file != "gpr" for file in values.files.values())
        arguments = (o for o in source.records("fixedStack") if o.get("isImmutable") == "true")
        self.immutable = {f"%fixed-stack.{each.get('id')}" for each in arguments}
        self.recipes: dict[str, Statement] = {opcodes.UNDEFINED: _UNDEFINED}
        self.overwritten: set[str] = set()  # whatever the allocation, so they are saved anyway

    def step(self, statement: Statement) -> Step:
        opcode, location = statement.opcode, Location(self.file, statement.line)
        if opcode in opcodes.UNCONSTRAINED:
            return self._plain(statement, location)
        if opcode in opcodes.MARKERS:
            return Step(statement)
        if opcode in opcodes.UNMODELLED or (opcode == "KILL" and statement.results):
            raise InputError(location, f"{opcode} is not modelled")
        ties = self._ties(statement, location)
        operands, binding = self._operands(statement, location, ties)
        self.overwritten.update(o.within for o in operands if o.writes and o.within)
        instruction = Instruction(
            opcode,
            tuple(operands),
            self._clobbers(statement, location),
            terminator=opcodes.is_terminator(statement),
            # Another input with the same contents must not share the register that is written.
            distinct=bool(ties) and any("early-clobber" in r.flags for r in statement.registers),
            location=location,
        )
        return Step(statement, instruction, binding)

    def undefined(self, name: str, location: Location) -> Step:
        operands, recipe = (Operand(name, Access.DEF),), Recipe(opcodes.UNDEFINED, 0)
        instruction = Instruction(opcodes.UNDEFINED, operands, recipe=recipe, location=location)
        return Step(_UNDEFINED, instruction, {0: 0})

    def _plain(self, statement: Statement, location: Location) -> Step:
        opcode = statement.opcode
        operands, binding = self._operands(statement, location, {})
        if opcode == "COPY" and list(binding) == [1, 0]:
            source, result = operands
            if len({self.values.files.get(each.name) for each in statement.registers}) == 1:
                copy = Instruction(opcode, (result, source), copy=True, location=location)
                return Step(statement, None if source.value == result.value else copy)
        recipe = None
        if statement.results == 1 and list(binding) == [0]:
            if opcode == "COPY" and not statement.registers[-1].reads:
                return self.undefined(operands[0].value, location)
            recipe = self._recipe(statement)
        ends = not statement.results and opcodes.is_terminator(statement)
        instruction = Instruction(
            opcode, tuple(operands), recipe=recipe, terminator=ends, location=location
        )
        return Step(statement, instruction, binding)

    def _operands(
        self, statement: Statement, location: Location, ties: _Binding
    ) -> tuple[list[Operand], _Binding]:
        """The uses, then the defs."""
        free = statement.opcode in opcodes.UNCONSTRAINED
        is_call = not free and opcodes.call_mask(statement) is not None
        registers = [(r.writes, i, r) for i, r in enumerate(statement.operands) if type(r) is Reg]
        operands: list[Operand] = []
        binding: _Binding = {}
        for writes, position, register in sorted(registers):
            if is_call and writes and register.name == "$x1":
                continue  # it is among the clobbers
            if (name := self.values.of(register, location)) is None:
                continue
            within = None if free and not register.implicit else self.values.within(register)
            if writes:
                uses = [use for use, result in ties.items() if result == position]
                tied = next((binding[use] for use in uses if use in binding), None)
                early = tied is None and "early-clobber" in register.flags
                operand = Operand(name, Access.DEF, within, tied, early)
            else:
                operand = Operand(name, within=within)
            if operand not in operands:
                operands.append(operand)
            binding[position] = operands.index(operand)
        for use, result in ties.items():
            if result in binding:  # an `undef` use reads no value, but is still tied
                binding.setdefault(use, binding[result])
        return operands, binding

    def _ties(self, statement: Statement, location: Location) -> _Binding:
        """For the position of each tied use, that of its def.

        Only inline assembly shows its ties. Elsewhere a tie has left one name on both operands.
        """
        registers = {i: r for i, r in enumerate(statement.operands) if isinstance(r, Reg)}
        if statement.opcode == "INLINEASM":
            return {position: r.tied for position, r in registers.items() if r.tied is not None}
        results = {r.name: position for position, r in registers.items() if r.writes and r.virtual}
        uses = {position: r.name for position, r in registers.items() if r.virtual and not r.writes}
        if results and uses and self.is_ssa:
            raise InputError(location, f"in SSA form the ties of {statement.opcode} are unknown")
        return {position: results[name] for position, name in uses.items() if name in results}

    def _clobbers(self, statement: Statement, location: Location) -> tuple[str, ...]:
        mask = opcodes.call_mask(statement)
        if mask is None or statement.opcode in opcodes.BARRIERS:
            return ()
        abi = riscv.mask_abi(mask)
        if abi is None:
            cause = f"the call's register mask {mask.partition('(')[0]} is not modelled"
            raise InputError(location, cause)
        self.overwritten.add(riscv.RETURN_ADDRESS)
        return riscv.clobbered(self.values.subtarget, abi, self.has_floats)

    def _recipe(self, statement: Statement) -> Recipe | None:
        inputs = statement.inputs
        for operand in inputs:
            if operand.name != "$x0" if isinstance(operand, Reg) else "-symbol " in operand:
                return None
        if statement.opcode in opcodes.PURE:
            cost = opcodes.length(statement)
        elif statement.opcode in opcodes.LOADS and self._is_invariant(statement):
            cost = self.load_price
        else:
            return None
        key = str(Statement(statement.opcode, tuple(inputs)))
        self.recipes.setdefault(key, statement)
        return Recipe(key, cost)

    def _is_invariant(self, load: Statement) -> bool:
        constant = "invariant load" in load.memory or not self.immutable.isdisjoint(load.inputs)
        return constant and "volatile" not in load.memory
