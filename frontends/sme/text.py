"""What can be known of MLIR text without knowing its dialects: comments, brackets and names."""

import re
from bisect import bisect_right
from functools import cached_property, lru_cache

from minspill.ir.errors import InputError, Location

STRING = r'"(?:[^"\\\n]|\\.)*+"'
VALUE = r"%[\w$.-]++"
RESULTS = rf"{VALUE}(?:\s*:\s*\d{{1,4}}\b)?(?:\s*,\s*{VALUE}(?:\s*:\s*\d{{1,4}}\b)?)*+"
CHUNK_MARKER = "// -----"

_CLOSER = {"(": ")", "[": "]", "{": "}", "<": ">"}
_BRACKETS = {
    opener: re.compile(rf"{STRING}|->|>=|[\{opener}\{closer}]")
    for opener, closer in _CLOSER.items()
}
_COMMENT = re.compile(rf"{STRING}|(//[^\n]*)")
_LOCATION = re.compile(rf"{STRING}|=\s*loc\(|(?<![\w@%#!^$.])(loc)\(")
_PUNCTUATION = re.compile(rf"{STRING}|->|[<>]=|[][(){{}}<>,]")
_DEFINITION = re.compile(rf"({RESULTS})(\s*=\s*)?")
_CUSTOM_BODY = re.compile(rf"{STRING}|->|\battributes\s*(?=\{{)|[({{<]")
_GENERIC_END = re.compile(rf"{STRING}|[({{]|(:\s*\(\s*\)\s*->\s*\(\s*\))")


class Malformed(Exception):
    """Something is wrong at this offset of a text."""

    def __init__(self, at: int, cause: str) -> None:
        super().__init__(at, cause)
        self.at = at
        self.cause = cause


def after_bracket(text: str, start: int) -> int:
    """The offset after the bracket that closes the one at `start`."""
    opener, depth = text[start], 0
    for match in _BRACKETS[opener].finditer(text, start):
        depth += (match[0] == opener) - (match[0] == _CLOSER[opener])
        if not depth:
            return match.end()
    raise Malformed(start, f"this '{opener}' is never closed")


@lru_cache(maxsize=4096)
def split_list(text: str) -> tuple[str, ...]:
    """The items between the commas that lie outside all brackets."""
    items, start, depth = [], 0, 0
    for match in _PUNCTUATION.finditer(text):
        if match[0] == "," and not depth:
            items.append(text[start : match.start()].strip())
            start = match.end()
        depth += (match[0] in _CLOSER) - (match[0] in _CLOSER.values())
    last = text[start:].strip()
    return (*items, last) if items or last else ()


def result_names(results: str) -> list[str]:
    """`%a, %b:2` gives `%a`, `%b#0` and `%b#1`."""
    names = []
    for group in results.split(","):
        name, _, count = map(str.strip, group.partition(":"))
        names += [f"{name}#{index}" for index in range(int(count))] if count else [name]
    return names


def without_comments(text: str) -> str:
    """Comments become spaces, so that offsets keep their meaning. Chunk markers stay."""

    def blank(match: re.Match[str]) -> str:
        return " " * len(match[0]) if match[1] and match[1].rstrip() != CHUNK_MARKER else match[0]

    return _COMMENT.sub(blank, text)


def without_locations(text: str) -> str:
    """Each trailing `loc(...)` becomes spaces."""
    pieces, done = [], 0
    for match in _LOCATION.finditer(text) if "loc(" in text else ():
        if match[1] and match.start() >= done:
            end = after_bracket(text, match.end() - 1)
            pieces += [text[done : match.start()], re.sub(".", " ", text[match.start() : end])]
            done = end
    return "".join([*pieces, text[done:]])


class SourceText:
    """The user's file. Everything read from it, even through mlir-opt, has an offset in it."""

    def __init__(self, file: str, original: str) -> None:
        self.file = file
        self.original = original
        self.code = without_comments(original)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", original))]

    def location(self, at: int) -> Location:
        return Location(self.file, bisect_right(self._line_starts, at))

    def error(self, at: int, cause: str) -> InputError:
        return InputError(self.location(at), cause)

    def offset(self, line: int, column: int) -> int:
        """MLIR counts both from 1, and columns in bytes."""
        start = self._line_starts[min(max(line, 1), len(self._line_starts)) - 1]
        before = max(column - 1, 0)
        if self.code.isascii():
            return start + before
        return start + len(
            self.code[start : start + before].encode()[:before].decode(errors="ignore")
        )

    def spelling(self, at: int, index: int) -> str | None:
        """The user's name for the argument declared at `at`, or for a result of the op there."""
        if argument := re.compile(VALUE).match(self.code, at):
            return argument[0]
        names = result_names(self._definitions[at]) if at in self._definitions else []
        return names[index] if index < len(names) else None

    @cached_property
    def _definitions(self) -> dict[int, str]:
        return {match.end(): match[1] for match in _DEFINITION.finditer(self.code) if match[2]}

    def function_end(self, start: int) -> int:
        """The offset after the `func.func` at `start`, in either form, before any `loc`."""
        generic = self.code.startswith('"func.func"', start)
        known = generic or self.code.startswith("func.func", start)
        at = start
        while known and (
            match := (_GENERIC_END if generic else _CUSTOM_BODY).search(self.code, at)
        ):
            at = match.end()
            if match[0] in _CLOSER:
                at = after_bracket(self.code, match.start())
            elif match[0].startswith("attributes"):
                at = after_bracket(self.code, at)
            if match[1] if generic else match[0] == "{":
                return at
        raise self.error(start, "mlir-opt reports a function here, but the file has none")
