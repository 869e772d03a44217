"""Warnings about what liveness reveals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from minspill.frontends.atoms.analysis import Analysis
from minspill.frontends.atoms.conflicts import idle_pins
from minspill.frontends.atoms.flow import Step, onward
from minspill.frontends.atoms.liveness import Liveness
from minspill.frontends.atoms.program import Atom, Program, Storage, Word, operands
from minspill.frontends.target import Diagnostic


def findings(analysis: Analysis, pool: Sequence[str]) -> Iterator[Diagnostic]:
    program = analysis.program
    outlive = {
        *analysis.carried,
        *program.seen_by_c,
        *(pin.register for pin in program.pins if pin.name in program.seen_by_c),
    }
    for atom in program.running:
        slots = {each.cell for each in operands(atom) if each.storage is Storage.SLOT}
        liveness = Liveness(analysis.steps[atom], frozenset(outlive | slots), analysis.entries)
        yield from _reads_in_load_delay(liveness)
        yield from _unread_loads(liveness)
    yield from _unknown_scopes(program)
    yield from _carried_atom_symbols(analysis)
    yield from _run_time_registers(analysis)
    yield from _idle_pins(analysis, pool)


def _reads_in_load_delay(liveness: Liveness) -> Iterator[Diagnostic]:
    for load in liveness.steps:
        for slot in liveness.early_readers(load):
            assert load.loads
            yield Diagnostic(
                slot.word.location,
                f"load_delay_read: `{load.loads.name}` is read{slot.word.via} in the delay slot of "
                f"its load at {load.word.location}, so it still has its old value",
            )


def _unread_loads(liveness: Liveness) -> Iterator[Diagnostic]:
    loads: dict[Word, list[Step]] = defaultdict(list)  # a word in a branch slot is two steps
    for step in liveness.steps:
        if step.loads:
            loads[step.word].append(step)
    for word, steps in loads.items():
        assert word.write
        cell, name = word.write.cell, word.write.name
        if any(cell in liveness.after[step] for step in steps):
            continue
        later = list(onward(steps, cell))[len(steps) :]
        if any(step.returns for step in (*steps, *later)):
            continue  # C may read it
        writer = next((step for step in later if cell in (it.cell for it in step.writes)), None)
        fate = f"overwritten at {writer.word.location} before it is" if writer else "never"
        yield Diagnostic(
            word.location, f"unread_load: `{name}` is loaded{word.via} but {fate} read"
        )


def _unknown_scopes(program: Program) -> Iterator[Diagnostic]:
    for marker in program.markers:
        if marker.scope not in program.scopes:
            close = get_close_matches(marker.scope, sorted(program.scopes), n=1)
            yield Diagnostic(
                marker.location,
                f"unknown_scope: `{marker.scope}`, the scope of `{marker.symbol}`, names no atom "
                "or phase" + (f"; did you mean `{close[0]}`?" if close else ""),
            )


def _carried_atom_symbols(analysis: Analysis) -> Iterator[Diagnostic]:
    program = analysis.program
    shared = {marker.symbol for marker in program.markers if marker.kind == "phase"}
    shared |= program.seen_by_c.keys()
    written = {word.write.cell for atom in program.running for word in atom.words if word.write}
    for symbol, (atom, step, operand) in analysis.carried.items():
        if operand.storage is not Storage.SYMBOL or symbol in program.seen_by_c:
            continue
        if symbol not in written:
            message = f"unset_symbol: `{atom.name}` reads `{symbol}`, which nothing writes"
            yield Diagnostic(step.word.location, message)
        elif symbol not in shared and not atom.fragment:
            yield Diagnostic(
                step.word.location,
                f"carried_atom_symbol: `{atom.name}` can read `{symbol}` before writing it, so "
                "its register is kept across all atoms",
            )


def _run_time_registers(analysis: Analysis) -> Iterator[Diagnostic]:
    """C cannot avoid a symbol's register unless it names the symbol."""
    program = analysis.program
    exposed: dict[str, Atom] = {}
    for atom, liveness in analysis.liveness.items():
        for overlap in liveness.overlaps():
            telling = atom.called or overlap.other not in exposed
            if overlap.written.storage is Storage.SLOT and telling:
                exposed[overlap.other] = atom
    for symbol, marker in program.symbols.items():
        if symbol in exposed and symbol not in program.seen_by_c:
            yield Diagnostic(
                marker.location,
                f"run_time_register: `{symbol}` may be live while `{exposed[symbol].name}` writes "
                f"a register that C chooses at run time; keep C's allocator off `{symbol}`",
            )


def _idle_pins(analysis: Analysis, pool: Sequence[str]) -> Iterator[Diagnostic]:
    pins = defaultdict(list)
    for pin in idle_pins(analysis):
        if pin.register in pool:
            pins[pin.register].append(pin)
    for register, (first, *others) in pins.items():
        names = ", ".join(f"`{pin.name}`" for pin in (first, *others))
        yield Diagnostic(
            first.location,
            f"idle_pin: {register} is pinned as {names} but carries nothing into any atom; "
            "without atom_reg it would be free for auto symbols",
        )
