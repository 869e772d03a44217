"""The exact model's variables: which places hold a content, and which hosts are set aside."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from minspill.models.linear import Tag
from minspill.models.program.flow import Flow, Home, Strand
from minspill.models.program.plan import Plan
from minspill.models.program.terms import ONE, ZERO, Rows, Term
from minspill.models.program.transitions import Transitions


class Cell(NamedTuple):
    home: Home
    number: int | None  # None in an unbounded tier, where each group has a slot to itself
    spare: bool = False  # a second slot of the group, which serves within one gap only

    @property
    def slot(self) -> Hashable:
        tier = self.home.transfer.tier
        return (tier, self.home.group, self.spare) if self.number is None else (tier, self.number)


@dataclass(eq=False)
class Holding:
    """For one content, whether each place holds it."""

    registers: dict[str, Term]
    cells: dict[Cell, Term]

    def terms(self) -> list[Term]:
        return [*self.registers.values(), *self.cells.values()]


Holdings = dict[Strand, Holding]


class Places:
    def __init__(self, flow: Flow, objective: str, plan: Plan | None) -> None:
        self.flow, self.machine, self.plan = flow, flow.machine, plan
        self.rows = Rows()
        self.variable = self.rows.model.variable
        self.priced = objective == "traffic"
        self.homes: dict[str, Holding] = {}
        tiers = {home.transfer.tier for strand in flow.strands for home in strand.homes}
        self.set_aside = {
            host: self.variable()
            for tier in self.machine.tiers
            for host in (tier.hosts if tier.name in tiers else ())
        }
        self._prices = Transitions(flow, self.rows, objective)
        self.spilled = self._prices.spilled  # when values are counted: by slot group
        self._stated: set[Hashable] = set()

    def cells(self, strand: Strand) -> list[Cell]:
        return [
            Cell(home, number)
            for home in strand.homes
            for count in (self.machine.tier_named[home.transfer.tier].slots,)
            for number in ((None,) if count is None else range(count))
        ]

    def saved(self, cell: Cell, price: int = 0) -> Term:
        """A new variable for a content in a slot, or for its store there."""
        return self._hosted(cell, self._prices.memory_variable(cell.home, price))

    def _hosted(self, cell: Cell, term: Term) -> Term:
        if host := self.machine.tier_named[cell.home.transfer.tier].host(cell.number or 0):
            self.once(("host", host), (self.set_aside[host],), (term,))
        return term

    def anywhere(self, strand: Strand, station: int) -> Holding:
        """New variables for each place that a strand could be in at a station."""
        plan = self.plan
        cells = {}
        for cell in self.cells(strand):
            if plan is None:
                cells[cell] = self.saved(cell)
            elif any(a <= station <= b for a, b in plan.saved.get(strand, {}).get(cell.home, ())):
                cells[cell] = self._hosted(cell, ONE if cell.number is None else self.variable())
        return Holding(self.any_register(strand, station), cells)

    def any_register(self, strand: Strand, station: int) -> dict[str, Term]:
        resident = self.plan is None or self.plan.is_resident(strand, station)
        return {name: self.variable() for name in strand.register_class.registers if resident}

    def home(self, strand: Strand) -> Holding:
        """The one place of an unsplittable value."""
        name, plan = strand.value.name, self.plan
        if name not in self.homes:
            evicted = plan is not None and name in plan.evicted
            registers = strand.register_class.registers if not evicted else ()
            cells = self.cells(strand) if evicted or plan is None else ()
            self.homes[name] = home = Holding(
                {register: self.variable() for register in registers},
                {cell: self.saved(cell) for cell in cells},
            )
            self.rows.cover(("one place", name), [ONE], home.terms())
        return self.homes[name]

    def once(self, tag: Tag, supply: tuple[Term, ...], demand: tuple[Term, ...]) -> None:
        if (supply, demand) not in self._stated:
            self._stated.add((supply, demand))
            self.rows.cover(tag, supply, demand)

    def within(self, tag: Tag, inner: Holding, outer: Holding) -> None:
        if inner is not outer:
            for register, term in inner.registers.items():
                self.rows.cover(tag, [outer.registers.get(register, ZERO)], [term])
            for cell, term in inner.cells.items():
                self.rows.cover(tag, [outer.cells.get(cell, ZERO)], [term])

    def require_somewhere(self, strand: Strand, holding: Holding, station: int) -> None:
        if strand.recipe is None:
            self.once(("kept", station, strand.value.name), tuple(holding.terms()), (ONE,))

    def by_unit(self, claims: Iterable[tuple[str, Term]]) -> dict[str, list[Term]]:
        units: dict[str, list[Term]] = {}
        for register, term in claims:
            for unit in self.machine.units[register]:
                units.setdefault(unit, []).append(term)
        return units
