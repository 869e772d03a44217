"""One machine instruction as LLVM prints it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from minspill.ir.errors import InputError, Location

_QUOTED = r'"[^"]*"'
_CODE = re.compile(rf'(?:[^";:]+|{_QUOTED}|:(?!:))*+')  # up to the memory operands or a comment
_UNCOMMENTED = re.compile(rf'(?:[^";]+|{_QUOTED})*+')
_OPERAND = re.compile(rf'(?:[^,"(]+|{_QUOTED}|\([^()]*\)|\()++')
_HEAD = re.compile(r'(?:([^="]+)=\s*)?((?:[a-z][\w-]*\s+)*)([A-Z]\w*)(?:\s+|$)')
_REGISTER = re.compile(
    r"((?:[a-z-]+\s+)*)"
    r"(\$\w+|%(?!(?:bb|stack|fixed-stack|const|jump-table|ir|ir-block|subreg)\.)\w+)"
    r"(\.\w+)?(?::(\w+))?(?:\(tied-def (\d{1,6})\)|\(.*\))?"
)


class Reg(NamedTuple):
    name: str  # "%12" or "$x10"
    flags: tuple[str, ...] = ()
    writes: bool = False
    register_class: str | None = None
    part: str | None = None  # a sub-register index
    tied: int | None = None  # on a use: the position of its def among the operands

    @property
    def virtual(self) -> bool:
        return self.name[0] == "%"

    @property
    def reads(self) -> bool:
        return not self.writes and "undef" not in self.flags

    @property
    def implicit(self) -> bool:
        return "implicit" in self.flags or "implicit-def" in self.flags

    def __str__(self) -> str:
        tie = "" if self.tied is None else f"(tied-def {self.tied})"
        return " ".join((*self.flags, self.name)) + tie


@dataclass(slots=True)
class Statement:
    opcode: str
    operands: tuple[Reg | str, ...] = ()
    results: int = 0  # how many operands stand before the `=`
    flags: str = ""
    memory: str = ""
    line: int = 0
    registers: list[Reg] = field(init=False)

    def __post_init__(self) -> None:
        self.registers = [operand for operand in self.operands if isinstance(operand, Reg)]

    @property
    def inputs(self) -> list[Reg | str]:
        """What follows the opcode, without the source position."""
        return [
            operand
            for operand in self.operands[self.results :]
            if isinstance(operand, Reg) or not operand.startswith("debug-")
        ]

    def __str__(self) -> str:
        spelled = [str(operand) for operand in self.operands]
        results = ", ".join(spelled[: self.results])
        text = f"{self.flags}{self.opcode} {', '.join(spelled[self.results :])}".rstrip()
        return (f"{results} = " if results else "") + text + (self.memory and f" {self.memory}")


def uncommented(text: str) -> str:
    return text if ";" not in text else _prefix(_UNCOMMENTED, text).rstrip()


def parse_statement(text: str, location: Location) -> Statement:
    code = _prefix(_CODE, text)
    memory = text[len(code) :]
    head = _HEAD.match(code)
    if head is None or (memory and not memory.startswith("::")):
        raise InputError(location, f"not a machine instruction: {text[:60]}")
    results = [_operand(each, True) for each in head[1].split(",")] if head[1] else []
    if not all(isinstance(result, Reg) for result in results):
        raise InputError(location, "only registers may stand before `=`")
    rest = [_operand(each, False) for each in _OPERAND.findall(code.rstrip(), head.end())]
    return Statement(head[3], (*results, *rest), len(results), head[2], memory, location.line)


def _prefix(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""


@lru_cache(maxsize=1 << 14)
def _operand(text: str, is_result: bool) -> Reg | str:
    text = text.strip()
    match = _REGISTER.fullmatch(text)
    if match is None:
        return text
    flags = tuple(match[1].split())
    writes = is_result or "def" in flags or "implicit-def" in flags
    return Reg(match[2], flags, writes, match[4], match[3], int(match[5]) if match[5] else None)
