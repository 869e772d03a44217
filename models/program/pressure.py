"""Counting: which sets of registers can run out, and how many registers each read needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from minspill.ir.program.function import Instruction
from minspill.models.program.flow import Flow, Strand


@dataclass(eq=False)
class Bank:
    """Register units that the values of some classes cannot leave."""

    name: str
    units: frozenset[str]
    weights: dict[str, int]  # the least units that a value takes, for each class inside


def banks(flow: Flow) -> list[Bank]:
    """One for each class that values have, and one for each union of classes that overlap."""
    machine = flow.machine
    names = sorted({strand.register_class.name for strand in flow.strands})
    units = {n: [machine.units[register] for register in machine.allowed(n)] for n in names}
    covered = {name: frozenset().union(*units[name]) for name in names}
    unions: list[frozenset[str]] = []
    for each in covered.values():
        joined = each.union(*(other for other in unions if other & each))
        unions = [*(other for other in unions if not other & each), joined]
    found = []
    for each in dict.fromkeys([*covered.values(), *unions]):
        weights = {n: min(map(len, units[n]), default=1) for n in names if covered[n] <= each}
        found.append(Bank("+".join(weights), each, weights))
    return found


def destroyed_units(flow: Flow, instruction: Instruction) -> frozenset[str]:
    return frozenset(u for name in instruction.clobbers for u in flow.machine.units[name])


def loses_shape(instruction: Instruction, shape: str | None) -> bool:
    return shape is not None and (instruction.unconfigures or shape in instruction.forgets)


class Need(NamedTuple):
    """What one step asks of a strand."""

    step: int
    copies: int  # how many registers must hold it; 0 if memory will do
    consumed: int  # how many of those the step overwrites


def needs(flow: Flow, strand: Strand) -> Iterator[Need]:
    for step, reads in groupby(strand.reads, key=lambda read: read.step):
        forced = [read for read in reads if flow.operand(read).memory is None]
        consumed = sum(flow.consumer(read) is not None for read in forced)
        copies = len(forced)
        if copies > 1 and not flow.steps[step].instruction.distinct:
            fixed = {flow.operand(read).within for read in forced} & flow.machine.units.keys()
            copies = max(1, consumed, len(fixed))
        yield Need(step, copies, consumed)


def demanded(flow: Flow, strand: Strand) -> list[tuple[int, int]]:
    """The stations at which a strand takes a register however it is spilled.

    A value is fetched before the run that reads it, and saved after the run that writes it.
    """
    ranges = [
        (max(strand.first, flow.run(read.step)[0]), 2 * read.step)
        for read in strand.reads
        if flow.operand(read).memory is None
    ]
    if strand.birth and strand.recipe is None and flow.operand(strand.birth).memory is None:
        ranges.append((strand.first, min(strand.last, flow.run(strand.birth.step)[1])))
    return merged(ranges)


def merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(high, result[-1][1]))
        else:
            result.append((low, high))
    return result
