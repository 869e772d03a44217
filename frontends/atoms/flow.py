"""The order in which an atom's words can run.

The R3000 has two program counters: the word that runs now and the word that runs next. A branch
changes only the one after those, which is all that a branch delay slot is. So a step is a pair of
counters, and the word in a slot is one step for each way that its branch can go.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from minspill.frontends.atoms.program import Atom, Flow, Operand, Program, Storage, Word
from minspill.frontends.atoms.registers import CALLER_SAVED, NEXT_ATOM, RETURN_ADDRESS
from minspill.ir.errors import InputError
from minspill.ir.walks import reachable

CALLEE = "the callee"
_DESTROYED = tuple(Operand(Storage.FIXED, register, CALLEE) for register in CALLER_SAVED)


@dataclass(eq=False)
class Step:
    word: Word
    reads: tuple[Operand, ...]
    writes: tuple[Operand, ...]
    is_callee: bool = False  # all that a called function does; `word` is the call
    successors: list["Step"] = field(default_factory=list)
    yields: bool = False  # another atom may run next
    returns: bool = False  # the tape ends, and C runs next

    @property
    def loads(self) -> Operand | None:
        return self.word.write if self.word.delayed else None

    def reads_early(self) -> tuple[Operand, ...]:
        """The reads that do not see a load made by the step before."""
        if self.is_callee:
            return ()
        merges = self.word.partial and self.reads[-1:] == self.writes
        return self.reads[:-1] if merges else self.reads


class _Callee(NamedTuple):
    call: int
    resume: int


_Counter = int | _Callee | Literal["next atom", "host"]


def _destinations(atom: Atom, index: int, program: Program) -> list[_Counter | None]:
    """Where the word sends the second counter. None lets it advance."""
    word = atom.words[index]
    match word.flow:
        case Flow.BRANCH:
            return [None, word.target]
        case Flow.JUMP:
            return [word.target]
        case Flow.CALL:
            return [_Callee(index, index + 2)]
        case Flow.LEAVE:
            through_ra = any(operand.cell == RETURN_ADDRESS for operand in word.reads)
            returns = through_ra and program.runtime.get(NEXT_ATOM) != RETURN_ADDRESS
            return ["host"] if returns else ["next atom", *atom.indirect]
        case Flow.UNKNOWN:
            raise InputError(word.location, word.fault)
    return [None]


def _after(counter: _Counter) -> _Counter:
    if isinstance(counter, _Callee):
        return counter.resume
    return counter + 1 if isinstance(counter, int) else counter


def _step(atom: Atom, counter: int | _Callee) -> Step:
    if isinstance(counter, int):
        word = atom.words[counter]
        return Step(word, word.reads, (word.write,) if word.write else ())
    # The BIOS takes arguments in other registers than A0-A3, so all that was set may be one.
    before = atom.words[: counter.resume]
    written = (word.write for word in before if word.write and word.write.cell in CALLER_SAVED)
    passed = {operand.cell: operand._replace(name=CALLEE) for operand in written}
    return Step(atom.words[counter.call], tuple(passed.values()), _DESTROYED, is_callee=True)


def _moves(
    atom: Atom, now: int | _Callee, then: _Counter, program: Program
) -> Iterator[tuple[_Counter, _Counter]]:
    if isinstance(now, _Callee):
        yield then, _after(then)
    elif atom.words[now].flow is Flow.TRAP:
        yield _Callee(now, now + 1), then
    else:
        for destination in _destinations(atom, now, program):
            yield then, _after(then) if destination is None else destination


def steps_of(atom: Atom, program: Program) -> list[Step]:
    """The steps that can be reached, the entry first."""
    if not atom.words:
        return []
    pending: list[tuple[int | _Callee, _Counter]] = [(0, 1)]
    steps = {pending[0]: _step(atom, 0)}
    for state in pending:
        step = steps[state]
        for now, then in _moves(atom, *state, program):
            if isinstance(now, str) or (isinstance(now, int) and now >= len(atom.words)):
                step.yields |= now != "host"
                step.returns |= now == "host"
                continue
            if (now, then) not in steps:
                steps[now, then] = _step(atom, now)
                pending.append((now, then))
            step.successors.append(steps[now, then])
    return list(steps.values())


def onward(starts: Sequence[Step], stop: str | None = None) -> Iterator[Step]:
    """These steps and those after them, nearest first, going past no write of the cell `stop`."""

    def following(step: Step) -> Sequence[Step]:
        goes_on = step.loads or all(operand.cell != stop for operand in step.writes)
        return step.successors if goes_on else ()

    return reachable(starts, following)
