"""Preprocessed C tokens, and ways to cut a run of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from minspill.ir.errors import InputError, Location

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
MAX_NESTING = 256


class Origin(NamedTuple):
    """A line in the body of a component."""

    component: str
    location: Location


class Token:
    """Has the attributes that pcpp expects. Its own tokens are several times slower to copy."""

    __slots__ = ("expanded_from", "lineno", "origin", "source", "type", "value")

    def __init__(
        self, kind: str, value: str, source: str, lineno: int, origin: Origin | None = None
    ) -> None:
        self.type = kind
        self.value = value
        self.source = source
        self.lineno = lineno
        self.origin = origin  # set only on an empty token before each word of a component
        self.expanded_from: list[str] = []

    def __copy__(self) -> "Token":
        twin = Token(self.type, self.value, self.source, self.lineno, self.origin)
        twin.expanded_from += self.expanded_from
        return twin

    @property
    def location(self) -> Location:
        """Where it is written, or else the outermost macro call that produced it."""
        return Location(self.source, self.lineno)

    @property
    def is_name(self) -> bool:
        return self.type == "CPP_ID"


def spelling(tokens: Iterable[Token]) -> str:
    return "".join(token.value for token in tokens)


def refuse_deep_nesting(tokens: Sequence[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.value in OPENERS) - (token.value in CLOSERS)
        if depth > MAX_NESTING:
            cause = f"brackets nest deeper than the limit of {MAX_NESTING}"
            raise InputError(token.location, cause)


def text_at(tokens: Sequence[Token], index: int) -> str:
    return tokens[index].value if 0 <= index < len(tokens) else ""


def partner(tokens: Sequence[Token], bracket: int) -> int:
    """The index of the bracket that pairs with the one at `bracket`."""
    forward = tokens[bracket].value in OPENERS
    depth = 0
    for index in range(bracket, len(tokens)) if forward else range(bracket, -1, -1):
        text = tokens[index].value
        depth += (text in OPENERS) - (text in CLOSERS)
        if depth == 0:
            return index
    raise InputError(tokens[bracket].location, f"this `{tokens[bracket].value}` has no partner")


def split(tokens: Sequence[Token], separator: str = ",") -> list[Sequence[Token]]:
    """The runs between separators that stand outside all brackets. None is empty."""
    parts = []
    depth = start = 0
    for index, token in enumerate(tokens):
        if token.value in OPENERS:
            depth += 1
        elif token.value in CLOSERS:
            depth -= 1
        elif token.value == separator and depth == 0:
            parts.append(tokens[start:index])
            start = index + 1
    parts.append(tokens[start:])
    return [part for part in parts if part]


def inside(tokens: Sequence[Token], opener: int) -> tuple[Sequence[Token], int]:
    """What the bracket at `opener` encloses, and the index just after its partner."""
    end = partner(tokens, opener)
    return tokens[opener + 1 : end], end + 1


def arguments(tokens: Sequence[Token], name: int) -> tuple[list[Sequence[Token]], int]:
    """The arguments of the call whose name is at `name`, and the index just after the call."""
    if text_at(tokens, name + 1) != "(":
        raise InputError(tokens[name].location, f"`{tokens[name].value}` needs arguments")
    enclosed, end = inside(tokens, name + 1)
    return split(enclosed), end


def names(tokens: Sequence[Token], name: int, count: int) -> tuple[list[str], int]:
    """As `arguments`, for a marker that takes `count` bare identifiers."""
    parts, end = arguments(tokens, name)
    if len(parts) != count or any(len(part) > 1 for part in parts):
        wanted = "one name" if count == 1 else f"{count} names"
        raise InputError(tokens[name].location, f"`{tokens[name].value}` takes {wanted}")
    return [part[0].value for part in parts], end
