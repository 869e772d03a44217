"""A parser for MLIR's generic form. Types and attributes stay text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from minspill.frontends.sme.text import (
    CHUNK_MARKER,
    RESULTS,
    STRING,
    VALUE,
    Malformed,
    SourceText,
    after_bracket,
    result_names,
    split_list,
    without_comments,
)

MAX_NESTING = 100
MAX_ALIAS_LENGTH = 10_000  # longer ones are data, which is never looked into
PRINTED_POSITION = re.compile(r"<stdin>\"?:(\d+):(\d+)")

_PRINTED_LOCATION = re.compile(r' loc\((?:"<stdin>":\d+:\d+|unknown)\)')
_SPACE = re.compile(r"\s*")
_RESULTS = re.compile(rf"({RESULTS})\s*=\s*")
_OP_NAME = re.compile(rf"({STRING})\s*(?=\()")
# Most ops, as MLIR prints them. One match is several times faster than a step for each part.
_PLAIN_OP = re.compile(
    r'("[\w.]+")\(([^()"]*+)\)(?:\[([^][]*+)\])?(?: <\{([^{}"]*+)\}>)? : \(([^()"]*+)\)'
    r' -> (?:\(\)|(\w++(?:<[^<>"]*+>)?))(?: loc\(([^()]*+)\))?(?=\n)(?!\s*loc\b)'
)
_WORD = re.compile(r"[A-Za-z_][\w$.]*")
_TYPE_NAME = re.compile(r"!?[A-Za-z_][\w$.-]*")
_LABEL = re.compile(r"\^[\w$.-]+")
_OPERAND = re.compile(rf"({VALUE})(?:#0|(#\d+))?")
_ARGUMENT = re.compile(rf"({VALUE})\s*:\s*(.+?)(?:\s*\b(loc\(.*))?", re.DOTALL)
_ALIAS = re.compile(rf"{STRING}|[#!][\w$.-]++(?!<)")
_ALIAS_DEFINITION = re.compile(r"([#!][\w$.-]+)\s*=\s*")
_ALIAS_PART = re.compile(rf"{STRING}|[][({{<\n]|\Z")


class CustomForm(Malformed):
    """An op is in the custom form, which only its dialect can parse."""


class Argument(NamedTuple):
    name: str
    type: str
    at: int


@dataclass(eq=False)
class Block:
    label: str
    at: int
    arguments: list[Argument] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    """The first of several results is named `%r`, which MLIR takes for `%r#0`."""

    name: str
    at: int  # the offset of its name in the user's file
    text: str
    results: list[str]
    operands: list[str]
    successors: tuple[str, ...]
    regions: list[list[Block]]
    properties: str
    discardable: str
    operand_types: tuple[str, ...]
    result_types: tuple[str, ...]

    @property
    def source(self) -> str:
        """Its text, without the locations that mlir-opt gave it."""
        return _PRINTED_LOCATION.sub("", self.text)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """Properties and attributes alike. A unit attribute has the empty value."""
        items = (*split_list(self.properties), *split_list(self.discardable))
        pairs = (item.partition("=") for item in items)
        return {key.strip(): value.strip() for key, _, value in pairs}

    def integers(self, key: str) -> list[int]:
        """The numbers of an attribute such as `array<i32: 1, 2>` or `2 : i64`."""
        return [int(n) for n in re.findall(r"(?<![\w.])-?\d{1,40}\b", self.attributes.get(key, ""))]

    def children(self) -> Iterator["Op"]:
        return (op for region in self.regions for block in region for op in block.ops)

    def walk(self) -> Iterator["Op"]:
        yield self
        for child in self.children():
            yield from child.walk()


def parse(source: SourceText) -> list[list[Op]]:
    """The top-level ops of each chunk. Raises `Malformed`."""
    return _Parser(source.code, None).chunks()


def parse_printed(printed: str, source: SourceText) -> list[list[Op]]:
    """The same for what mlir-opt made of the source, whose locations lead back to it."""
    return _Parser(without_comments(printed), source).chunks()


class _Parser:
    def __init__(self, text: str, origin: SourceText | None) -> None:
        self.text = text
        self.origin = origin
        self.at = 0
        self.depth = 0
        self.last_origin = 0
        self.aliases: dict[str, str] = {}

    def chunks(self) -> list[list[Op]]:
        chunks: list[list[Op]] = [[]]
        while self.skip_space() < len(self.text):
            if self.accept(CHUNK_MARKER):
                chunks.append([])
                self.aliases = {}
            elif self.sees("{-#"):
                self.bracketed()
            elif alias := self.match(_ALIAS_DEFINITION):
                self.define(alias[1])
            else:
                chunks[-1].append(self.op())
        return chunks

    def define(self, alias: str) -> None:
        start = self.at
        while (part := _ALIAS_PART.search(self.text, self.at)) and part[0].strip():
            opens = part[0] in "([{<"
            self.at = after_bracket(self.text, part.start()) if opens else part.end()
        self.at = part.start() if part else self.at
        value = self.resolved(self.text[start : self.at].strip())
        if len(value) <= MAX_ALIAS_LENGTH:
            self.aliases[alias] = value

    def op(self) -> Op:
        start = self.skip_space()
        defined = self.match(_RESULTS)
        results = [name.removesuffix("#0") for name in result_names(defined[1])] if defined else []
        at = self.at
        regions: list[list[Block]] = []
        if plain := self.match(_PLAIN_OP):
            name, operands, successors, properties, inputs, outputs, location = plain.groups("")
            discardable = ""
        else:
            name, operands = self.op_name(), self.bracketed()
            successors = self.bracketed() if self.sees("[") else ""
            properties = self.bracketed().strip()[1:-1] if self.sees("<") else ""
            regions = self.regions() if self.accept("(") else []
            discardable = self.bracketed() if self.sees("{") else ""
            inputs, outputs = self.types_after(":"), self.types_after("->")
            location = self.bracketed() if self.accept("loc") else ""
        op = Op(
            name[1:-1],
            self.position(at, location),
            self.text[start : self.at].rstrip(),
            results,
            [self.operand(each) for each in split_list(operands)],
            split_list(successors),
            regions,
            self.resolved(properties),
            self.resolved(discardable),
            split_list(self.resolved(inputs)),
            split_list(self.resolved(outputs)),
        )
        named = len(results) in (0, len(op.result_types))
        if not named or len(op.operands) != len(op.operand_types):
            raise Malformed(at, f"the operands and results of {op.name} do not match its type")
        return op

    def op_name(self) -> str:
        at = self.at
        if name := self.match(_OP_NAME):
            return name[1]
        if word := self.match(_WORD):
            raise CustomForm(at, word[0])
        raise Malformed(at, f"expected an operation, but found {self.found()}")

    def operand(self, text: str) -> str:
        if not (match := _OPERAND.fullmatch(text)):
            raise Malformed(self.at, f"expected a value, but found {text[:40]!r}")
        return match[1] + (match[2] or "")

    def types_after(self, token: str) -> str:
        self.expect(token)
        if self.sees("("):
            return self.bracketed()
        start = self.at
        if not self.match(_TYPE_NAME):
            raise Malformed(start, f"expected a type, but found {self.found()}")
        if self.text.startswith("<", self.at):
            self.bracketed()
        return self.text[start : self.at]

    def regions(self) -> list[list[Block]]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Malformed(self.at, f"regions are nested more than {MAX_NESTING} deep")
        regions = [self.region()]
        while self.accept(","):
            regions.append(self.region())
        self.expect(")")
        self.depth -= 1
        return regions

    def region(self) -> list[Block]:
        self.expect("{")
        blocks: list[Block] = []
        while not self.accept("}"):
            start = self.at
            if label := self.match(_LABEL):
                blocks.append(Block(label[0], start, self.arguments() if self.sees("(") else []))
                self.expect(":")
                continue
            if not blocks:
                blocks.append(Block("", start))
            block = blocks[-1]
            block.ops.append(self.op())
            if self.origin:
                block.at = block.ops[0].at
        return blocks

    def arguments(self) -> list[Argument]:
        arguments, start = [], self.at
        for text in split_list(self.bracketed()):
            if not (match := _ARGUMENT.fullmatch(text)):
                raise Malformed(
                    start, f"expected an argument and its type, but found {text[:40]!r}"
                )
            start = self.text.index(text, start)
            at = self.position(start, match[3] or "")
            arguments.append(Argument(match[1], self.resolved(match[2]), at))
        return arguments

    def position(self, at: int, location: str) -> int:
        if not self.origin:
            return at
        if match := PRINTED_POSITION.search(location):
            self.last_origin = self.origin.offset(int(match[1]), int(match[2]))
        return self.last_origin

    def resolved(self, text: str) -> str:
        if not self.aliases:
            return text
        return _ALIAS.sub(lambda match: self.aliases.get(match[0], match[0]), text)

    def skip_space(self) -> int:
        self.match(_SPACE)
        return self.at

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def sees(self, token: str) -> bool:
        return self.text.startswith(token, self.skip_space())

    def accept(self, token: str) -> bool:
        if seen := self.sees(token):
            self.at += len(token)
        return seen

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Malformed(self.at, f"expected '{token}', but found {self.found()}")

    def bracketed(self) -> str:
        """What lies inside the bracket that comes next."""
        start = self.skip_space()
        if not self.text.startswith(("(", "[", "{", "<"), start):
            raise Malformed(start, f"expected '(', but found {self.found()}")
        self.at = after_bracket(self.text, start)
        return self.text[start + 1 : self.at - 1]

    def found(self) -> str:
        words = self.text[self.at : self.at + 40].split()
        return repr(words[0]) if words else "the end of the file"
