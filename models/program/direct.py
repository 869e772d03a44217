"""The exact model: a Boolean for each content, place and step, and interference between them.

Code is allowed at every open gap, so its optimum is a true lower bound. Confined to a plan, it
only chooses register names, and gives only answers.
"""

from collections.abc import Callable, Hashable, Sequence

from minspill.ir.program.allocation import Gap, Place, Slot
from minspill.ir.program.function import Access
from minspill.models.program.direct_gaps import Cell, GapRows, Holding
from minspill.models.program.flow import Flow, Ref, Strand, Stretch
from minspill.models.program.layout import Layout, OwnSlots, Snapshot
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import destroyed_units, loses_shape
from minspill.models.program.residency import Objective
from minspill.models.program.terms import ONE, ZERO, Rows, Term, value_of

Holdings = dict[Strand, Holding]
Shapes = dict[tuple[str, str], Term]  # by (register, shape)


def size_estimate(flow: Flow, plan: Plan | None = None) -> int:
    """Roughly how many variables the model has."""
    total = 0
    for strand in flow.strands:
        steps = len(strand.reads) + 1
        if strand.value.splittable:
            ranges = plan.ranges(strand) if plan else [(strand.first, strand.last)]
            steps += sum((last - first) // 2 for first, last in ranges)
        total += steps * (len(strand.register_class.registers) + 4)
    return total


class Direct:
    def __init__(
        self,
        flow: Flow,
        objective: Objective,
        plan: Plan | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """`tick` is called at every step, and may raise to stop the work."""
        self.flow, self.machine, self.plan = flow, flow.machine, plan
        self.rows = Rows()
        self.model = self.rows.model
        self.priced = objective == "traffic"
        self.gaps = GapRows(flow, self.rows, objective, ordered=plan is None)
        self.operands: dict[Ref, Holding] = {}
        self.homes: dict[str, Holding] = {}
        self.stations: list[tuple[Holdings, Shapes]] = []
        self._stated: set[Hashable] = set()
        self._payers = self._first_use_variables()
        self._leaving: dict[Stretch, Holdings] = {}
        for stretch in flow.stretches:
            self._add_block(stretch, tick)
        for crossing in flow.crossings:
            tick()
            before, shapes = (
                self._leaving[crossing.source],
                self.stations[2 * crossing.source.exit + 1][1],
            )
            after, new_shapes = self.stations[2 * crossing.target.entry]
            links = [(s, before[s], [after[t] for t in ends]) for s, ends in crossing.links.items()]
            edge = crossing.edge
            changed = self._reconfigures(crossing.gap, edge.frequency) if edge.splittable else ZERO
            self._configure_rows(crossing.target.entry, shapes, new_shapes, changed)
            if edge.splittable:
                self.gaps.open(
                    crossing.gap, edge.frequency, changed, links, crowded=bool(edge.arguments)
                )
            else:
                self.gaps.closed(crossing.gap, links)

    # Variables

    def _first_use_variables(self) -> dict[str, list[Term]]:
        payers: dict[str, list[Term]] = {}
        calls = self.flow.function.blocks[0].frequency
        for register in self.machine.registers:
            if register.first_use and self.priced:
                used = self.model.variable(register.first_use * calls)
                for unit in self.machine.units[register.name]:
                    payers.setdefault(unit, []).append(used)
        return payers

    def _anywhere(self, strand: Strand, station: int) -> Holding:
        """New variables for each place that a strand could be in at a station."""
        plan, variable = self.plan, self.model.variable
        resident = plan is None or plan.is_resident(strand, station)
        registers = {name: variable() for name in strand.register_class.registers if resident}
        cells = {}
        for cell in self.gaps.cells(strand):
            if plan is None:
                cells[cell] = self.gaps.saved_variable(cell)
            elif any(a <= station <= b for a, b in plan.saved.get(strand, {}).get(cell.home, ())):
                cells[cell] = ONE if cell.number is None else variable()
        return Holding(registers, cells)

    def _home(self, strand: Strand) -> Holding:
        """The one place of an unsplittable value."""
        name, plan = strand.value.name, self.plan
        if name not in self.homes:
            evicted = plan is not None and name in plan.evicted
            registers = strand.register_class.registers if not evicted else ()
            cells = self.gaps.cells(strand) if evicted or plan is None else ()
            self.homes[name] = home = Holding(
                {register: self.model.variable() for register in registers},
                {cell: self.gaps.saved_variable(cell) for cell in cells},
            )
            self.rows.cover(("one place", name), [ONE], home.terms())
        return self.homes[name]

    def _new_shapes(self, step: int) -> Shapes:
        flow = self.flow
        shapes: Shapes = {}
        for name, shape in flow.shaped_classes:
            for register in self.machine.allowed(name):
                if shape not in flow.steps[step].illegal and (register, shape) not in shapes:
                    shapes[register, shape] = self.model.variable()
        claims = [(register, term) for (register, _), term in shapes.items()]
        for unit, terms in self._by_unit(claims).items():
            self.rows.cover(("one shape", 2 * step, unit), [ONE], terms)
        return shapes

    def _reconfigures(self, gap: Gap, frequency: int) -> Term:
        planned = self.plan.reconfigures if self.plan else None
        if not self.flow.shapes or (planned is not None and gap not in planned):
            return ZERO
        return self.model.variable(self.machine.configure_cost * frequency * self.priced)

    # Steps

    def _add_block(self, stretch: Stretch, tick: Callable[[], None]) -> None:
        flow = self.flow
        reads: dict[int, list[tuple[Strand, Ref]]] = {}
        births: dict[int, list[Strand]] = {}
        for strand in stretch.strands:
            for read in strand.reads:
                reads.setdefault(read.step, []).append((strand, read))
            if strand.birth:
                births.setdefault(strand.birth.step, []).append(strand)
        held = {
            strand: self._anywhere(strand, strand.first)
            if strand.value.splittable
            else self._home(strand)
            for strand in stretch.entering.values()
        }
        shapes = self._new_shapes(stretch.entry) if stretch.entry else {}
        for step in range(stretch.entry, stretch.exit + 1):
            tick()
            if flow.steps[step].open:
                held, shapes = self._pass_gap(step, held, shapes)
            self._station_rows(held, shapes)
            for strand, read in reads.get(step, ()):
                self._read_rows(strand, read, held[strand])
            held = self._survivors(step, held, {strand for strand, _ in reads.get(step, ())})
            for strand in births.get(step, ()):
                held[strand] = self._birth_rows(strand)
            self._instruction_rows(step)
            instruction = flow.steps[step].instruction
            shapes = {
                key: term for key, term in shapes.items() if not loses_shape(instruction, key[1])
            }
            self._station_rows(held, shapes)
            held = {
                strand: each
                for strand, each in held.items()
                if strand.last > 2 * step + 1 or step == stretch.exit
            }
        for strand, holding in held.items():
            if not strand.value.splittable:
                held[strand] = self._home(strand)
                self._within(("at home", strand.last), held[strand], holding)
                self._require_somewhere(strand, held[strand], strand.last)
        self._leaving[stretch] = held

    def _pass_gap(self, step: int, held: Holdings, shapes: Shapes) -> tuple[Holdings, Shapes]:
        flow, station = self.flow, 2 * step
        gap, frequency = flow.steps[step].gap, flow.steps[step].block.frequency
        changed = self._reconfigures(gap, frequency)
        if changed != ZERO:
            old_shapes, shapes = shapes, self._new_shapes(step)
            self._configure_rows(step, old_shapes, shapes, changed)
        after = {}
        for strand, before in held.items():
            if strand.value.splittable:
                idle = changed == ZERO and self._stays_put(strand, step)
                after[strand] = before if idle else self._anywhere(strand, station)
                continue
            after[strand] = home = self._home(strand)
            self._require_somewhere(strand, home, station)
            if self._is_read_in_run(strand, step):
                after[strand] = Holding(self._anywhere(strand, station).registers, home.cells)
                self._within(("at home", station), home, after[strand])
        links = [(strand, held[strand], [after[strand]]) for strand in held]
        self.gaps.open(gap, frequency, changed, links, homes=self.homes)
        return after, shapes

    def _stays_put(self, strand: Strand, step: int) -> bool:
        """Under a plan, a value that cannot be moved changes place only where the plan does."""
        plan = self.plan
        if plan is None or strand.register_class.moves or self._is_read_in_run(strand, step):
            return False
        ranges = [
            *plan.ranges(strand),
            *(r for each in plan.saved.get(strand, {}).values() for r in each),
        ]
        return not any(first == 2 * step or last == 2 * step - 1 for first, last in ranges)

    def _is_read_in_run(self, strand: Strand, step: int) -> bool:
        return any(step <= read.step <= self.flow.steps[step].run_last for read in strand.reads)

    def _survivors(self, step: int, held: Holdings, read: set[Strand]) -> Holdings:
        station = 2 * step + 1
        lost = destroyed_units(self.flow, self.flow.steps[step].instruction)
        after = {}
        for strand, before in held.items():
            heir = strand if strand.last >= station else strand.child
            if heir is None:
                continue
            after[heir] = before
            if heir is not strand or strand in read:
                fresh = strand.birth is not None and self.flow.run(strand.birth.step)[1] >= station
                if heir.value.splittable or fresh or self._is_read_later_in_run(heir, step):
                    after[heir] = self._anywhere(heir, station)
                    if not heir.value.splittable and not fresh:
                        after[heir] = Holding(after[heir].registers, before.cells)
                        self._within(("at home", station), self._home(heir), after[heir])
                else:
                    after[heir] = self._home(heir)
                self._within(("survive", station), after[heir], before)
            for register, term in after[heir].registers.items() if lost else ():
                if not lost.isdisjoint(self.machine.units[register]):
                    self._once(("clobber", station, register), (), (term,))
        return after

    def _is_read_later_in_run(self, strand: Strand, step: int) -> bool:
        last = self.flow.steps[step].run_last
        later = any(step < read.step <= last for read in strand.reads)
        return later or (
            strand.child is not None and self._is_read_later_in_run(strand.child, step)
        )

    # Rules

    def _once(
        self, tag: tuple[str | int, ...], supply: tuple[Term, ...], demand: tuple[Term, ...]
    ) -> None:
        if (supply, demand) not in self._stated:
            self._stated.add((supply, demand))
            self.rows.cover(tag, supply, demand)

    def _within(self, tag: tuple[str | int, ...], inner: Holding, outer: Holding) -> None:
        if inner is not outer:
            for register, term in inner.registers.items():
                self.rows.cover(tag, [outer.registers.get(register, ZERO)], [term])
            for cell, term in inner.cells.items():
                self.rows.cover(tag, [outer.cells.get(cell, ZERO)], [term])

    def _require_somewhere(self, strand: Strand, holding: Holding, station: int) -> None:
        if strand.recipe is None:
            self._once(("kept", station, strand.value.name), tuple(holding.terms()), (ONE,))

    def _by_unit(self, claims: list[tuple[str, Term]]) -> dict[str, list[Term]]:
        units: dict[str, list[Term]] = {}
        for register, term in claims:
            for unit in self.machine.units[register]:
                units.setdefault(unit, []).append(term)
        return units

    def _station_rows(self, held: Holdings, shapes: Shapes) -> None:
        """Interference: one content for each unit and slot, in a register of its shape."""
        station = len(self.stations)
        self.stations.append((held, shapes))
        if not self._stated.isdisjoint([key := (*map(id, held.values()), id(shapes))]):
            return
        self._stated.add(key)
        claims = [claim for holding in held.values() for claim in holding.registers.items()]
        for unit, terms in self._by_unit(claims).items():
            for payer in self._payers.get(unit, [ONE]):
                self._once(("interference", station, unit), (payer,), tuple(terms))
        tenants: dict[Hashable, list[Term]] = {}
        for strand, holding in held.items():
            self._require_somewhere(strand, holding, station)
            for cell, term in holding.cells.items():
                if cell.number is not None:
                    tenants.setdefault(cell.slot, []).append(term)
            if shape := strand.value.shape:
                for register, term in holding.registers.items():
                    self._once(
                        ("shape", station, register),
                        (shapes.get((register, shape), ZERO),),
                        (term,),
                    )
        for terms in tenants.values():
            self._once(("slot", station), (ONE,), tuple(terms))

    def _configure_rows(self, step: int, before: Shapes, after: Shapes, changed: Term) -> None:
        for key, term in after.items():
            self.rows.cover(("configure", 2 * step), [before.get(key, ZERO), changed], [term])

    def _choices(self, strand: Strand, ref: Ref) -> Holding:
        """Variables for the places that an operand accepts. Both halves of a modify share them."""
        if ref in self.operands:
            return self.operands[ref]
        operand, memory = self.flow.operand(ref), self.flow.operand(ref).memory
        allowed = self.machine.allowed(strand.register_class.name, operand.within)
        registers = {r: self.model.variable() for r in allowed if not (memory and memory.only)}
        cells = {}
        group = self.flow.function.value_named[operand.value].group
        for cell in self.gaps.cells(strand) if memory else ():
            assert memory is not None
            if cell.home.transfer.tier == memory.tier and (
                not operand.writes or cell.home.group == group
            ):
                cells[cell] = self.gaps.saved_variable(cell)
                self.rows.pay(
                    cells[cell],
                    memory.cost * self.flow.steps[ref.step].block.frequency * self.priced,
                )
        self.operands[ref] = choices = Holding(registers, cells)
        tag = ("operand", *ref)
        self.rows.cover(tag, [ONE], choices.terms())
        if not (operand.writes and self.flow.steps[ref.step].instruction.recipe):
            self.rows.cover(tag, choices.terms(), [ONE])
        return choices

    def _read_rows(self, strand: Strand, read: Ref, holding: Holding) -> None:
        self._within(("read", *read), self._choices(strand, read), holding)

    def _birth_rows(self, strand: Strand) -> Holding:
        assert strand.birth is not None
        choices, recipe = self._choices(strand, strand.birth), strand.recipe
        if recipe and recipe.credit and self.priced:
            credit = recipe.cost * self.flow.steps[strand.birth.step].block.frequency
            self.rows.pay(ONE, -credit)
            for term in choices.terms():
                self.rows.pay(term, credit)
        if choices.cells and not strand.value.splittable:
            self._within(("at home", strand.first), Holding({}, choices.cells), self._home(strand))
        return choices

    def _instruction_rows(self, step: int) -> None:
        """Ties, early results, distinct operands and ports."""
        instruction, rows = self.flow.steps[step].instruction, self.rows
        if self.flow.function.shares(instruction):
            return
        chosen = [self.operands[Ref(step, index)] for index in range(len(instruction.operands))]
        read = [c.registers for c, o in zip(chosen, instruction.operands, strict=True) if o.reads]
        written = [
            c.registers for c, o in zip(chosen, instruction.operands, strict=True) if o.writes
        ]
        for index, operand in enumerate(instruction.operands):
            if (
                operand.access is Access.USE
                and (result := self.flow.consumer(Ref(step, index))) is not None
            ):
                self._within(("tie", step, index), chosen[result], chosen[index])
            for each in read if operand.early else ():
                for unit, terms in self._by_unit(
                    [*each.items(), *chosen[index].registers.items()]
                ).items():
                    rows.cover(("early", step, index, unit), [ONE], terms)
        for register in (
            dict.fromkeys(r for each in read for r in each) if instruction.distinct else ()
        ):
            rows.cover(
                ("distinct", step, register), [ONE], [each.get(register, ZERO) for each in read]
            )
        for port in self.machine.ports:
            bank = self.machine.allowed(port)
            rows.cover(
                ("port", step, port), [ONE], [each.get(r, ZERO) for each in written for r in bank]
            )
            if len(read) > 1:
                selected = {register: self.model.variable() for register in bank}
                rows.cover(("port", step, port), [ONE], selected.values())
                for each in read:
                    for register in bank:
                        rows.cover(
                            ("port", step, port), [selected[register]], [each.get(register, ZERO)]
                        )

    # Solutions

    def layout(self, values: Sequence[int]) -> Layout:
        own_slots = OwnSlots()

        def slot(cell: Cell) -> Slot:
            tier = cell.home.transfer.tier
            return own_slots.of(cell.home) if cell.number is None else Slot(tier, cell.number)

        def places(holding: Holding) -> list[Place]:
            registers = [name for name, term in holding.registers.items() if value_of(term, values)]
            return [
                *registers,
                *(slot(c) for c, term in holding.cells.items() if value_of(term, values)),
            ]

        stations = [
            Snapshot(
                {
                    r: s
                    for s, each in held.items()
                    for r, t in each.registers.items()
                    if value_of(t, values)
                },
                {
                    slot(cell): (strand, cell.home)
                    for strand, each in held.items()
                    for cell, term in each.cells.items()
                    if value_of(term, values)
                },
                {},
            )
            for held, _ in self.stations
        ]
        return Layout(
            stations,
            {ref: place for ref, each in self.operands.items() for place in places(each)},
            {name: place for name, each in self.homes.items() for place in places(each)},
            own_slots,
        )

    def reconfigured(self, values: Sequence[int]) -> set[Gap]:
        return {gap for gap, term in self.gaps.reconfigures.items() if value_of(term, values)}
