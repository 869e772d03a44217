"""A conflict in the user's names and source lines."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from minspill.ir.errors import Location
from minspill.ir.graph.interference import interference_graph
from minspill.ir.program.allocation import Gap
from minspill.ir.program.cost import location_of
from minspill.ir.program.function import Function
from minspill.models.graph.instance import instance_of
from minspill.models.program.capacity import Load, add_resident
from minspill.models.program.flow import Flow
from minspill.models.program.pressure import Bank
from minspill.solver.graph.explain import cycle_of
from minspill.solver.kind import Conflict, Note
from minspill.solver.program.explain.conflict import Core
from minspill.solver.program.explain.crowds import Crowd, peaks
from minspill.solver.program.explain.references import References
from minspill.solver.program.explain.restriction import position_before
from minspill.solver.program.explain.rules import Cause, Rule, lost_states
from minspill.solver.program.heuristics.overflows import location_at
from minspill.solver.wording import counted, listed

_WRITES_SHOWN = 3
_SUMMARIES = {
    Cause.CLOBBER: "clobbers",
    Cause.FIXED: "fixed registers",
    Cause.TIED: "ties",
    Cause.EARLY: "early results",
    Cause.MEMORY: "memory operands",
    Cause.DISTINCT: "distinct operands",
    Cause.UNCONFIGURE: "lost configurations",
    Cause.GLUED: "places that take no code",
    Cause.EDGE: "edges that take no code",
    Cause.UNSPLIT: "values that keep one place",
    Cause.UNSPILLABLE: "values that may not spill",
    Cause.CAPACITY: "a full tier",
    Cause.STATE: "the state that spill code destroys",
    Cause.SLOW: "the wait after a write",
    Cause.SETTLED: "the wait after a write",
    Cause.PORT: "ports",
    Cause.NO_MOVES: "the lack of moves",
    Cause.SHAPES: "shapes",
}


class Worded(NamedTuple):
    statement: str
    advice: str
    location: Location | None


def describe(flow: Flow, core: Core, registers: int | None) -> Conflict:
    """`flow` is of the whole function, and `registers` is the user's limit on them."""
    names = [value.name for value in core.function.values]
    references = References(flow.function, names)
    notes = [Note(text, where) for text, _, where in (worded(core.function, r) for r in core.rules)]
    if crowd := core.crowd:
        step = crowd.flow.steps[crowd.limit.station // 2]
        message = _crowding(crowd, core.spilling)
        out = "the registers and the slots" if crowd.storage else "the registers"
        notes.insert(0, Note(f"{out} run out here", location_at(crowd.flow, crowd.limit)))
        notes += _survivors(crowd)
        # At an even station, the instruction has yet to read; at an odd one, it has written.
        after = position_before(step.block, step.position) + crowd.limit.station % 2
        lives = [n for name in names for n in references.around(name, step.block.name, after)]
    else:
        message = _entanglement(core, names)
        lives = [note for name in names for note in references.lives(name, _WRITES_SHOWN)]
    notes += [*_peak_notes(flow, core), *_machine_notes(core.function, registers), *lives]
    return Conflict(message, tuple(names), tuple(dict.fromkeys(notes)), core.minimal)


def _unit(bank: Bank) -> str:
    return "register" if set(bank.weights.values()) == {1} else "register unit"


def _peak_notes(flow: Flow, core: Core) -> Iterator[Note]:
    """A minimal conflict is always just over the limit, so say how far over the whole is."""
    for bank, limit, units in peaks(flow, spilling=core.spilling):
        tiers = ", even with its tiers full" * core.spilling
        text = f"the worst point for {bank.name}: {counted(units, _unit(bank))} short{tiers}"
        yield Note(text, location_at(flow, limit))


def _survivors(crowd: Crowd) -> Iterator[Note]:
    if crowd.limit.lost and crowd.room:
        machine, left = crowd.flow.machine, crowd.bank.units - crowd.limit.lost
        registers = dict.fromkeys(r for name in crowd.bank.weights for r in machine.allowed(name))
        spared = [name for name in registers if left.issuperset(machine.units[name])]
        if spared:
            yield Note(f"it leaves {listed(spared)}", location_at(crowd.flow, crowd.limit))


def worded(function: Function, rule: Rule) -> Worded:
    opcode, registers, location = "", "", None
    if rule.cause is Cause.EDGE:
        location = location_of(function, Gap(rule.block, rule.position, on_edge=True))
    elif rule.position >= 0:
        instruction = function.block_named[rule.block].instructions[rule.position]
        opcode, location = instruction.opcode, instruction.location
        registers = rule.within or listed(instruction.clobbers)
    elif rule.cause is Cause.CAPACITY:
        registers = counted(function.machine.tier_named[rule.subject].slots or 0, "value")
    elif rule.cause is Cause.STATE:
        registers = listed(lost_states(function.machine, rule.subject))
    elif rule.cause in (Cause.UNSPLIT, Cause.UNSPILLABLE):
        location = function.value_named[rule.subject].location
    at = f"at line {location.line}" if location and location.line else f"in {rule.block}"
    words = {"opcode": opcode, "registers": registers, "subject": rule.subject, "at": at}
    return Worded(rule.cause.statement.format(**words), rule.cause.advice.format(**words), location)


def _crowding(crowd: Crowd, spilling: bool) -> str:
    flow, bank, limit, units, _, storage = crowd
    count, need, room, unit = len(units), math.ceil(sum(units.values())), crowd.room, _unit(bank)
    values = f"{listed(list(units))} is" if count == 1 else f"{count} values are"
    state = "needed in registers" if spilling and not storage else "live"
    taking = "" if need == count else f" and take{'s' * (count == 1)} {counted(need, unit)}"
    slots = ""
    if storage and storage.packing:
        taking += f" even with {listed(list(storage.packing))} in use" * (need < count)
    if storage and storage.outside:
        have = "has" if len(storage.outside) == 1 else "have"
        slots = f", and {listed(list(storage.outside))} {have} {counted(storage.slots, 'slot')}"
    if limit.lost:
        opcode = flow.steps[limit.station // 2].instruction.opcode
        left = f"{room or 'none'} of the {counted(len(bank.units), unit)} of {bank.name}"
        return f"{values} {state} across {opcode}{taking}, but it preserves {left}{slots}"
    return f"{values} {state} at once{taking}, but {bank.name} has {counted(room, unit)}{slots}"


def _entanglement(core: Core, names: list[str]) -> str:
    causes = dict.fromkeys(rule.cause for rule in core.rules)
    if Cause.SHAPES in causes and (text := _shapes(core.function)):
        return text
    if len(names) == 1 and causes.keys() == {Cause.SHAPES, Cause.UNCONFIGURE}:
        return f"{names[0]} is live where the configuration is undone, which empties its register"
    if len(names) == 1 and causes.keys() == {Cause.MEMORY}:
        return f"{names[0]} has to be spilled, since an instruction takes it only from memory"
    if causes and causes.keys() <= {Cause.UNSPLIT, Cause.NO_MOVES, Cause.EDGE} and len(names) % 2:
        instance = instance_of(interference_graph(core.function))
        if instance.palette(range(len(names))).bit_count() == 2 and (cycle := cycle_of(instance)):
            return (
                f"{listed(cycle)} are live together in a cycle of odd length, "
                "so cannot alternate in 2 registers"
            )
    reasons = list(dict.fromkeys(_SUMMARIES[cause] for cause in causes))
    reasons += ["registers that overlap"] * any(_overlaps(core.function))
    because = f", because of {listed(reasons)}" if reasons else ""
    who = "has no register left" if len(names) == 1 else "cannot all have registers"
    return f"{listed(names)} {who}{because}"


def _shapes(function: Function) -> str | None:
    flow = Flow(function)
    peaks = {}
    for shape in flow.shapes:
        load = Load(flow)
        for strand in flow.strands:
            if strand.value.shape == shape:
                add_resident(flow, load, strand, 1, 1)
        peaks[shape] = max(load.totals())
    machine = function.machine
    room = len({r for v in function.values if v.shape for r in machine.allowed(v.register_class)})
    if sum(peaks.values()) <= room:
        return None
    shares = listed([f"{count} of shape {shape}" for shape, count in peaks.items()])
    return (
        f"one configuration cannot serve these values: it would need {shares}, "
        f"but there are {counted(room, 'register')}, and reconfiguring loses what is live"
    )


def _machine_notes(function: Function, limit: int | None) -> Iterator[Note]:
    why = "" if limit is None else f" under --registers {limit}"
    for name in dict.fromkeys(value.register_class for value in function.values):
        registers = function.machine.allowed(name)
        named = f": {listed(registers)}" if registers else ""
        yield Note(f"{name} has {counted(len(registers), 'register')}{why}{named}")
    yield from _overlaps(function)


def _overlaps(function: Function) -> Iterator[Note]:
    machine = function.machine
    classes = dict.fromkeys(value.register_class for value in function.values)
    used = dict.fromkeys(register for name in classes for register in machine.allowed(name))
    shown: set[str] = set()
    for register in sorted(used, key=lambda name: -len(machine.units[name])):
        others = [o for o in machine.overlapping[register] if o in used and o != register]
        if others and register not in shown:
            shown.update(others)
            yield Note(f"{register} overlaps {listed(others)}")
