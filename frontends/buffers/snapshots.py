"""Picks the programs to solve from a log, which may hold one for every compiler pass."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from minspill.frontends.buffers.listing import Program, holds_instructions, parse_programs
from minspill.ir.errors import InputError, Location

_PASS = re.compile(r"^[ \t]*(?:Module: .*, )?Pass:[ \t]+(\S+)[ \t]*$", re.MULTILINE)
_FUSION, _COLORING = "fuse_pointwise_reduce", "memory_coloring"


class Snapshots(NamedTuple):
    kernels: Program
    allocations: Program
    choices: tuple[str, ...]  # which were taken, in words


@dataclass(frozen=True)
class _Section:
    """The text from one `Pass:` line to the next."""

    label: str | None
    start: Location
    text: str

    @property
    def whole(self) -> bool:
        return 'module: "' in self.text

    def program(self) -> Program:
        numbered = enumerate(self.text.split("\n"), self.start.line)
        lines = ((Location(self.start.file, number), line) for number, line in numbered)
        programs = list(parse_programs(lines))
        whole = [program for program in programs if next(iter(program.values())).headed]
        if not programs:
            raise InputError(self.start, "no MIGraphX program is printed here")
        # After a nested pass, the bare modules that follow the first are the outer passes'.
        return whole[-1] if whole else programs[0 if self.label else -1]


def choose(text: str, file: str, after: str | None) -> Snapshots:
    sections = _sections(text, file)
    if not sections:
        raise InputError(Location(file), "holds no MIGraphX instruction, such as '@0 = ...'")
    labels = [section.label for section in sections]
    if after is not None:
        if after not in labels:
            passes = ", ".join(dict.fromkeys(filter(None, labels))) or "none"
            cause = f"no program is printed after the pass {after}; the passes here are: {passes}"
            raise InputError(Location(file), cause)
        fused = uncolored = _last([section for section in sections if section.label == after])
    else:
        coloring = labels.index(_COLORING) if _COLORING in labels else None
        uncolored = _last(sections[:coloring] or sections)
        fused = _last([section for section in sections if section.label == _FUSION] or [uncolored])
    choices = tuple(
        f"{what} are those after the pass {section.label}, from line {section.start.line}"
        for what, section in (("the kernels", fused), ("the allocations", uncolored))
        if section.label
    )
    kernels = fused.program()
    return Snapshots(kernels, kernels if fused is uncolored else uncolored.program(), choices)


def _last(sections: list[_Section]) -> _Section:
    """The last with a whole program; failing that, the last with a bare module."""
    return ([section for section in sections if section.whole] or sections)[-1]


def _sections(text: str, file: str) -> list[_Section]:
    parts = _PASS.split(text)
    sections, line = [], 1
    for label, body in zip([None, *parts[1::2]], parts[::2], strict=True):
        if holds_instructions(body):
            sections.append(_Section(label, Location(file, line), body))
        line += body.count("\n")
    return sections
