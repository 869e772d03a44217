"""Finds the stations where a bank could overflow, and the fewest rows that say it must not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from minspill.ir.program.function import Access
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pressure import Bank, destroyed_units, needs

T = TypeVar("T")


class Limit(NamedTuple):
    """What may be in a bank at one station."""

    station: int
    lost: frozenset[str]  # if not empty, the limit is on what survives the loss of these units
    free: int  # units that cost nothing to use
    taxed: tuple[str, ...]  # for each other unit, the register whose first use must be paid


class Tenancy(NamedTuple, Generic[T]):
    first: int
    last: int
    tenant: T
    weight: int  # units taken by each copy
    most: int = 1  # copies
    defined: bool = False  # written at `first`, after that step's clobbers


@dataclass(slots=True)
class Crowd(Generic[T]):
    """`sum(weight * copies of tenant) <= room + taxed units paid for`."""

    limit: Limit
    tenants: dict[T, Tenancy[T]]
    room: int

    def implies(self, other: "Crowd[T]") -> bool:
        slack = other.room - self.room
        if slack < 0 or len(other.tenants) - len(self.tenants) > slack:
            return False
        extra = (other.tenants[tenant] for tenant in other.tenants.keys() - self.tenants.keys())
        return sum(each.weight * each.most for each in extra) <= slack


class Load:
    """Units taken at each station, added up range by range."""

    def __init__(self, flow: Flow) -> None:
        self._changes = [0] * (2 * len(flow.steps) + 1)
        self.defined: Counter[int] = Counter()

    def add(self, first: int, last: int, units: int, defined: bool = False) -> None:
        self._changes[first] += units
        self._changes[last + 1] -= units
        if defined:
            self.defined[first] += units

    def totals(self) -> list[int]:
        return list(accumulate(self._changes))

    def at(self, totals: list[int], limit: Limit) -> int:
        return totals[limit.station] - (self.defined[limit.station] if limit.lost else 0)


def early_results(flow: Flow, bank: Bank, load: Load) -> None:
    """An early result takes its register while the operands are still being read."""
    for strand in flow.strands:
        if strand.birth and strand.recipe is None and strand.register_class.name in bank.weights:
            operand = flow.operand(strand.birth)
            if operand.early and operand.access is Access.DEF and operand.memory is None:
                station = strand.first - 1
                load.add(station, station, bank.weights[strand.register_class.name])


def add_resident(flow: Flow, load: Load, strand: Strand, units: int, weight: int) -> None:
    """A strand that stays in a register, with the extra copies that its reads need."""
    load.add(strand.first, strand.last, units, strand.birth is not None)
    for step, copies, consumed in needs(flow, strand):
        lives_on = strand.last > 2 * step or strand.child is not None
        if extra := max(copies, consumed + lives_on, 1) - 1:
            load.add(2 * step, 2 * step, extra * weight)


def weight_in(bank: Bank, strand: Strand) -> int:
    return bank.weights.get(strand.register_class.name, 0)


def exceeded(flow: Flow, bank: Bank, load: Load, *, taxed_are_free: bool) -> list[Limit]:
    """The limits that the load goes over, in order of station."""
    machine = flow.machine
    payer = {
        unit: register.name
        for register in machine.registers
        if register.first_use
        for unit in machine.units[register.name]
    }

    def limit_after(lost: frozenset[str]) -> Limit:
        units = sorted(bank.units - lost)
        taxed = tuple(payer[unit] for unit in units if unit in payer)
        return Limit(0, lost, len(units) - len(taxed), taxed)

    def room(limit: Limit) -> int:
        return limit.free + len(limit.taxed) * taxed_are_free

    totals = load.totals()
    plain = limit_after(frozenset())
    most = room(plain)
    limits = [plain._replace(station=at) for at, total in enumerate(totals) if total > most]
    after_clobbers: dict[tuple[str, ...], Limit] = {}
    for number, step in enumerate(flow.steps):
        if clobbers := step.instruction.clobbers:
            if clobbers not in after_clobbers:
                lost = destroyed_units(flow, step.instruction) & bank.units
                after_clobbers[clobbers] = limit_after(lost)
            limit = after_clobbers[clobbers]._replace(station=2 * number + 1)
            if limit.lost and load.at(totals, limit) > room(limit):
                limits.append(limit)
    return sorted(limits, key=lambda limit: limit.station)


def crowds(
    limits: Iterable[Limit], certain: Load, tenancies: list[Tenancy[T]]
) -> Iterator[Crowd[T]]:
    """A row for each limit, except those that the row before or after implies."""
    totals = certain.totals()
    arriving = sorted(tenancies, key=lambda tenancy: -tenancy.first)
    present: list[Tenancy[T]] = []
    kept: dict[tuple[str, ...], list[Crowd[T]]] = {}
    for limit in limits:
        station = limit.station
        while arriving and arriving[-1].first <= station:
            present.append(arriving.pop())
        present = [tenancy for tenancy in present if tenancy.last >= station]
        tenants = {
            each.tenant: each
            for each in present
            if not (limit.lost and each.defined and each.first == station)
        }
        crowd = Crowd(limit, tenants, limit.free - certain.at(totals, limit))
        stack = kept.setdefault(limit.taxed, [])
        if not (stack and stack[-1].implies(crowd)):
            while stack and crowd.implies(stack[-1]):
                stack.pop()
            stack.append(crowd)
    for stack in kept.values():
        yield from stack
