"""The exact model's rows for an instruction: where its operands may be, alone and together."""

from minspill.ir.program.function import Access
from minspill.models.program.direct.places import Holding, Places
from minspill.models.program.flow import Ref, Strand
from minspill.models.program.terms import ONE, ZERO, Term

Registers = dict[str, Term]


class OperandRows:
    def __init__(self, places: Places) -> None:
        self.places, self.flow, self.rows = places, places.flow, places.rows
        self.machine = places.machine
        self.chosen: dict[Ref, Holding] = {}

    def _choices(self, strand: Strand, ref: Ref) -> Holding:
        """Variables for the places that an operand accepts. Both halves of a modify share them."""
        if ref in self.chosen:
            return self.chosen[ref]
        places, step, operand = self.places, self.flow.steps[ref.step], self.flow.operand(ref)
        memory = operand.memory
        allowed = self.machine.allowed(strand.register_class.name, operand.within)
        registers = {r: places.variable() for r in allowed if not (memory and memory.only)}
        group = self.flow.function.value_named[operand.value].group
        cells = {
            cell: places.saved(cell, memory.cost * step.block.frequency)
            for cell in (places.cells(strand) if memory else ())
            if memory and cell.home.transfer.tier == memory.tier
            if not operand.writes or cell.home.group == group
        }
        self.chosen[ref] = choices = Holding(registers, cells)
        self.rows.cover(("operand", *ref), [ONE], choices.terms())
        if not (operand.writes and step.instruction.recipe):
            self.rows.cover(("operand", *ref), choices.terms(), [ONE])
        return choices

    def read(self, strand: Strand, read: Ref, holding: Holding) -> None:
        self.places.within(("read", *read), self._choices(strand, read), holding)

    def birth(self, strand: Strand) -> Holding:
        assert strand.birth is not None
        choices, recipe = self._choices(strand, strand.birth), strand.recipe
        if recipe and recipe.credit and self.places.priced:
            credit = recipe.cost * self.flow.steps[strand.birth.step].block.frequency
            self.rows.pay(ONE, -credit)
            for term in choices.terms():
                self.rows.pay(term, credit)
        if choices.cells and not strand.value.splittable:
            home = self.places.home(strand)
            self.places.within(("at home", strand.first), Holding({}, choices.cells), home)
        return choices

    def instruction(self, step: int) -> None:
        """Ties, early results, distinct operands and ports."""
        instruction = self.flow.steps[step].instruction
        if self.flow.function.shares(instruction):
            return
        operands = instruction.operands
        chosen = [self.chosen[Ref(step, index)] for index in range(len(operands))]
        read = [c.registers for c, o in zip(chosen, operands, strict=True) if o.reads]
        written = [c.registers for c, o in zip(chosen, operands, strict=True) if o.writes]
        for index, operand in enumerate(operands):
            result = self.flow.consumer(Ref(step, index)) if operand.access is Access.USE else None
            if result is not None:
                self.places.within(("tie", step, index), chosen[result], chosen[index])
            for each in read if operand.early else ():
                claims = [*each.items(), *chosen[index].registers.items()]
                for unit, terms in self.places.by_unit(claims).items():
                    self.rows.cover(("early", step, index, unit), [ONE], terms)
        if instruction.distinct:
            for register in dict.fromkeys(r for each in read for r in each):
                readers = [each.get(register, ZERO) for each in read]
                self.rows.cover(("distinct", step, register), [ONE], readers)
        pairs = zip(chosen, operands, strict=True)
        ported = [c.registers for c, o in pairs if o.reads and not o.blind]
        for port in self.machine.ports:
            self._port(step, port, ported, written)

    def _port(self, step: int, port: str, read: list[Registers], written: list[Registers]) -> None:
        tag, bank = ("port", step, port), self.machine.allowed(port)
        self.rows.cover(tag, [ONE], [each.get(r, ZERO) for each in written for r in bank])
        if len(read) > 1:
            selected = {register: self.places.variable() for register in bank}
            self.rows.cover(tag, [ONE], selected.values())
            for each in read:
                for register in bank:
                    self.rows.cover(tag, [selected[register]], [each.get(register, ZERO)])
