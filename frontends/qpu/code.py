"""QPU instructions, before allocation (with locals) and after it (with registers only)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

LANES = 16
WORD = 0xFFFF_FFFF
DELAY_SLOTS = 3

ADD_OPS = frozenset(
    ("fadd", "fsub", "fmin", "fmax", "fminabs", "fmaxabs", "ftoi", "itof", "add", "sub")
) | {"shr", "asr", "ror", "shl", "min", "max", "and", "or", "xor", "not", "clz"}
MUL_OPS = frozenset(("fmul", "mul24", "v8muld", "v8min", "v8max"))
EITHER_OPS = frozenset(("v8adds", "v8subs"))
UNARY_OPS = frozenset(("ftoi", "itof", "not", "clz"))


@dataclass(frozen=True, slots=True)
class Reg:
    """A hardware register, by its name in vc4asm."""

    name: str


@dataclass(frozen=True, slots=True)
class Const:
    bits: int
    exact: bool = True  # otherwise the listing rounded it


@dataclass(frozen=True, slots=True)
class PerLane:
    """A constant of two bits for each lane."""

    values: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Address:
    label: str


Place = str | Reg  # a string names a local
Input = Place | Const | PerLane | Address

DISCARD = Reg("-")
ELEM_NUM = Reg("elem_num")
QPU_NUM = Reg("qpu_num")
UNIF = Reg("unif")
VPM = Reg("vpm")
MUTEX = Reg("mutex")
R4 = Reg("r4")
R5 = Reg("r5")
R5_ALL = Reg("r5rep")
R5_QUAD = Reg("r5quad")
READ_SETUP = Reg("vr_setup")
WRITE_SETUP = Reg("vw_setup")

# The file whose port an I/O register takes.
READ_SIDE = {"elem_num": "a", "vr_wait": "a", "vr_busy": "a"}
READ_SIDE |= {"qpu_num": "b", "vw_wait": "b", "vw_busy": "b"}
READ_ON_EITHER = frozenset(("unif", "vpm", "mutex"))
WRITE_SIDE = {"vr_setup": "a", "vr_addr": "a", "r5quad": "a", "unif_addr": "a"}
WRITE_SIDE |= {"vw_setup": "b", "vw_addr": "b", "r5rep": "b"}
SFU = frozenset(map(Reg, ("recip", "recipsqrt", "exp", "log")))


def float_bits(number: float) -> int:
    return int.from_bytes(struct.pack("<f", number), "little")


# The words that fit the small-immediate field, in order of their encoding.
SMALL = (
    *(n & WORD for n in (*range(16), *range(-16, 0))),
    *(float_bits(2.0**n) for n in (*range(8), *range(-8, 0))),
)


@dataclass(frozen=True, slots=True)
class Half:
    """What one ALU does. `mov` suits either; `ldi`, `sacq` and `srel` take both."""

    op: str
    result: Place
    inputs: tuple[Input, ...]
    condition: str | None = None  # z, zc, n, nc, c, cc or never
    sets_flags: bool = False
    unpack: str | None = None  # vc4asm's suffixes; `r4.` marks an unpack of r4
    pack: str | None = None
    rotation: int | Reg | None = None  # lane i goes to lane i + rotation
    in_quads: bool = False

    @property
    def packs_in_file(self) -> bool:
        """The mul ALU's colour packs can write anywhere; the rest only to file A."""
        return self.pack is not None and not self.pack.endswith("sf")

    @property
    def keeps_bits(self) -> bool:
        return self.pack is not None and not self.pack.startswith(("32", "8888"))

    @property
    def on_mul(self) -> bool:
        colour = self.pack is not None and not self.packs_in_file
        return self.op in MUL_OPS or self.rotation is not None or colour

    @property
    def unpacked(self) -> Input | None:
        if self.unpack is None:
            return None
        if self.unpack.startswith("r4."):
            return R4
        files = (i for i in self.inputs if isinstance(i, Reg) and i not in (R4, R5, QPU_NUM))
        return next((i for i in self.inputs if isinstance(i, str)), None) or next(files, None)


@dataclass(frozen=True, slots=True)
class Branch:
    target: Place | Address  # a place holds a computed address
    condition: str | None = None  # such as allz or anync
    next_group: str | None = None  # X, Y or Z, if it starts the next work-group


@dataclass(frozen=True, slots=True)
class Line:
    """One instruction. With no halves and no branch it is a nop."""

    halves: tuple[Half, ...] = ()  # of two, the first is the add ALU's
    signal: str | None = None
    branch: Branch | None = None
    number: int = 0  # its line in the log
    doubt: str | None = None  # what the listing lost in printing it

    def inputs(self) -> Iterator[Input]:
        for half in self.halves:
            yield from half.inputs
        if self.branch:
            yield self.branch.target

    @property
    def rotates(self) -> bool:
        return any(half.rotation is not None for half in self.halves)


@dataclass(frozen=True)
class Run:
    """A label and the instructions up to the next, with branches anywhere among them."""

    label: str
    number: int
    lines: tuple[Line, ...]


class Unreadable(Exception):
    """What is wrong with a line, which its reader locates."""
