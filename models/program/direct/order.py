"""The exact model's rows for the order of the code in one gap.

Every true sequence of code meets them. A solution that does may still have no order, or only a
dearer one, which the solver finds out when it writes the code.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from minspill.ir.program.allocation import Gap
from minspill.models.program.direct.places import Cell, Holding, Places
from minspill.models.program.flow import Strand
from minspill.models.program.pressure import Bank, banks
from minspill.models.program.terms import ONE, ZERO, Term


@dataclass(eq=False)
class Code:
    """The variables for one content in one gap."""

    strand: Strand
    before: Holding
    after: list[Holding]
    stores: dict[Cell, Term] = field(default_factory=dict)
    loads: dict[Cell, Term] = field(default_factory=dict)
    recomputed: Term = ZERO
    most: int = 1  # fetches from each source

    @property
    def fetches(self) -> list[Term]:
        return [*self.loads.values(), *[self.recomputed] * (self.recomputed != ZERO)]

    def cells(self) -> list[Cell]:
        return [cell for each in (self.before, *self.after) for cell in each.cells]


def contested_slots(codes: list[Code]) -> set[Hashable]:
    """Those that one content may leave while another arrives."""
    leaving: dict[Hashable, list[Code]] = {}
    for code in codes:
        for cell in code.before.cells:
            leaving.setdefault(cell.slot, []).append(code)
    return {
        cell.slot
        for code in codes
        for each in code.after
        for cell in each.cells
        if any(other is not code for other in leaving.get(cell.slot, ()))
    }


class OrderRows:
    def __init__(self, places: Places) -> None:
        self.places, self.flow, self.rows = places, places.flow, places.rows
        self.banks = banks(places.flow)

    def add(self, gap: Gap, codes: list[Code]) -> None:
        edges = self.flow.function.block_named[gap.block].edges
        if (gap.on_edge and edges[gap.position].arguments) or any(map(self._may_wait, codes)):
            for bank in self.banks:
                self._first_fetch(gap, bank, codes)
            self._overwritten_slots(gap, codes)
            rigid = [code for code in codes if not code.strand.register_class.moves]
            if contested := contested_slots(rigid):
                _Exchange(self.places, gap, contested).add(rigid)

    def _may_wait(self, code: Code) -> bool:
        """Whether one of its stores might have to come after a fetch."""
        homes = code.strand.homes
        return len(homes) + bool(code.strand.recipe) > 1 or any(map(self.flow.is_bounded, homes))

    def _first_fetch(self, gap: Gap, bank: Bank, codes: list[Code]) -> None:
        """The first fetch into a bank needs a free register."""
        tag, units = ("order", *gap), self.flow.machine.units
        inside = [code for code in codes if code.strand.register_class.name in bank.weights]
        loaders: dict[Hashable, list[tuple[Code, Cell]]] = {}
        for code in inside:
            for cell in code.loads:
                if cell in code.before.cells:
                    loaders.setdefault(cell.slot, []).append((code, cell))
        fetching = self.places.variable()
        terms = [(fetching, -min(bank.weights.values()))]
        for host, set_aside in self.places.set_aside.items():
            terms.append((set_aside, -len(bank.units.intersection(units[host]))))
        for code in inside:
            most = code.most * len(code.fetches)
            self.rows.weighted(tag, [(fetching, most), *((f, -1) for f in code.fetches)], 0)
            weight = bank.weights[code.strand.register_class.name]
            terms.append((self._held(gap, code, loaders), -weight))
        self.rows.weighted(tag, terms, -len(bank.units))

    def _held(self, gap: Gap, code: Code, loaders: dict[Hashable, list[tuple[Code, Cell]]]) -> Term:
        """Whether a content must still be in its register when the first fetch is made."""
        rows, held, tag = self.rows, self.places.variable(), ("order", *gap)
        fetches = code.fetches
        for each in code.after:
            for term in each.registers.values():
                rows.cover(tag, [held, *fetches], [term])
        for cell, store in code.stores.items():
            others = [(other, c) for other, c in loaders.get(cell.slot, ()) if other is not code]
            if not others:
                continue
            waits = self.places.variable()
            for other, theirs in others:
                most, was_there = other.most, other.before.cells[theirs]
                terms = [(waits, most), (other.loads[theirs], -1), (was_there, -most)]
                rows.weighted(tag, terms, -most)
            rows.cover(tag, [held, *fetches, ONE], [store, waits])
            if code.strand.recipe is None:
                elsewhere = (term for c, term in code.stores.items() if c != cell)
                backups = [*code.before.cells.values(), *elsewhere]
                rows.cover(tag, [held, *backups, ONE], [store, waits])
        return held

    def _overwritten_slots(self, gap: Gap, codes: list[Code]) -> None:
        """A content stays in a slot only if no other is stored there."""
        stores: dict[Hashable, list[tuple[Code, Term]]] = {}
        for code in codes:
            for cell, store in code.stores.items():
                stores.setdefault(cell.slot, []).append((code, store))
        for code in codes:
            for cell, term in (item for each in code.after for item in each.cells.items()):
                for other, store in stores.get(cell.slot, ()):
                    if other is not code:
                        again = code.stores.get(cell, ZERO)
                        self.rows.cover(("order", *gap), [ONE, again], [term, store])


class _Exchange:
    """Without moves, contents cannot go round a cycle of registers and slots: one takes a detour.

    Each place has the time at which it is first written. A transfer straight from where a content
    was must come before that place is written, so a cycle of such transfers has no times.
    """

    def __init__(self, places: Places, gap: Gap, contested: set[Hashable]) -> None:
        self.variable, self.rows, self.units = places.variable, places.rows, places.machine.units
        self.tag, self.contested = ("exchange", *gap), contested
        self.latest = 2 * len(contested) + 1
        self.times: dict[Hashable, Term] = {}

    def add(self, codes: list[Code]) -> None:
        for code in codes:
            for each in code.after:
                self._into_slots(code, each)
                self._into_registers(code, each)

    def _into_slots(self, code: Code, after: Holding) -> None:
        before = code.before
        for cell, term in after.cells.items():
            if cell.slot in self.contested:
                straight = [
                    self._straight(held, self.units[register], [cell.slot])
                    for register, held in before.registers.items()
                ]
                relayed = [load for other, load in code.loads.items() if other != cell]
                ways = [before.cells.get(cell, ZERO), *straight, *relayed, code.recomputed]
                self.rows.cover(self.tag, ways, [term])

    def _into_registers(self, code: Code, after: Holding) -> None:
        before = code.before
        leaving = {c: term for c, term in before.cells.items() if c.slot in self.contested}
        if not leaving:
            return
        otherwise = [code.recomputed]
        for cell, load in code.loads.items():
            otherwise.append(self.variable() if cell in leaving else load)
            if cell in leaving:
                self.rows.cover(self.tag, [load], otherwise[-1:])
                self.rows.cover(self.tag, [code.stores.get(cell, ZERO)], otherwise[-1:])
        for register, term in after.registers.items():
            straight = [
                self._straight(held, [cell.slot], self.units[register])
                for cell, held in leaving.items()
            ]
            stayed = before.registers.get(register, ZERO)
            self.rows.cover(self.tag, [stayed, *straight, *otherwise], [term])

    def _straight(self, held: Term, source: Sequence[Hashable], target: Sequence[Hashable]) -> Term:
        """A variable for a transfer from a place that has not been written yet."""
        chosen, never = self.variable(), self.latest + 1
        self.rows.cover(self.tag, [held], [chosen])
        for later in source:
            for earlier in target:
                terms = [(self._time(later), 1), (self._time(earlier), -1), (chosen, -never)]
                self.rows.weighted(self.tag, terms, 1 - never)
        return chosen

    def _time(self, place: Hashable) -> Term:
        if place not in self.times:
            self.times[place] = self.variable(0, self.latest)
        return self.times[place]
