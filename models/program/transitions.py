"""What it costs, and what it takes, for a content's residency to change between two pieces."""

from minspill.models.program.flow import Flow, Home, Strand
from minspill.models.program.pieces import Arc, Piece
from minspill.models.program.terms import ONE, ZERO, Rows, Term


class Transitions:
    def __init__(self, flow: Flow, rows: Rows, objective: str) -> None:
        self.flow = flow
        self.rows = rows
        self.priced = objective == "traffic"
        self.spilled: dict[str, Term] = {}  # when values are counted: by slot group
        self._rises: dict[tuple[Term, Term], int] = {}
        self._made: dict[Piece, Term] = {}
        self._stations: dict[tuple[Term, Term], int] = {}

    def is_spilled(self, group: str) -> Term:
        if group not in self.spilled:
            self.spilled[group] = self.rows.model.variable(1)
        return self.spilled[group]

    def memory_variable(self, home: Home, price: int = 0) -> Term:
        """A variable that, if set, makes the home's group count as spilled."""
        variable = self.rows.model.variable(price * self.priced)
        if not self.priced and self.flow.counts(home):
            self.rows.cover(("spilled", home.group), [self.is_spilled(home.group)], [variable])
        return variable

    def pay_rise(self, before: Term, after: Term, price: int, station: int) -> None:
        """Pay where a 0/1 term rises. `finish` gives one row to all such calls on a pair."""
        if before != after and before != ONE and after != ZERO and price and self.priced:
            self._rises[before, after] = self._rises.get((before, after), 0) + price
            self._stations.setdefault((before, after), station)

    def finish(self) -> None:
        rows = self.rows
        for (before, after), station in self._stations.items():
            price = self._rises.pop((before, after), 0)
            if before < 0 or after < 0:
                rows.pay(after, price)
                rows.pay(before, -price)
            elif price:
                # A fall is a rise plus the difference, so one variable serves both ways.
                back = self._rises.pop((after, before), 0)
                rows.pay(before, back)
                rows.pay(after, -back)
                rise = rows.model.variable(price + back)
                rows.cover(("rise", station), [before, rise], [after])

    def closed(self, arc: Arc, overwritten_unless: list[Term]) -> None:
        """With no code, nothing is gained. Without moves, each copy overwritten is one fewer."""
        source, rows = arc.source, self.rows
        tag = ("no code", source.last)
        if source.most > 1:
            demand = [target.resident for target in arc.targets]
            lost = source.consumed + len(overwritten_unless)
            rows.cover(tag, [source.resident, *overwritten_unless], demand, lost)
        for target in arc.targets:
            rows.cover(tag, [source.resident], [target.resident])
            for home, saved in target.saved.items():
                rows.cover(tag, [source.saved.get(home, ZERO)], [saved])

    def open(self, arc: Arc, reconfigured: Term) -> list[Term]:
        """Returns its stores."""
        source, rows = arc.source, self.rows
        strand, most = source.strand, max(piece.most for piece in (source, *arc.targets))
        tag = (source.last,)
        through_memory = most > 1 or reconfigured != ZERO
        homes = [home for target in arc.targets for home in target.saved]
        if through_memory and strand.value.splittable:
            homes += strand.homes
        stores = {
            home: ZERO if price is None else self.memory_variable(home, price * arc.frequency)
            for home in dict.fromkeys(homes)
            for price in (self.flow.store_price(home, arc.gap),)
        }
        fetches = []
        for home in dict.fromkeys([*source.saved, *(stores if through_memory else ())]):
            if (price := self.flow.load_price(home, arc.gap)) is None:
                continue
            fetches.append(self._fetch(price * arc.frequency, most))
            held = [
                source.saved.get(home, ZERO),
                stores.get(home, ZERO) if through_memory else ZERO,
            ]
            rows.weighted(("load", *tag), [*((term, most) for term in held), (fetches[-1], -1)], 0)
        if strand.recipe:
            fetches.append(self._fetch(strand.recipe.cost * arc.frequency, most))

        residents = [target.resident for target in arc.targets]
        for demand in [[each] for each in residents] if _has_moves(strand) else [residents]:
            rows.cover(("fetch", *tag), [source.resident, *fetches], demand)
            if reconfigured != ZERO:
                terms = [*((f, 1) for f in fetches), *((d, -1) for d in demand)]
                rows.weighted(("refetch", *tag), [*terms, (reconfigured, -most)], -most)
        for store in stores.values():
            rows.cover(("store from a register", *tag), [source.resident, *fetches], [store])
        for target in arc.targets:
            for home, saved in target.saved.items():
                rows.cover(("store", *tag), [source.saved.get(home, ZERO), stores[home]], [saved])
            if target.saved and strand.recipe and strand.value.splittable:
                supply = [self._is_made(source), fetches[-1]]
                rows.cover(("made", *tag), supply, [self._is_made(target)])
        return list(stores.values())

    def _is_made(self, piece: Piece) -> Term:
        """Whether a content is anywhere. It keeps a fraction from being stored many times over."""
        if piece.least or not piece.strand.recipe:
            return ONE
        if not piece.saved:
            return piece.resident
        if piece not in self._made:
            self._made[piece] = made = self.rows.model.variable()
            self.rows.cover(("made", piece.first), [piece.resident, *piece.saved.values()], [made])
            for saved in piece.saved.values():
                self.rows.cover(("made", piece.first), [made], [saved])
        return self._made[piece]

    def _fetch(self, price: int, most: int) -> Term:
        return self.rows.model.variable(price * self.priced, most)


def _has_moves(strand: Strand) -> bool:
    return strand.register_class.moves
