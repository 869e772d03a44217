"""Puts a `Wait` wherever code would read a register too soon after it is written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from minspill.ir.program.allocation import (
    Allocation,
    Edit,
    Gap,
    Load,
    Place,
    Recompute,
    Shuffle,
    Wait,
)
from minspill.ir.program.function import Block, Function
from minspill.solver.program.naming.errors import Unrealisable


@dataclass(eq=False, slots=True)
class _Point:
    """A piece of code, or a place between two."""

    emits: bool = False
    reads: frozenset[Place] = frozenset()  # only those that must not have just been written
    writes: frozenset[Place] = frozenset()
    edit: Edit | None = None
    price: tuple[int, bool] | None = None  # of a wait here, if one may go here
    following: list["_Point"] = field(default_factory=list)


def has_hazards(function: Function) -> bool:
    return function.machine.slow is not None or any(
        operand.settled
        for block in function.blocks
        for instruction in block.instructions
        for operand in instruction.operands
    )


def with_waits(function: Function, allocation: Allocation) -> Allocation:
    """The waits that it has are placed afresh. Raises `Unrealisable` if one has nowhere to go."""
    if not has_hazards(function):
        return allocation
    code = _Code(function, allocation)
    for writer in code.writers:
        while (between := _path_to_reader(writer)) is not None:
            prices = {point: point.price for point in between if point.price}
            if not prices:
                raise Unrealisable
            cheapest = min(reversed(prices), key=prices.__getitem__)
            cheapest.emits, cheapest.edit = True, Wait()
    edits = {gap: tuple(p.edit for p in points if p.edit) for gap, points in code.gaps.items()}
    return replace(allocation, edits={gap: each for gap, each in edits.items() if each})


def _path_to_reader(writer: _Point) -> list[_Point] | None:
    """What lies between a write and some read of it that no other code precedes."""
    previous = dict.fromkeys(writer.following, writer)
    pending = list(previous)
    while pending:
        point = pending.pop()
        if not point.emits:
            unseen = [each for each in point.following if each not in previous]
            previous.update(dict.fromkeys(unseen, point))
            pending += unseen
        elif not point.reads.isdisjoint(writer.writes):
            between = []
            while (point := previous[point]) is not writer:
                between.append(point)
            return between[::-1]
    return None


class _Code:
    """The allocated function as a graph of points."""

    def __init__(self, function: Function, allocation: Allocation) -> None:
        self.function, self.allocation, machine = function, allocation, function.machine
        self.slow = frozenset(machine.allowed(machine.slow) if machine.slow else ())
        self.gaps: dict[Gap, list[_Point]] = {}
        self.writers: list[_Point] = []
        entries = {block.name: _Point() for block in function.blocks}
        for block in function.blocks:
            body = [entries[block.name], *self.body(block)]
            chains = [body]
            for position, edge in enumerate(block.edges):
                gap = Gap(block.name, position, on_edge=True)
                points = self.gap(gap, edge.frequency) if edge.splittable else []
                chains.append([body[-1], *points, entries[edge.target]])
            for chain in chains:
                for point, following in pairwise(chain):
                    point.following.append(following)

    def body(self, block: Block) -> Iterator[_Point]:
        rows = self.allocation.operands[block.name]
        for position, is_open in enumerate(block.open_gaps()):
            if is_open:
                yield from self.gap(Gap(block.name, position), block.frequency)
            places = rows[position] if position < len(rows) else None
            if places is not None and not block.instructions[position].silent:
                placed = list(zip(block.instructions[position].operands, places, strict=True))
                fetched = ((o, at) for o, at in placed if o.reads and not o.blind)
                yield self.piece(
                    [at for o, at in fetched if o.settled or at in self.slow],
                    [at for o, at in placed if o.writes],
                )

    def gap(self, gap: Gap, frequency: int) -> list[_Point]:
        price = (frequency, gap.on_edge)
        self.gaps[gap] = points = [_Point(price=price)]
        for edit in self.allocation.edits.get(gap, ()):
            if not isinstance(edit, Wait):
                points += [self.inserted(edit), _Point(price=price)]
                points[-2].edit = edit
        return points

    def inserted(self, edit: Edit) -> _Point:
        match edit:
            case Recompute() if not self.function.recipe_named[edit.key].cost:
                return _Point()
            case Load() | Recompute():
                return self.piece((), [edit.register])
            case Shuffle(moves):
                real = [move for move in moves if move.source != move.target]
                sources = self.slow.intersection(move.source for move in real)
                return self.piece(sources, [move.target for move in real]) if real else _Point()
        return self.piece((), ())

    def piece(self, reads: Iterable[Place], writes: Iterable[Place]) -> _Point:
        overlapping = self.function.machine.overlapping
        written = (other for at in writes if isinstance(at, str) for other in overlapping[at])
        point = _Point(True, frozenset(reads), frozenset(written))
        if point.writes:
            self.writers.append(point)
        return point
