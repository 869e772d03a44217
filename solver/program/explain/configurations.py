"""Why one configuration of shapes cannot serve a region, whether or not anything must spill."""

from collections.abc import Iterator
from dataclasses import replace

from minspill.ir.errors import Location
from minspill.ir.program.cost import location_of
from minspill.ir.walks import reachable
from minspill.models.program.capacity import Load, add_resident
from minspill.models.program.flow import Flow
from minspill.solver.kind import Conflict, Explanation, Note
from minspill.solver.wording import counted

HEADLINE = "one configuration cannot serve"


def with_shortfall(explanation: Explanation, flow: Flow) -> Explanation:
    """Adds the region that lacks most registers: as the conflict if all fits, else as a note."""
    conflict, found = explanation.conflict, _shortfall(flow) if flow.shapes[1:] else None
    if found and explanation.fits:
        advice = Note("it fits without spilling only by reconfiguring")
        return replace(explanation, conflict=replace(found, notes=(*found.notes, advice)))
    if found and conflict and not conflict.message.startswith(HEADLINE):
        notes = (*conflict.notes, Note(f"besides, {found.message}"))
        return replace(explanation, conflict=replace(conflict, notes=notes))
    return explanation


def _shortfall(flow: Flow) -> Conflict | None:
    loads = {shape: Load(flow) for shape in flow.shapes}
    for strand in flow.strands:
        if strand.value.shape:
            add_resident(flow, loads[strand.value.shape], strand, 1, 1)
    totals = {shape: load.totals() for shape, load in loads.items()}

    def peaks(stations: list[int]) -> list[tuple[str, int, int]]:
        fullest = ((shape, max(stations, key=each.__getitem__)) for shape, each in totals.items())
        return [(shape, totals[shape][at], at) for shape, at in fullest if totals[shape][at]]

    worst = max(map(peaks, _regions(flow)), key=lambda each: sum(count for _, count, _ in each))
    room = len({r for name, _ in flow.shaped_classes for r in flow.machine.allowed(name)})
    if len(worst) < 2 or sum(count for _, count, _ in worst) <= room:
        return None
    notes = tuple(
        Note(f"{counted(count, 'register')} of shape {shape} in use here", _where(flow, station))
        for shape, count, station in sorted(worst, key=lambda peak: peak[2])
    )
    lines = [note.location.line for note in notes if note.location and note.location.line]
    region = f"lines {min(lines)} to {max(lines)}" if lines else "one region"
    shares = ", ".join(f"{count} of shape {shape}" for shape, count, _ in worst)
    message = f"{HEADLINE} {region}: it would need {shares}, but there are "
    return Conflict(message + counted(room, "register"), (), notes, minimal=False)


def _where(flow: Flow, station: int) -> Location:
    step = flow.steps[station // 2]
    return step.block.location if step.position < 0 else location_of(flow.function, step.gap)


def _regions(flow: Flow) -> Iterator[list[int]]:
    """The stations reached from the entry, or from a loss of shapes, before the next such loss."""
    losses = {
        2 * number
        for number, step in enumerate(flow.steps)
        if step.instruction.unconfigures or step.instruction.forgets
    }
    following = [[station + 1] for station in range(2 * len(flow.steps))]
    for station in (*losses, *(2 * stretch.exit + 1 for stretch in flow.stretches)):
        following[station] = []
    for crossing in flow.crossings:
        following[2 * crossing.source.exit + 1].append(2 * crossing.target.entry)
    for start in (0, *(station + 1 for station in sorted(losses))):
        yield sorted(reachable([start], following.__getitem__))
