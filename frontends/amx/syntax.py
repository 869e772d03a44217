"""Textual LLVM IR, read just far enough to rewrite the functions that have tiles."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from minspill.ir.errors import InputError, Location

_NAME = r'(?:[-\w$.]+|"[^"]*")'
_LOCAL_OR_STRING = re.compile(rf'(%{_NAME})|"[^"]*"')
_CODE = re.compile(r'(?:[^;"]+|"[^"]*")*')
_STRING = re.compile(r'"[^"]*"')
_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
_LABEL = re.compile(rf"({_NAME}):\s*(.*)")
_HEAD = re.compile(rf"(?:(%{_NAME})\s*=\s*)?(?:(?:must|no)?tail\s+)?(#?\w+)\s*(.*)", re.DOTALL)
_CONTINUATION = re.compile(r"(?:to\s+label|unwind|cleanup|catch|filter)\b")
_CALLEE = re.compile(rf"([@%]{_NAME})\s*\(")
_TRAILING_NAME = re.compile(rf"([@%]{_NAME}|[-\w.+]+)$")
_TARGET = re.compile(rf"\blabel\s*%({_NAME})")
_GLOBAL = re.compile(rf"(@{_NAME})\s*=(.*)")
_NUMBERED = re.compile(r"(?:attributes\s+)?([!#]\d+)\s*=(.*)")
_TOP_LEVEL = re.compile(r"[@%!$^]|(?:define|declare|attributes|target|source_filename|module)\b")
_TILE_CALL = re.compile(r'[^"]*\bcall\s[^"]*\bx86_amx\b')
_TERMINATORS = frozenset(
    {"ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"}
    | {"catchswitch", "catchret", "cleanupret"}
)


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
        found = list(_CALLEE.finditer(self.rest))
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
    for match in _PUNCTUATION.finditer(text):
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


def parse(text: str, file: str) -> Module:
    module = Module(text.split("\n"))
    lines = ((n, code) for n, line in enumerate(module.lines) if (code := _code(line)))
    first = next(lines, (0, ""))
    if not _TOP_LEVEL.match(first[1]):
        what = "not LLVM IR" if first[1] else "there is no LLVM IR in this file"
        advice = "make it with clang -O2 -S -emit-llvm"
        raise InputError(Location(file, first[0] + 1), f"{what}; {advice}")
    for number, code in chain([first], lines):
        location = Location(file, number + 1)
        if code.startswith("define"):
            _read_definition(module, location, code, lines)
        elif code.startswith("declare") and (match := _CALLEE.search(code)):
            module.signatures[match[1]] = code
        elif match := _GLOBAL.match(code):
            module.globals[match[1]] = match[2]
        elif match := _NUMBERED.match(code):
            module.numbered[match[1]] = match[2]
        elif _TILE_CALL.match(code):
            raise InputError(location, "this tile instruction is in no function")
    return module


def _code(line: str) -> str:
    if ";" in line and (match := _CODE.match(line)):
        line = match[0]
    return line.strip()


def _last_bracket(text: str) -> str:
    """The inside of the `[...]` that ends the text."""
    depth = 0
    for match in reversed(list(_PUNCTUATION.finditer(text))):
        depth += (match[0] == "]") - (match[0] == "[")
        if depth == 0:
            return text[match.end() : -1]
    return ""


def _is_open(text: str, brackets: str) -> bool:
    bare = without_strings(text)
    return sum(map(bare.count, brackets[::2])) > sum(map(bare.count, brackets[1::2]))


def _read_definition(
    module: Module, location: Location, header: str, lines: Iterator[tuple[int, str]]
) -> None:
    last, body = location.line - 1, []
    while _is_open(header, "{}") or not header.endswith("}"):  # a one-line body is left alone
        last, code = next(lines, (last, "define"))
        if re.match(r"define(\s|$)", code):
            raise InputError(location, "this function has no closing brace")
        if not header.endswith("{"):
            header += " " + code
        elif code == "}":
            break
        else:
            body.append((Location(location.file, last + 1), code))
    match = next((m for m in _CALLEE.finditer(header) if m[1].startswith("@")), None)
    if match is None:
        raise InputError(location, "this function has no name")
    if module.signatures.get(match[1], "").startswith("define"):
        raise InputError(location, f"{match[1]} is defined twice")
    module.signatures[match[1]] = header
    if _TILE_CALL.match(without_strings(header)):
        raise InputError(location, "a function's header must end its line, with {")
    if any("x86_amx" in code for _, code in body):
        parameters = _parameters(split(header[match.end() :]))
        blocks = _blocks(body, _next_number(list(parameters), 0))
        name, span = match[1][1:].strip('"'), range(location.line - 1, last + 1)
        module.with_tiles.append(Definition(name, location, span, header, parameters, blocks))


def _parameters(declared: list[str]) -> dict[str, str]:
    parameters: dict[str, str] = {}
    for text in declared:
        name = value_of(text)
        if text != "...":
            is_named = name.startswith("%") and name != text
            parameters[name if is_named else f"%{_next_number(list(parameters), 0)}"] = text
    return parameters


def _next_number(names: list[str], least: int) -> int:
    """The number that LLVM gives the next value or block that has no name."""
    numbers = (integer(name.removeprefix("%")) for name in names)
    return max([least, *(number + 1 for number in numbers if number is not None)])


def _joined(body: list[tuple[Location, str]]) -> list[tuple[Location, str]]:
    """One entry for each label and each statement, however many lines it takes."""
    entries: list[tuple[Location, str]] = []
    is_open = False
    for location, code in body:
        if not is_open and (match := _LABEL.match(code)):
            entries.append((location, f"{match[1]}:"))
            code = match[2]
        if entries and (is_open or _CONTINUATION.match(code)):
            entries[-1] = (entries[-1][0], f"{entries[-1][1]}\n    {code}")
        elif code:
            entries.append((location, code))
        is_open = code.endswith(",") or _is_open(entries[-1][1], "()[]")
    return entries


def _blocks(body: list[tuple[Location, str]], number: int) -> list[BasicBlock]:
    blocks: list[BasicBlock] = []
    names: set[str] = set()

    def declare(name: str, location: Location) -> None:
        nonlocal number
        if name in names:
            raise InputError(location, f"{name} is defined twice")
        names.add(name)
        number = _next_number([name], number)

    ended = True
    for location, code in _joined(body):
        label = code[:-1] if code.endswith(":") else None
        if label and not ended:
            break
        if ended:
            blocks.append(BasicBlock(label or str(number), location))
            declare(f"%{blocks[-1].label}", location)
            ended = False
        if label is None:
            match = _HEAD.match(code)
            if match is None:
                raise InputError(location, "not an LLVM instruction")
            blocks[-1].statements.append(Statement(code, location, match[1], match[2], match[3]))
            if match[1]:
                declare(match[1], location)
            ended = match[2] in _TERMINATORS
    if not ended:
        raise InputError(blocks[-1].location, f"block {blocks[-1].label} has no terminator")
    return blocks
