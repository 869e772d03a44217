"""The variables and rows of each rest, and of each link between rests."""

from dataclasses import dataclass, field
from itertools import product

from minspill.models.program.flow import Home
from minspill.models.program.terms import ONE, Rows
from minspill.models.program.tiered.ledger import Sum, negated
from minspill.models.program.tiered.rests import Chance, Link, Rest, Rests, Way


@dataclass(slots=True)
class Out:
    """One way of being out of a register during one rest. Each sum is 0 or 1."""

    drop: Sum = field(default_factory=list)  # from the start, with no store
    puts: list[tuple[Chance, Sum]] = field(default_factory=list)  # from a store on
    gets: list[tuple[Chance, Sum]] = field(default_factory=list)  # until a fetch
    remain: Sum = field(default_factory=list)  # until the end
    hold: Sum = field(default_factory=list)  # a copy stays throughout, though it is not dropped to
    kept: Sum = field(default_factory=list)  # it is dropped to a copy that stays throughout
    save: Sum = field(default_factory=list)  # a store that serves only later rests
    passed: Sum = field(default_factory=list)  # there is a copy at the end

    @property
    def put(self) -> Sum:
        return [term for _, amount in self.puts for term in amount]

    @property
    def get(self) -> Sum:
        return [term for _, amount in self.gets for term in amount]


