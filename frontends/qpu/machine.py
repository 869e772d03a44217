"""The QPU as a `Machine`, under the user's options."""

from dataclasses import dataclass, replace
from enum import StrEnum

from minspill.frontends.qpu.code import LANES
from minspill.frontends.qpu.log import Log
from minspill.frontends.qpu.setups import ROWS
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.program.machine import Machine, Register, RegisterClass, Tier, Transfer

QPUS = 12
TIERS = ("remat", "lanes", "vpm", "ram")
MUTEX_WAIT = 4
DMA_WAIT = 12
READ_LATENCY = 3

ACCUMULATORS = ("r0", "r1", "r2", "r3")
FILES = tuple(f"r{side}{n}" for n in range(32) for side in "ab")
FILE_A, FILE_B = FILES[::2], FILES[1::2]
_RAM_HOST = "ra31"
_LANE_HOSTS = tuple(name for name in FILES[:7:-1] if name != _RAM_HOST)

# The class of operands that may be in these of the accumulators and the files.
WITHIN = {"rab": None, "ra": "not_b", "rb": "not_a", "r": "acc", "a": "file_a"}
BRANCH_TARGET = "even_a"  # a branch that names an odd register also sets the flags


class Kind(StrEnum):
    """The classes of values, which differ only in how they can be parked in a lane."""

    VECTOR = "vector"
    SPLAT = "splat"  # all lanes are equal
    SCALAR = "scalar"  # only lane 0 is ever needed


class State(StrEnum):
    """What spill code must leave alone while the kernel needs it."""

    FLAGS = "flags"
    R4 = "r4"
    R5 = "r5"
    MUTEX = "mutex"
    READ = "vpm_read"
    WRITE = "vpm_write"
    DMA_IN = "dma_in"
    DMA_OUT = "dma_out"
    PARAMETERS = "parameters"  # still being read, so the address of the RAM buffer is unknown

    @property
    def value_name(self) -> str:
        return f"${self}"

    @property
    def class_name(self) -> str:
        return f"in_{self}"


@dataclass(frozen=True)
class Room:
    """Where spilled values may go, and what waiting costs."""

    qpus: int
    scratch_rows: int
    free_rows: int  # they follow the scratch rows
    tiers: tuple[str, ...]
    mutex_wait: int
    dma_wait: int
    scratch_is_locked: bool  # the kernel uses the VPM only while it holds the mutex
    has_parameters: bool  # after which the address of a RAM buffer can follow

    @property
    def slots(self) -> int:
        return self.free_rows // self.qpus if "vpm" in self.tiers else 0

    def row(self, slot: int) -> int:
        """That of QPU 0."""
        return self.scratch_rows + slot * self.qpus

    @property
    def has_spare_row(self) -> bool:
        return self.slots * self.qpus < self.free_rows

    @property
    def staging_row(self) -> int | None:
        """One row serves all QPUs, under the mutex. If none is spare, the kernel lends one."""
        if self.has_spare_row:
            return self.row(self.slots)
        return 0 if self.scratch_is_locked else None


def room_for(log: Log, options: Options, *, scratch_is_locked: bool, has_parameters: bool) -> Room:
    if log.other_rows is None and "vpm_rows" not in options.settings:
        cause = "no `VPM usage` line says which rows are free; keep that line, or give --vpm-rows"
        raise InputError(Location(log.file), cause)
    free = _number(options, "vpm_rows", log.free_rows, 0, ROWS)
    tiers = str(options.settings.get("tiers", ",".join(TIERS))).replace(",", " ").split()
    if unknown := [name for name in tiers if name not in (*TIERS, "none")]:
        cause = f"no tier {unknown[0]!r}; there are {', '.join(TIERS)}, or none"
        raise InputError(Location("--tiers"), cause)
    return Room(
        _number(options, "qpus", QPUS, 1, QPUS),
        log.scratch_rows,
        free,
        tuple(name for name in TIERS if name in tiers),
        _number(options, "mutex_wait", MUTEX_WAIT, 0, 10**5),
        _number(options, "dma_wait", DMA_WAIT, 0, 10**5),
        scratch_is_locked,
        has_parameters,
    )


def _number(options: Options, name: str, default: int, least: int, most: int) -> int:
    number = options.settings.get(name, default)
    if not isinstance(number, int) or not least <= number <= most:
        raise InputError(Location(f"--{name.replace('_', '-')}"), f"must be from {least} to {most}")
    return number


def machine(room: Room) -> Machine:
    general = ACCUMULATORS + FILES
    tiers = _tiers(room)
    names = {tier.name for tier in tiers}
    classes = [
        RegisterClass(
            kind.value, general, tuple(t for t in _transfers(room, kind) if t.tier in names)
        )
        for kind in Kind
    ]
    subsets = {
        "acc": ACCUMULATORS,
        "files": FILES,
        "file_a": FILE_A,
        "file_b": FILE_B,
        "not_a": ACCUMULATORS + FILE_B,
        "not_b": ACCUMULATORS + FILE_A,
        BRANCH_TARGET: FILE_A[::2],
    }
    classes += (RegisterClass(name, registers) for name, registers in subsets.items())
    classes += (RegisterClass(state.class_name, (state.value,)) for state in State)
    registers = tuple(map(Register, (*general, *_names(*State))))
    return Machine("qpu", registers, tuple(classes), tiers, ("file_a", "file_b"), slow="files")


def _names(*states: State) -> tuple[str, ...]:
    return tuple(state.value for state in states)


def _tiers(room: Room) -> tuple[Tier, ...]:
    lock, lock_cost = State.MUTEX.value, 2 + room.mutex_wait
    tiers = []
    if room.slots:
        tiers.append(Tier("vpm", room.slots, lock, lock_cost))
    if "lanes" in room.tiers:
        tiers.append(Tier("lanes", hosts=_LANE_HOSTS, per_host=LANES))
    if "ram" in room.tiers and room.staging_row is not None and room.has_parameters:
        tiers.append(Tier("ram", None, lock, lock_cost, (_RAM_HOST,), last_resort=True))
    return tuple(tiers)


def _transfers(room: Room, kind: Kind) -> list[Transfer]:
    """Each price is the length of a sequence in spills.py."""
    offset = _names(State.R5) if room.qpus > 1 else ()  # one QPU adds no number to its row
    staged = _names(State.R5, State.PARAMETERS, *(() if room.has_spare_row else (State.MUTEX,)))
    transfers = [
        Transfer(
            "vpm",
            2 + len(offset) + READ_LATENCY,
            2 + len(offset),
            offset + _names(State.READ),
            offset + _names(State.WRITE),
        ),
        Transfer(
            "ram",
            6 + READ_LATENCY + room.dma_wait,
            6 + room.dma_wait,
            staged + _names(State.READ, State.DMA_IN),
            staged + _names(State.WRITE, State.DMA_OUT),
        ),
    ]
    if kind is not Kind.VECTOR:
        spread = _names(State.R5) if kind is Kind.SCALAR else ()
        clobbers = spread + _names(State.FLAGS)
        lanes = Transfer("lanes", 4, 2 + len(spread), _names(State.R5), clobbers)
        transfers.insert(1, replace(lanes, other_store=6, other_store_clobbers=_names(State.R5)))
    return transfers
