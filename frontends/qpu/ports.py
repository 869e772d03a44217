"""Where each local of one instruction may be: `r` an accumulator, `a` file A, `b` file B."""

from minspill.frontends.qpu.code import (
    R4,
    READ_ON_EITHER,
    READ_SIDE,
    WRITE_SIDE,
    Half,
    Input,
    Line,
    Reg,
    Unreadable,
)
from minspill.frontends.qpu.legal import has_immediate

ANYWHERE = frozenset("rab")

Sides = dict[str, frozenset[str]]


def read_sides(line: Line) -> Sides:
    names = dict.fromkeys(each for each in line.inputs() if isinstance(each, str))
    unpacked = {half.unpacked for half in line.halves if half.unpack} - {R4}
    if len(unpacked) > 1 or any(_misreads(half, unpacked) for half in line.halves if unpacked):
        raise Unreadable("an unpack applies to all that is read from file A, which is one register")
    taken = ["b"] if has_immediate(line) else []
    either = 0
    for each in {each for each in line.inputs() if isinstance(each, Reg)}:
        if each.name in READ_SIDE or (each in unpacked and each.name in READ_ON_EITHER):
            taken.append(READ_SIDE.get(each.name, "a"))
        elif each.name in READ_ON_EITHER:
            either += 1
    spare = [side for side in "ba" if side not in taken]
    if len(set(taken)) < len(taken) or either > len(spare):
        raise Unreadable("this needs more read ports than there are")
    if len(names) > 1 or either == len(spare):  # otherwise they take the port that a local leaves
        taken += spare[:either]
    free = ANYWHERE.difference(taken)
    others = free - {"a"} if unpacked else free
    sides = {name: free & {"a"} if name in unpacked else others for name in names}
    for half in line.halves:
        for name in half.inputs if half.rotation is not None else ():
            if isinstance(name, str):
                sides[name] &= {"a" if half.in_quads else "r"}
    return sides


def _misreads(half: Half, unpacked: set[Input | None]) -> bool:
    if half.unpack:
        return len({each for each in half.inputs if isinstance(each, str)}) > 1
    return not unpacked.isdisjoint(half.inputs)


def write_sides(line: Line) -> Sides:
    """One ALU writes side A, and the other side B."""
    results = [half.result for half in line.halves]
    taken = [WRITE_SIDE.get(each.name) for each in results if isinstance(each, Reg)]
    if taken in (["a", "a"], ["b", "b"]):
        raise Unreadable("both results need the same side")
    free = ANYWHERE.difference(taken)
    sides = {}
    for half in line.halves:
        if isinstance(half.result, str):
            allowed = free & {"r"} if results.count(half.result) > 1 else free
            sides[half.result] = allowed & {"a"} if half.packs_in_file else allowed
    return sides
