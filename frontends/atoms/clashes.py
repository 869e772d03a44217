"""`phase_register_clash`: a fixed register is overwritten while it holds a value still needed.

A register's several names are taken for several values. Writing it under one name and reading it
under another is a common idiom, so a name counts only once something has been stored under it.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from minspill.frontends.atoms.analysis import Analysis, next_read
from minspill.frontends.atoms.flow import CALLEE, Step, onward, steps_of
from minspill.frontends.atoms.liveness import Liveness
from minspill.frontends.atoms.program import Atom, Flow, Operand, Program, Storage, operands
from minspill.frontends.atoms.registers import RESULTS, RUNTIME_PINS
from minspill.frontends.target import Diagnostic

_NAME = attrgetter("name")


def _written(atom: Atom) -> set[str]:
    return {word.write.name for word in atom.words if word.write}


def _clash(step: Step, written: Operand, victim: str) -> Diagnostic:
    action = "the call destroys" if step.is_callee else f"writing `{written.name}` overwrites"
    return Diagnostic(step.word.location, f"phase_register_clash: {action}{step.word.via} {victim}")


def _passing_through(analysis: Analysis) -> tuple[set[str], dict[Atom, set[str]]]:
    """The names that carry a value, and for each atom those that must outlive it.

    Unrelated tapes may reuse a register, so only a shared phase or a visible tape ties two atoms.
    """
    program = analysis.program
    stored = set(program.seen_by_c).union(RUNTIME_PINS, *map(_written, program.running))
    arriving = {read.operand.name for read in analysis.carried.values()}
    stored &= arriving.union(pin.name for pin in program.pins)
    needs = {
        atom: Liveness(steps, key=_NAME).at_entry & stored for atom, steps in analysis.steps.items()
    }
    carried = set().union(*needs.values())
    of_phase: dict[str, set[str]] = defaultdict(set)
    named: dict[str, list[Atom]] = defaultdict(list)
    for atom, names in needs.items():
        named[atom.name].append(atom)
        for phase in atom.phases:
            of_phase[phase] |= names
    outliving = {
        atom: (carried & set(RUNTIME_PINS)).union(*(of_phase[phase] for phase in atom.phases))
        for atom in needs
    }
    for tape in program.tapes:
        atoms = [named[name][0] for name in tape if len(named[name]) == 1]
        live: set[str] = set()
        for atom in reversed(atoms):
            outliving[atom] |= live
            live = (live - _written(atom)) | needs[atom]
    return carried, outliving


def _is_stored(name: str, step: Step, liveness: Liveness, carried: set[str]) -> bool:
    """Whether a value stored under `name` can reach the step."""
    writers = (each for each in liveness.steps if name in map(_NAME, each.writes))
    sources = [after for writer in writers for after in writer.successors]
    return name in carried or step in onward(sources)


def _between_names(analysis: Analysis) -> Iterator[Diagnostic]:
    carried, outliving = _passing_through(analysis)
    fixed = {
        operand.name: operand.cell
        for atom in analysis.steps
        for operand in operands(atom)
        if operand.storage is Storage.FIXED
    }
    for atom, steps in analysis.steps.items():
        liveness = Liveness(steps, frozenset(outliving[atom]), key=_NAME)
        for step, written, name, rival in liveness.overlaps():
            if rival or fixed.get(name) != written.cell or name == written.name:
                continue
            is_result = written.name == CALLEE and written.cell in RESULTS
            updates = not step.is_callee and written in step.reads
            if not is_result and not updates and _is_stored(name, step, liveness, carried):
                read = next_read(step.successors, written.cell)
                later = f"read at {read[0].word.location}" if read else "needed by another atom"
                yield _clash(step, written, f"`{name}` in {written.cell}, which is {later}")


def _by_components(liveness: Liveness) -> Iterator[Diagnostic]:
    """The atom sets a register and reads it later, but between them a component reuses it."""
    for setter in liveness.steps:
        value = setter.word.write
        if not value or value.storage is not Storage.FIXED or setter.word.origin:
            continue
        if any(value.cell in liveness.after[s] for s in liveness.steps if s.word is setter.word):
            continue
        later = list(onward(setter.successors))
        writer = next((step for step in later if value in step.writes), None)
        if writer is None or not writer.word.origin:
            continue
        for step in onward(writer.successors):
            if not step.word.origin and value in step.reads:
                victim = f"the value set at {setter.word.location} and read at {step.word.location}"
                yield _clash(writer, value, victim)
            if not step.word.origin and value in (*step.reads, *step.writes):
                break


def _between_arguments(atom: Atom, general: Atom, program: Program) -> Iterator[Diagnostic]:
    """A call gives one register to parameters, or hard-coded uses, that are needed together."""
    if any(word.flow is Flow.UNKNOWN for word in general.words):
        return
    given: dict[str, Operand] = {}
    for word, bound in zip(general.words, atom.words, strict=True):
        if word.write and bound.write:
            given[word.write.cell] = bound.write
        if len(word.reads) == len(bound.reads):  # a read of R_0 is not kept
            given |= zip((read.cell for read in word.reads), bound.reads, strict=True)
    for step, written, other, rival in Liveness(steps_of(general, program)).overlaps():
        mine, theirs = given.get(written.cell), given.get(other)
        shared = mine and theirs and mine.cell == theirs.cell and written.cell != other
        updates = any(read.cell == other for read in step.reads)
        if mine and shared and not (rival or updates or step.is_callee):
            victim = f"`{other}`, as a call of `{atom.name}` puts both in {mine.cell}"
            yield _clash(step, written, victim)


def clashes(analysis: Analysis) -> Iterator[Diagnostic]:
    yield from _between_names(analysis)
    for liveness in analysis.liveness.values():
        yield from _by_components(liveness)
    for atom in analysis.steps:
        if atom.general:
            yield from _between_arguments(atom, atom.general, analysis.program)
