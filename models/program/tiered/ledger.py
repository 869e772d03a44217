"""Rows that keep a running total within bounds, in space linear in the number of changes."""

from collections.abc import Iterable, Sequence

from minspill.models.program.flow import Flow
from minspill.models.program.terms import Rows, Term

Sum = list[tuple[Term, int]]


def negated(terms: Iterable[tuple[Term, int]]) -> Sum:
    return [(term, -coefficient) for term, coefficient in terms]


class Ledger:
    """What is left of one resource must not be negative at any station that `matters`.

    A row for each station would name everything that is live there. Instead a variable carries
    the remainder from one row to the next, which names only what has changed since. A change
    lasts until the end of its block, and no amount is ever negative.
    """

    def __init__(
        self, flow: Flow, name: str, left: Sequence[int], supply: Sum, matters: Sequence[bool]
    ) -> None:
        """`left` is by station, before the `supply` and the changes."""
        self.flow, self.name = flow, name
        self.left, self.supply, self.matters = left, supply, matters
        self._exits = {2 * stretch.exit + 1 for stretch in flow.stretches}
        self._gains: dict[int, Sum] = {}
        self._losses: dict[int, Sum] = {}

    def gain(self, station: int, amount: Sum) -> None:
        if amount:
            self._gains.setdefault(station, []).extend(amount)

    def lose(self, station: int, amount: Sum) -> None:
        if amount:
            self._losses.setdefault(station, []).extend(negated(amount))

    def lose_after(self, station: int, amount: Sum) -> None:
        if station not in self._exits:
            self.lose(station + 1, amount)

    def take(self, first: int, last: int, amount: Sum) -> None:
        if first <= last:
            self.lose(first, amount)
            if last not in self._exits:
                self.gain(last + 1, amount)

    def add_rows(self, rows: Rows, most: int) -> None:
        """No remainder ever exceeds `most`."""
        for stretch in self.flow.stretches:
            stations = range(2 * stretch.entry, 2 * stretch.exit + 2)
            scarce = [station for station in self._lows(stations) if self.matters[station]]
            terms, carried, done = list(self.supply), 0, stations.start
            for station in scarce:
                for passed in range(done, station + 1):
                    terms += self._gains.get(passed, ())
                    terms += self._losses.get(passed, ())
                rest = [] if station == scarce[-1] else [(rows.model.remainder(most), 1)]
                at_least = carried - self.left[station]
                rows.weighted((self.name, station), terms + negated(rest), at_least)
                terms, carried, done = rest, self.left[station], station + 1

    def _lows(self, stations: range) -> list[int]:
        """The stations that neither the one before nor the one after makes redundant."""
        lows: list[int] = []
        gained = lost = False
        for station in stations:
            gained = gained or station in self._gains
            lost = lost or station in self._losses
            if lows and not lost and self.left[station] >= self.left[lows[-1]]:
                continue
            if lows and not gained and self.left[station] <= self.left[lows[-1]]:
                lows.pop()
            lows.append(station)
            gained = lost = False
        return lows
