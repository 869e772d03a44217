"""Narrower versions of a function's machine. Their allocations are valid for the original too."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from minspill.ir.program.allocation import Allocation
from minspill.ir.program.function import Function
from minspill.ir.program.machine import Tier


def without_tiers(function: Function, unwanted: Callable[[Tier], bool]) -> Function:
    """No class can go to these tiers. The function itself, if none could."""
    machine = function.machine
    gone = {tier.name for tier in machine.tiers if unwanted(tier)}
    classes = tuple(
        replace(each, transfers=tuple(t for t in each.transfers if t.tier not in gone))
        for each in machine.classes
    )
    if classes == machine.classes:
        return function
    return replace(function, machine=replace(machine, classes=classes))


def last_resorts(function: Function) -> list[str]:
    return [tier.name for tier in function.machine.tiers if tier.last_resort]


def without_last_resort(function: Function) -> Function:
    return without_tiers(function, lambda tier: tier.last_resort)


def uses_last_resort(function: Function, allocation: Allocation) -> bool:
    names = last_resorts(function)
    return bool(names) and any(slot.tier in names for slot in allocation.slots())


def with_hosts(function: Function, counts: Mapping[str, int]) -> Function:
    """Each tier has its first hosts, this many, which leave every class; it needs no others."""
    machine = function.machine
    tiers = [_hosted(tier, counts.get(tier.name, 0)) for tier in machine.tiers]
    aside = {host for tier in tiers for host in tier.hosts}
    classes = (
        replace(each, registers=tuple(name for name in each.registers if name not in aside))
        for each in machine.classes
    )
    return replace(function, machine=replace(machine, tiers=tuple(tiers), classes=tuple(classes)))


def slots_with(tier: Tier, hosts: int) -> int | None:
    return _hosted(tier, hosts).slots


def _hosted(tier: Tier, count: int) -> Tier:
    if not tier.hosts:
        return tier
    fewer = replace(tier, hosts=tier.hosts[:count])
    return replace(fewer, capacity=fewer.slots if count else 0)
