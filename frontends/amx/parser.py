"""Reads textual LLVM IR, just far enough to rewrite the functions that have tiles."""

import re
from collections.abc import Iterator
from itertools import chain

from minspill.frontends.amx.syntax import (
    CALLEE,
    NAME,
    BasicBlock,
    Definition,
    Module,
    Statement,
    integer,
    split,
    value_of,
    without_strings,
)
from minspill.ir.errors import InputError, Location

_CODE = re.compile(r'(?:[^;"]+|"[^"]*")*')
_LABEL = re.compile(rf"({NAME}):\s*(.*)")
_HEAD = re.compile(rf"(?:(%{NAME})\s*=\s*)?(?:(?:must|no)?tail\s+)?(#?\w+)\s*(.*)", re.DOTALL)
_CONTINUATION = re.compile(r"(?:to\s+label|unwind|cleanup|catch|filter)\b")
_GLOBAL = re.compile(rf"(@{NAME})\s*=(.*)")
_NUMBERED = re.compile(r"(?:attributes\s+)?([!#]\d+)\s*=(.*)")
_TOP_LEVEL = re.compile(r"[@%!$^]|(?:define|declare|attributes|target|source_filename|module)\b")
_TILE_CALL = re.compile(r'[^"]*\bcall\s[^"]*\bx86_amx\b')
_TERMINATORS = frozenset(
    {"ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"}
    | {"catchswitch", "catchret", "cleanupret"}
)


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
        elif code.startswith("declare") and (match := CALLEE.search(code)):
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
    match = next((m for m in CALLEE.finditer(header) if m[1].startswith("@")), None)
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
