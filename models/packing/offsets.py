"""The exact model: an offset for each buffer, and an order for each pair that is live together."""

import math
from collections.abc import Callable, Iterator, Sequence

from minspill.ir.packing.cost import eviction_price
from minspill.ir.packing.problem import Layout, Packing
from minspill.models.linear import Model, Term
from minspill.models.packing.load import enough_is_evicted, greatest_need
from minspill.models.packing.occupancy import Piece, horizon, pieces_of, sweep, unit_of


class OffsetModel:
    """Every rule but that of no overlap, which a solver may have natively. Counts in `unit`s."""

    def __init__(self, problem: Packing) -> None:
        self.problem = problem
        self.pieces = pieces_of(problem)
        self.unit = unit_of(problem, self.pieces)
        self.room = horizon(problem) // self.unit
        self.model = Model()
        # A buffer's offset is its step times its level, which keeps it aligned.
        self.steps = [math.lcm(b.alignment, self.unit) // self.unit for b in problem.buffers]
        self.levels = [self.model.variable(upper=self.room // step) for step in self.steps]
        self.evicted: list[int] = []
        self.height = self.model.variable(0 if problem.evicts else self.unit, self.room)
        if problem.evicts:
            self.evicted = [
                self.model.variable(eviction_price(problem, buffer)) for buffer in problem.buffers
            ]
            enough_is_evicted(self.model, problem, self.evicted)
        else:
            need = greatest_need(problem)
            self.model.at_least(need.tag, [(self.height, 1)], -(-need.height // self.unit))
        self._each_ends_below_the_height()
        self._fixed_buffers_stay()

    def _offset(self, buffer: int, sign: int = 1) -> Term:
        return self.levels[buffer], sign * self.steps[buffer]

    def _unless_evicted(self, slack: int, *buffers: int) -> list[Term]:
        return [(self.evicted[buffer], slack) for buffer in buffers if self.evicted]

    def _each_ends_below_the_height(self) -> None:
        for number, buffer in enumerate(self.problem.buffers):
            size = self.problem.extent(buffer) // self.unit
            terms = [(self.height, 1), self._offset(number, -1)]
            self.model.at_least(("below", number), terms + self._unless_evicted(size, number), size)

    def _fixed_buffers_stay(self) -> None:
        for number, buffer in enumerate(self.problem.buffers):
            if buffer.offset is not None:
                at, offset = buffer.offset // self.unit, self._offset(number)
                self.model.at_most(("fixed-max", number), [offset], at)
                excuse = self._unless_evicted(at, number)
                self.model.at_least(("fixed-min", number), [offset, *excuse], at)

    def forbid_overlaps(self, require_time: Callable[[], None]) -> None:
        """Of two pieces that are live together, one lies wholly under the other."""
        for first, second in _coinciding(self.pieces):
            require_time()
            under = self.model.variable()
            for low, high, switch in ((first, second, -1), (second, first, 1)):
                distance = (low.end - high.start) // self.unit
                slack = self.room + abs(distance)
                terms = [
                    self._offset(high.buffer),
                    self._offset(low.buffer, -1),
                    (under, switch * slack),
                    *self._unless_evicted(slack, low.buffer, high.buffer),
                ]
                tag = ("apart", low.buffer, high.buffer, second.lower)
                self.model.at_least(tag, terms, distance + min(0, switch * slack))

    def layout_of(self, values: Sequence[int]) -> Layout:
        gone = {number for number, flag in enumerate(self.evicted) if values[flag]}
        return tuple(
            None if number in gone else values[level] * step * self.unit
            for number, (level, step) in enumerate(zip(self.levels, self.steps, strict=True))
        )


def _coinciding(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, Piece]]:
    live: dict[int, Piece] = {}
    for piece, starts, _ in sweep(pieces):
        if starts:
            yield from ((earlier, piece) for earlier in live.values())
            live[piece.buffer] = piece
        else:
            del live[piece.buffer]


def exact_model(problem: Packing, require_time: Callable[[], None]) -> Model:
    offsets = OffsetModel(problem)
    offsets.forbid_overlaps(require_time)
    return offsets.model