class Options:
    def __init__(self, rests: Rests, rows: Rows, *, priced: bool, wander: bool) -> None:
        """With `wander`, a content may change from one way to another within a rest."""
        self.rests, self.rows, self.priced, self.wander = rests, rows, priced, wander
        self.outs: dict[Rest, dict[Way, Out]] = {}
        self.wanders: dict[Rest, dict[tuple[Way, Way], Sum]] = {}
        self.edge_loads: list[tuple[Rest, Home, Sum]] = []
        self.stores: dict[Home, Sum] = {}  # every variable that writes to a home

    def variable(self, price: int = 0) -> Sum:
        return [(self.rows.model.variable(price * self.priced), 1)]

    def store(self, home: Home, price: int) -> Sum:
        variable = self.variable(price)
        self.stores.setdefault(home, []).extend(variable)
        return variable

    def at_most(self, rule: str, rest: Rest, less: Sum, more: Sum) -> None:
        if less:
            self.rows.weighted((rule, rest.first), more + negated(less), 0)

    def add_rest(self, rest: Rest, *, tight: bool, followed: bool) -> None:
        """`tight`: being out here can help. `followed`: so can a copy that outlasts the rest."""
        leaves = tight or rest.opens or rest.closes
        outs = self.outs[rest] = {way: Out() for way in rest.ways}
        if leaves:
            for way, out in outs.items():
                self._entries(rest, way, out)
            entries = [term for out in outs.values() for term in out.drop + out.put]
            self.at_most("one way", rest, entries, [(ONE, 1)])
            if self.wander and entries:
                self._wanders(rest)
            for way, out in outs.items():
                self._exits(rest, way, out)
        for home in rest.homes:
            if followed:
                self._copies(rest, home, outs[home])
            if rest.before:
                out, earlier = outs[home], self.outs[rest.before][home]
                self.at_most("copy", rest, out.drop + out.hold, earlier.passed)

    def _may_inherit(self, rest: Rest, home: Home) -> bool:
        if rest.before:
            return bool(self.outs[rest.before][home].passed)
        return rest.opens and not rest.strand.birth

    def _entries(self, rest: Rest, way: Way, out: Out) -> None:
        frequency, recipe = self.rests.frequency(rest), rest.strand.recipe
        if way is None:
            assert recipe is not None
            deletes = rest.opens and rest.strand.birth is not None
            out.drop = self.variable(-recipe.cost * frequency * recipe.credit * deletes)
            return
        if self._may_inherit(rest, way):
            out.drop = self.variable()
        out.puts = [
            (chance, self.store(way, chance.price * frequency))
            for chance in self.rests.stores(rest, way)
            if 2 * chance.step <= rest.last
        ]

    def _wanders(self, rest: Rest) -> None:
        rests, frequency = self.rests, self.rests.frequency(rest)
        wanders = self.wanders[rest] = {}
        for old, new in product(rest.ways, repeat=2) if len(rest.steps) > 0 else ():
            if new is None and old is not None:
                wanders[old, new] = self.variable()
            elif new is not None and (old != new or (rest.closes and self.outs[rest][new].drop)):
                fetches, stores = rests.fetches(rest, old), rests.stores(rest, new)
                if fetches and stores and self._has_room_to_wander(rest, old):
                    price = (fetches[-1].price + stores[-1].price) * frequency
                    wanders[old, new] = self.store(new, price)
                    if old == new:  # or it would feed itself, and make a copy out of nothing
                        self.at_most("again", rest, wanders[old, new], self.outs[rest][new].drop)

    def _has_room_to_wander(self, rest: Rest, old: Way) -> bool:
        """Some gap must lie strictly inside the time that is spent out."""
        return len(rest.steps) > (not self.outs[rest][old].drop) + (not rest.closes)

    def _moved(self, rest: Rest, way: Way, side: int) -> Sum:
        pairs = self.wanders.get(rest, {}).items()
        return [term for pair, amount in pairs if pair[side] == way for term in amount]

    def _exits(self, rest: Rest, way: Way, out: Out) -> None:
        """What goes in comes out, so the first exit needs no variable of its own."""
        flow = out.drop + out.put + self._moved(rest, way, 1)
        onward = self._moved(rest, way, 0)
        if not flow:
            self.at_most("not out", rest, onward, [])
            return
        frequency, chances = self.rests.frequency(rest), self.rests.fetches(rest, way)
        out.gets = [(c, self.variable(c.price * frequency)) for c in chances[not rest.closes :]]
        if not (rest.closes or chances):
            self.at_most("no way back", rest, flow, onward)
        taken = onward + out.get
        self.at_most("not out", rest, taken, flow)
        if rest.closes:
            out.remain = flow + negated(taken)
        elif chances:
            out.gets.insert(0, (chances[0], flow + negated(taken)))
            for term, sign in out.gets[0][1]:
                self.rows.pay(term, sign * chances[0].price * frequency * self.priced)

    def _copies(self, rest: Rest, home: Home, out: Out) -> None:
        if self._may_inherit(rest, home):
            out.hold = self.variable()
        if chances := self.rests.stores(rest, home):
            out.save = self.store(home, chances[-1].price * self.rests.frequency(rest))
            if rest.closes:
                outs, wanders = self.outs[rest].values(), self.wanders.get(rest, {})
                dropped = [term for each in outs for term in each.drop]
                fetched = [term for each in outs for term in each.get]
                fetched += (t for (_, new), w in wanders.items() if new is not None for t in w)
                self.at_most("save", rest, out.save + dropped, [(ONE, 1), *fetched])
        stored = out.hold + out.put + out.save + self._moved(rest, home, 1)
        if self.rests.tier(home).slots is None:
            out.kept, out.passed = out.drop, out.drop + stored
        elif stored or out.drop:
            out.kept = self.variable() if out.drop else []
            out.passed = self.variable()
            self.at_most("kept", rest, out.kept, out.drop)
            self.at_most("passed", rest, out.passed, out.kept + stored)
            self.at_most("remain", rest, out.remain, out.passed)

    def add_link(self, link: Link) -> None:
        flow, source = self.rests.flow, link.source
        outs = self.outs[source]
        absent = [term for out in outs.values() for term in out.remain]
        for way, out in outs.items() if link.gap and absent else ():
            if way is None:
                assert source.strand.recipe is not None
                absent = absent + negated(self.variable(source.strand.recipe.cost * link.frequency))
            elif out.passed and (price := flow.load_price(way, link.gap)) is not None:
                load = self.variable(price * link.frequency)
                self.edge_loads.append((source, way, load))
                self.at_most("load", source, load, out.passed)
                absent = absent + negated(load)
        stores: dict[Home, Sum] = {}
        for target in link.targets:
            dropped = [term for out in self.outs[target].values() for term in out.drop]
            self.at_most("fetch", source, absent, dropped)
            for home in target.homes:
                price = flow.store_price(home, link.gap) if link.gap else None
                if home not in stores and price is not None:
                    stores[home] = self.store(home, price * link.frequency)
                    self.at_most("store", source, stores[home] + absent, [(ONE, 1)])
                out, passed = self.outs[target][home], outs[home].passed if home in outs else []
                self.at_most("copy", target, out.drop + out.hold, passed + stores.get(home, []))


def total(amount: Sum, values: list[int]) -> int:
    return sum(values[term] * coefficient for term, coefficient in amount)
