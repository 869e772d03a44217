"""What would let a kernel fit without RAM: fewer QPUs, fewer rows of its own, or fewer values."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from minspill.frontends.qpu.code import LANES
from minspill.frontends.qpu.log import FIRST_SCRATCH_ROWS
from minspill.frontends.qpu.lowering import Kernel
from minspill.frontends.qpu.machine import ACCUMULATORS, FILES, Kind, Room, machine
from minspill.frontends.qpu.setups import ROWS
from minspill.frontends.target import Change
from minspill.ir.program.function import Function, Instruction
from minspill.ir.program.liveness import liveness

_MARGINS = (0, 1, 2, 4)  # counting is a bound; spill code may need a little more room
_MOST_NAMED = 6


def repairs(kernel: Kernel, registers: int | None) -> Iterator[Change]:
    room = replace(kernel.room, tiers=tuple(name for name in kernel.room.tiers if name != "ram"))
    function = replace(kernel.function, machine=machine(room))
    crowds = _crowds(function, room, registers or len(ACCUMULATORS + FILES))
    needed = max((over for over, _ in crowds), default=0)
    if needed <= room.slots:
        advice = f"it fits on {_count(room.qpus, 'QPU')} without RAM, by {', '.join(room.tiers)}"
        yield Change("tiers", room.tiers, advice, function, spilling=True, sufficient=True)
    if "vpm" in room.tiers:
        yield from _more_slots(function, room, max(needed, room.slots + 1))
    for margin in _MARGINS:
        if cut := _to_cut(crowds, room.slots - margin):
            names = ", ".join(cut[:_MOST_NAMED]) + ", ..." * (len(cut) > _MOST_NAMED)
            advice = f"do without {_count(len(cut), 'value')} ({names}), and it needs no RAM"
            yield Change("cut", tuple(cut), advice, _without(function, set(cut)), spilling=True)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _more_slots(function: Function, room: Room, least: int) -> Iterator[Change]:
    for qpus in range(room.qpus - 1, 0, -1):
        changed = replace(room, qpus=qpus)
        if changed.slots >= least:
            advice = (
                f"run it on {_count(qpus, 'QPU')} (reqd_work_group_size, --qpus {qpus}): "
                f"that gives {_count(changed.slots, 'VPM slot')}, and it needs no RAM"
            )
            problem = replace(function, machine=machine(changed))
            yield Change("qpus", (str(qpus),), advice, problem, spilling=True)
    for slots in range(least, (ROWS - FIRST_SCRATCH_ROWS) // room.qpus + 1):
        changed = replace(room, free_rows=slots * room.qpus)
        own = ROWS - changed.free_rows
        advice = (
            f"let the kernel use {own} VPM rows, not {ROWS - room.free_rows}: "
            f"that gives {_count(slots, 'VPM slot')}, and it needs no RAM"
        )
        problem = replace(function, machine=machine(changed))
        yield Change("rows", (str(own),), advice, problem, spilling=True)


def _crowds(function: Function, room: Room, registers: int) -> list[tuple[int, list[str]]]:
    """Each point where registers and lanes fall short: by how many, and who fills a register."""
    instructions = [each for block in function.blocks for each in block.instructions]
    computed = {o.value for i in instructions if not i.recipe for o in i.operands if o.writes}
    kinds = {v.name: v.register_class for v in function.values if v.spillable}
    packable = (Kind.SPLAT, Kind.SCALAR) if "lanes" in room.tiers else ()
    small = {name for name in computed if kinds.get(name) in packable}
    whole = computed.intersection(kinds) - small
    live, crowds = liveness(function), []
    for block in function.blocks:
        for _, names in live.backwards(block):
            if len(names) >= registers - _MARGINS[-1]:
                large = whole & names
                crowds.append((len(large) - len(small & names) // -LANES - registers, [*large]))
    return crowds


def _to_cut(crowds: list[tuple[int, list[str]]], slots: int) -> list[str]:
    """Greedily, those that are live at the most points that are still too full."""
    cut: list[str] = []
    excess = [(over - slots, names) for over, names in crowds if over > slots]
    counts = Counter(name for _, names in excess for name in names)
    while excess and counts:
        cut.append(min(counts, key=lambda name: (-counts[name], name)))
        excess = [(over - (cut[-1] in names), names) for over, names in excess]
        counts.subtract(name for over, names in excess if not over for name in names)
        excess = [(over, names) for over, names in excess if over]
        counts = Counter({name: n for name, n in counts.items() if n > 0 and name not in cut})
    return cut


def _without(function: Function, names: set[str]) -> Function:
    def thinned(instruction: Instruction) -> Instruction:
        kept = tuple(each for each in instruction.operands if each.value not in names)
        return replace(instruction, operands=kept, recipe=instruction.recipe if kept else None)

    blocks = (replace(b, instructions=tuple(map(thinned, b.instructions))) for b in function.blocks)
    values = tuple(value for value in function.values if value.name not in names)
    return replace(function, values=values, blocks=tuple(blocks))
