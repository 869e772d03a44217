"""Counts the registers configured with each shape, for the residency model."""

from collections.abc import Mapping

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pieces import Piece
from minspill.models.program.pressure import Bank, banks, loses_shape
from minspill.models.program.terms import ONE, ZERO, Rows, Term

_Key = tuple[Bank, str]
# For each shape in each bank, whether at least 1, 2, ... registers have it. Counting in unary
# makes any growth cost a whole configuration in the linear relaxation too.
_Counts = dict[_Key, list[Term]]


def configuration_rows(
    flow: Flow, rows: Rows, pieces: Mapping[Strand, list[Piece]], price: int
) -> dict[Gap, Term]:
    """Returns, for each open gap, whether it reconfigures."""
    return _Configurations(flow, rows, pieces, price).reconfigures


class _Configurations:
    def __init__(
        self, flow: Flow, rows: Rows, pieces: Mapping[Strand, list[Piece]], price: int
    ) -> None:
        self.flow, self.rows, self.price = flow, rows, price
        self.reconfigures: dict[Gap, Term] = {}
        self.demands = self.find_demands(pieces)
        self.widths: dict[_Key, int] = {}
        for demand in self.demands:
            for key, present in demand.items():
                wanted = min(sum(piece.most for piece in present), len(key[0].units))
                self.widths[key] = max(
                    self.widths.get(key, 0), wanted if len(flow.shapes) > 1 else 1
                )
        entering, leaving = {}, {}
        for stretch in flow.stretches:
            counts = entering[stretch] = self.new_counts(stretch.entry) if stretch.entry else {}
            for step in range(stretch.entry, stretch.exit + 1):
                counts = self.pass_step(step, counts)
            leaving[stretch] = counts
        for crossing in flow.crossings:
            edge = crossing.edge
            changed = self.reconfigure(crossing.gap, edge.frequency) if edge.splittable else ZERO
            self.grow(
                crossing.target.entry, leaving[crossing.source], entering[crossing.target], changed
            )

    def find_demands(self, pieces: Mapping[Strand, list[Piece]]) -> list[dict[_Key, list[Piece]]]:
        widest_first = sorted(banks(self.flow), key=lambda bank: -len(bank.units))
        demands: list[dict[_Key, list[Piece]]] = [{} for _ in range(2 * len(self.flow.steps))]
        for strand, each in pieces.items():
            if shape := strand.value.shape:
                bank = next(b for b in widest_first if strand.register_class.name in b.weights)
                for piece in each:
                    for station in range(piece.first, piece.last + 1):
                        demands[station].setdefault((bank, shape), []).append(piece)
        return demands

    def reconfigure(self, gap: Gap, frequency: int) -> Term:
        self.reconfigures[gap] = self.rows.model.variable(self.price * frequency)
        return self.reconfigures[gap]

    def new_counts(self, step: int) -> _Counts:
        rows, illegal = self.rows, self.flow.steps[step].illegal
        counts = {
            key: [rows.model.variable() for _ in range(width)]
            for key, width in self.widths.items()
            if key[1] not in illegal
        }
        for bank in dict.fromkeys(bank for bank, _ in counts):
            terms = [term for key, unary in counts.items() if key[0] is bank for term in unary]
            most = len(bank.units) // min(bank.weights.values())
            rows.cover(("configuration size", 2 * step), [], terms, -most)
        for unary in counts.values():
            for fewer, more in zip(unary, unary[1:], strict=False):
                rows.cover(("unary", 2 * step), [fewer], [more])
        return counts

    def grow(self, step: int, before: _Counts, after: _Counts, changed: Term) -> None:
        for key, unary in after.items():
            for old, new in zip(before.get(key, [ZERO] * len(unary)), unary, strict=True):
                self.rows.cover(("configure", 2 * step), [old, changed], [new])

    def pass_step(self, number: int, counts: _Counts) -> _Counts:
        step = self.flow.steps[number]
        if step.open:
            before, counts = counts, self.new_counts(number)
            self.grow(number, before, counts, self.reconfigure(step.gap, step.block.frequency))
        self.serve(2 * number, counts)
        counts = {
            k: unary for k, unary in counts.items() if not loses_shape(step.instruction, k[1])
        }
        self.serve(2 * number + 1, counts)
        return counts

    def serve(self, station: int, counts: _Counts) -> None:
        for key, present in self.demands[station].items():
            if len(self.flow.shapes) > 1:
                demand = [piece.resident for piece in present]
            else:
                demand = [ONE] if any(piece.least for piece in present) else []
            self.rows.cover(("shape", key[1], station), counts.get(key, ()), demand)
