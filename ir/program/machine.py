"""Registers, spill tiers and what it costs to go between them."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Register:
    name: str
    units: tuple[str, ...] = ()  # registers that share a unit overlap; empty: a unit of its own
    first_use: int = 0  # paid once for each call of a function that uses it (callee-saved)


@dataclass(frozen=True)
class Tier:
    """Somewhere to spill to. One slot holds one value."""

    name: str
    capacity: int | None = None


@dataclass(frozen=True)
class Transfer:
    """The prices of moving a value of some class between a register and a tier."""

    tier: str
    load: int = 1
    store: int = 1


@dataclass(frozen=True)
class RegisterClass:
    name: str
    registers: tuple[str, ...]  # in order of preference
    transfers: tuple[Transfer, ...] = ()
    moves: bool = True  # any parallel move is possible; otherwise a copy goes through memory
    size: int = 1  # multiplies the prices given by `--weights`

    def transfer(self, tier: str) -> Transfer | None:
        return next((each for each in self.transfers if each.tier == tier), None)


@dataclass(frozen=True)
class Machine:
    name: str
    registers: tuple[Register, ...]
    classes: tuple[RegisterClass, ...]
    tiers: tuple[Tier, ...] = ()
    # Classes of which one instruction can read only one register, and write only one.
    ports: tuple[str, ...] = ()
    move_cost: int = 0
    configure_cost: int = 0

    @cached_property
    def register_named(self) -> dict[str, Register]:
        return {register.name: register for register in self.registers}

    @cached_property
    def class_named(self) -> dict[str, RegisterClass]:
        return {each.name: each for each in self.classes}

    @cached_property
    def tier_named(self) -> dict[str, Tier]:
        return {tier.name: tier for tier in self.tiers}

    @cached_property
    def units(self) -> dict[str, tuple[str, ...]]:
        return {each.name: each.units or (each.name,) for each in self.registers}

    @cached_property
    def overlapping(self) -> dict[str, tuple[str, ...]]:
        """For each register, those that share a unit with it, itself included."""
        owners: dict[str, list[str]] = {}
        for name, units in self.units.items():
            for unit in units:
                owners.setdefault(unit, []).append(name)
        return {
            name: tuple(dict.fromkeys(other for unit in units for other in owners[unit]))
            for name, units in self.units.items()
        }

    def allowed(self, register_class: str, within: str | None = None) -> tuple[str, ...]:
        """The registers of a class that are `within` another class, or are that register."""
        registers = self.class_named[register_class].registers
        if within is None:
            return registers
        limit = self.class_named[within].registers if within in self.class_named else (within,)
        return tuple(name for name in registers if name in limit)
