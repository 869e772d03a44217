"""Register names for a plan, where no move can mend a poor choice.

The plan says how many registers hold each content. The model chooses which, and pays only where a
content changes register, through memory or its recipe. At a cost of 0 the plan is met exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow, Ref, Strand
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import destroyed_units, loses_shape
from minspill.models.program.terms import ONE, ZERO, Rows, Term

Choice = dict[str, Term]  # by register
_Palette = dict[tuple[str, str], Term]  # by register and shape


@dataclass(eq=False)
class Stay:
    """A content in the same registers, from one station to another."""

    strand: Strand
    first: int
    last: int
    copies: int
    registers: Choice


def applies(flow: Flow) -> bool:
    machine = flow.machine
    has_hazards = machine.ports or machine.slow or machine.state_registers
    has_hosts = any(tier.hosts for tier in machine.tiers)
    return not (has_hazards or has_hosts) and all(
        strand.value.splittable and not strand.register_class.moves for strand in flow.strands
    )


class Naming:
    def __init__(self, flow: Flow, plan: Plan) -> None:
        self.flow, self.plan = flow, plan
        self.rows = Rows()
        self.model = self.rows.model
        self.reconfigures = plan.reconfigures or set()
        self.stays: list[Stay] = []
        self.at: list[dict[Strand, Stay]] = [{} for _ in range(2 * len(flow.steps))]
        self.operands: dict[Ref, Choice] = {}
        for strand in flow.strands:
            self._add_stays(strand)
        for number in range(len(flow.steps)):
            self._operand_rows(number)
        self._interference_rows()
        self._link_rows()
        if len(flow.shapes) > 1:
            self._shape_rows()

    def _choice(self, registers: tuple[str, ...], count: int) -> Choice:
        choice = {register: self.model.variable() for register in registers}
        self.rows.equal(("copies",), list(choice.values()), [ONE] * count)
        return choice

    def _add_stays(self, strand: Strand) -> None:
        for low, high in self.plan.ranges(strand):
            cuts = [at for at in range(low + 1, high + 1) if self._may_change(strand, at)]
            for first, end in pairwise([low, *cuts, high + 1]):
                copies = self.plan.copies.get((strand, first), 1)
                choice = self._choice(self._safe_registers(strand, first, end - 1), copies)
                self.stays.append(Stay(strand, first, end - 1, copies, choice))
                for station in range(first, end):
                    self.at[station][strand] = self.stays[-1]

    def _may_change(self, strand: Strand, station: int) -> bool:
        before, after = (self.plan.copies.get((strand, at), 1) for at in (station - 1, station))
        step = self.flow.steps[station // 2]
        if before != after or station % 2 or not step.open:
            return before != after
        return self._is_cleared(strand, step.gap) or not self._price(strand, station - 1)

    def _is_cleared(self, strand: Strand, gap: Gap) -> bool:
        return bool(strand.value.shape and self.flow.shapes[1:]) and gap in self.reconfigures

    def _price(self, strand: Strand, station: int) -> int | None:
        """Of getting a content into another register. None if there is no way."""
        saved = self.plan.saved.get(strand, {})
        prices = [strand.recipe.cost] if strand.recipe else []
        for home in strand.homes:
            is_saved = any(first <= station <= last for first, last in saved.get(home, ()))
            prices.append(home.transfer.load + (0 if is_saved else home.transfer.store))
        return min(prices, default=None)

    def _safe_registers(self, strand: Strand, first: int, last: int) -> tuple[str, ...]:
        flow = self.flow
        is_born = strand.birth is not None and first == strand.first
        passed = flow.steps[first // 2 + is_born : (last + 1) // 2]
        lost = {unit for step in passed for unit in destroyed_units(flow, step.instruction)}
        registers = strand.register_class.registers
        return tuple(name for name in registers if lost.isdisjoint(flow.machine.units[name]))

    def _within(self, tag: str, inner: list[Choice], outer: list[Choice], unless: Term) -> None:
        for register in dict.fromkeys(name for choice in inner for name in choice):
            supply, demand = ([c.get(register, ZERO) for c in side] for side in (outer, inner))
            self.rows.cover((tag,), [*supply, unless], demand)

    def _operand_rows(self, number: int) -> None:
        flow = self.flow
        reads = []
        for strand, stay in self.at[2 * number].items():
            for read in strand.reads:
                if read.step == number and read not in self.plan.in_memory:
                    self._choose_operand(read, stay)
                    reads.append(read)
        results = []
        for strand, stay in self.at[2 * number + 1].items():
            if strand.birth and strand.birth.step == number:
                self._choose_operand(strand.birth, stay)
                results.append(strand.birth)
        for read in reads:
            if (index := flow.consumer(read)) is not None and Ref(number, index) in results:
                tied = self.operands[Ref(number, index)]
                self._within("tie", [tied], [self.operands[read]], ZERO)
        chosen = [self.operands[read] for read in reads]
        if flow.steps[number].instruction.distinct:
            self._apart("distinct", chosen)
        for result in (result for result in results if flow.operand(result).early):
            for choice in chosen:
                self._apart("early", [choice, self.operands[result]])

    def _choose_operand(self, ref: Ref, stay: Stay) -> None:
        """Both halves of a modify are one operand."""
        within = self.flow.operand(ref).within
        if ref not in self.operands:
            if stay.copies == 1 and within is None:
                self.operands[ref] = stay.registers
                return
            allowed = self.flow.machine.allowed(stay.strand.register_class.name, within)
            self.operands[ref] = self._choice(allowed, 1)
        self._within("operand", [self.operands[ref]], [stay.registers], ZERO)

    def _apart(self, tag: str, choices: list[Choice]) -> None:
        claims: dict[str, list[Term]] = {}
        for choice in choices:
            for register, term in choice.items():
                for unit in self.flow.machine.units[register]:
                    claims.setdefault(unit, []).append(term)
        for terms in claims.values():
            self.rows.cover((tag,), [ONE], terms)

    def _interference_rows(self) -> None:
        crowds = [set(stays.values()) for stays in self.at]
        distinct = [next(same) for _, same in groupby(range(len(crowds)), crowds.__getitem__)]
        for position, station in enumerate(distinct):
            neighbours = distinct[max(0, position - 1) : position + 2]
            if not any(crowds[station] < crowds[other] for other in neighbours):
                self._apart("interference", [stay.registers for stay in self.at[station].values()])

    def _links(self) -> Iterator[tuple[Stay, list[Stay], Gap | None, int]]:
        """Each stay with those that follow it, the open gap between if any, and its frequency."""
        for stay in self.stays:
            strand, following = stay.strand, stay.last + 1
            heir = strand if following <= strand.last else strand.child
            if heir and heir in self.at[following]:
                step = self.flow.steps[following // 2]
                gap = step.gap if step.open and following % 2 == 0 else None
                yield stay, [self.at[following][heir]], gap, step.block.frequency
        for crossing in self.flow.crossings:
            leaving = self.at[2 * crossing.source.exit + 1]
            entering = self.at[2 * crossing.target.entry]
            gap = crossing.gap if crossing.edge.splittable else None
            for source, targets in crossing.links.items():
                if source in leaving and (ends := [entering[t] for t in targets if t in entering]):
                    yield leaving[source], ends, gap, crossing.edge.frequency

    def _link_rows(self) -> None:
        for source, targets, gap, frequency in self._links():
            price = self._price(source.strand, source.last) if gap else None
            if price == 0 or (gap and self._is_cleared(source.strand, gap)):
                continue
            broken = ZERO if price is None else self.model.variable(price * frequency)
            before, after = [source.registers], [target.registers for target in targets]
            if gap and sum(target.copies for target in targets) > source.copies:
                self._within("stay", before, after, broken)
            else:
                self._within("stay", after, before, broken)

    def _shape_rows(self) -> None:
        flow = self.flow
        palettes: list[_Palette] = []
        for number, step in enumerate(flow.steps):
            fresh = step.position < 0 or step.gap in self.reconfigures
            palette = self._new_palette(number) if fresh else palettes[-1]
            kept = {k: t for k, t in palette.items() if not loses_shape(step.instruction, k[1])}
            palettes += [palette, kept]
        for stay in self.stays:
            if shape := stay.strand.value.shape:
                for register, term in stay.registers.items():
                    given = palettes[stay.first].get((register, shape), ZERO)
                    self.rows.cover(("shape",), [given], [term])
        for crossing in flow.crossings:
            if crossing.gap not in self.reconfigures:
                before = palettes[2 * crossing.source.exit + 1]
                for key, term in palettes[2 * crossing.target.entry].items():
                    self.rows.cover(("configure",), [before.get(key, ZERO)], [term])

    def _new_palette(self, step: int) -> _Palette:
        flow = self.flow
        palette = {
            (register, shape): self.model.variable()
            for name, shape in flow.shaped_classes
            if step and shape not in flow.steps[step].illegal
            for register in flow.machine.allowed(name)
        }
        self._apart("one shape", [{register: term} for (register, _), term in palette.items()])
        return palette
