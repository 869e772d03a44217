"""Walk preprocessed C for its enums, structs, atoms and the calls that build or emit atoms."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from minspill.frontends.atoms.components import (
    PLAIN,
    WITH_PARAMETERS,
    Procedure,
    info_after,
    procedure_at,
)
from minspill.frontends.atoms.decode import Body
from minspill.frontends.atoms.expressions import (
    Evaluator,
    Named,
    Record,
    Unknown,
    Value,
    leaves,
    number,
    view,
)
from minspill.frontends.atoms.preprocess import Unit
from minspill.frontends.atoms.program import (
    Atom,
    Marker,
    Operand,
    Pin,
    Program,
    RegUse,
    Slot,
    Storage,
    operands,
)
from minspill.frontends.atoms.registers import RUNTIME_PINS, register_of
from minspill.frontends.atoms.shapes import AGGREGATES, Shape, Types
from minspill.frontends.atoms.tokens import (
    Token,
    arguments,
    inside,
    names,
    partner,
    refuse_deep_nesting,
    split,
    text_at,
)
from minspill.ir.errors import InputError, Location

PROCEDURES = ("MipsAtom_Proc_", *WITH_PARAMETERS)
TAPE_ENDS = ("tape_enter", "tape_exit")  # they save and restore the host's registers
LOOPS = ("for", "while", "do")
AUTO_MARKERS = {"atom_auto_reg": "atom", "phase_auto_reg": "phase"}


@dataclass(frozen=True)
class _Template:
    procedure: Procedure
    name: str
    location: Location
    fragment: bool
    scope: Mapping[str, Value]
    parameters: list[tuple[str, Shape]]


def _slots(name: str, shape: Shape) -> list[Slot]:
    """One for each offset, so that the members of a union are one slot."""
    members = defaultdict(list)
    for path, offset, constant in shape.scalars(name):
        members[offset].append((path, constant))
    return [
        Slot(named[0][0], tuple(path for path, _ in named), any(it for _, it in named))
        for _, named in sorted(members.items())
    ]


def _bound(name: str, shape: Shape, argument: Value) -> Value:
    """A parameter's value. What the call leaves unknown stays a slot."""
    given = argument.cells if isinstance(argument, Record) else (argument,) * shape.size
    cells = [
        Operand(Storage.SLOT, slot.cell, slot.cell) if isinstance(value, Unknown) else value
        for slot, value in zip(_slots(name, shape), given, strict=False)
    ]
    return view(shape, cells, name)


