"""Liveness within one atom, with load delays."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from minspill.frontends.atoms.flow import Step
from minspill.frontends.atoms.program import Operand

Keys = frozenset[str]
NOTHING: Keys = frozenset()


class Overlap(NamedTuple):
    """`written` may not share a register with the cell `other`."""

    step: Step
    written: Operand
    other: str
    rival: Step | None = None  # if `other` is not live but written in the load's delay slot


class Liveness:
    def __init__(
        self,
        steps: Sequence[Step],
        at_exit: Keys = NOTHING,
        next_atoms: Sequence[Step] = (),
        key: Callable[[Operand], str] = attrgetter("cell"),
    ) -> None:
        """`next_atoms` are the steps that may follow a yield."""
        self.steps = steps
        self.next_atoms = next_atoms
        self.key = key
        self.before = dict.fromkeys(steps, NOTHING)
        self.after = dict.fromkeys(steps, NOTHING)
        changed = True
        while changed:
            changed = False
            for step in reversed(steps):
                leaving = at_exit if step.yields else NOTHING
                after = leaving.union(*(self.before[each] for each in step.successors))
                before = (after - self.ends(step)).union(map(key, step.reads))
                changed |= before != self.before[step]
                self.before[step], self.after[step] = before, after

    @property
    def at_entry(self) -> Keys:
        return self.before[self.steps[0]] if self.steps else NOTHING

    def delay_slots(self, load: Step) -> list[Step]:
        return [*load.successors, *(self.next_atoms if load.yields else ())]

    def early_readers(self, load: Step) -> list[Step]:
        """The delay slots of a load that read its target, and so see the old value."""
        return [
            slot
            for slot in self.delay_slots(load)
            if load.loads and self.key(load.loads) in map(self.key, slot.reads_early())
        ]

    def ends(self, step: Step) -> Keys:
        """What the step overwrites with no chance that the old value is seen again."""
        written = frozenset(map(self.key, step.writes))
        if step.loads and (self.early_readers(step) or self._cancelled(step, written)):
            return NOTHING
        return written

    def _cancelled(self, load: Step, target: Keys) -> bool:
        """A second load of the register may cancel the first, for its own delay slot to see."""
        return any(
            slot.loads and not slot.word.partial and self.key(slot.loads) in target
            for slot in load.successors
            if target <= self.before[slot]
        )

    def overlaps(self) -> Iterator[Overlap]:
        for step in self.steps:
            for written in step.writes:
                for other in sorted(self.after[step]):
                    yield Overlap(step, written, other)
        for step in self.steps:
            if step.loads:
                for slot in self.delay_slots(step):
                    for rival in slot.writes:
                        yield Overlap(step, step.loads, rival.cell, slot)
