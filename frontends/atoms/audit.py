"""The fewest registers that each `RegUse_` struct needs."""

from minspill.frontends.atoms.analysis import Read, next_read
from minspill.frontends.atoms.conflicts import Conflicts
from minspill.frontends.atoms.flow import Step, onward, steps_of
from minspill.frontends.atoms.liveness import Liveness
from minspill.frontends.atoms.program import Program, RegUse, Slot, operands
from minspill.ir.graph.graph import ConflictGraph, Goal, Node


def used_slots(reg_use: RegUse) -> list[Slot]:
    cells = {operand.cell for operand in operands(reg_use.atom)}
    return [slot for slot in reg_use.slots if slot.cell in cells]


def _outputs(steps: list[Step]) -> set[str]:
    """A value that is written, never read and still there at the end is meant for another atom."""
    local = Liveness(steps)
    read = {step.word for step in steps for it in step.writes if it.cell in local.after[step]}
    return {
        written.cell
        for step in steps
        if step.word not in read
        for written in step.writes
        if step.yields or any(each.yields for each in onward(step.successors, written.cell))
    }


def audit_graph(name: str, reg_use: RegUse, program: Program) -> ConflictGraph:
    atom, slots = reg_use.atom, used_slots(reg_use)
    cells = {slot.cell for slot in slots}
    steps = steps_of(atom, program)
    inputs = {
        cell: Read(atom, *read)
        for cell in sorted(Liveness(steps).at_entry & cells)
        if (read := next_read(steps[:1], cell))
    }
    kept = {slot.cell for slot in slots if slot.constant}.union(inputs, _outputs(steps))
    conflicts = Conflicts(lambda first, second: first in cells and second in cells)
    conflicts.add_overlaps(Liveness(steps, frozenset(kept)), inputs)
    conflicts.add_carried(inputs)
    return ConflictGraph(
        name=name,
        registers=tuple(f"slot{index}" for index in range(len(reg_use.slots))),
        nodes=tuple(Node(slot.cell, spillable=False, location=atom.location) for slot in slots),
        edges=tuple(sorted(conflicts.evidence)),
        goal=Goal.FEWEST_REGISTERS,
        witnesses=conflicts.evidence,
        location=atom.location,
    )


def audited(program: Program) -> dict[str, RegUse]:
    """By the struct's name, with the atom's as well if several atoms take it."""
    structs = [reg_use.name for reg_use in program.reg_uses]
    return {
        each.name if structs.count(each.name) == 1 else f"{each.name}/{each.atom.name}": each
        for each in program.reg_uses
    }
