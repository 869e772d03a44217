"""LLVM IR as statements that keep their text, and the ways to take that text apart."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from minspill.ir.errors import InputError, Location

NAME = r'(?:[-\w$.]+|"[^"]*")'
_LOCAL_OR_STRING = re.compile(rf'(%{NAME})|"[^"]*"')
_STRING = re.compile(r'"[^"]*"')
PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
CALLEE = re.compile(rf"([@%]{NAME})\s*\(")
_TRAILING_NAME = re.compile(rf"([@%]{NAME}|[-\w.+]+)$")
_TARGET = re.compile(rf"\blabel\s*%({NAME})")


class Call(NamedTuple):
    callee: str  # "@name", "%pointer" or "asm"
    arguments: tuple[str, ...]  # each with its type and attributes


@dataclass(eq=False)
class Statement:
    text: str
    location: Location
    result: str | None
    opcode: str
    rest: str  # what follows the opcode

    @cached_property
    def fields(self) -> list[str]:
        """The comma-separated parts after the opcode, without attached metadata."""
        return [each for each in split(self.rest) if not each.startswith("!")]

    @cached_property
    def locals(self) -> list[str]:
        return [name for name in _LOCAL_OR_STRING.findall(self.rest) if name]

    @cached_property
    def call(self) -> Call | None:
        if self.opcode not in ("call", "invoke", "callbr"):
            return None
        if re.match(r'[^"@]*\basm\s', self.rest):
            return Call("asm", ())
        # A named return type may look like a callee, as in `%struct.s (ptr, ...) @f(`.
        found = list(CALLEE.finditer(self.rest))
        match = next((m for m in found if not m[0][-2].isspace()), found[0] if found else None)
        if match is None:
            return Call("%", ())
        return Call(match[1], tuple(split(self.rest[match.end() :])))

    @cached_property
    def incoming(self) -> dict[str, str]:
        """A phi's value for each predecessor."""
        pairs = (split(_last_bracket(each)) for each in self.fields)
        try:
            return {label.removeprefix("%"): value for value, label in pairs}
        except ValueError:
            raise InputError(self.location, "a phi takes [ value, %block ] pairs") from None

    @cached_property
    def targets(self) -> list[str]:
        """The labels that a terminator names, in order and with repeats."""
        return _TARGET.findall(self.rest)

    @property
    def is_debug(self) -> bool:
        return self.opcode.startswith("#dbg") or "@llvm.dbg." in self.rest

    def attachment(self, kind: str) -> str | None:
        match = re.search(rf"!{re.escape(kind)}\s+(!\d+)", self.rest)
        return match[1] if match else None


@dataclass(eq=False)
class BasicBlock:
    label: str
    location: Location
    statements: list[Statement] = field(default_factory=list)

    @property
    def terminator(self) -> Statement:
        return self.statements[-1]

    @property
    def first_insertable(self) -> Statement:
        """The first statement that code may go before."""
        return next(s for s in self.statements if s.opcode not in ("phi", "landingpad"))


@dataclass(eq=False)
class Definition:
    """A function with a body. `lines` are indices into the module's lines."""

    name: str
    location: Location
    lines: range
    header: str
    parameters: dict[str, str]  # each name's type and attributes
    blocks: list[BasicBlock]

    @cached_property
    def defining(self) -> dict[str, Statement]:
        return {s.result: s for block in self.blocks for s in block.statements if s.result}


@dataclass
class Module:
    lines: list[str]
    with_tiles: list[Definition] = field(default_factory=list)
    signatures: dict[str, str] = field(default_factory=dict)  # of every function, by "@name"
    globals: dict[str, str] = field(default_factory=dict)
    numbered: dict[str, str] = field(default_factory=dict)  # "!3" and "#0" alike

    def text_with(self, bodies: Mapping[Definition, list[str]]) -> str:
        """The module with some functions replaced."""
        lines = list(self.lines)
        for definition in reversed(self.with_tiles):
            if definition in bodies:
                lines[definition.lines.start : definition.lines.stop] = bodies[definition]
        return "\n".join(lines)


def split(text: str) -> list[str]:
    """Cut at the outermost commas, up to the first bracket that closes without having opened."""
    parts, depth, start, end = [], 0, 0, len(text)
    for match in PUNCTUATION.finditer(text):
        mark = match[0]
        depth += (mark in "([{<") - (mark in ")]}>")
        if depth < 0:
            end = match.start()
            break
        if mark == "," and depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    last = text[start:end].strip()
    return [*parts, last] if last else parts


def value_of(typed: str) -> str:
    """`%x` of `i64 noundef %x`. A constant expression is returned whole."""
    match = _TRAILING_NAME.search(typed)
    return match[1] if match else typed


def integer(value: str) -> int | None:
    if re.fullmatch(r"-?\d{1,40}", value):
        return int(value)
    return {"true": 1, "false": 0}.get(value)


def without_strings(text: str) -> str:
    return _STRING.sub("", text) if '"' in text else text


def renamed(text: str, names: Mapping[str, str]) -> str:
    """Replace local names, of values and blocks alike."""
    return _LOCAL_OR_STRING.sub(lambda match: names.get(match[0], match[0]), text)


def _last_bracket(text: str) -> str:
    """The inside of the `[...]` that ends the text."""
    depth = 0
    for match in reversed(list(PUNCTUATION.finditer(text))):
        depth += (match[0] == "]") - (match[0] == "[")
        if depth == 0:
            return text[match.end() : -1]
    return ""
