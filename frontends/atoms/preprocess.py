"""Preprocess a unity build with pcpp, leaving the DSL's markers and instruction fields standing.

`mac_X` may be used before `ac_X` is defined, so there are two passes. The first obeys the
directives and records the text between them. The second expands that text, with every `mac_X`
defined from the start, as the generated `gen/macs.h` would define it.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from pcpp.parser import Macro
from pcpp.preprocessor import Preprocessor

from minspill.frontends.atoms.components import Component, find_components
from minspill.frontends.atoms.inputs import HEADER, Inputs, shown
from minspill.frontends.atoms.tokens import Origin, Token, spelling, split
from minspill.ir.errors import InputError, Location

MAX_INCLUDE_DEPTH = 100
MAX_EXPANDED_TOKENS = 500_000  # for one word, statement or directive
MAX_GROWTH = 200  # tokens expanded for each one read, beyond the limit above
MAX_TOKEN_LENGTH = 65_536

HELD_BACK = frozenset(
    {
        *("enc_op", "enc_rs", "enc_rt", "enc_rd", "enc_shamt", "enc_fc", "enc_imm"),
        *("atom_auto_reg", "phase_auto_reg", "atom_reg", "atom_info", "atom_phase"),
        *("atom_label", "atom_offset", "rgcc", "tb_emit", "MipsAtom_", "MipsAtom_Proc_"),
        *("MipsAtomComp_", "MipsAtomComp_Proc_", "MipsAtomComp_ProcMap_"),
    }
)
# What the Lua program and we generate is never read: it may be stale.
GENERATED = re.compile(r"(^|\.)(macs|offsets|auto_reg)\.h$")
SDK_HEADER = re.compile(
    r"(assert|ctype|errno|float|inttypes|limits|malloc|math|memory|setjmp|std\w+|strings?|time"
    r"|types|abs|asm|convert|fs|kernel|qsort|r3000|rand|romio|inline_[acos]|gtemac|gtenom|gtereg"
    r"|lib(api|cd|comb|ds|etc|gpu|gs|gte|gun|hmd|math|mcrd|mcx|pad|press|sio|sn|snd|spu|tap)"
    r"|psx(api|cd|etc|gpu|gte|pad|press|sio|sn|spu))\.h",
    re.IGNORECASE,
)
COMMENT_MARKER = re.compile(r"\b(atom|phase)_auto_reg:\s*(\w+)")
BLANKS = ("CPP_WS", "CPP_LINECONT")


@dataclass
class Unit:
    tokens: list[Token] = field(default_factory=list)
    paths: dict[str, Path] = field(default_factory=dict)  # by `Location.file`, in order
    included: set[Path] = field(default_factory=set)
    # For each `#include` of an auto_reg.h, the places where the compiler would look, in order.
    header_includes: list[tuple[Path, ...]] = field(default_factory=list)
    comment_markers: dict[Location, tuple[str, str]] = field(default_factory=dict)  # kind, scope
    macros: dict[str, Location] = field(default_factory=dict)  # every name ever defined


class _Definition(NamedTuple):
    position: int  # the number of text tokens before it
    name: str
    macro: Macro | None  # None for `#undef`


def _location(lexeme: Any) -> Location:
    return Location(lexeme.source, lexeme.lineno)


def _own(lexemes: Iterable[Any], dropped: Sequence[str] = BLANKS) -> list[Token]:
    return [
        Token(each.type, each.value, each.source, each.lineno)
        for each in lexemes
        if each.type not in dropped
    ]


class _Strict(Preprocessor):  # type: ignore[misc]
    """Stops at the first error, and where macros run away."""

    def __init__(self) -> None:
        self.expanding = False
        self.produced = 0
        self.limit = self.limit_of_unit = MAX_EXPANDED_TOKENS
        super().__init__()

    def on_error(self, file: str, line: int, message: str) -> NoReturn:
        raise InputError(Location(file, line), message)

    def expanded(self, tokens: list[Any]) -> Any:
        place = _location(tokens[0])
        self.limit_of_unit += MAX_GROWTH * len(tokens)
        self.limit = min(self.limit_of_unit, self.produced + MAX_EXPANDED_TOKENS)
        self.expanding = True
        try:
            return super().expand_macros(tokens, [])
        except (RecursionError, OverflowError):
            raise InputError(place, "macros nest too deeply or expand too far") from None
        finally:
            self.expanding = False

    def expand_macros(self, tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        self.produced += len(tokens)
        if self.produced > self.limit:
            raise OverflowError
        return super().expand_macros(tokens, list(expanding_from))

    def macro_expand_args(self, macro: Macro, args: list[Any]) -> Any:
        tokens = super().macro_expand_args(macro, args)
        joins = macro.str_patch or any(kind == "t" for kind, _, _ in macro.patch)  # by # or ##
        if joins and any(len(token.value) > MAX_TOKEN_LENGTH for token in tokens):
            raise OverflowError
        return tokens


class _Recorder(_Strict):
    """The first pass."""

    def __init__(self, search: Sequence[Path], inputs: Inputs) -> None:
        self.text: list[Token] = []
        self.definitions: list[_Definition] = []
        self.unit = Unit()
        super().__init__()
        self.search = search
        self.inputs = inputs
        self.expand_filemacro = False
        self.open_files: list[Path] = []

    def read(self, path: Path) -> None:
        if str(path) in self.include_once:
            return
        if len(self.open_files) > MAX_INCLUDE_DEPTH:
            self.fail(f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}")
        self.open_files.append(path)
        self.unit.paths[shown(path)] = path
        self.rewrite_paths = [(".+", lambda _: shown(path))]
        try:
            list(self.parsegen(self.inputs.text(path), str(path), str(path)))
        except IndexError:  # pcpp takes it for granted that a directive has its operands
            self.fail(f"malformed #{self.lastdirective.value}")
        self.open_files.pop()

    def fail(self, cause: str) -> NoReturn:
        raise InputError(_location(self.lastdirective), cause)

    def evalexpr(self, tokens: list[Any]) -> Any:
        asks = re.search(r"\b__has_include\s*\(", spelling(tokens))
        if asks and "__has_include" not in self.macros:
            self.fail("__has_include is not supported; answer it with -D '__has_include(f)=0' or 1")
        return super().evalexpr(tokens) if tokens else self.fail("malformed #if")

    def include(self, tokens: list[Any], original_line: list[Any]) -> Iterator[Any]:
        spelled = re.fullmatch(r'"(.+)"|<(.+)>', spelling(tokens))
        if not spelled:
            self.fail('#include needs "FILE" or <FILE>')
        name = Path(spelled[0][1:-1].replace("\\", "/"))
        beside = [path.parent for path in reversed(self.open_files)] if spelled[1] else []
        folders = (*beside[:1], *self.search, *beside[1:])
        places = [Path(os.path.normpath(folder / name)) for folder in dict.fromkeys(folders)]
        generated = bool(places) and "gen" in (*name.parts[:-1], places[0].parent.name)
        if generated and GENERATED.search(name.name):
            if name.name == HEADER.name:
                self.unit.header_includes.append(tuple(places))
        elif found := next(filter(self.inputs.exists, places), None):
            self.unit.included.add(found)
            self.read(found)
        elif spelled[1] and not generated and not SDK_HEADER.fullmatch(name.name):
            self.fail(f"cannot find {spelled[0]}; give its directory with -I")
        return iter(())

    def expand_macros(self, tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        if self.expanding or not tokens:
            return super().expand_macros(tokens, expanding_from)
        if tokens[-1].value != "\n":  # a directive's operands come stripped
            return self.expanded(tokens)
        self.text += _own(tokens)
        return []

    def define(self, tokens: Any) -> None:
        tokens = self.tokenize(tokens) if isinstance(tokens, str) else tokens
        if not tokens or tokens[0].type != self.t_ID:
            self.fail("#define needs a name")
        super().define(tokens)
        name = tokens[0].value
        macro = self.macros[name]
        if macro.arglist is None:
            macro.value = _own(macro.value)
        self.definitions.append(_Definition(len(self.text), name, macro))
        self.unit.macros[name] = _location(tokens[0])

    def macro_prescan(self, macro: Macro) -> None:
        pastes = any(token.value == "##" for token in macro.value)
        # Without the blanks, pcpp would paste across an empty argument.
        macro.value = _own(macro.value, () if pastes else BLANKS)
        super().macro_prescan(macro)

    def undef(self, tokens: list[Any]) -> None:
        super().undef(tokens)
        self.definitions.append(_Definition(len(self.text), tokens[0].value, None))

    def on_comment(self, token: Any) -> None:
        if marker := COMMENT_MARKER.search(token.value):
            self.unit.comment_markers[_location(token)] = (marker[1], marker[2])

    def on_directive_unknown(self, directive: Any, tokens: list[Any], *_: Any) -> bool:
        if directive.value == "error":
            self.fail("#error " + spelling(tokens))
        return True


class _Expander(_Strict):
    """The second pass."""

    def __init__(self, components: Iterable[Component]) -> None:
        super().__init__()
        for component in components:
            parameters = list(component.parameters) or ["__VA_ARGS__"]
            macro = Macro(component.macro, _marked(component), parameters, not component.parameters)
            self.macro_prescan(macro)
            self.macros[macro.name] = macro

    def apply(self, definition: _Definition) -> None:
        if definition.macro is None:
            self.macros.pop(definition.name, None)
        elif definition.name not in HELD_BACK:
            self.macros[definition.name] = definition.macro

    def expand(self, text: Iterable[Token]) -> Iterator[Token]:
        for piece in _pieces(text):
            yield from (token for token in self.expanded(piece) if token.type not in BLANKS)


def _marked(component: Component) -> list[Token]:
    """The body of `mac_X`, with the origin of each word before it."""
    body = []
    for word in split(component.body):
        place = word[0].location
        body.append(Token("ORIGIN", "", *place, Origin(component.macro, place)))
        body += map(copy, word)
        body.append(Token("CPP_COMMA", ",", *place))
    return body[:-1]


def _pieces(text: Iterable[Token]) -> Iterator[list[Token]]:
    """Cut where no macro call is open, as pcpp takes time quadratic in the length of its input."""
    piece: list[Token] = []
    calls: list[bool] = []  # for each open parenthesis, whether it may belong to a macro
    for token in text:
        if token.value == "(":
            calls.append(not piece or piece[-1].value != "MipsAtom_Proc_")
        elif token.value == ")" and calls:
            calls.pop()
        piece.append(token)
        if token.value in (",", ";") and not any(calls):
            yield piece
            piece = []
    if piece:
        yield piece


def _record(
    roots: Sequence[Path], search: Sequence[Path], defines: Sequence[str], inputs: Inputs
) -> _Recorder:
    recorder = _Recorder(search, inputs)
    for define in defines:
        name, equals, value = define.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name):
            raise InputError(Location("-D"), f"`{define}` is not NAME or NAME=VALUE")
        recorder.define(f"{name} {value if equals else 1}")
    for root in roots:
        if root not in recorder.unit.included:
            recorder.read(root)
    return recorder


def preprocess(
    roots: Sequence[Path], search: Sequence[Path], defines: Sequence[str], inputs: Inputs
) -> Unit:
    """The absolute paths `roots` as one unit. One that another includes is read only there."""
    recorder = _record(roots, search, defines, inputs)
    outermost = [root for root in roots if root not in recorder.unit.included]
    if 0 < len(outermost) < len(roots):
        recorder = _record(outermost, search, defines, inputs)
    text, unit = recorder.text, recorder.unit
    components = find_components(text)
    expander = _Expander(components)
    mentions = Counter(token.value for token in text)
    # The body of a component that C never uses as `ac_X` matters only where `mac_X` puts it.
    unused = {
        index
        for component in components
        if mentions[component.name] <= component.mentions
        for index in component.span
    }
    start = 0
    for definition in (*recorder.definitions, _Definition(len(text), "", None)):
        span = range(start, definition.position)
        unit.tokens += expander.expand(text[index] for index in span if index not in unused)
        expander.apply(definition)
        start = definition.position
    return unit
