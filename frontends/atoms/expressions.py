"""Evaluate C constant expressions in which registers and instruction fields stay symbolic."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeGuard

from minspill.frontends.atoms.program import Operand, Storage
from minspill.frontends.atoms.shapes import SCALAR, Shape, Types
from minspill.frontends.atoms.tokens import Token, arguments, inside, names, split, text_at

FIELDS = {  # the shift and the mask of each
    "enc_op": (26, 0x3F),
    "enc_rs": (21, 0x1F),
    "enc_rt": (16, 0x1F),
    "enc_rd": (11, 0x1F),
    "enc_shamt": (6, 0x1F),
    "enc_fc": (0, 0x3F),
    "enc_imm": (0, 0xFFFF),
}
REGISTER_FIELDS = ("enc_rs", "enc_rt", "enc_rd")


class Named(NamedTuple):
    """An enum constant."""

    number: int
    name: str


class Label(NamedTuple):
    name: str


class Unknown(NamedTuple):
    """A value that only the compiler or the running program knows."""

    culprit: str = ""


@dataclass(frozen=True)
class Encoding:
    """An instruction word, or some of it."""

    bits: int
    fields: Mapping[str, "Value"]  # what each `enc_` macro was given


@dataclass(frozen=True)
class Record:
    shape: Shape
    cells: tuple["Value", ...]
    path: str = ""


Value: TypeAlias = int | Named | Operand | Label | Unknown | Encoding | Record

_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "||": (1, lambda left, right: bool(left or right)),
    "&&": (2, lambda left, right: bool(left and right)),
    "|": (3, operator.or_),
    "^": (4, operator.xor),
    "&": (5, operator.and_),
    "==": (6, operator.eq),
    "!=": (6, operator.ne),
    "<": (7, operator.lt),
    ">": (7, operator.gt),
    "<=": (7, operator.le),
    ">=": (7, operator.ge),
    "<<": (8, lambda left, right: left << min(right, 64)),
    ">>": (8, operator.rshift),
    "+": (9, operator.add),
    "-": (9, operator.sub),
    "*": (10, operator.mul),
    "/": (10, lambda left, right: int(left / right)),
    "%": (10, lambda left, right: left - right * int(left / right)),
}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": operator.not_,
}


def number(value: Value | None) -> int | None:
    if isinstance(value, Named):
        return value.number
    return value if isinstance(value, int) else None


def is_symbol(value: Value | None) -> TypeGuard[Operand]:
    return isinstance(value, Operand) and value.storage is Storage.SYMBOL


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, Encoding | Record):
        for part in value.fields.values() if isinstance(value, Encoding) else value.cells:
            yield from leaves(part)
    else:
        yield value


def _lost(*values: Value) -> Unknown:
    return next((value for value in values if isinstance(value, Unknown)), Unknown())


def _literal(text: str) -> Value:
    digits = text.rstrip("uUlL")
    try:
        return int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    except ValueError:
        return Unknown(text)


def _combine(symbol: str, left: Value, right: Value) -> Value:
    first, second = number(left), number(right)
    if first is not None and second is not None:
        try:
            return int(_BINARY[symbol][1](first, second))
        except (ArithmeticError, ValueError):
            return Unknown()
    left = left if first is None else Encoding(first, {})
    right = right if second is None else Encoding(second, {})
    if symbol != "|" or not isinstance(left, Encoding) or not isinstance(right, Encoding):
        return _lost(left, right)
    fields = {**left.fields, **right.fields}
    for name in left.fields.keys() & right.fields.keys():
        pair = left.fields[name], right.fields[name]
        fields[name] = pair[0] if number(pair[1]) == 0 else _either(*pair)
    return Encoding(left.bits | right.bits, fields)


def _either(left: Value, right: Value) -> Value:
    return right if number(left) == 0 else _combine("|", left, right)


def _member(owner: Value, selector: str) -> Value:
    if not isinstance(owner, Record) or selector not in owner.shape.members:
        return _lost(owner)
    offset, shape = owner.shape.members[selector]
    return view(shape, owner.cells[offset : offset + shape.size], owner.path + selector)


def view(shape: Shape, cells: Sequence[Value], path: str) -> Value:
    """The cells as a value of that shape, under the name `path`."""
    if shape.members or not cells:
        return Record(shape, tuple(cells), path)
    value = cells[0]
    is_slot = isinstance(value, Operand) and value.storage is Storage.SLOT
    return value._replace(name=path) if isinstance(value, Operand) and is_slot else value


@dataclass
class Evaluator:
    scope: Mapping[str, Value]
    types: Types

    def __call__(self, tokens: Sequence[Token]) -> Value:
        try:
            value, end = self._expression(tokens, 0)
        except RecursionError:
            return Unknown()
        return value if end == len(tokens) else _lost(value)

    def symbols_in(self, tokens: Sequence[Token]) -> Iterator[Operand]:
        for index, token in enumerate(tokens):
            if token.is_name and text_at(tokens, index - 1) not in (".", "->"):
                value = self.scope.get(token.value)
                if is_symbol(value):
                    yield value

    def _expression(self, tokens: Sequence[Token], index: int, floor: int = 0) -> tuple[Value, int]:
        value, index = self._unary(tokens, index)
        while (symbol := text_at(tokens, index)) in _BINARY and _BINARY[symbol][0] > floor:
            right, index = self._expression(tokens, index + 1, _BINARY[symbol][0])
            value = _combine(symbol, value, right)
        if symbol == "?" and floor == 0:
            if_true, index = self._expression(tokens, index + 1)
            if_false, index = self._expression(tokens, index + 1)
            test = number(value)
            value = _lost(value) if test is None else if_true if test else if_false
        return value, index

    def _unary(self, tokens: Sequence[Token], index: int) -> tuple[Value, int]:
        symbol = text_at(tokens, index)
        if symbol in _UNARY or symbol in ("&", "*"):
            value, index = self._unary(tokens, index + 1)
            known = number(value)
            if isinstance(value, Record) and symbol not in _UNARY:
                return value, index
            if known is None or symbol not in _UNARY:
                return _lost(value), index
            return int(_UNARY[symbol](known)), index
        value, index = self._primary(tokens, index)
        while text_at(tokens, index) in (".", "->", "[", "("):
            selector, index = self._selector(tokens, index)
            value = _member(value, selector)
        return value, index

    def _selector(self, tokens: Sequence[Token], index: int) -> tuple[str, int]:
        if tokens[index].value in (".", "->"):
            return "." + text_at(tokens, index + 1), index + 2
        enclosed, end = inside(tokens, index)
        return (f"[{number(self(enclosed))}]" if tokens[index].value == "[" else "()"), end

    def _primary(self, tokens: Sequence[Token], index: int) -> tuple[Value, int]:
        text = text_at(tokens, index)
        if text == "(":
            return self._parenthesis(tokens, index)
        if text in FIELDS:
            parts, end = arguments(tokens, index)
            value = self(parts[0]) if len(parts) == 1 else Unknown(text)
            if isinstance(value, Unknown) and text not in REGISTER_FIELDS:
                value = next(self.symbols_in(tokens[index:end]), value)  # for the decoder to refuse
            shift, mask = FIELDS[text]
            return Encoding(((number(value) or 0) & mask) << shift, {text: value}), end
        if text == "atom_offset":
            (_, label), end = names(tokens, index, 2)
            return Label(label), end
        if text[:1].isdigit():
            return _literal(text), index + 1
        return self.scope.get(text, Unknown(text)), index + 1

    def _parenthesis(self, tokens: Sequence[Token], index: int) -> tuple[Value, int]:
        enclosed, end = inside(tokens, index)
        if not self._is_cast(enclosed, tokens, end):
            return self(enclosed), end
        if text_at(tokens, end) != "{":
            return self._unary(tokens, end)
        items, end = inside(tokens, end)
        shape = next(filter(None, (self.types.named(token.value) for token in enclosed)), SCALAR)
        return view(shape, self._initialise(shape, items), ""), end

    def _is_cast(self, enclosed: Sequence[Token], tokens: Sequence[Token], end: int) -> bool:
        if end == len(tokens) or not enclosed:
            return False
        starts_operand = tokens[end].value in ("(", "{", "&", "-", "~") or (
            tokens[end].value[:1].isalnum() or tokens[end].is_name
        )
        return starts_operand and all(
            token.value == "*" or (token.is_name and token.value not in self.scope)
            for token in enclosed
        )

    def _initialise(self, shape: Shape, items: Sequence[Token]) -> list[Value]:
        cells: list[Value] = [0] * shape.size
        offset = 0
        for item in split(items):
            part = next((part for start, part in shape.parts if start == offset), SCALAR)
            index = 0
            if item[0].value in (".", "["):
                offset, part = 0, shape
                while text_at(item, index) in (".", "["):
                    selector, index = self._selector(item, index)
                    start, part = part.members.get(selector, (shape.size, SCALAR))
                    offset += start
                index += 1
            if text_at(item, index) == "{":
                filling = self._initialise(part, inside(item, index)[0])
            else:
                value = self(item[index:])
                whole = isinstance(value, Unknown)  # it may be a struct, as from a function
                filling = list(value.cells) if isinstance(value, Record) else [value]
                filling *= part.size if whole else 1
            cells[offset : offset + len(filling)] = filling
            offset += len(filling)
        return cells if len(cells) == shape.size else [Unknown()] * shape.size
