"""The exact model's rows at one station: interference, first uses and configured shapes."""

from collections.abc import Hashable

from minspill.ir.program.allocation import Gap
from minspill.models.program.direct.places import Holdings, Places
from minspill.models.program.terms import ONE, ZERO, Term

Shapes = dict[tuple[str, str], Term]  # by (register, shape)


class StationRows:
    def __init__(self, places: Places) -> None:
        self.places, self.flow, self.rows = places, places.flow, places.rows
        self.held: list[Holdings] = []  # by station
        self.shapes: list[Shapes] = []
        self.reconfigures: dict[Gap, Term] = {}
        self._payers = self._first_use_variables()
        self._seen: set[Hashable] = set()

    def _first_use_variables(self) -> dict[str, list[Term]]:
        machine, calls = self.flow.machine, self.flow.function.blocks[0].frequency
        return self.places.by_unit(
            (register.name, self.places.variable(register.first_use * calls))
            for register in machine.registers
            if register.first_use and self.places.priced
        )

    def add(self, held: Holdings, shapes: Shapes) -> None:
        """The next station: one content for each unit and slot, in a register of its shape."""
        places, station = self.places, len(self.held)
        self.held.append(held)
        self.shapes.append(shapes)
        if (key := (*held.values(), id(shapes))) in self._seen:
            return
        self._seen.add(key)
        claims = [claim for holding in held.values() for claim in holding.registers.items()]
        for unit, terms in places.by_unit([*claims, *places.set_aside.items()]).items():
            for payer in self._payers.get(unit, [ONE]):
                places.once(("interference", station, unit), (payer,), tuple(terms))
        tenants: dict[Hashable, list[Term]] = {}
        for strand, holding in held.items():
            places.require_somewhere(strand, holding, station)
            for cell, term in holding.cells.items():
                if cell.number is not None:
                    tenants.setdefault(cell.slot, []).append(term)
            if shape := strand.value.shape:
                for register, term in holding.registers.items():
                    configured = shapes.get((register, shape), ZERO)
                    places.once(("shape", station, register), (configured,), (term,))
        for terms in tenants.values():
            places.once(("slot", station), (ONE,), tuple(terms))

    def new_shapes(self, step: int) -> Shapes:
        flow = self.flow
        shapes: Shapes = {}
        for name, shape in flow.shaped_classes:
            for register in flow.machine.allowed(name):
                if shape not in flow.steps[step].illegal and (register, shape) not in shapes:
                    shapes[register, shape] = self.places.variable()
        claims = [(register, term) for (register, _), term in shapes.items()]
        for unit, terms in self.places.by_unit(claims).items():
            self.rows.cover(("one shape", 2 * step, unit), [ONE], terms)
        return shapes

    def reconfiguration(self, gap: Gap, frequency: int) -> Term:
        places = self.places
        planned = places.plan.reconfigures if places.plan else None
        if not self.flow.shapes or (planned is not None and gap not in planned):
            return ZERO
        price = self.flow.machine.configure_cost * frequency * places.priced
        self.reconfigures[gap] = places.variable(price)
        return self.reconfigures[gap]

    def configure(self, step: int, before: Shapes, after: Shapes, changed: Term) -> None:
        for key, term in after.items():
            self.rows.cover(("configure", 2 * step), [before.get(key, ZERO), changed], [term])
