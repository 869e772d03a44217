"""Gives pieces their variables, one set for all the pieces that some optimum treats alike.

Most contents have one way out of a register: a single home, or a recipe that beats any load.
Between their pieces, loads depend only on `resident` and stores only on `saved`, so the two are
merged and priced apart. The other arcs are left in `general_arcs`.
"""

from minspill.ir.walks import reachable
from minspill.models.program.contraction import Contraction
from minspill.models.program.flow import Home, Strand
from minspill.models.program.pieces import Arc, Cutting, Piece
from minspill.models.program.terms import ONE, ZERO, Term
from minspill.models.program.transitions import Transitions


class Merger:
    def __init__(
        self,
        transitions: Transitions,
        cutting: Cutting,
        bound: set[Piece],
        dense: set[Strand],
        merge: bool,
    ) -> None:
        """`bound` pieces occur in rows of their own, and `dense` strands are never merged."""
        self.transitions = transitions
        self.flow = transitions.flow
        self.rows = transitions.rows
        self.dense = dense
        self.pieces = [piece for each in cutting.pieces.values() for piece in each]
        self.number = {piece: number for number, piece in enumerate(self.pieces)}
        self.whole: dict[str, tuple[Term, dict[Home, Term]]] = {}

        self.general_arcs = [arc for arc in cutting.arcs if not self.is_simple(arc)]
        self.graph = Contraction(
            len(self.pieces),
            (
                (self.number[arc.source], self.number[arc.targets[0]], arc.frequency)
                for arc in cutting.arcs
                if self.is_simple(arc)
            ),
        )
        if merge:
            locked = bound | self.on_general_arcs()
            free = [n for n, p in enumerate(self.pieces) if p not in locked and self.is_idle(p)]
            self.graph.absorb_free(free, self.alike)
        self.leaders = [n for n, leader in enumerate(self.graph.leader) if n == leader]
        self.needs_memory = self.find_memory_needs()
        plain_arcs = self.split_arcs()
        self.add_variables(plain_arcs, merge)
        self.add_prices(plain_arcs)
        for number, piece in enumerate(self.pieces):
            leader = self.pieces[self.graph.find(number)]
            piece.resident, piece.saved = leader.resident, leader.saved

    def is_simple(self, arc: Arc) -> bool:
        source = arc.source
        return (
            arc.open
            and len(arc.targets) == 1
            and source.most == arc.targets[0].most == 1
            and source.strand not in self.dense
            and arc.targets[0].strand not in self.dense
        )

    def on_general_arcs(self) -> set[Piece]:
        return {piece for arc in self.general_arcs for piece in (arc.source, *arc.targets)}

    def is_idle(self, piece: Piece) -> bool:
        return piece.at_home and piece.most == 1 and piece.strand.value.splittable

    def alike(self, one: int, other: int) -> bool:
        first, second = self.pieces[one].strand, self.pieces[other].strand
        return first.homes == second.homes and first.recipe is second.recipe

    def is_pinned(self, piece: Piece) -> bool:
        return piece.least > 0 and piece.most == 1

    def has_memory_operand(self, piece: Piece) -> bool:
        birth = piece.strand.birth
        written = piece.fresh and birth is not None and self.flow.operand(birth).memory is not None
        return written or bool(piece.memory_reads)

    def find_memory_needs(self) -> set[int]:
        """The pieces from which a saved copy could come to be of use."""
        sources: dict[int, list[int]] = {}
        for arc in self.general_arcs:
            for target in arc.targets:
                sources.setdefault(self.number[target], []).append(self.number[arc.source])
        users = (number for number in self.leaders if self.uses_memory(self.pieces[number]))
        needy = set(reachable(users, lambda n: (*self.graph.incoming[n], *sources.get(n, ()))))
        # An unsplittable value that lives in a slot anywhere lives there everywhere.
        values = (self.pieces[number].strand.value for number in needy)
        whole = {value.name for value in values if not value.splittable}
        return needy.union(n for n in self.leaders if self.pieces[n].strand.value.name in whole)

    def uses_memory(self, piece: Piece) -> bool:
        strand = piece.strand
        if self.has_memory_operand(piece):
            return True
        if strand.recipe and all(strand.recipe.cost <= h.transfer.load for h in strand.homes):
            return False
        return not self.is_pinned(piece) or strand in self.dense

    def homes(self, number: int) -> tuple[Home, ...]:
        piece = self.pieces[number]
        if piece.fresh and not self.has_memory_operand(piece):
            return ()
        return piece.strand.homes if number in self.needs_memory else ()

    def split_arcs(self) -> list[tuple[int, int, int]]:
        """The arcs whose loads and stores can be priced apart; the rest become general."""
        plain = []
        for source, target, frequency in self.graph.arcs():
            before, after = self.pieces[source], self.pieces[target]
            if before.strand.recipe:
                separable = target not in self.needs_memory and not self.uses_memory(before)
            else:
                homes = before.strand.homes
                separable = len(homes) <= 1 and (
                    target not in self.needs_memory or after.strand.homes == homes
                )
            if separable:
                plain.append((source, target, frequency))
            else:
                self.general_arcs.append(Arc(before, [after], frequency, open=True))
        return plain

    def add_variables(self, plain_arcs: list[tuple[int, int, int]], merge: bool) -> None:
        locked = self.on_general_arcs()
        stores = [arc for arc in plain_arcs if arc[1] in self.needs_memory]
        self.stores = Contraction(len(self.pieces), stores)
        if merge:
            movable = [
                number
                for number in self.leaders
                if self.homes(number)
                and (piece := self.pieces[number]) not in locked
                and piece.strand.value.splittable
                and not piece.strand.recipe
                and not self.has_memory_operand(piece)
                and piece.strand not in self.dense
            ]
            pinned = [number for number in movable if self.is_pinned(self.pieces[number])]
            self.stores.absorb_free(pinned, self.alike)
            self.stores.absorb_chains([n for n in movable if self.stores.leader[n] == n])
        for number in self.leaders:
            piece = self.pieces[number]
            piece.resident = self.resident_term(piece)
            if self.stores.leader[number] == number:
                piece.saved = self.saved_terms(number, separable=piece not in locked)
        for number in self.leaders:
            piece = self.pieces[number]
            piece.saved = self.pieces[self.stores.find(number)].saved
            if piece.strand.value.splittable or not piece.at_home:
                self.require_somewhere(piece)

    def require_somewhere(self, piece: Piece) -> None:
        if not piece.strand.recipe and piece.resident != ONE:
            self.rows.cover(("kept", piece.first), [piece.resident, *piece.saved.values()], [ONE])

    def resident_term(self, piece: Piece) -> Term:
        whole = not piece.strand.value.splittable
        if whole and piece.at_home:
            return self.whole_value(piece)[0]
        if self.is_pinned(piece):
            return ONE
        resident = self.rows.model.variable(upper=piece.most)
        self.rows.cover(("read", piece.last), [resident], [], piece.least)
        if whole and not piece.fresh and piece.first % 2 == 0:
            self.rows.cover(("at home", piece.first), [resident], [self.whole_value(piece)[0]])
        return resident

    def saved_terms(self, number: int, separable: bool) -> dict[Home, Term]:
        piece, transitions = self.pieces[number], self.transitions
        homes = self.homes(number)
        if not piece.strand.value.splittable and homes:
            tiers = self.whole_value(piece)[1]
            if not piece.fresh:
                return tiers
            saved = {home: self.rows.model.variable() for home in homes}
            for home in homes:
                self.rows.cover(("at home", piece.first), [tiers[home]], [saved[home]])
            return saved
        if (
            not transitions.priced
            and separable
            and not piece.fresh
            and piece.strand not in self.dense
        ):
            return {home: transitions.is_spilled(home.group) for home in homes}
        return {home: transitions.memory_variable(home) for home in homes}

    def whole_value(self, piece: Piece) -> tuple[Term, dict[Home, Term]]:
        """Whether an unsplittable value's one place is a register, or a slot of each tier."""
        strand, rows = piece.strand, self.rows
        name = strand.value.name
        if name not in self.whole:
            homes = strand.homes if self.number[piece] in self.needs_memory else ()
            tiers = {home: self.transitions.memory_variable(home) for home in homes}
            self.whole[name] = (rows.model.variable(), tiers)
            rows.cover(("one place", name), [ONE], [self.whole[name][0], *tiers.values()])
        return self.whole[name]

    def add_prices(self, plain_arcs: list[tuple[int, int, int]]) -> None:
        pay_rise = self.transitions.pay_rise
        for source, target, frequency in plain_arcs:
            before, after = self.pieces[source], self.pieces[target]
            recipe, homes = before.strand.recipe, before.strand.homes
            price = recipe.cost if recipe else homes[0].transfer.load if homes else 0
            pay_rise(before.resident, after.resident, price * frequency, after.first)
            for home, saved in () if recipe else after.saved.items():
                price = home.transfer.store * frequency
                pay_rise(before.saved.get(home, ZERO), saved, price, after.first)
        self.transitions.finish()
        must_have_home = {
            piece.strand.value.name: piece
            for piece in self.pieces
            if not piece.strand.value.splittable and piece.at_home and not piece.strand.recipe
        }
        for piece in must_have_home.values():
            self.require_somewhere(piece)
