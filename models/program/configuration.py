"""Counts the registers configured with each shape, for the residency model."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pieces import Piece, balanced
from minspill.models.program.pressure import Bank, banks, loses_shape
from minspill.models.program.shape_paths import crowded_paths
from minspill.models.program.terms import ONE, ZERO, Rows, Term

_Key = tuple[Bank, str]
# For each shape in each bank, whether at least 1, 2, ... registers have it. Counting in unary
# makes any growth cost a whole configuration in the linear relaxation too.
_Counts = dict[_Key, list[Term]]


class _Border(NamedTuple):
    """The counts on the two sides of an open gap."""

    before: _Counts
    after: _Counts
    frequency: int
    illegal: frozenset[str]


def cut_everywhere(flow: Flow) -> set[Strand]:
    """The strands that a configuration can affect at any gap.

    With one shape, that is only those that may be fetched in order to be stored.
    """
    if len(flow.shapes) > 1:
        return {strand for strand in flow.strands if strand.value.shape}
    rehoused = {
        source
        for crossing in (flow.crossings if flow.shapes else ())
        for source, targets in crossing.links.items()
        if source.value.shape and any(set(each.homes) - set(source.homes) for each in targets)
    }
    return rehoused | {
        strand
        for family in (flow.families if flow.shapes else ())
        if any(not s.recipe or any(flow.operand(ref).memory for ref in s.refs) for s in family)
        for strand in family
        if strand.value.shape and (strand.recipe or len(strand.homes) > 1)
    }


def _room(bank: Bank) -> int:
    return len(bank.units) // min(bank.weights.values())


class Configurations:
    def __init__(
        self,
        flow: Flow,
        rows: Rows,
        pieces: Mapping[Strand, list[Piece]],
        dense: Collection[Strand],
        price: int,
    ) -> None:
        self.flow, self.rows, self.dense, self.price = flow, rows, dense, price
        self.reconfigures: dict[Gap, Term] = {}  # only where it might be worth it
        self._borders: dict[Gap, _Border] = {}
        self._seconds: dict[Gap, Term] = {}
        self._banks = sorted(banks(flow), key=lambda bank: -len(bank.units))
        self._demands = self._find_demands(pieces)
        self._widths = self._find_widths()
        self._needless = self._find_needless_gaps()
        entering, leaving = {}, {}
        for stretch in flow.stretches:
            counts = entering[stretch] = self._new_counts(stretch.entry) if stretch.entry else {}
            for step in range(stretch.entry, stretch.exit + 1):
                counts = self._pass_step(step, counts)
            leaving[stretch] = counts
        for crossing in flow.crossings:
            source, target, edge = crossing.source, crossing.target, crossing.edge
            illegal = flow.steps[source.exit].illegal
            border = _Border(leaving[source], entering[target], edge.frequency, illegal)
            self._cross(
                crossing.gap, border, edge.splittable and crossing.gap not in self._needless
            )
        for bank in self._banks if flow.shapes[1:] else ():
            self._path_rows(bank)

    def store_rows(self, gap: Gap, strand: Strand, stores: Iterable[Term]) -> None:
        """A store needs a register of its shape: on one side of its gap, or by a second
        configuration within it."""
        if strand not in self.dense:
            return
        border, key = self._borders[gap], self._key(strand)
        supply = [*border.before.get(key, [])[:1], *border.after.get(key, [])[:1]]
        if gap in self.reconfigures and key[1] not in border.illegal:
            if gap not in self._seconds:
                self._seconds[gap] = self.rows.model.variable(self.price * border.frequency)
                self.rows.cover(
                    ("configure twice",), [self.reconfigures[gap]], [self._seconds[gap]]
                )
            supply.append(self._seconds[gap])
        for store in stores:
            self.rows.cover(("store in a shape", key[1]), dict.fromkeys(supply), [store])

    def _path_rows(self, bank: Bank) -> None:
        needs: list[Counter[str]] = [Counter() for _ in self.flow.steps]
        for station, demand in enumerate(self._demands):
            for (its_bank, shape), present in demand.items():
                if its_bank is bank and (least := sum(piece.least for piece in present)):
                    needs[station // 2] |= Counter({shape: least})
        for path in crowded_paths(self.flow, needs, _room(bank), self.reconfigures):
            terms = sorted(self.reconfigures[gap] for gap in path)
            self.rows.cover(("too many shapes",), terms, [ONE])

    def _key(self, strand: Strand) -> _Key:
        bank = next(each for each in self._banks if strand.register_class.name in each.weights)
        return bank, strand.value.shape or ""

    def _find_demands(self, pieces: Mapping[Strand, list[Piece]]) -> list[dict[_Key, list[Piece]]]:
        demands: list[dict[_Key, list[Piece]]] = [{} for _ in range(2 * len(self.flow.steps))]
        for strand, each in pieces.items():
            for piece in each if strand.value.shape else ():
                for station in range(piece.first, piece.last + 1):
                    demands[station].setdefault(self._key(strand), []).append(piece)
        return demands

    def _find_widths(self) -> list[dict[_Key, int]]:
        """For each step, the most registers of each shape that could be of use from there on."""
        flow = self.flow
        widths: list[dict[_Key, int]] = [{} for _ in flow.steps]
        for station, demand in enumerate(self._demands):
            for key, present in demand.items():
                most = len(key[0].units) if len(flow.shapes) > 1 else 1
                wanted = min(sum(piece.most for piece in present), most)
                widths[station // 2][key] = max(widths[station // 2].get(key, 0), wanted)
        earlier = [[n - 1] if step.position >= 0 else [] for n, step in enumerate(flow.steps)]
        for crossing in flow.crossings:
            earlier[crossing.target.entry].append(crossing.source.exit)
        stack = list(range(len(widths)))
        while stack:
            step = stack.pop()
            for before in earlier[step]:
                instruction, known = flow.steps[before].instruction, widths[before]
                wider = {
                    key: width
                    for key, width in widths[step].items()
                    if width > known.get(key, 0) and not loses_shape(instruction, key[1])
                }
                known.update(wider)
                stack += [before] * bool(wider)
        return widths

    def _find_needless_gaps(self) -> set[Gap]:
        """Code at a block's border can move onto its edges where they cost no more in total."""
        flow = self.flow
        if not all(value.splittable for value in flow.function.values):
            return set()
        entries = (stretch for stretch in balanced(flow, into=True) if stretch.entry)
        steps = [stretch.entry + 1 for stretch in entries]
        steps += [stretch.exit for stretch in balanced(flow, into=False)]
        return {flow.steps[step].gap for step in steps}

    def _new_counts(self, step: int) -> _Counts:
        rows, illegal = self.rows, self.flow.steps[step].illegal
        counts = {
            key: [rows.model.variable() for _ in range(width)]
            for key, width in self._widths[step].items()
            if key[1] not in illegal
        }
        for bank in dict.fromkeys(bank for bank, _ in counts):
            terms = [term for key, unary in counts.items() if key[0] is bank for term in unary]
            rows.cover(("configuration size", 2 * step), [], terms, -_room(bank))
        for unary in counts.values():
            for fewer, more in pairwise(unary):
                rows.cover(("unary", 2 * step), [fewer], [more])
        return counts

    def _cross(self, gap: Gap, border: _Border, may_reconfigure: bool) -> None:
        self._borders[gap] = border
        if may_reconfigure:
            self.reconfigures[gap] = self.rows.model.variable(self.price * border.frequency)
        changed = self.reconfigures.get(gap, ZERO)
        for key, unary in border.after.items():
            old = border.before.get(key, [])
            for index, new in enumerate(unary):
                self.rows.cover(("configure", *gap), [*old[index : index + 1], changed], [new])

    def _pass_step(self, number: int, counts: _Counts) -> _Counts:
        step = self.flow.steps[number]
        if step.open:
            is_useful = step.gap not in self._needless
            before, counts = counts, self._new_counts(number) if is_useful else counts
            border = _Border(before, counts, step.block.frequency, step.illegal)
            self._cross(step.gap, border, is_useful)
        self._serve(2 * number, counts)
        counts = {k: each for k, each in counts.items() if not loses_shape(step.instruction, k[1])}
        self._serve(2 * number + 1, counts)
        return counts

    def _serve(self, station: int, counts: _Counts) -> None:
        for key, present in self._demands[station].items():
            tag, supply = ("shape", key[1], station), counts.get(key, [])
            if len(self.flow.shapes) > 1:
                self.rows.cover(tag, supply, [piece.resident for piece in present])
            elif any(piece.least for piece in present):
                self.rows.cover(tag, supply, [ONE])
            else:
                for piece in present:
                    if piece.strand in self.dense:
                        terms = [*((term, piece.most) for term in supply), (piece.resident, -1)]
                        self.rows.weighted(tag, terms, 0)
