"""Liveness across atoms, which a tape may run in any order and any number of times."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from minspill.frontends.atoms.flow import Step, onward, steps_of
from minspill.frontends.atoms.liveness import NOTHING, Keys, Liveness
from minspill.frontends.atoms.program import Atom, Operand, Program, Storage, operands
from minspill.ir.errors import InputError


class Read(NamedTuple):
    atom: Atom
    step: Step
    operand: Operand


def next_read(starts: Sequence[Step], cell: str) -> tuple[Step, Operand] | None:
    reads = ((step, operand) for step in onward(starts, cell) for operand in step.reads)
    return next((read for read in reads if read[1].cell == cell), None)


class Analysis:
    def __init__(self, program: Program, separate_phases: bool = False) -> None:
        self.program = program
        self.separate_phases = separate_phases
        self.steps = {atom: steps_of(atom, program) for atom in program.running}
        self.entries = [steps[0] for steps in self.steps.values() if steps]
        # What some atom can read before it writes it, with one such read.
        self.carried: dict[str, Read] = {}
        for atom, steps in self.steps.items():
            for cell in sorted(Liveness(steps).at_entry - self.carried.keys()):
                read = next_read(steps[:1], cell)
                if read and read[1].storage is not Storage.SLOT:
                    self.carried[cell] = Read(atom, *read)
        self.homes = self._homes() if separate_phases else {}
        self.liveness = {
            atom: Liveness(steps, self.live_at_exit(atom), self.entries)
            for atom, steps in self.steps.items()
        }

    def live_at_exit(self, atom: Atom) -> Keys:
        return frozenset(
            cell
            for cell in self.carried
            if cell not in self.homes or not atom.phases or self.homes[cell] & set(atom.phases)
        )

    def _homes(self) -> dict[str, set[str]]:
        """The phase of each carried symbol that only one phase's atoms mention."""
        homes = {}
        for symbol in self.carried.keys() & self.program.symbols.keys():
            users = {
                atom.phases
                for atom in self.steps
                if any(operand.cell == symbol for operand in operands(atom))
            }
            if len(users) == 1 and (phases := users.pop()):
                homes[symbol] = set(phases)
        self._refuse_interleaving(homes.keys() - self.program.seen_by_c.keys())
        return homes

    def _refuse_interleaving(self, shared: set[str]) -> None:
        """A phase may start afresh after another, but not resume with a value that it left."""
        phased = {atom.name: atom for atom in self.steps if atom.phases}
        for tape in (*self.program.tapes, *(2 * body for body in self.program.loops)):
            finished = set()
            atoms = (phased[name] for name in tape if name in phased)
            for phases, group in groupby(atoms, key=lambda atom: atom.phases):
                run = list(group)
                if phases in finished and (needed := self._needs(run) & shared):
                    atom, symbol = run[0], min(needed)
                    raise InputError(
                        atom.location,
                        f"--separate-phases is unsafe here: tb_emit puts `{atom.name}` on a tape "
                        f"after another phase has interrupted `{phases[0]}` with `{symbol}` live",
                    )
                finished.add(phases)

    def _needs(self, run: Sequence[Atom]) -> Keys:
        """What these atoms, in this order, can read before they write it."""
        live = NOTHING
        for atom in reversed(run):
            live = Liveness(self.steps[atom], live).at_entry
        return live
