"""RISC-V's registers, register classes and calling conventions, as LLVM has them."""

import re
from dataclasses import dataclass
from functools import cache

from minspill.ir.options import Weights
from minspill.ir.program.machine import Machine, Register, RegisterClass, Tier, Transfer

STACK = "stack"
PRICES = Weights(load=2, store=2)
RETURN_ADDRESS = "x1"


def _named(prefix: str, *numbers: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in numbers)


# Arguments first, then temporaries and saved registers by turns, so that the first N of a file
# make a balanced smaller machine.
_INTEGER = _named("x", *range(10, 18), 6, 8, 9, 7, 18, 5, 19, 28, 20, 29, 21, 30, 22, 31)
_INTEGER += _named("x", *range(23, 28), 1)
_FLOAT = _named("f", *range(10, 18), 0, 8, 1, 9, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
_FLOAT += _named("f", 28, 24, 29, 25, 30, 26, 31, 27)

FILES = {"gpr": _INTEGER, "fpr16": _FLOAT, "fpr32": _FLOAT, "fpr64": _FLOAT}
SUFFIXES = {"gpr": "", "fpr16": "_h", "fpr32": "_f", "fpr64": "_d"}
UPPER_HALF = _named("x", *range(16, 32))  # absent from RV32E and RV64E

_NARROW = {
    "gprnox0": _INTEGER,
    "gprnox2": _INTEGER,
    "gprnox0x2": _INTEGER,
    "gprnox31": _named("x", *range(31)),
    "gprjalr": _named("x", *range(6, 32)),
    "gprjalrnonx7": _named("x", 6, *range(8, 32)),
    "gprtc": _named("x", 6, 7, *range(10, 18), *range(28, 32)),
    "gprtcnonx7": _named("x", 6, *range(10, 18), *range(28, 32)),
    "gprc": _named("x", *range(8, 16)),
    "gprx1": ("x1",),
    "gprx5": ("x5",),
    "gprx7": ("x7",),
    "gprx1x5": ("x1", "x5"),
    "sr07": _named("x", 8, 9, *range(18, 24)),
    **{f"fpr{bits}c": _named("f", *range(8, 16)) for bits in (16, 32, 64)},
}

_SAVED_INTEGER = _named("x", 8, 9, *range(18, 28))
_SAVED_FLOAT = _named("f", 8, 9, *range(18, 28))
# By the last letter of the ABI's name.
SAVED = {
    "": _SAVED_INTEGER,
    "e": _SAVED_INTEGER[:2],
    "f": _SAVED_INTEGER + _SAVED_FLOAT,
    "d": _SAVED_INTEGER + _SAVED_FLOAT,
}

_SPELLED = {
    f"${register}{SUFFIXES[name]}": (register, name)
    for name, registers in FILES.items()
    for register in registers
}


@dataclass(frozen=True)
class Subtarget:
    """What one function is compiled for."""

    bits: int
    abi: str  # a key of SAVED
    reserved: frozenset[str]

    def allocatable(self, spelling: str) -> tuple[str, str] | None:
        """The register and the class of a spelling such as `$f10_d`."""
        found = _SPELLED.get(spelling)
        return None if found is None or found[0] in self.reserved else found

    def spill_code(self, register_class: str) -> tuple[str, str, int]:
        """The opcodes that load and store a value of a class, and its size in bytes."""
        prefix, bits = (
            ("", self.bits) if register_class == "gpr" else ("F", int(register_class[3:]))
        )
        width = {16: "H", 32: "W", 64: "D"}[bits]
        return f"{prefix}L{width}", f"{prefix}S{width}", bits // 8


def spelled(register: str, register_class: str) -> str:
    return f"${register}{SUFFIXES[register_class]}"


def bare(spelling: str) -> str:
    return _SPELLED[spelling][0]


def mask_abi(mask: str) -> str | None:
    match = re.fullmatch(r"csr_ilp32([efd]?)_lp64\1(_v)?", mask)
    return match[1] if match else None


@cache
def whole_class(name: str) -> str | None:
    """The register file of one of LLVM's classes, or None if it is not modelled."""
    parts = name.split("_and_")
    if not all(part in FILES or part in _NARROW for part in parts):
        return None
    return name[:5] if name.startswith("fpr") else "gpr"


def machine(subtarget: Subtarget, classes: tuple[str, ...], overwritten: frozenset[str]) -> Machine:
    """A machine with these classes. The registers `overwritten` cost nothing more to use."""
    transfers = (Transfer(STACK, PRICES.load, PRICES.store),)
    held = {name: members(name, subtarget) for name in classes}
    saved = {*SAVED[subtarget.abi], RETURN_ADDRESS} - overwritten
    return Machine(
        f"riscv{subtarget.bits}",
        tuple(
            Register(name, first_use=PRICES.load + PRICES.store if name in saved else 0)
            for name in dict.fromkeys(name for each in held.values() for name in each)
        ),
        tuple(RegisterClass(name, each, transfers) for name, each in held.items()),
        (Tier(STACK),),
    )


@cache
def clobbered(subtarget: Subtarget, abi: str, with_floats: bool) -> tuple[str, ...]:
    registers = _INTEGER + (_FLOAT if with_floats else ())
    return tuple(r for r in registers if r not in SAVED[abi] and r not in subtarget.reserved)


def members(name: str, subtarget: Subtarget) -> tuple[str, ...]:
    limits = [_NARROW[part] for part in name.split("_and_") if part in _NARROW]
    return tuple(
        register
        for register in FILES[whole_class(name) or name]
        if register not in subtarget.reserved and all(register in limit for limit in limits)
    )
