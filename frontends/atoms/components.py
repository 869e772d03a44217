"""Find the components, `ac_X`, in text whose macros are not yet expanded."""

from collections.abc import Sequence
from dataclasses import dataclass

from minspill.frontends.atoms.tokens import Token, arguments, inside, names, partner, split, text_at
from minspill.ir.errors import InputError

PLAIN = "MipsAtomComp_"
WITH_PARAMETERS = ("MipsAtomComp_Proc_", "MipsAtomComp_ProcMap_")


@dataclass(frozen=True)
class Component:
    name: str
    parameters: tuple[str, ...]  # without the builder
    body: Sequence[Token]
    span: range  # from its marker to the end of its body
    mentions: int = 1  # how often its definition spells its name

    @property
    def macro(self) -> str:
        return "mac_" + self.name.removeprefix("ac_")


@dataclass(frozen=True)
class Procedure:
    """A C function whose body is one of the `_Proc_` markers, in either revision's spelling."""

    function: str
    label: str | None  # the name that the marker gives, in the older spelling
    builder: str
    parameters: list[Sequence[Token]]  # their declarations
    info: Sequence[Token]  # what `atom_info` encloses
    body: Sequence[Token]
    end: int


def info_after(tokens: Sequence[Token], index: int) -> tuple[Sequence[Token], int]:
    """What an optional `atom_info` encloses, and the index of the body's opening brace."""
    info: Sequence[Token] = ()
    while text_at(tokens, index) != "{":
        if text_at(tokens, index) == "atom_dbg_skip":
            index += 1
        elif (text_at(tokens, index), text_at(tokens, index + 1)) == ("atom_info", "("):
            info, index = inside(tokens, index + 1)
        else:
            raise InputError(tokens[index - 1].location, "expected a body in braces after this")
    return info, index


def procedure_at(tokens: Sequence[Token], marker: int) -> Procedure:
    parts, end = arguments(tokens, marker)
    info: Sequence[Token] = ()
    index = marker - 1
    while text_at(tokens, index) in (")", "atom_dbg_skip") and len(parts) in (2, 3):
        if tokens[index].value == ")":
            opener = partner(tokens, index)
            name, enclosed = text_at(tokens, opener - 1), tokens[opener + 1 : index]
            if name != "atom_info":
                label = parts[0][0].value if len(parts) == 3 else None
                body = inside(parts[-1], 0)[0] if parts[-1][0].value == "{" else parts[-1]
                return Procedure(name, label, parts[-2][-1].value, split(enclosed), info, body, end)
            info, index = enclosed, opener - 1
        index -= 1
    raise InputError(
        tokens[marker].location,
        f"`{tokens[marker].value}` must follow a function's parameters, with a builder and a body",
    )


def _plain(tokens: Sequence[Token], marker: int) -> Component:
    [name], index = names(tokens, marker, 1)
    body, end = inside(tokens, info_after(tokens, index)[1])
    return Component(name, (), body, range(marker, end))


def _with_parameters(tokens: Sequence[Token], marker: int) -> Component:
    found = procedure_at(tokens, marker)
    declared = (declaration[-1].value for declaration in found.parameters)
    parameters = tuple(name for name in declared if name != found.builder)
    mentions = 1 + (found.label == found.function)
    return Component(found.function, parameters, found.body, range(marker, found.end), mentions)


def find_components(tokens: Sequence[Token]) -> list[Component]:
    return [
        (_plain if token.value == PLAIN else _with_parameters)(tokens, index)
        for index, token in enumerate(tokens)
        if token.value == PLAIN or token.value in WITH_PARAMETERS
    ]
