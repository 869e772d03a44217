"""What a unity build says about registers, once its C has been read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from minspill.frontends.atoms.tokens import Origin
from minspill.ir.errors import Location


class Storage(Enum):
    FIXED = auto()  # a register given by number, or by a pin or alias
    SYMBOL = auto()  # ours to choose
    SLOT = auto()  # a procedure's parameter, chosen by C at run time


class Operand(NamedTuple):
    storage: Storage
    cell: str  # the same for all names of one register, symbol or slot
    name: str  # as it is spelled


class Flow(Enum):
    NEXT = auto()
    BRANCH = auto()  # may go to `target`
    JUMP = auto()  # always goes to `target`
    LEAVE = auto()  # jumps to an address, as a rule the next atom's
    CALL = auto()
    TRAP = auto()  # a call with no delay slot
    UNKNOWN = auto()  # not an instruction that we can read


@dataclass(frozen=True, eq=False)
class Word:
    location: Location
    origin: Origin | None = None
    reads: tuple[Operand, ...] = ()
    write: Operand | None = None
    delayed: bool = False  # the write lands after the next word
    partial: bool = False  # lwl or lwr, which may follow a load of the register that it merges into
    flow: Flow = Flow.NEXT
    target: int | None = None  # an index into the atom's words
    fault: str = ""  # why its flow is UNKNOWN

    @property
    def via(self) -> str:
        """For messages: which component supplied it."""
        return f" (in {self.origin.component}, {self.origin.location})" if self.origin else ""


@dataclass(frozen=True, eq=False)
class Atom:
    name: str
    location: Location
    words: tuple[Word, ...]
    phases: tuple[str, ...] = ()
    indirect: tuple[int, ...] = ()  # labels whose offset is used as data
    fragment: bool = False  # a component that C appends to an atom at run time
    general: "Atom | None" = None  # if this is one call of a procedure, that over its parameters

    @property
    def called(self) -> bool:
        return self.general is not None


def operands(atom: Atom) -> Iterable[Operand]:
    for word in atom.words:
        yield from word.reads
        if word.write:
            yield word.write


class Marker(NamedTuple):
    symbol: str
    kind: str  # "atom" or "phase"
    scope: str
    location: Location


class Pin(NamedTuple):
    name: str
    register: str
    location: Location


class Slot(NamedTuple):
    cell: str
    names: tuple[str, ...]
    constant: bool


class RegUse(NamedTuple):
    """A `RegUse_` struct, with the atom that takes it as a parameter."""

    name: str
    slots: tuple[Slot, ...]
    atom: Atom


@dataclass
class Program:
    atoms: list[Atom] = field(default_factory=list)  # each once; a procedure's over its parameters
    running: list[Atom] = field(default_factory=list)  # each procedure's once for each call
    scopes: set[str] = field(default_factory=set)  # the names of atoms and phases
    markers: list[Marker] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    runtime: dict[str, str] = field(default_factory=dict)  # the register of R_TapePtr and the like
    reg_uses: list[RegUse] = field(default_factory=list)
    seen_by_c: dict[str, Location] = field(default_factory=dict)  # symbols and pins, by name
    # The symbols and registers that each C function names outside its atoms.
    named_together: list[dict[str, Location]] = field(default_factory=list)
    tapes: list[list[str]] = field(default_factory=list)  # runs of `tb_emit` calls, in text order
    loops: list[list[str]] = field(default_factory=list)  # the same, for the body of each loop

    @property
    def symbols(self) -> dict[str, Marker]:
        """Each with its first marker, in order of name."""
        return dict(sorted({each.symbol: each for each in reversed(self.markers)}.items()))
