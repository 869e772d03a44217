"""What a register would cost a content later on: an estimate, in inserted instructions."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import or_

from minspill.models.program.flow import Ref
from minspill.solver.program.naming.masks import Masks, Span
from minspill.solver.program.naming.sides import Sides
from minspill.solver.program.naming.spans import Stay, Wishes

Prices = dict[int, float]  # a register pays the price of every mask that it is in

MOVE = WAIT = 1.0
NEGLIGIBLE = 0.05
_OFF_HINT = 1.5  # above a move, so that a content takes its own register from a squatter
_UNPAID = 50.0
_GUESS = 0.15  # for going against a side that is only foreseen
_QUICK_RENT = 0.015  # for each station in a register that others need to avoid waits
_MOST_RENT = 0.6
_READS_AHEAD = 8
_HORIZONS = (16, 128, 1024)  # stations


def add(prices: Prices, where: int, price: float) -> None:
    prices[where] = prices.get(where, 0.0) + price


def parts(cells: list[int], mask: int, prices: Prices) -> list[tuple[float, int]]:
    """The mask, cut into sets of registers that are in one cell and pay the same prices."""
    found = [(0.0, cell & mask) for cell in cells if cell & mask]
    for where, price in prices.items():
        if where & mask:
            inside = [(cost + price, part & where) for cost, part in found if part & where]
            found = inside + [(cost, part & ~where) for cost, part in found if part & ~where]
    return found


class Outlook:
    """The colours of the keepers are hints. `reserved` has them, as a mask for each station."""

    def __init__(
        self, masks: Masks, wishes: Wishes, reserved: list[int], sides: Sides | None
    ) -> None:
        self.masks, self.wishes, self.reserved, self.sides = masks, wishes, reserved, sides
        self.aims: dict[Stay, int] = {}  # hints that replace those of the last keepers
        self.unused = masks.taxed & ~reduce(or_, set(reserved))
        self._pins: dict[tuple[Stay, int], int] = {}

    def pin(self, stay: Stay, station: int, colour: int) -> None:
        """At its first or last station, it can be nowhere else."""
        self._pins[stay, station] = self._pins.get((stay, station), -1) & 1 << colour

    def pinned(self, stay: Stay, first: int, last: int) -> int:
        """The registers that it may have in a run, as far as its home and sealed edges go."""
        keeper = stay.keeper_at(first)
        mask = self._pins.get((stay, first), -1) & self._pins.get((stay, last), -1)
        if keeper.at_home:
            mask &= 0 if keeper.colour is None else 1 << keeper.colour
        return mask & self.masks.within(stay.strand, keeper.chosen)

    def hint(self, stay: Stay, station: int) -> int | None:
        keeper = stay.keeper_at(station)
        if keeper.colour is None or keeper is stay.keepers[-1]:
            return self.aims.get(stay, keeper.colour)
        return keeper.colour

    def attachment(self, stay: Stay, station: int) -> float:
        """What it loses by leaving its register."""
        return _OFF_HINT * (self.hint(stay, station) == stay.colour)

    def price_copy(self, prices: Prices, stay: Stay, span: Span) -> None:
        self._price_first_use(prices)
        add(prices, self.reserved[span.last] & ~stay.mask, NEGLIGIBLE)

    def price_stay(self, prices: Prices, stay: Stay, station: int) -> None:
        """For keeping it in one register from this station on."""
        masks, hint = self.masks, self.hint(stay, station)
        own, last = (0, stay.last) if hint is None else (1 << hint, stay.keeper_at(station).last)
        if own:
            add(prices, ~own, _OFF_HINT)
        self._price_first_use(prices)
        add(prices, ~masks.legal(Span(stay.strand, station, last)), MOVE)
        start, taken = station, 0
        for horizon in _HORIZONS:
            end = min(last + 1, station + horizon)
            taken = reduce(or_, set(self.reserved[start:end]), taken)
            add(prices, taken & ~own, MOVE / len(_HORIZONS))
            start = end
        add(prices, self.reserved[last] & ~own, MOVE / len(_HORIZONS))
        for owner, read in islice(_reads_ahead(stay, station), _READS_AHEAD):
            if own and 2 * read.step > last:
                break
            add(prices, ~masks.operand(owner.strand, read), MOVE)
            if self.sides:
                self._price_read(prices, self.sides, owner, read, station)
        if self.sides:
            self._price_side(prices, self.sides, stay, station)

    def _price_first_use(self, prices: Prices) -> None:
        if self.unused:
            add(prices, self.unused, NEGLIGIBLE)
            add(prices, self.unused & self.masks.withheld, _UNPAID)

    def _price_side(self, prices: Prices, sides: Sides, stay: Stay, station: int) -> None:
        side = sides.of.get(stay, -1)
        add(prices, ~side, _GUESS)
        if side != self.masks.quick:
            rent = min(_MOST_RENT, _QUICK_RENT * (sides.end_of[stay] - station))
            add(prices, self.masks.quick, NEGLIGIBLE + rent)

    def _price_read(
        self, prices: Prices, sides: Sides, stay: Stay, read: Ref, station: int
    ) -> None:
        together = self.wishes.fetched.get(read.step, ())
        if stay not in together:
            return
        if 2 * read.step == station:
            add(prices, self.masks.slow & ~stay.mask, WAIT)
        elif station <= stay.first and stay in sides.hurried and read is stay.reads[0]:
            add(prices, self.masks.slow, WAIT)
        for other in together:
            if other is not stay:
                self._price_partner(prices, sides, other, 2 * read.step)

    def _price_partner(self, prices: Prices, sides: Sides, other: Stay, station: int) -> None:
        """For sharing a port with something that is read by the same instruction."""
        colour = self.hint(other, station) if other.colour is None else other.colour
        if colour is not None:
            add(prices, self.masks.rivals[colour] | self.masks.ported & 1 << colour, MOVE)
        elif other in sides.of:
            add(prices, sides.of[other] & self.masks.ported, _GUESS)


def _reads_ahead(stay: Stay, station: int) -> Iterator[tuple[Stay, Ref]]:
    """Its own, and then those of the results that are written over it."""
    owner: Stay | None = stay
    while owner:
        start = bisect_left(owner.reads, (station + 1) // 2, key=lambda read: read.step)
        yield from ((owner, read) for read in owner.reads[start : start + _READS_AHEAD])
        owner = owner.successor
