"""Reads a table as one packing, and a listing as an ordering for each kernel and a packing for
each module."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from minspill.frontends.buffers import allocations, kernels, snapshots
from minspill.frontends.buffers.listing import Instruction, Module, Program, holds_instructions
from minspill.frontends.buffers.statements import comment, kernel_statements
from minspill.frontends.buffers.table import Table, read_table, table_of, write_table
from minspill.frontends.target import Diagnostic, Incumbent, Refusal, Solved, Source, Target
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options
from minspill.ir.ordering.problem import Ordering
from minspill.ir.packing.problem import Buffer, Goal, Layout, Packing
from minspill.ir.problem import Problem

_TABLE_SUFFIXES = (".csv", ".tsv")
_CUT_SHORT = "if the listing is cut short, the answer covers only the part that is printed"
_UNCOMPILED = (
    "the program is not compiled yet, so each result that aliases nothing is an allocation"
)


@dataclass
class Syntax:
    """Each by the name of its problem."""

    tables: dict[str, Table] = field(default_factory=dict)
    inner: dict[str, kernels.Kernel] = field(default_factory=dict)
    listed: dict[str, Layout] = field(default_factory=dict)


class BuffersTarget(Target[Syntax]):
    def read(self, path: Path, options: Options) -> Source[Syntax]:
        text, reader = read_text(path), _Reader(path, options)
        if reader.plain_name.suffix.lower() in _TABLE_SUFFIXES or not (
            holds_instructions(text) or reader.plain_name.suffix.lower() in (".txt", ".log")
        ):
            return reader.table(text)
        return reader.listing(text)

    def write(self, source: Source[Syntax], solved: Sequence[Solved], options: Options) -> str:
        """One packing alone is a CSV. Among several problems, it is a CSV in comments."""
        parts = []
        for each in solved:
            name = each.problem.name
            if name in source.syntax.inner:
                lines = kernel_statements(source.syntax.inner[name], each.answer)
            else:
                table = write_table(source.syntax.tables[name], each.answer)
                if len(solved) == 1:
                    return table
                lines = [comment(line) for line in (f"allocations of {name}", *table.splitlines())]
            parts.append("".join(f"{line}\n" for line in lines))
        return "\n".join(parts)

    def baselines(
        self, source: Source[Syntax], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        return {
            name: [Incumbent("migraphx", layout, detail="the offsets in the listing")]
            for name, layout in source.syntax.listed.items()
        }


class _Reader:
    def __init__(self, path: Path, options: Options) -> None:
        self._file = str(path)
        self._options = options
        self._syntax = Syntax()
        self._warnings: list[Diagnostic] = []
        self.plain_name = path.with_suffix("") if path.suffix.lower() == ".gz" else path
        self._capacity = self._number("capacity", least=0)
        self._alignment = self._number("alignment", least=1)
        if options.registers is not None:
            raise InputError(Location("--registers"), "buffers have none; use --capacity BYTES")

    def _number(self, name: str, least: int) -> int | None:
        value = self._options.settings.get(name)
        if value is None or (isinstance(value, int) and value >= least):
            return value
        raise InputError(Location(f"--{name}"), f"must be a whole number from {least}, not {value}")

    def table(self, text: str) -> Source[Syntax]:
        name, alignment = self.plain_name.stem, self._alignment or 1
        self._syntax.tables[name], buffers = read_table(text, self._file, alignment)
        return Source(
            (self._packing(name, buffers, alignment, Location(self._file)),), self._syntax
        )

    def _packing(
        self, name: str, buffers: Sequence[Buffer], alignment: int, location: Location
    ) -> Packing:
        # Sizes are padded as MIGraphX pads them, but only so far as loses no layout that fits.
        windows = (edge for buffer in buffers for gap in buffer.gaps for edge in gap.window)
        alignments = (buffer.alignment for buffer in buffers)
        granule = math.gcd(alignment, self._capacity or 0, *alignments, *windows)
        goal = Goal.EVICTED_BYTES if self._options.settings.get("evict") else Goal.HEIGHT
        return Packing(name, tuple(buffers), self._capacity, goal, granule, location)

    def listing(self, text: str) -> Source[Syntax]:
        after = self._options.settings.get("after")
        chosen = snapshots.choose(text, self._file, str(after) if after else None)
        problems, refusals = [], []
        for name, build in self._candidates(chosen):
            try:
                if self._options.function in (None, name) and (problem := build()):
                    problems.append(problem)
            except InputError as error:
                refusals.append(Refusal(name, error))
        assumptions = list(chosen.choices)
        if self._syntax.tables and not allocations.is_lowered(chosen.allocations):
            assumptions.append(_UNCOMPILED)
        if self._syntax.inner and not self._syntax.tables and self._capacity is not None:
            cause = "--capacity bounds a module's allocations, and has no effect on a kernel"
            self._warnings.append(Diagnostic(Location(self._file), cause))
        warnings = tuple(self._warnings)
        return Source(tuple(problems), self._syntax, tuple(refusals), warnings, tuple(assumptions))

    def _candidates(
        self, chosen: snapshots.Snapshots
    ) -> Iterator[tuple[str, Callable[[], Problem | None]]]:
        calls = kernels.fused_reductions(chosen.kernels)
        for name, call in calls.items():
            yield name, partial(self._kernel, chosen.kernels, call)
        for position, module in enumerate(allocations.storage_modules(chosen.allocations)):
            needed = self._options.function == module.name or not (calls or position)
            yield module.name, partial(self._module, chosen.allocations, module, needed)

    def _kernel(self, program: Program, call: Instruction) -> Ordering:
        kernel = kernels.generate(program, call)
        self._syntax.inner[kernel.module.name] = kernel
        if all(each.operator != "@return" for each in kernel.module.instructions.values()):
            cause = f"{kernel.module.name} has no @return; {_CUT_SHORT}"
            self._warnings.append(Diagnostic(kernel.module.location, cause))
        return kernel.ordering(bool(self._options.settings.get("keep_order")))

    def _module(self, program: Program, module: Module, needed: bool) -> Packing | None:
        """A module with nothing to decide is left out, unless it is `needed`."""
        found = allocations.find_allocations(program, module)
        if len(found.buffers) < 2 and not needed:
            return None
        alignment = self._alignment or found.alignment
        buffers = [replace(buffer, alignment=alignment) for buffer in found.buffers]
        self._syntax.tables[module.name] = table_of(buffers)
        if found.unused:
            cause = (
                f"no load reaches the last {found.unused:,} bytes of scratch memory; {_CUT_SHORT}"
            )
            self._warnings.append(Diagnostic(module.location, cause))
        elif found.listed:
            self._syntax.listed[module.name] = found.listed
        return self._packing(module.name, buffers, alignment, module.location)
