"""Tile shapes as symbols, which are equal only when they provably are.

A legal row count is fixed by its low 5 bits, and a legal row length by its low 7. Each of those
bits is traced through casts, shifts and masks to a constant or to one bit of another value. That
shows, say, that the `(short)(k >> 2)` rows of a load are what a dot product of `(short)k` needs.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minspill.frontends.amx.flow import Flow
from minspill.frontends.amx.syntax import Statement, integer, value_of
from minspill.ir.errors import InputError, Location

MOST_ROWS, MOST_BYTES = 16, 64
_ROW_BITS, _BYTE_BITS = 5, 7
_DEEPEST = 16
_KEEPING_SIGN = ("trunc", "zext", "sext", "shl", "mul", "sdiv")


class Bit(NamedTuple):
    """One bit of a value of `width` bits, perhaps inverted. With no value it is a constant."""

    value: str = ""
    width: int = 0
    position: int = 0
    inverted: bool = False


ZERO, ONE = Bit(), Bit(inverted=True)


@dataclass(frozen=True)
class Extent:
    """A number of rows, or of bytes in a row."""

    bits: tuple[Bit, ...]  # lowest first
    spelling: str = field(compare=False)

    @property
    def fixed_part(self) -> int:
        return sum(1 << index for index, bit in enumerate(self.bits) if bit == ONE)

    @property
    def inputs(self) -> list[str]:
        return [bit.value for bit in self.bits if bit.value]

    def quarter(self) -> "Extent":
        """The rows of a dot product's second factor, from the row length of its first."""
        return Extent(self.bits[2:], f"{self.spelling}/4")

    def covers(self, other: "Extent") -> bool:
        return self == other or (
            not self.inputs
            and self.fixed_part >= (1 << len(other.bits) - 1 if other.inputs else other.fixed_part)
        )

    def given(self, facts: Mapping[str, int]) -> "Extent":
        """This extent where some values are known."""
        bits = (
            Bit(inverted=bool(facts[b.value] >> b.position & 1) != b.inverted)
            if b.value in facts
            else b
            for b in self.bits
        )
        return Extent(tuple(bits), self.spelling)

    def __str__(self) -> str:
        return self.spelling if self.inputs else str(self.fixed_part)


class Shape(NamedTuple):
    rows: Extent
    row_bytes: Extent

    @property
    def inputs(self) -> list[str]:
        """The run-time values that it is computed from."""
        return list(dict.fromkeys(self.rows.inputs + self.row_bytes.inputs))

    def covers(self, other: "Shape") -> bool:
        return self.rows.covers(other.rows) and self.row_bytes.covers(other.row_bytes)

    def __str__(self) -> str:
        return f"{self.rows}x{self.row_bytes}"


def _constant_bits(number: int, count: int) -> list[Bit]:
    return [ONE if number >> index & 1 else ZERO for index in range(count)]


WHOLE = Shape(
    Extent(tuple(_constant_bits(MOST_ROWS, _ROW_BITS)), ""),
    Extent(tuple(_constant_bits(MOST_BYTES, _BYTE_BITS)), ""),
)


class Tracer:
    """Reads the shape operands of one function."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.known: dict[tuple[str, int], Extent] = {}

    def rows(self, operand: str, location: Location) -> Extent:
        if integer(value_of(operand)) not in (None, *range(1, MOST_ROWS + 1)):
            raise InputError(location, f"a tile has 1 to {MOST_ROWS} rows, not {value_of(operand)}")
        return self._extent(value_of(operand), _ROW_BITS, location)

    def row_bytes(self, operand: str, location: Location) -> Extent:
        if integer(value_of(operand)) not in (None, *range(4, MOST_BYTES + 1, 4)):
            cause = f"a tile row has 4, 8, ... or {MOST_BYTES} bytes, not {value_of(operand)}"
            raise InputError(location, cause)
        return self._extent(value_of(operand), _BYTE_BITS, location)

    def _extent(self, value: str, count: int, location: Location) -> Extent:
        if (value, count) not in self.known:
            is_parameter = value in self.flow.definition.parameters
            if integer(value) is None and not is_parameter and not self.flow.producer(value):
                raise InputError(location, f"the shape {value} is not a number or a defined value")
            bits = self._bits(value, 16, _DEEPEST, keeps_sign=True)
            self.known[value, count] = Extent(tuple(bits[:count]), value)
        return self.known[value, count]

    def _bits(self, value: str, width: int, depth: int, keeps_sign: bool) -> list[Bit]:
        """With `keeps_sign`, a negative value would make the shape negative, and so illegal."""
        if (number := integer(value)) is not None:
            return _constant_bits(number, width)
        statement = self.flow.producer(value)
        if statement and statement.opcode == "sdiv" and not keeps_sign:
            statement = None  # it is a shift only if the dividend is not negative
        traced = statement and depth and self._trace(statement, width, depth - 1, keeps_sign)
        return traced or [Bit(value, width, index) for index in range(width)]

    def _trace(
        self, statement: Statement, width: int, depth: int, keeps_sign: bool
    ) -> list[Bit] | None:
        if statement.opcode == "select":
            return _choice(statement, width)
        typed = re.search(r"\bi(\d\d?) ", statement.rest)
        if typed is None or len(statement.locals) != 1 or "<" in statement.rest:
            return None
        keeps_sign &= statement.opcode in _KEEPING_SIGN and width >= 16
        if statement.opcode in ("trunc", "zext", "sext"):
            bits = self._bits(statement.locals[0], int(typed[1]), depth, keeps_sign)
            return (bits + [bits[-1] if statement.opcode == "sext" else ZERO] * width)[:width]
        number = integer(statement.fields[-1])
        if number is None:
            return None
        bits = self._bits(statement.locals[0], width, depth, keeps_sign)
        return _with_constant(statement.opcode, bits, number)


def _choice(select: Statement, width: int) -> list[Bit] | None:
    condition, *arms = map(value_of, select.fields)
    numbers = [number for number in map(integer, arms) if number is not None]
    if len(numbers) != 2 or not condition.startswith("%"):
        return None
    pairs = zip(*(_constant_bits(number, width) for number in numbers), strict=True)
    return [yes if yes == no else Bit(condition, 1, 0, no == ONE) for yes, no in pairs]


def _with_constant(opcode: str, bits: list[Bit], number: int) -> list[Bit] | None:
    width = len(bits)
    if opcode in ("mul", "udiv", "sdiv") and number > 0 and number.bit_count() == 1:
        opcode, number = "shl" if opcode == "mul" else "lshr", number.bit_length() - 1
    if opcode in ("and", "or"):
        forced = ZERO if opcode == "and" else ONE
        mask = _constant_bits(number, width)
        return [forced if each == forced else bit for bit, each in zip(bits, mask, strict=True)]
    if opcode == "shl" and 0 <= number < width:
        return [ZERO] * number + bits[: width - number]
    if opcode in ("lshr", "ashr") and 0 <= number < width:
        return bits[number:] + [bits[-1] if opcode == "ashr" else ZERO] * number
    return None
