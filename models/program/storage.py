"""Counting that includes the tiers: more is live than the registers and all the slots can hold."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from minspill.ir.program.machine import Machine, Tier
from minspill.models.program import capacity
from minspill.models.program.capacity import Limit, Load
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pressure import Bank, banks


class Footprint(NamedTuple):
    """The least of a bank that a value takes, unless it gets a slot outside the bank."""

    units: Fraction
    can_leave: bool


class Storage:
    """A bank, the bounded tiers that relieve it, and the strands that have nowhere else to go."""

    def __init__(self, flow: Flow, bank: Bank) -> None:
        self.flow, self.bank = flow, bank
        self.packing: dict[str, Tier] = {}  # their slots are parts of the bank's registers
        self.outside: dict[str, Tier] = {}
        known: dict[tuple[str, bool], Footprint | None] = {}
        self.captives: dict[Strand, Footprint] = {}
        for strand in flow.strands:
            if capacity.weight_in(bank, strand) and not strand.recipe:
                key = (strand.register_class.name, bool(strand.homes))
                if key not in known:
                    known[key] = self._footprint(strand)
                if footprint := known[key]:
                    self.captives[strand] = footprint
        self.slots = sum(tier.slots or 0 for tier in self.outside.values())

    def _footprint(self, strand: Strand) -> Footprint | None:
        machine = self.flow.machine
        tiers = [machine.tier_named[home.transfer.tier] for home in strand.homes]
        if any(tier.slots is None for tier in tiers):
            return None
        units, can_leave = Fraction(capacity.weight_in(self.bank, strand)), False
        for tier in tiers:
            if tier.per_host and _hosted_in(machine, tier, self.bank):
                self.packing[tier.name] = tier
                units = min(units, Fraction(1, tier.per_host))
            else:
                self.outside[tier.name] = tier
                can_leave = True
        return Footprint(units, can_leave)

    def shortage(self, counts: Mapping[Footprint, int], limit: Limit) -> int:
        """The units that are lacking when the slots go to the largest values."""
        slots, needed = self.slots, Fraction()
        for footprint in sorted(counts, reverse=True):
            leaving = min(slots, counts[footprint]) * footprint.can_leave
            slots -= leaving
            needed += (counts[footprint] - leaving) * footprint.units
        return math.ceil(needed) - limit.free - len(limit.taxed)

    def shortages(self) -> Iterator[tuple[Limit, int]]:
        """Each over-full station, in order."""
        flow = self.flow
        whole = Load(flow)
        loads = {footprint: Load(flow) for footprint in set(self.captives.values())}
        for strand, footprint in self.captives.items():
            born = strand.birth is not None
            whole.add(strand.first, strand.last, capacity.weight_in(self.bank, strand), born)
            loads[footprint].add(strand.first, strand.last, 1, born)
        totals = {footprint: load.totals() for footprint, load in loads.items()}
        for limit in capacity.exceeded(flow, self.bank, whole, taxed_are_free=True):
            if not (limit.lost and self.packing):
                counts = {each: loads[each].at(totals[each], limit) for each in loads}
                if (lacking := self.shortage(counts, limit)) > 0:
                    yield limit, lacking

    def present(self, limit: Limit, strands: Iterable[Strand]) -> list[Strand]:
        """The captives among these. A result is no survivor of its own instruction."""
        return [
            strand
            for strand in strands
            if strand.first <= limit.station <= strand.last
            and strand in self.captives
            and not (limit.lost and strand.birth and strand.first == limit.station)
        ]


class Shortage(NamedTuple):
    storage: Storage
    limit: Limit
    units: int


def shortages(flow: Flow) -> Iterator[Shortage]:
    """Any one of these shows that there is no allocation."""
    bounded = any(tier.slots is not None for tier in flow.machine.tiers)
    for bank in banks(flow) if bounded else ():
        storage = Storage(flow, bank)
        if storage.packing or storage.outside:
            yield from (Shortage(storage, *each) for each in storage.shortages())


def _hosted_in(machine: Machine, tier: Tier, bank: Bank) -> bool:
    return all(bank.units.issuperset(machine.units[host]) for host in tier.hosts)
