"""The virtual-tile intrinsics: what each reads and makes, and in which shapes."""

import re
from dataclasses import dataclass

from minspill.frontends.amx.shapes import Extent, Shape, Tracer
from minspill.frontends.amx.syntax import Statement, value_of, without_strings
from minspill.ir.errors import InputError

ZERO, STORE = "tilezero", "tilestored64"
LOADS = ("tileloadd64", "tileloaddt164")
DOTS = (
    *("tdpbssd", "tdpbsud", "tdpbusd", "tdpbuud"),
    *("tdpbf16ps", "tdpfp16ps", "tcmmimfp16ps", "tcmmrlfp16ps"),
)
_ARITY = {ZERO: 2, STORE: 5} | dict.fromkeys(LOADS, 4) | dict.fromkeys(DOTS, 6)
_PHYSICAL = re.compile(r"@llvm\.x86\.(?!tilerelease)t(?:ile|dp|cmm|mmul|cvtrow)\w*")
_VECTOR = re.compile(r"<(\d{1,6}) x (i\d{1,3}|half|bfloat|float|double)>")
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}


@dataclass(frozen=True)
class Operation:
    name: str  # of the physical intrinsic, after `llvm.x86.`
    result: Shape | None
    reads: tuple[tuple[str, Shape], ...] = ()
    address: tuple[str, ...] = ()  # the pointer and the stride, as they are written

    def uses(self, extent: Extent) -> bool:
        shapes = (self.result, *(shape for _, shape in self.reads))
        return any(extent in shape for shape in shapes if shape)


@dataclass(frozen=True)
class Cast:
    """Between a tile and a vector. It only gives its operand another name."""

    operand: str
    vector_type: str


def recognize(statement: Statement, tracer: Tracer) -> Operation | Cast | None:
    """None for a phi and for what has nothing to do with tiles."""
    callee = statement.call.callee if statement.call else ""
    if _PHYSICAL.fullmatch(callee):
        cause = f"{callee[1:]} names a physical tile, in a function that also has virtual ones"
        raise InputError(statement.location, cause)
    if "x86_amx" not in statement.rest or statement.opcode == "phi" or statement.is_debug:
        return None
    if not re.search(r"(?<![-\w$.%@])x86_amx\b", without_strings(statement.rest)):
        return None
    if statement.opcode == "bitcast":
        return _cast(statement, statement.rest.rpartition(" to ")[0])
    if statement.call and statement.opcode == "call":
        arguments = statement.call.arguments
        if callee.startswith("@llvm.x86.cast.") and len(arguments) == 1:
            return _cast(statement, arguments[0])
        name = callee.removeprefix("@llvm.x86.").removesuffix(".internal")
        if name in _ARITY:
            return _operation(statement, name, arguments, tracer)
    cause = f"{callee[1:] or statement.opcode} on tiles is not supported"
    raise InputError(statement.location, f"{cause}; int8, bf16, fp16 and complex intrinsics are")


def _cast(statement: Statement, typed: str) -> Cast:
    vector = _VECTOR.search(statement.rest)
    if not vector or int(vector[1]) * (_FLOAT_BITS.get(vector[2]) or int(vector[2][1:])) != 8192:
        raise InputError(statement.location, "a tile can be cast only to a vector of 1024 bytes")
    if typed.endswith((">", ")")):  # a constant, spelled out
        return Cast(typed.removeprefix(vector[0]).strip(), vector[0])
    return Cast(value_of(typed), vector[0])


def _operation(
    statement: Statement, name: str, arguments: tuple[str, ...], tracer: Tracer
) -> Operation:
    location = statement.location
    if len(arguments) != _ARITY[name]:
        raise InputError(location, f"{name} takes {_ARITY[name]} operands, not {len(arguments)}")
    if name != STORE and statement.result is None:
        raise InputError(location, f"the result of {name} needs a name; run opt -S on the file")
    shape = Shape(tracer.rows(arguments[0], location), tracer.row_bytes(arguments[1], location))
    if name == STORE:
        return Operation(name, None, ((value_of(arguments[4]), shape),), arguments[2:4])
    if name in DOTS:
        depth = tracer.row_bytes(arguments[2], location)
        shapes = (shape, Shape(shape.rows, depth), Shape(depth.quarter(), shape.row_bytes))
        return Operation(name, shape, tuple(zip(map(value_of, arguments[3:]), shapes, strict=True)))
    return Operation(name, shape, address=arguments[2:])