class _Reader:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.tokens = unit.tokens
        self.program = Program(tapes=[[]], named_together=[{}])
        self.scope: ChainMap[str, Value] = ChainMap()
        self.types = Types(lambda tokens: number(self.evaluate(tokens)))
        self.pinned: set[str] = set()
        self.blocks: list[list[str] | None] = []  # for each open loop body, the atoms that it emits
        self.templates: list[_Template] = []
        self.calls: dict[str, list[list[Value]]] = {
            procedure_at(self.tokens, index).function: []
            for index, token in enumerate(self.tokens)
            if token.value in PROCEDURES
        }
        self.handlers: dict[str, Callable[[int], int]] = {
            **dict.fromkeys(self.calls, self._call),
            **dict.fromkeys(PROCEDURES, self._procedure),
            **dict.fromkeys(AGGREGATES, self._aggregate),
            **dict.fromkeys(("MipsAtom_", PLAIN), self._atom),
            **dict.fromkeys((*AUTO_MARKERS, "atom_reg"), self._stray_marker),
            "{": self._open,
            "}": self._close,
            "enum": self._enum,
            "typedef": self._typedef,
            "tb_emit": self._emit,
            "atom_info": lambda index: arguments(self.tokens, index)[1],
        }

    @property
    def evaluate(self) -> Evaluator:
        return Evaluator(self.scope, self.types)

    def read(self) -> Program:
        index = 0
        while index < len(self.tokens):
            index = self.handlers.get(self.tokens[index].value, self._mention)(index)
        for template in self.templates:
            self._instantiate(template)
        return self.program

    def _open(self, index: int) -> int:
        self.scope = self.scope.new_child()
        head = index - 1
        if text_at(self.tokens, head) == ")":
            head = partner(self.tokens, head) - 1
        self.blocks.append([] if text_at(self.tokens, head) in LOOPS else None)
        return index + 1

    def _close(self, index: int) -> int:
        if not self.blocks:
            raise InputError(self.tokens[index].location, "this `}` closes nothing")
        self.scope = self.scope.parents
        if repeated := self.blocks.pop():
            self.program.loops.append(repeated)
        if not self.blocks:
            self.program.tapes.append([])
            self.program.named_together.append({})
        return index + 1

    def _mention(self, index: int) -> int:
        """Note what C itself uses, as in `rgcc(R_X)` or inline assembly."""
        token = self.tokens[index]
        spelled = re.findall(r"\w+_Code", token.value) if token.type == "CPP_STRING" else []
        for name in spelled or [token.value]:
            self._used_by_c(self.scope.get(name), token.location)
        return index + 1

    def _used_by_c(self, value: Value | None, location: Location) -> None:
        if isinstance(value, Operand):
            self.program.seen_by_c.setdefault(value.cell, location)
            self.program.named_together[-1].setdefault(value.cell, location)
        elif isinstance(value, Named):
            if value.name in self.pinned:
                self.program.seen_by_c.setdefault(value.name, location)
            elif value.name.startswith("R_") and (register := register_of(value.number)):
                self.program.named_together[-1].setdefault(register, location)

    def _stray_marker(self, index: int) -> int:
        token = self.tokens[index]
        raise InputError(token.location, f"`{token.value}` must be an entry of an enum")

    def _typedef(self, index: int) -> int:
        start = index + 1 + (text_at(self.tokens, index + 1) in AGGREGATES)
        if text_at(self.tokens, start + 2) == ";":
            original, alias = (token.value for token in self.tokens[start : start + 2])
            self.types.aliases[alias] = self.types.aliases.get(original, original)
        return index + 1

    def _aggregate(self, index: int) -> int:
        defined = self.types.define(self.tokens, index)
        if defined is None:
            return index + 1
        shape, end = defined
        if text_at(self.tokens, index - 1) == "typedef":
            self.types.shapes[text_at(self.tokens, end)] = shape
        return end

    def _enum(self, index: int) -> int:
        brace = index + 1
        while text_at(self.tokens, brace) == ":" or text_at(self.tokens, brace).isidentifier():
            is_attribute = self.tokens[brace].value == "__attribute__"
            brace = arguments(self.tokens, brace)[1] if is_attribute else brace + 1
        if text_at(self.tokens, brace) != "{":
            return brace
        entries, end = inside(self.tokens, brace)
        previous: Value = -1
        for entry in split(entries):
            previous = self._enumerator(entry, previous)
        return end

    def _enumerator(self, entry: Sequence[Token], previous: Value) -> Value:
        name, location = entry[0].value, entry[0].location
        spelled = [token for token in entry[2:] if token.value != "atom_reg"]
        if name in AUTO_MARKERS:
            (scope, symbol), _ = names(entry, 0, 2)
            return self._declare(Marker(symbol, AUTO_MARKERS[name], scope, location))
        comment = self.unit.comment_markers.get(entry[-1].location)
        if comment and [token.value for token in spelled] == [f"{name}_Code"]:
            return self._declare(Marker(name, *comment, location))
        if spelled:
            value = self.evaluate(spelled)
        else:
            value = Unknown(name) if (last := number(previous)) is None else last + 1
        code = number(value)
        register = register_of(code)
        if any(token.value == "atom_reg" for token in entry) and not isinstance(value, Operand):
            if register is None:
                raise InputError(location, f"cannot tell which register `{name}` pins")
            self.program.pins.append(Pin(name, register, location))
            self.pinned.add(name)
        if register and name in RUNTIME_PINS:
            self.program.runtime[name] = register
        renames_pin = isinstance(value, Named) and value.name in self.pinned
        if code is not None and (name in self.pinned or not renames_pin):
            value = Named(code, name)
        self.scope[name] = value
        return value

    def _declare(self, marker: Marker) -> Operand:
        code = f"{marker.symbol}_Code"
        if not re.fullmatch(r"R_\w+", marker.symbol, re.ASCII):
            raise InputError(
                marker.location, f"the symbol `{marker.symbol}` must be spelled R_Name"
            )
        if code in self.unit.macros:
            raise InputError(
                marker.location,
                f"`{marker.symbol}` is automatic, but {self.unit.macros[code]} defines {code}",
            )
        self.program.markers.append(marker)
        symbol = Operand(Storage.SYMBOL, marker.symbol, marker.symbol)
        self.scope[marker.symbol] = self.scope.maps[-1][code] = symbol
        return symbol

    def _phases(self, info: Sequence[Token]) -> tuple[str, ...]:
        found = (at for at, token in enumerate(info) if token.value == "atom_phase")
        phases = tuple(names(info, at, 1)[0][0] for at in found)
        self.program.scopes.update(phases)
        return phases

    def _atom(self, index: int) -> int:
        marker = self.tokens[index]
        [name], index = names(self.tokens, index, 1)
        info, brace = info_after(self.tokens, index)
        body, end = inside(self.tokens, brace)
        words, indirect = Body(self.evaluate).decode(body)
        atom = Atom(
            name, marker.location, words, self._phases(info), indirect, marker.value == PLAIN
        )
        self.program.scopes.add(name)
        if not atom.fragment:
            self.program.atoms.append(atom)
        if name not in TAPE_ENDS:
            self.program.running.append(atom)
        elif used := next((it for it in operands(atom) if it.storage is Storage.SYMBOL), None):
            cause = f"`{name}` runs with the host's registers, so `{used.name}` must be pinned"
            raise InputError(marker.location, cause)
        return end

    def _procedure(self, index: int) -> int:
        marker = self.tokens[index]
        procedure = procedure_at(self.tokens, index)
        name = procedure.label or procedure.function.removesuffix("_proc")
        self.program.scopes.update((name, procedure.function))
        parameters = [next(self.types.declared(each)) for each in procedure.parameters]
        fragment = marker.value in WITH_PARAMETERS
        self.templates.append(
            _Template(procedure, name, marker.location, fragment, self.scope, parameters)
        )
        return procedure.end

    def _call(self, index: int) -> int:
        if text_at(self.tokens, index + 1) != "(" or not self.blocks:
            return index + 1
        parts, end = arguments(self.tokens, index)
        values = [self.evaluate([token for token in part if not token.origin]) for part in parts]
        self.calls[self.tokens[index].value].append(values)
        for part, value in zip(parts, values, strict=True):
            passed = list(leaves(value))
            for symbol in self.evaluate.symbols_in(part):
                if symbol not in passed:
                    self._used_by_c(symbol, part[0].location)
        return end

    def _emit(self, index: int) -> int:
        if text_at(self.tokens, index + 1) == "(":
            emitted = inside(self.tokens, index + 1)[0]
            atom = next((token.value for token in reversed(emitted) if token.is_name), "")
            if atom in TAPE_ENDS:
                self.program.tapes.append([])
            else:
                for run in (self.program.tapes[-1], *self.blocks):
                    if run is not None:
                        run.append(atom.removesuffix("_proc"))
        return index + 1

    def _instantiate(self, template: _Template) -> None:
        procedure = template.procedure
        general = self._instance(template, None)
        calls = self.calls[procedure.function]
        instances = [replace(self._instance(template, call), general=general) for call in calls]
        self.program.running += instances or [general]
        if template.fragment:
            return
        self.program.atoms.append(general)
        for declaration, (name, shape) in zip(
            procedure.parameters, template.parameters, strict=True
        ):
            for token in declaration[:-1]:
                if token.value.startswith("RegUse_") and shape.members:
                    slots = tuple(_slots(name, shape))
                    self.program.reg_uses.append(RegUse(token.value, slots, general))

    def _instance(self, template: _Template, call: list[Value] | None) -> Atom:
        given = dict(enumerate(call or ()))
        bound = {
            name: _bound(name, shape, given.get(position, Unknown()))
            for position, (name, shape) in enumerate(template.parameters)
        }
        evaluate = Evaluator({**template.scope, **bound}, self.types)
        words, indirect = Body(evaluate, open_words=call is None).decode(template.procedure.body)
        phases = self._phases(template.procedure.info)
        return Atom(template.name, template.location, words, phases, indirect, template.fragment)


def read_program(unit: Unit) -> Program:
    refuse_deep_nesting(unit.tokens)
    return _Reader(unit).read()
