"""The words of a `.spill` file: how one line is read, and how a name is spelled."""

import difflib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from minspill.ir.errors import InputError, Location

VERSION = 1
MAX_REGISTERS = 4096

_TOKEN = re.compile(r'->|[^\s,"#=:;@(){}\[\]]+|"(?:[^"\\]|\\.)*+"|#.*|[^\s,]')
_PUNCTUATION = frozenset('"=:;@(){}[]')
_BARE = re.compile(r"[\w%$^.][\w%$^.+*/-]*", re.ASCII)
_RANGE = re.compile(r"(\D*(?:\d+\D+)*?)(\d{1,9})(\D*)\.\.\1(\d{1,9})\3", re.ASCII)
_RESERVED = frozenset(("spill", "machine", "function", "value"))

Reader = Callable[["Line"], Any]
# For each attribute, the keyword argument it gives, and either a flag's value or how to read one.
Attributes = Mapping[str, tuple[str, Reader | bool]]


def spell(name: str, *, unlike: str = "") -> str:
    """A name as it must be written, where the word `unlike` would have a meaning of its own."""
    lowered = name.lower()
    if (
        _BARE.fullmatch(name)
        and ".." not in name
        and lowered not in _RESERVED
        and lowered != unlike
    ):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def expand_range(word: str) -> list[str] | None:
    """The names that `r0..r3` or `za0.s..za3.s` stands for."""
    found = _RANGE.fullmatch(word) if len(word) < 200 else None
    if not found:
        return None
    prefix, first, suffix, last = found.groups()
    if not 0 <= int(last) - int(first) < MAX_REGISTERS:
        return None
    width = len(first) if first.startswith("0") else 0
    return [f"{prefix}{number:0{width}}{suffix}" for number in range(int(first), int(last) + 1)]


class Line:
    """A cursor over one line's tokens. Commas count as spaces, and "" stands for the end."""

    __slots__ = ("location", "rest")

    def __init__(self, text: str, location: Location) -> None:
        tokens = _TOKEN.findall(text)
        if tokens and tokens[-1][0] == "#":
            tokens.pop()
        self.rest: list[str] = ["", "", *reversed(tokens)]
        self.location = location

    def fail(self, cause: str) -> NoReturn:
        raise InputError(self.location, cause)

    def expected(self, what: str) -> NoReturn:
        token = self.peek()
        if token == '"':
            self.fail("a quoted name is not closed")
        found = repr(token[:40]) if token else "the end of the line"
        hint = "; a comment starts with #" if token == ";" else ""
        self.fail(f"expected {what}, not {found}{hint}")

    def peek(self, ahead: int = 0) -> str:
        return self.rest[-1 - ahead]

    def at_name(self) -> bool:
        token = self.rest[-1]
        return token != "" and token not in _PUNCTUATION

    def accept(self, token: str) -> bool:
        if self.rest[-1].lower() != token:
            return False
        self.rest.pop()
        return True

    def require(self, token: str) -> None:
        if not self.accept(token):
            self.expected(repr(token))

    def finish(self) -> None:
        if self.rest[-1]:
            self.expected("the end of the line")

    def name(self, what: str = "a name") -> str:
        if not self.at_name():
            self.expected(what)
        token = self.rest.pop()
        if token[0] != '"':
            return token
        try:
            name: str = json.loads(token)
            name.encode()
        except ValueError:
            self.fail("a quoted name must be a JSON string of Unicode characters")
        return name

    def names(self) -> tuple[str, ...]:
        names = []
        while self.at_name():
            names.append(self.name())
        return tuple(names)

    def arguments(self) -> tuple[str, ...]:
        if not self.accept("("):
            return ()
        names = self.names()
        self.require(")")
        return names

    def group(self) -> tuple[str, ...]:
        """One name, or several in parentheses."""
        return self.arguments() if self.peek() == "(" else (self.name(),)

    def registers(self, classes: Mapping[str, tuple[str, ...]], most: int = -1) -> tuple[str, ...]:
        """Up to `most` words, each a register, a range of them or one of these classes."""
        registers: list[str] = []
        while self.at_name() and most:
            most -= 1
            is_range = ".." in self.peek() and self.peek()[0] != '"'
            name = self.name()
            members = expand_range(name) if is_range else classes.get(name, (name,))
            if members is None:
                self.fail(f"a range is like r0..r7, rising, of at most {MAX_REGISTERS} registers")
            registers += members
            if len(registers) > MAX_REGISTERS:
                self.fail(f"more than the limit of {MAX_REGISTERS} registers")
        return tuple(registers)

    def register_group(self, classes: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
        if self.at_name():
            return self.registers(classes, most=1)
        self.require("(")
        registers = self.registers(classes)
        self.require(")")
        return registers

    def integer(self) -> int:
        token = self.peek()
        if not (token.isascii() and token.isdecimal() and len(token) <= 18):
            self.expected("a whole number, 0 or more, of at most 18 digits")
        return int(self.rest.pop())

    def real(self) -> float:
        try:
            number = float(self.peek())
        except ValueError:
            self.expected("a number")
        self.rest.pop()
        return number

    def attributes(self, known: Attributes, brackets: str = "[]") -> dict[str, Any]:
        """Keyword arguments from `[flag, key=value]`, if that comes next."""
        found: dict[str, Any] = {}
        if not self.accept(brackets[0]):
            return found
        while not self.accept(brackets[1]):
            word = self.name(f"an attribute or {brackets[1]!r}").lower()
            if word not in known:
                self.fail(unknown("attribute", word, list(known)))
            keyword, reader = known[word]
            if keyword in found:
                self.fail(f"{word} repeats or contradicts an earlier attribute")
            if isinstance(reader, bool):
                found[keyword] = reader
            elif self.accept("="):
                found[keyword] = reader(self)
            else:
                self.fail(f"{word} needs a value, as in {word}=...")
        return found


def unknown(what: str, word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word[:40], known, n=1)
    advice = f"did you mean {close[0]}?" if close else f"there are: {', '.join(known)}"
    return f"unknown {what} {word[:40]!r}; {advice}"
