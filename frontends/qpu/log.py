"""VC4C's `--verbose` log: the first listing, the VPM rows in use, and what VC4C did next."""

import re
from dataclasses import dataclass

from minspill.frontends.qpu import grammar
from minspill.frontends.qpu.code import Line, Run, Unreadable
from minspill.frontends.qpu.setups import ROWS
from minspill.ir.errors import InputError, Location

MAX_INSTRUCTIONS = 200_000
MAX_LINE = 4096
FIRST_SCRATCH_ROWS = 2

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PREFIX = re.compile(r"^[ \t]*\[[DIWES]\] \w{3} \w{3} +\d+ [\d:]{8} \d{4}:", re.MULTILINE)
_USAGE = re.compile(r"VPM usage: (\d{1,3}) of \d+ rows")
_SCRATCH = re.compile(r"Increased the scratch size to (\d{1,3}) rows")
_KERNEL = "Running optimization passes for: "
_BEGIN, _END, _LABEL = "Basic block ----", "Block end ----", "label: "
_ONE_KERNEL = "compile one kernel for each source file, as VC4C mixes the lines of several"


@dataclass(frozen=True)
class Log:
    file: str
    kernel: str | None
    runs: tuple[Run, ...]
    scratch_rows: int  # from row 0 up
    other_rows: int | None  # from the last row down; None if the log does not say
    aftermath: str  # the lines after the listing

    @property
    def free_rows(self) -> int:
        return max(ROWS - self.scratch_rows - (self.other_rows or 0), 0)


def read_log(file: str, text: str) -> Log:
    lines = [line.strip() for line in _PREFIX.sub("", _COLOUR.sub("", text)).split("\n")]
    named = [(n, line[len(_KERNEL) :]) for n, line in enumerate(lines) if line.startswith(_KERNEL)]
    if len(named) > 1:
        cause = f"this log has the kernels {named[0][1]} and {named[1][1]}; {_ONE_KERNEL}"
        raise InputError(Location(file, named[1][0] + 1), cause)
    done = next((n for n, line in enumerate(lines) if line.startswith("Optimizations done")), None)
    whole = done is None and named and any(line.startswith("Running pass:") for line in lines)
    if whole or _BEGIN not in lines[done or 0 :]:
        cause = "no listing follows `Optimizations done`; save all that `vc4c --verbose` prints"
        raise InputError(Location(file), cause)
    start = lines.index(_BEGIN, done or 0)
    runs, end = _listing(file, lines, start)
    scratch, other = FIRST_SCRATCH_ROWS, None
    for line in lines[:start]:
        if found := _SCRATCH.match(line):
            scratch = int(found[1])
        elif other is None and (found := _USAGE.match(line)):
            other = max(int(found[1]) - scratch, 0)
    return Log(file, named[0][1] if named else None, runs, scratch, other, "\n".join(lines[end:]))


def _listing(file: str, lines: list[str], start: int) -> tuple[tuple[Run, ...], int]:
    """The blocks from `start` on, and the index of the line after them."""
    runs: list[Run] = []
    body: list[Line] | None = None  # None between blocks
    label, size = None, 0
    for number, text in enumerate(lines[start:], start + 1):
        if not text or text[0] == "#":
            continue
        try:
            if body is None:
                if text != _BEGIN:
                    return tuple(runs), number - 1
                body, label = [], None
            elif text == _BEGIN:
                raise Unreadable(f"a block opens inside another; {_ONE_KERNEL}")
            elif label is None:
                if not text.startswith(_LABEL):
                    raise Unreadable(f"a block must open with its label; {_ONE_KERNEL}")
                label = (text.split()[1], number)
            elif text == _END:
                runs.append(Run(*label, tuple(body)))
                body = None
            elif line := _instruction(text, number):
                body.append(line)
                if (size := size + 1) > MAX_INSTRUCTIONS:
                    raise Unreadable(f"more than the limit of {MAX_INSTRUCTIONS:,} instructions")
        except Unreadable as fault:
            raise InputError(Location(file, number), str(fault)) from None
    if body is not None:
        raise InputError(Location(file, len(lines)), "the log stops in the middle of a block")
    return tuple(runs), len(lines)


def _instruction(text: str, number: int) -> Line | None:
    if len(text) > MAX_LINE:
        raise Unreadable(f"longer than the limit of {MAX_LINE:,} characters")
    try:
        return grammar.parse(" ".join(text.split()), number)
    except Unreadable as fault:
        if str(fault) != grammar.NO_INSTRUCTION:
            raise
        hint = "if the log has interleaved kernels, compile one for each source file"
        raise Unreadable(f"{fault}: {text[:60]!r}; {hint}") from None
