"""Residency with rationed tiers, with variables for each rest rather than for each gap.

A content that is out for a rest may really be stored late or fetched early, and sit in a spare
register meanwhile. So the relaxation does not count it against its tier alone, but against the
tier and the registers together, for every set of bounded tiers. Only a copy that stays throughout
a rest is sure to take a slot. The restriction instead gives it a slot for the whole rest.
"""

from collections.abc import Callable
from itertools import accumulate, combinations

from minspill.ir.program.machine import Tier
from minspill.models.program.capacity import Load
from minspill.models.program.residency import Objective
from minspill.models.program.terms import ONE, Rows, Term
from minspill.models.program.tiered.ledger import Ledger, Sum, negated
from minspill.models.program.tiered.options import Options, Out
from minspill.models.program.tiered.rests import Rest, Rests, Way

NAME = "tiered/2"  # of the rows and their tags, on which saved certificates depend


class Tiered:
    def __init__(
        self,
        rests: Rests,
        objective: Objective,
        *,
        restricted: bool = False,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """`tick` is called now and then, and may raise to stop the work."""
        self.rests, self.flow, self.restricted = rests, rests.flow, restricted
        self.rows = Rows()
        self.model = self.rows.model
        self.hosts = {
            tier.name: self.model.variable(upper=rests.useful_hosts(tier))
            for tier in rests.tiers
            if tier.hosts
        }
        self.model.urgency.update(dict.fromkeys(self.hosts.values(), 1))
        fewest = rests.room - sum(self.model.uppers[each] for each in self.hosts.values())
        self.tight = [load > fewest for load in rests.load]
        self.options = Options(
            rests, self.rows, priced=objective == "traffic", wander=not restricted
        )
        self._add_options(tick)
        self.spilled = self._spilled_groups() if objective == "values" else {}
        self._host_rows()
        bounded = [tier for tier in rests.tiers if tier.slots is not None]
        most = rests.room + max(rests.load) + sum(tier.slots or 0 for tier in bounded)
        for size in range(1 if restricted else len(bounded) + 1):
            for together in combinations(bounded, size):
                tick()
                self._room_ledger(together).add_rows(self.rows, most)
        for tier in bounded:
            tick()
            self._slot_ledger(tier).add_rows(self.rows, most)

    def _add_options(self, tick: Callable[[], None]) -> None:
        tight_before = [0, *accumulate(self.tight)]
        for number, rests in enumerate(self.rests.of.values()):
            if number % 1000 == 0:
                tick()
            tight = [tight_before[r.last + 1] > tight_before[r.first - r.lead] for r in rests]
            helped = [n for n, rest in enumerate(rests) if tight[n] or rest.closes]
            for position, rest in enumerate(rests):
                followed = rest.closes or (bool(helped) and position < helped[-1])
                self.options.add_rest(rest, tight=tight[position], followed=followed)
        tick()
        for link in self.rests.links:
            self.options.add_link(link)

    def _spilled_groups(self) -> dict[str, Term]:
        spilled: dict[str, Term] = {}
        for rest, outs in self.options.outs.items():
            for group in dict.fromkeys(home.group for home in rest.homes):
                homes = [h for h in rest.homes if h.group == group and self.flow.counts(h)]
                used = [t for home in homes for t in outs[home].drop + outs[home].put]
                wanders = self.options.wanders.get(rest, {})
                arrivals = [amount for (_, new), amount in wanders.items() if new in homes]
                for amount in filter(None, [used, *arrivals]):
                    if group not in spilled:
                        spilled[group] = self.model.variable(1)
                    self.options.at_most("spilled", rest, amount, [(spilled[group], 1)])
        return spilled

    def _host_rows(self) -> None:
        """A host that serves a whole tier is set aside if anything is ever stored there."""
        for tier in self.rests.tiers:
            if tier.hosts and tier.per_host is None:
                stores = self.options.stores.items()
                terms = [
                    t for home, each in stores if home.transfer.tier == tier.name for t in each
                ]
                supply = (self.hosts[tier.name], len(terms))
                self.rows.weighted(("host", tier.name), [supply, *negated(terms)], 0)

    def _slots(self, tier: Tier) -> Sum:
        if tier.per_host is None or not tier.hosts:
            return [(ONE, tier.slots or 0)]
        return [(self.hosts[tier.name], tier.per_host)]

    def _room_ledger(self, together: tuple[Tier, ...]) -> Ledger:
        """The registers, and the slots of these tiers as if they were registers too."""
        rests, names = self.rests, [tier.name for tier in together]
        supply = [(hosts, -1) for hosts in self.hosts.values()]
        supply += (term for tier in together for term in self._slots(tier))
        left = [rests.room - load for load in rests.load]
        ledger = Ledger(self.flow, "+".join(["registers", *names]), left, supply, self.tight)

        def is_inside(way: Way) -> bool:
            return way is not None and way.transfer.tier in names

        for rest, outs in self.options.outs.items():
            for way, out in outs.items():
                if is_inside(way):
                    ledger.take(rest.first, rest.last, out.hold)
                    ledger.take(rest.last + 1, rest.until, out.passed)
                    if rest.lead:
                        ledger.gain(rest.first - 1, out.drop)
                        ledger.lose(rest.first, out.drop)
                else:
                    _relieve(ledger, rest, out)
            if names and rest in self.options.wanders:
                self._relieve_by_wandering(ledger, rest, is_inside)
        return ledger

    def _relieve_by_wandering(
        self, ledger: Ledger, rest: Rest, is_inside: Callable[[Way], bool]
    ) -> None:
        """A content that is outside the ledger's tiers at some time is taken to be so at once."""
        options, rests = self.options, self.rests
        outward: Sum = []
        inward: Sum = []
        first, last = rest.last, rest.first
        for (old, new), amount in options.wanders[rest].items():
            if is_inside(old) and not is_inside(new):
                outward += amount
                first = min(first, 2 * rests.stores(rest, new)[0].step if new else rest.first)
            elif is_inside(new) and not is_inside(old):
                inward += amount
                last = max(last, 2 * rests.fetches(rest, old)[0].step - 1)
        if outward and inward:
            # Coming back outside must not count a second time.
            outs = options.outs[rest].items()
            entries = [t for way, out in outs if is_inside(way) for t in out.drop + out.put]
            returns = options.variable()
            options.at_most("return", rest, returns, inward)
            options.at_most("return", rest, outward, entries + returns)
            outward, inward = outward + negated(returns), inward + negated(returns)
            options.at_most("return", rest, negated(outward), [])
        ledger.gain(first, outward)
        ledger.lose_after(last, inward)

    def _slot_ledger(self, tier: Tier) -> Ledger:
        candidates = Load(self.flow)
        for strand, rests in self.rests.of.items():
            homes = rests[0].homes if rests else ()
            count = sum(home.transfer.tier == tier.name for home in homes)
            candidates.add(strand.first, strand.last, count)
        fewest = 0 if tier.in_registers else tier.slots or 0
        matters = [count > fewest for count in candidates.totals()]
        ledger = Ledger(self.flow, tier.name, [0] * len(matters), self._slots(tier), matters)
        for rest, outs in self.options.outs.items():
            for home in rest.homes:
                if home.transfer.tier == tier.name:
                    self._take_slot(ledger, rest, outs[home])
        return ledger

    def _take_slot(self, ledger: Ledger, rest: Rest, out: Out) -> None:
        ledger.take(rest.last + 1, rest.until, out.passed)
        if self.restricted:
            # From before the gap of its store, so that no store has to wait for a load.
            early = rest.first - (rest.first % 2 == 0 and not rest.opens)
            ledger.take(early, rest.last, out.put + out.save)
            ledger.take(rest.first, rest.last, out.drop + out.hold)
        elif rest.first <= rest.last:
            ends = rest.closes and rest.last > rest.first
            ledger.take(rest.first, rest.first, out.drop + out.hold)
            ledger.take(rest.first + 1, rest.last - ends, out.kept + out.hold)
            ledger.take(rest.last + (not ends), rest.last, out.passed)


def _relieve(ledger: Ledger, rest: Rest, out: Out) -> None:
    ledger.gain(rest.first - rest.lead, out.drop)
    for chance, amount in out.puts:
        ledger.gain(2 * chance.step, amount)
    for chance, amount in out.gets:
        ledger.lose(2 * chance.step, amount)
    ledger.lose_after(rest.last, out.remain)
