"""Liveness across atoms, which a tape may run in any order and any number of times."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from minspill.frontends.atoms.flow import Step, onward, steps_of
from minspill.frontends.atoms.liveness import Keys, Liveness
from minspill.frontends.atoms.program import Atom, Operand, Program, Storage
from minspill.ir.errors import InputError


class Read(NamedTuple):
    atom: Atom
    step: Step
    operand: Operand


def next_read(starts: Sequence[Step], cell: str) -> tuple[Step, Operand] | None:
    reads = ((step, operand) for step in onward(starts, cell) for operand in step.reads)
    return next((read for read in reads if read[1].cell == cell), None)


def operands(atom: Atom) -> Iterable[Operand]:
    for word in atom.words:
        yield from word.reads
        if word.write:
            yield word.write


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
        self._refuse_interleaving()
        homes = {}
        for symbol in self.carried.keys() & self.program.symbols.keys():
            users = {
                atom.phases
                for atom in self.steps
                if any(operand.cell == symbol for operand in operands(atom))
            }
            if len(users) == 1 and (phases := users.pop()):
                homes[symbol] = set(phases)
        return homes

    def _refuse_interleaving(self) -> None:
        phased = {atom.name: atom for atom in self.steps if atom.phases}
        for tape in self.program.tapes:
            finished = set()
            atoms = (phased[name] for name in tape if name in phased)
            for phases, run in groupby(atoms, key=lambda atom: atom.phases):
                if phases in finished:
                    atom = next(run)
                    raise InputError(
                        atom.location,
                        f"--separate-phases is unsafe here: tb_emit puts `{atom.name}` on a tape "
                        f"after another phase has interrupted `{phases[0]}`",
                    )
                finished.add(phases)
