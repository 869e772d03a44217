"""How much of each register file a function's live values would fill."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minspill.ir.program.function import Function, Instruction
from minspill.page.occupancy import Moment
from minspill.page.timeline import Panel, Step, changes


class _File(NamedTuple):
    """Classes that overlap, and the units that they cover."""

    classes: list[str]
    units: set[str]


def pressure_panels(function: Function, moments: Sequence[Moment]) -> Iterator[Panel]:
    machine, files = function.machine, _files(function)
    # A file of one unit is a flag or the like, and its curve says nothing.
    for file in [each for each in files if len(each.units) > 1] or files:
        steps = changes(_steps(function, file, moments))
        nested = any(len(machine.units[r]) > 1 for c in file.classes for r in machine.allowed(c))
        title = f"Pressure on {', '.join(file.classes)}" + ", in register units" * nested
        yield Panel(title=title, steps=steps)


def _files(function: Function) -> list[_File]:
    machine = function.machine
    files: list[_File] = []
    for name in Counter(value.register_class for value in function.values):
        merged = _File([name], {unit for r in machine.allowed(name) for unit in machine.units[r]})
        for other in [each for each in files if each.units & merged.units]:
            files.remove(other)
            merged = _File(other.classes + merged.classes, other.units | merged.units)
        files.append(merged)
    return files


def _steps(function: Function, file: _File, moments: Sequence[Moment]) -> Iterator[Step]:
    machine = function.machine
    class_widths = {
        name: min((len(machine.units[register]) for register in machine.allowed(name)), default=1)
        for name in file.classes
    }
    widths = {
        value.name: class_widths[value.register_class]
        for value in function.values
        if value.register_class in class_widths
    }

    def left_by(instruction: Instruction) -> int:
        """Its results may take what it clobbers."""
        lost = file.units & {unit for each in instruction.clobbers for unit in machine.units[each]}
        results = sum(widths.get(each.value, 0) for each in instruction.operands if each.writes)
        return len(file.units) - max(0, len(lost) - results)

    instructions = [each for block in function.blocks for each in block.instructions]
    for index, moment in enumerate(moments):
        contents = {held.content: widths[name] for name, held in moment.items() if name in widths}
        capacity = left_by(instructions[index // 2]) if index % 2 else len(file.units)
        yield Step(index / 2, sum(contents.values()), capacity)
