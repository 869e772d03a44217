"""Struct layouts, counted in scalars: enough to tell which members are one register slot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from minspill.frontends.atoms.tokens import Token, inside, split, text_at

MAX_ELEMENTS = 32  # a longer array holds no registers, and is laid out as one scalar
AGGREGATES = ("struct", "union")
QUALIFIERS = ("const", "volatile", "restrict", *AGGREGATES)

Member = tuple[int, "Shape"]  # with its offset


@dataclass(frozen=True)
class Shape:
    size: int = 1
    parts: tuple[Member, ...] = ()  # in order, anonymous ones too
    members: Mapping[str, Member] = field(default_factory=dict)  # by `.name` or `[index]`
    constant: bool = False

    def scalars(self, path: str = "", offset: int = 0) -> Iterator[tuple[str, int, bool]]:
        """The path, offset and constness of each scalar member."""
        if not self.members:
            yield path, offset, self.constant
        for name, (start, member) in self.members.items():
            for inner, at, constant in member.scalars(path + name, offset + start):
                yield inner, at, constant or self.constant


SCALAR = Shape()


def _array(element: Shape, count: int | None) -> Shape:
    if count is None or not 0 < count <= MAX_ELEMENTS:
        return SCALAR
    parts = tuple((index * element.size, element) for index in range(count))
    return Shape(count * element.size, parts, {f"[{at}]": part for at, part in enumerate(parts)})


@dataclass
class Types:
    """The structs and unions seen so far, by tag and by typedef name."""

    length: Callable[[Sequence[Token]], int | None]
    shapes: dict[str, Shape] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)

    def named(self, name: str) -> Shape | None:
        return self.shapes.get(name) or self.shapes.get(self.aliases.get(name, ""))

    def define(self, tokens: Sequence[Token], keyword: int) -> tuple[Shape, int] | None:
        """The struct or union defined at `keyword`, if one is, and the index after its body."""
        brace = keyword + 1 + (text_at(tokens, keyword + 1) != "{")
        if text_at(tokens, brace) != "{":
            return None
        body, end = inside(tokens, brace)
        overlaid = tokens[keyword].value == "union"
        size, parts, members = 0, [], {}
        for declaration in split(body, ";"):
            for name, shape in self.declared(declaration):
                offset = 0 if overlaid else size
                size = max(size, offset + shape.size)
                parts.append((offset, shape))
                if name:
                    members[f".{name}"] = (offset, shape)
                else:
                    members |= {key: (offset + at, it) for key, (at, it) in shape.members.items()}
        shape = Shape(size, tuple(parts), members)
        if brace > keyword + 1:
            self.shapes[tokens[keyword + 1].value] = shape
        return shape, end

    def declared(self, declaration: Sequence[Token]) -> Iterator[tuple[str, Shape]]:
        """What a declaration declares; an anonymous member has an empty name."""
        defined = self.define(declaration, 0) if declaration[0].value in AGGREGATES else None
        declarators = split(declaration[defined[1] :] if defined else declaration)
        if defined and not declarators:
            yield "", defined[0]
        specifiers = [token.value for token in declarators[0]] if declarators else []
        type_name = next((text for text in specifiers if text not in QUALIFIERS), "")
        base = defined[0] if defined else self.named(type_name) or SCALAR
        if "const" in specifiers:
            base = replace(base, constant=True)
        for declarator in declarators:
            yield self._declarator(declarator, base)

    def _declarator(self, tokens: Sequence[Token], base: Shape) -> tuple[str, Shape]:
        name, lengths, index = "", [], 0
        while index < len(tokens) and tokens[index].value not in ("(", ":"):
            if tokens[index].value == "[":
                length, index = inside(tokens, index)
                lengths.append(self.length(length))
                continue
            if tokens[index].is_name and tokens[index].value != "__attribute__":
                name = tokens[index].value
            index += 1
        for count in reversed(lengths):
            base = _array(base, count)
        return name, base
