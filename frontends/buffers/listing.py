"""Parses the programs that MIGraphX prints, and skips whatever else is in the log."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from minspill.frontends.buffers.shapes import Tensor, tensors_of
from minspill.ir.errors import InputError, Location

_HEADER = re.compile(r'module:\s*"(.*)"')
_INSTRUCTION = re.compile(r"(?:(\S*@\d+)\s+=\s+|(\S.*?)\s=\s+(?=@param:))(.*)")
_PREFIXED = re.compile(r"\s(\S*@\d+) = ")
_OPERATOR = re.compile(r"@?[A-Za-z_][\w:.]*")
_CALL = re.compile(r"(?:\((?P<operands>.*?)\))?(?:,\s*\[(?P<modules>.*)\])?")
_RETURN = re.compile(r"(@return(?:\(.*?\))?)(?:\s*(?:$|#|,\s*target_id=|:\s))")
_ARROW = re.compile(r"\s->\s")
_AFTER_SHAPE = re.compile(r",\s*target_id=|\s#|:\s")
_SHAPE = re.compile(r"(?:\[|dynamic,|\w+_type,).*[}\]]")
_BRACKETS = re.compile(r"[\[\]{}]")


@dataclass(frozen=True)
class Instruction:
    name: str
    operator: str
    attributes: str
    operands: tuple[str, ...]
    modules: tuple[str, ...]
    shape: str
    location: Location

    @cached_property
    def tensors(self) -> list[Tensor]:
        """Raises `InputError`, so a dynamic shape matters only where its size does."""
        return tensors_of(self.shape, self.location)

    def number(self, key: str) -> int | None:
        found = re.search(rf"(?:^|,)\s*{key}=(-?\d{{1,20}})\s*(?:,|$)", self.attributes)
        return int(found[1]) if found else None


@dataclass
class Module:
    name: str
    location: Location
    headed: bool = True
    instructions: dict[str, Instruction] = field(default_factory=dict)


Program = dict[str, Module]  # the main module first


def holds_instructions(text: str) -> bool:
    return re.search(r"@\d\s+=\s|=\s+@param:", text) is not None


def parse_programs(lines: Iterable[tuple[Location, str]]) -> Iterator[Program]:
    """A new program starts where the main module does again."""
    program: Program = {}
    for module in _modules(lines):
        if program and module.name == next(iter(program)):
            yield program
            program = {}
        program.setdefault(module.name, module)  # a module used twice is printed twice
    if program:
        yield program


def _modules(lines: Iterable[tuple[Location, str]]) -> Iterator[Module]:
    module: Module | None = None
    for location, line in lines:
        line = line.strip()
        if header := _HEADER.fullmatch(line):
            if module:
                yield module
            module = Module(header[1], location)
        elif found := _INSTRUCTION.fullmatch(line):
            instruction = _instruction(found[1] or found[2], found[3], location)
            if module and instruction.name in module.instructions:
                if instruction.name != next(iter(module.instructions)):
                    raise InputError(location, f"{instruction.name} is defined twice")
                yield module
                module = None
            module = module or Module("main", location, headed=False)
            module.instructions[instruction.name] = instruction
        elif module and (found := _PREFIXED.search(line)) and _could_continue(module, found[1]):
            cause = f"other text stands before {found[1]} on this line; remove it"
            raise InputError(location, cause)
    if module:
        yield module


def _could_continue(module: Module, name: str) -> bool:
    """Whether an instruction of this name would be part of the module, and not a remark on it."""
    last = next(reversed(module.instructions.values()), None)
    return name not in module.instructions and not (last and last.operator == "@return")


def _instruction(name: str, text: str, location: Location) -> Instruction:
    if text.startswith("@comment"):
        return Instruction(name, "@comment", "", (), (), "", location)
    if found := _RETURN.match(text):
        call, shape = found[1], ""
    else:
        call, *after = _ARROW.split(text, maxsplit=1)
        shape = _AFTER_SHAPE.split("".join(after), maxsplit=1)[0].strip()
        if not _SHAPE.fullmatch(shape):
            raise InputError(location, f"{name} has no whole shape after '->'")
    call = call.strip()
    if call.startswith("@param:"):
        return Instruction(name, "@param", call.removeprefix("@param:"), (), (), shape, location)
    if operator := _OPERATOR.match(call):
        attributes, rest = _bracketed(call[operator.end() :])
        if parts := _CALL.fullmatch(rest):
            operands, modules = _names(parts["operands"]), _names(parts["modules"])
            return Instruction(name, operator[0], attributes, operands, modules, shape, location)
    raise InputError(location, f"{name} is not of the form operator[attributes](operands)")


def _bracketed(text: str) -> tuple[str, str]:
    """What stands in the brackets that open the text, if any do, and what follows them."""
    if text.startswith(("[", "{")):
        depth = 0
        for bracket in _BRACKETS.finditer(text):
            depth += 1 if bracket[0] in "[{" else -1
            if not depth:
                return text[1 : bracket.start()], text[bracket.end() :]
    return "", text


def _names(text: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def undefined(operand: str, user: Instruction) -> InputError:
    if operand == "?":
        cause = "an operand is in a module that was not printed; give the whole program"
        return InputError(user.location, cause)
    return InputError(user.location, f"{user.name} reads {operand}, which is not defined above it")
