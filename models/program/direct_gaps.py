"""The exact model's rows for the code in one gap: loads, stores, recomputations and moves."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow, Home, Strand
from minspill.models.program.pressure import banks
from minspill.models.program.terms import ONE, ZERO, Rows, Term
from minspill.models.program.transitions import Transitions


class Cell(NamedTuple):
    home: Home
    number: int | None  # None in an unbounded tier, where each group has a slot to itself

    @property
    def slot(self) -> Hashable:
        return self.home.transfer.tier, self.home.group if self.number is None else self.number


@dataclass(eq=False)
class Holding:
    """For one content, whether each place holds it."""

    registers: dict[str, Term]
    cells: dict[Cell, Term]

    def terms(self) -> list[Term]:
        return [*self.registers.values(), *self.cells.values()]


Link = tuple[Strand, Holding, list[Holding]]


@dataclass
class _Code:
    """The variables for one content in one gap."""

    strand: Strand
    before: Holding
    after: list[Holding]
    stores: dict[Cell, Term] = field(default_factory=dict)
    loads: dict[Cell, Term] = field(default_factory=dict)
    fetches: list[Term] = field(default_factory=list)  # the loads, and any recomputation
    most: int = 1  # fetches from each source


class GapRows:
    def __init__(self, flow: Flow, rows: Rows, objective: str, ordered: bool) -> None:
        self.flow, self.rows, self.ordered = flow, rows, ordered
        self.variable = rows.model.variable
        self.prices = Transitions(flow, rows, objective)
        self.move_cost = flow.machine.move_cost * self.prices.priced
        self.banks = banks(flow)
        self.reconfigures: dict[Gap, Term] = {}
        self.decisions: dict[Gap, list[Term]] = {}  # the 0/1 terms on both sides of each gap

    def cells(self, strand: Strand) -> list[Cell]:
        tiers = self.flow.machine.tier_named
        return [
            Cell(home, number)
            for home in strand.homes
            for capacity in (tiers[home.transfer.tier].capacity,)
            for number in ((None,) if capacity is None else range(capacity))
        ]

    def saved_variable(self, cell: Cell) -> Term:
        return self.prices.memory_variable(cell.home)

    def closed(self, gap: Gap, links: list[Link]) -> None:
        for _, before, after in links:
            for holding in after:
                for register, term in holding.registers.items():
                    self.rows.cover(
                        ("no code", *gap), [before.registers.get(register, ZERO)], [term]
                    )
                for cell, term in holding.cells.items():
                    self.rows.cover(("no code", *gap), [before.cells.get(cell, ZERO)], [term])

    def open(
        self,
        gap: Gap,
        frequency: int,
        reconfigured: Term,
        links: list[Link],
        *,
        homes: Mapping[str, Holding] | None = None,
        crowded: bool = False,
    ) -> None:
        """`homes` are those of the unsplittable values, for a gap within a block."""
        self.reconfigures[gap] = reconfigured
        codes = []
        for strand, before, after in links:
            code = _Code(strand, before, after)
            codes.append(code)
            cleared = reconfigured if strand.value.shape else ZERO
            if cleared != ZERO or len(after) > 1 or after[0] is not before:
                self._memory_rows(gap, code, frequency, cleared)
                home = (
                    homes.get(strand.value.name) if homes and not strand.value.splittable else None
                )
                self._register_rows(gap, code, frequency, cleared, home)
        self.decisions[gap] = [
            term for _, before, after in links for each in (before, *after) for term in each.terms()
        ]
        if self.ordered and (crowded or any(map(self._may_wait, codes))):
            self._order_rows(gap, codes)

    def _memory_rows(self, gap: Gap, code: _Code, frequency: int, cleared: Term) -> None:
        rows, strand, before = self.rows, code.strand, code.before
        free_moves = strand.register_class.moves and not self.move_cost
        code.most = 1 if free_moves else max(1, len(strand.register_class.registers))
        wanted = [(cell, term) for each in code.after for cell, term in each.cells.items()]
        wanted = [
            (cell, term) for cell, term in wanted if before.cells.get(cell) not in (term, ONE)
        ]
        cells = [cell for cell, _ in wanted]
        if strand.value.splittable and (cleared != ZERO or not free_moves):
            cells += self.cells(strand)
        for cell in dict.fromkeys(cells):
            code.stores[cell] = self.prices.memory_variable(
                cell.home, cell.home.transfer.store * frequency
            )
        for cell, term in wanted:
            rows.cover(("store", *gap), [before.cells.get(cell, ZERO), code.stores[cell]], [term])
            if not strand.value.splittable and len(code.after) == 1:
                rows.cover(("store", *gap), [term], [code.stores[cell]])
        priced = frequency * self.prices.priced
        for cell in dict.fromkeys([*before.cells, *code.stores]):
            code.loads[cell] = load = self.variable(cell.home.transfer.load * priced, code.most)
            held = [before.cells.get(cell, ZERO), code.stores.get(cell, ZERO)]
            rows.weighted(("load", *gap), [*((term, code.most) for term in held), (load, -1)], 0)
        recomputed = (
            [self.variable(strand.recipe.cost * priced, code.most)] if strand.recipe else []
        )
        code.fetches = [*code.loads.values(), *recomputed]
        for cell, store in code.stores.items():
            earlier = [
                load
                for other, load in code.loads.items()
                if other != cell and other in before.cells
            ]
            supply = [*before.registers.values(), *earlier, *recomputed]
            rows.cover(("store from a register", *gap), supply, [store])

    def _register_rows(
        self, gap: Gap, code: _Code, frequency: int, cleared: Term, home: Holding | None
    ) -> None:
        rows, before, fetches = self.rows, code.before.registers, code.fetches
        wanted: dict[str, list[Term]] = {}
        for each in code.after:
            for register, term in each.registers.items():
                wanted.setdefault(register, []).append(term)
        # Whether the old copies are still there: a reconfiguration clears them, and so does the
        # store of an unsplittable value.
        kept = ONE
        if cleared != ZERO or (home and home is not code.before):
            kept = self.variable()
            rows.cover(("cleared", *gap), [ONE], [kept, cleared])
            if home:
                rows.cover(("cleared", *gap), home.registers.values(), [kept])
        movable = ZERO
        if code.strand.register_class.moves and wanted:
            movable = self.variable()
            rows.cover(("fetch", *gap), [*before.values(), *fetches], [movable])
            rows.cover(("fetch", *gap), [kept, *fetches], [movable])
        if code.most == 1 and movable != ZERO and not self.move_cost:
            for terms in wanted.values():
                rows.cover(("fetch", *gap), [movable], terms)
            return
        fetched = []
        for register, terms in wanted.items():
            fetched.append(self.variable())
            moved = ZERO if movable == ZERO else self.variable(self.move_cost * frequency)
            rows.cover(("move", *gap), [movable], [moved])
            for stayed in dict.fromkeys((before.get(register, ZERO), kept)):
                rows.cover(("fetch", *gap), [stayed, moved, fetched[-1]], terms)
        rows.cover(("fetch", *gap), fetches, fetched)

    def _may_wait(self, code: _Code) -> bool:
        """Whether one of its stores might have to come after a fetch."""
        homes = code.strand.homes
        return len(homes) + bool(code.strand.recipe) > 1 or any(map(self.flow.is_bounded, homes))

    def _order_rows(self, gap: Gap, codes: list[_Code]) -> None:
        """The first fetch into a bank needs a free register, and a store needs a free slot."""
        rows = self.rows
        for bank in self.banks:
            inside = [code for code in codes if code.strand.register_class.name in bank.weights]
            fetching = self.variable()
            terms = [(fetching, -min(bank.weights.values()))]
            for code in inside:
                rows.weighted(
                    ("order", *gap),
                    [(fetching, code.most * len(code.fetches)), *((f, -1) for f in code.fetches)],
                    0,
                )
                held = self._held(gap, code, [other for other in inside if other is not code])
                terms.append((held, -bank.weights[code.strand.register_class.name]))
            rows.weighted(("order", *gap), terms, -len(bank.units))
        stores: dict[Hashable, list[tuple[_Code, Term]]] = {}
        for code in codes:
            for cell, store in code.stores.items():
                stores.setdefault(cell.slot, []).append((code, store))
        for code in codes:
            for cell, term in (item for each in code.after for item in each.cells.items()):
                for other, store in stores.get(cell.slot, ()):
                    if other is not code:
                        rows.cover(
                            ("order", *gap), [ONE, code.stores.get(cell, ZERO)], [term, store]
                        )

    def _held(self, gap: Gap, code: _Code, others: list[_Code]) -> Term:
        """Whether a content must still be in its register when the first fetch is made."""
        rows, held, tag = self.rows, self.variable(), ("order", *gap)
        for each in code.after:
            for term in each.registers.values():
                rows.cover(tag, [held, *code.fetches], [term])
        for cell, store in code.stores.items():
            backups = [
                *code.before.cells.values(),
                *(s for c, s in code.stores.items() if c != cell),
            ]
            for other in others:
                for theirs, load in other.loads.items():
                    if theirs.slot == cell.slot and theirs in other.before.cells:
                        waits = self.variable()
                        was_there = other.before.cells[theirs]
                        rows.weighted(
                            tag,
                            [(waits, other.most), (load, -1), (was_there, -other.most)],
                            -other.most,
                        )
                        rows.cover(tag, [held, *code.fetches, ONE], [store, waits])
                        if code.strand.recipe is None:
                            rows.cover(tag, [held, *backups, ONE], [store, waits])
        return held
