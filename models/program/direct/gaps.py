"""The exact model's rows for the code in one gap: loads, stores, recomputations and moves."""

from minspill.ir.program.allocation import Gap
from minspill.ir.program.states import load_price, store_price
from minspill.models.program.direct.order import Code, OrderRows, contested_slots
from minspill.models.program.direct.places import Cell, Holding, Places
from minspill.models.program.flow import Strand
from minspill.models.program.terms import ONE, ZERO, Term

Link = tuple[Strand, Holding, list[Holding]]


class GapRows:
    def __init__(self, places: Places) -> None:
        self.places, self.flow, self.rows = places, places.flow, places.rows
        self.variable = places.variable
        self.move_cost = places.machine.move_cost * places.priced
        self.order = OrderRows(places) if places.plan is None else None
        self.decisions: dict[Gap, list[Term]] = {}  # the 0/1 terms on both sides of each gap

    def closed(self, gap: Gap, links: list[Link]) -> None:
        for _, before, after in links:
            for holding in after:
                self.places.within(("no code", *gap), holding, before)

    def open(self, gap: Gap, frequency: int, reconfigured: Term, links: list[Link]) -> None:
        codes = [Code(*link) for link in links]
        contested = contested_slots(codes) if self.order and gap.on_edge else set()
        for code in codes:
            strand = code.strand
            cleared = reconfigured if strand.value.shape else ZERO
            if cleared != ZERO or len(code.after) > 1 or code.after[0] is not code.before:
                parks = bool(contested) and any(cell.slot in contested for cell in code.cells())
                self._store_rows(gap, code, frequency, cleared, parks)
                self._load_rows(gap, code, frequency)
                whole = not (gap.on_edge or strand.value.splittable)
                home = self.places.home(strand) if whole else None
                self._register_rows(gap, code, frequency, cleared, home)
        self.decisions[gap] = [
            term for _, before, after in links for each in (before, *after) for term in each.terms()
        ]
        if self.order:
            self.order.add(gap, codes)

    def _store_rows(self, gap: Gap, code: Code, frequency: int, cleared: Term, parks: bool) -> None:
        """With `parks`, it may wait in a spare slot while another content leaves its own."""
        rows, strand, before = self.rows, code.strand, code.before
        free_moves = strand.register_class.moves and not self.move_cost
        code.most = 1 if free_moves else max(1, len(strand.register_class.registers))
        wanted = [(cell, term) for each in code.after for cell, term in each.cells.items()]
        wanted = [(c, term) for c, term in wanted if before.cells.get(c) not in (term, ONE)]
        cells = [cell for cell, _ in wanted]
        if strand.value.splittable and (cleared != ZERO or not free_moves):
            cells += self.places.cells(strand)
        if parks and not strand.register_class.moves:
            code.most += 1
            cells += [Cell(c.home, None, spare=True) for c in code.cells() if c.number is None]
        live = self.flow.states.live_at(gap)
        for cell in dict.fromkeys(cells):
            if (price := store_price(self.flow.machine, cell.home.transfer, live)) is not None:
                code.stores[cell] = self.places.saved(cell, price * frequency)
        for cell, term in wanted:
            store = code.stores.get(cell, ZERO)
            rows.cover(("store", *gap), [before.cells.get(cell, ZERO), store], [term])
            if not strand.value.splittable and len(code.after) == 1:
                rows.cover(("store", *gap), [term], [store])

    def _load_rows(self, gap: Gap, code: Code, frequency: int) -> None:
        rows, recipe, before = self.rows, code.strand.recipe, code.before
        live, weight = self.flow.states.live_at(gap), frequency * self.places.priced
        for cell in dict.fromkeys([*before.cells, *code.stores]):
            if (price := load_price(self.flow.machine, cell.home.transfer, live)) is not None:
                code.loads[cell] = load = self.variable(price * weight, code.most)
                held = [before.cells.get(cell, ZERO), code.stores.get(cell, ZERO)]
                rows.weighted(("load", *gap), [*((t, code.most) for t in held), (load, -1)], 0)
        if recipe:
            code.recomputed = self.variable(recipe.cost * weight, code.most)
        for cell, store in code.stores.items():
            earlier = [load for c, load in code.loads.items() if c != cell and c in before.cells]
            supply = [*before.registers.values(), *earlier, code.recomputed]
            rows.cover(("store from a register", *gap), supply, [store])

    def _register_rows(
        self, gap: Gap, code: Code, frequency: int, cleared: Term, home: Holding | None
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
