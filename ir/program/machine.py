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
    # A transfer takes this lock, for `lock_cost` more, unless a value is live in that register.
    lock: str | None = None
    lock_cost: int = 0
    # Registers that are set aside, for the whole function, once a slot needs them. Each serves
    # `per_host` slots in turn; without that number, the one host serves them all.
    hosts: tuple[str, ...] = ()
    per_host: int | None = None
    last_resort: bool = False  # used only if the function does not fit without it

    @property
    def in_registers(self) -> bool:
        """Its slots are parts of its hosts, so a value there does not count as spilled."""
        return self.per_host is not None

    @property
    def slots(self) -> int | None:
        """How many slots there are if every host is set aside."""
        hosted = None if self.per_host is None else self.per_host * len(self.hosts)
        return min((n for n in (self.capacity, hosted) if n is not None), default=None)

    def host(self, number: int) -> str | None:
        if not self.hosts:
            return None
        return self.hosts[0 if self.per_host is None else number // self.per_host]


@dataclass(frozen=True)
class Transfer:
    """The prices of moving a value of some class between a register and a tier."""

    tier: str
    load: int = 1
    store: int = 1
    load_clobbers: tuple[str, ...] = ()  # state registers, such as flags or a set-up word
    store_clobbers: tuple[str, ...] = ()
    # Another way to store, used only where one of `store_clobbers` is live.
    other_store: int | None = None
    other_store_clobbers: tuple[str, ...] = ()

    @property
    def clobbers(self) -> tuple[str, ...]:
        return (*self.load_clobbers, *self.store_clobbers, *self.other_store_clobbers)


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
    slow: str | None = None  # a class whose registers cannot be read right after they are written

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
    def state_registers(self) -> frozenset[str]:
        """Those that forbid a transfer, or lower its price, while they hold a live value."""
        transfers = [transfer for each in self.classes for transfer in each.transfers]
        clobbered = [name for each in transfers for name in each.clobbers]
        return frozenset([*clobbered, *(tier.lock for tier in self.tiers if tier.lock)])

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
        if within not in self.class_named:
            return (within,) if within in registers else ()
        return tuple(name for name in registers if name in self.class_named[within].registers)
