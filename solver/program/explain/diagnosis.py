"""A conflict in the user's names and source lines."""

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
from minspill.solver.graph.explain import cycle_of
from minspill.solver.kind import Conflict, Note
from minspill.solver.program.explain.conflict import Core, Crowd
from minspill.solver.program.explain.references import References
from minspill.solver.program.explain.restriction import position_before
from minspill.solver.program.explain.rules import Cause, Rule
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
    Cause.PORT: "ports",
    Cause.NO_MOVES: "the lack of moves",
    Cause.SHAPES: "shapes",
}


class Worded(NamedTuple):
    statement: str
    advice: str
    location: Location | None


def describe(function: Function, core: Core) -> Conflict:
    names = [value.name for value in core.function.values]
    references = References(function, names)
    notes = [Note(text, where) for text, _, where in (worded(core.function, r) for r in core.rules)]
    if core.crowd:
        step = core.crowd.flow.steps[core.crowd.overflow.limit.station // 2]
        message = _crowding(core.crowd, core.spilling)
        here = Note("the registers run out here", location_of(core.function, _inside(step.gap)))
        position = position_before(step.block, step.position)
        # At an even station, the instruction has yet to read; at an odd one, it has written.
        after = position + core.crowd.overflow.limit.station % 2
        lives = [n for name in names for n in references.around(name, step.block.name, after)]
        notes = [here, *notes, *lives]
    else:
        message = _entanglement(core, names)
        notes += [note for name in names for note in references.lives(name, _WRITES_SHOWN)]
    notes += _machine_notes(core.function)
    return Conflict(message, tuple(names), tuple(dict.fromkeys(notes)), core.minimal)


def _inside(gap: Gap) -> Gap:
    return gap._replace(position=max(0, gap.position))


def worded(function: Function, rule: Rule) -> Worded:
    opcode, registers, location = "", "", None
    if rule.cause is Cause.EDGE:
        location = location_of(function, Gap(rule.block, rule.position, on_edge=True))
    elif rule.position >= 0:
        instruction = function.block_named[rule.block].instructions[rule.position]
        opcode, location = instruction.opcode, instruction.location
        registers = rule.within or listed(instruction.clobbers)
    elif rule.cause is Cause.CAPACITY:
        registers = counted(function.machine.tier_named[rule.subject].capacity or 0, "value")
    elif rule.cause in (Cause.UNSPLIT, Cause.UNSPILLABLE):
        location = function.value_named[rule.subject].location
    at = f"at line {location.line}" if location and location.line else f"in {rule.block}"
    words = {"opcode": opcode, "registers": registers, "subject": rule.subject, "at": at}
    return Worded(rule.cause.statement.format(**words), rule.cause.advice.format(**words), location)


def _crowding(crowd: Crowd, spilling: bool) -> str:
    flow, (bank, limit), units = crowd
    count, need, room = len(units), sum(units.values()), limit.free + len(limit.taxed)
    unit = "register" if set(bank.weights.values()) == {1} else "register unit"
    values = f"{listed(list(units))} is" if count == 1 else f"{count} values are"
    state = "needed in registers" if spilling else "live"
    taking = "" if need == count else f" and take{'s' * (count == 1)} {counted(need, unit)}"
    if limit.lost:
        opcode = flow.steps[limit.station // 2].instruction.opcode
        left = f"{room or 'none'} of the {counted(len(bank.units), unit)} of {bank.name}"
        return f"{values} {state} across {opcode}{taking}, but it preserves {left}"
    return f"{values} {state} at once{taking}, but {bank.name} has {counted(room, unit)}"


def _entanglement(core: Core, names: list[str]) -> str:
    causes = dict.fromkeys(rule.cause for rule in core.rules)
    if Cause.SHAPES in causes and (text := _shapes(core.function)):
        return text
    if causes and causes.keys() <= {Cause.UNSPLIT, Cause.NO_MOVES, Cause.EDGE} and len(names) % 2:
        instance = instance_of(interference_graph(core.function))
        if instance.palette(range(len(names))).bit_count() == 2 and (cycle := cycle_of(instance)):
            return (
                f"{listed(cycle)} are live together in a cycle of odd length, "
                "so cannot alternate in 2 registers"
            )
    reasons = [_SUMMARIES[cause] for cause in causes]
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


def _machine_notes(function: Function) -> Iterator[Note]:
    for name in dict.fromkeys(value.register_class for value in function.values):
        registers = function.machine.allowed(name)
        named = f": {listed(registers)}" if registers else ""
        yield Note(f"{name} has {counted(len(registers), 'register')}{named}")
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
