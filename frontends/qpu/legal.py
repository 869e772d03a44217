"""Make each instruction encodable: literals that do not fit it are loaded just before."""

from dataclasses import replace

from minspill.frontends.qpu.code import (
    READ_ON_EITHER,
    READ_SIDE,
    SMALL,
    Const,
    Half,
    Input,
    Line,
    Reg,
)

_FITTING = frozenset(map(Const, SMALL))
_WHOLE = ("ldi", "sacq", "srel")


def has_immediate(line: Line) -> bool:
    """Whether the small-immediate field is in use, which takes the read port of file B."""
    halves = (half for half in line.halves if half.op not in _WHOLE)
    return line.rotates or any(isinstance(i, Const) for half in halves for i in half.inputs)


def legalised(line: Line) -> list[Line]:
    """A rounded float is always loaded, so the allocation holds whatever its true value."""
    constants = list(dict.fromkeys(each for each in line.inputs() if isinstance(each, Const)))
    if not constants or line.halves[0].op in _WHOLE:
        return [line]
    if _has_room(line):
        fitting = next((each for each in constants if each in _FITTING), None)
        constants = [each for each in constants if each != fitting]
    if not constants:
        return [line]
    first = line.halves[0]
    plain = not (line.signal or line.rotates or first.unpack or first.pack)
    if plain and len(line.halves) == 1 and first.op == "mov":
        return [replace(line, halves=(replace(first, op="ldi"),))]
    names: dict[Input, str] = {
        each: f"$literal.{line.number}.{index}" for index, each in enumerate(constants)
    }
    loads = [
        Line((Half("ldi", names[each], (each,)),), number=line.number, doubt=_doubt(line, each))
        for each in constants
    ]
    halves = (replace(h, inputs=tuple(names.get(i, i) for i in h.inputs)) for h in line.halves)
    return [*loads, replace(line, halves=tuple(halves))]


def _doubt(line: Line, constant: Const) -> str | None:
    return None if constant.exact else line.doubt


def _has_room(line: Line) -> bool:
    ports = {i.name for i in line.inputs() if isinstance(i, Reg)}
    ports &= READ_ON_EITHER | READ_SIDE.keys()
    crowded = len(ports) > 1 or any(READ_SIDE.get(name) == "b" for name in ports)
    unpacks_it = any(half.unpack and half.unpacked is None for half in line.halves)
    return not (line.signal or line.rotates or crowded or unpacks_it)
