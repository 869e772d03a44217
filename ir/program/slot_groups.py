"""Which values may hand a spill slot to one another.

A copy or block argument whose two names are never both live with different contents needs no
code while it is in memory. Such names are joined into groups, hottest first.
"""

from dataclasses import replace

from minspill.ir.errors import InputError
from minspill.ir.program.function import Function
from minspill.ir.program.liveness import Liveness, passed_on


def with_slot_groups(function: Function, live: Liveness) -> Function:
    """Group the values that name no group themselves, and refuse a given group that overlaps."""
    named = function.value_named
    pairs = [
        (one, other)
        for _, one, other in sorted(_related(function), key=lambda pair: -pair[0])
        if all(named[name].slot is None and named[name].spillable for name in (one, other))
    ]
    given = {value.slot for value in function.values if value.slot is not None}
    declared = [value for value in function.values if value.group in given]
    conflicts = _conflicts(
        function, live, {n for p in pairs for n in p} | {v.name for v in declared}
    )
    for value in declared:
        for other in sorted(conflicts[value.name]):
            if named[other].group == value.group:
                cause = f"{value.name} and {other} are live together, so cannot share a slot"
                raise InputError(value.location, cause)

    members = {name: [name] for pair in pairs for name in pair if name not in given}
    clashes = {name: conflicts[name] for name in members}  # of a group, under its first member
    for one, other in pairs:
        if one in given or other in given or members[one] is members[other]:
            continue
        small, large = sorted((members[one], members[other]), key=len)
        if clashes[large[0]].isdisjoint(small):
            clashes[large[0]] |= clashes[small[0]]
            large += small
            members.update(dict.fromkeys(small, large))
    labels: dict[str, str] = {}
    values = (
        replace(value, slot=labels.setdefault(members[value.name][0], value.name))
        if len(members.get(value.name, ())) > 1
        else value
        for value in function.values
    )
    return replace(function, values=tuple(values))


def _related(function: Function) -> list[tuple[int, str, str]]:
    related = []
    for block in function.blocks:
        for edge in block.edges:
            related += [(edge.frequency, *pair) for pair in passed_on(function, edge).items()]
        for each in block.instructions:
            if function.shares(each):
                related.append((block.frequency, each.operands[0].value, each.operands[1].value))
    return related


def _conflicts(function: Function, live: Liveness, names: set[str]) -> dict[str, set[str]]:
    conflicts: dict[str, set[str]] = {name: set() for name in names}

    def record(written: str, others: set[str], source: str | None = None) -> None:
        for other in others & names:
            if other not in (written, source):
                conflicts[written].add(other)
                conflicts[other].add(written)

    for block in function.blocks if names else ():
        for parameter in live.live_in[block.name].intersection(block.parameters) & names:
            record(parameter, live.live_in[block.name])
        for instruction, after in live.backwards(block):
            for operand in instruction.operands:
                if operand.writes and operand.value in names:
                    source = instruction.operands[1].value if function.shares(instruction) else None
                    record(operand.value, after, source)
    return conflicts
