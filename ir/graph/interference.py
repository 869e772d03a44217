"""The interference graph of a function whose values each keep one register or are spilled whole.

As in Chaitin's allocator, a spilled value leaves a short range at each reference, and an operand
that needs a particular register is copied to or from a short range that has it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from minspill.ir.graph.graph import ConflictGraph, Node
from minspill.ir.program.function import Block, Function, Instruction, Operand, Recipe, Value
from minspill.ir.program.liveness import Liveness, liveness, passed_on

_NOTHING = Instruction("")


@dataclass(slots=True)
class Range:
    """A value, or a short range that stands in for it."""

    value: Value
    whole: bool
    allowed: int  # a bit for each of `Interference.registers`
    # Event `n` reads at position `2n` and writes at `2n + 1`. These bound all that it is live at.
    first: int = 2**62
    last: int = -1
    neighbours: set[int] = field(default_factory=set)


@dataclass(slots=True)
class _Event:
    """An instruction or inserted code, by the ranges that it reads and writes."""

    reads: list[int] = field(default_factory=list)
    writes: list[int] = field(default_factory=list)
    early: list[int] = field(default_factory=list)
    source: dict[int, int] = field(default_factory=dict)  # for a result, the range that it copies
    instruction: Instruction = _NOTHING


class Interference:
    def __init__(self, function: Function, live: Liveness, spilled: Collection[str] = ()) -> None:
        self.function = function
        machine = function.machine
        listed = dict.fromkeys(name for each in machine.classes for name in each.registers)
        # Registers that cost something to use come last.
        self.registers = sorted(listed, key=lambda name: machine.register_named[name].first_use)
        bits = {name: 1 << position for position, name in enumerate(self.registers)}
        self._allowed = cache(lambda *named: sum(bits[name] for name in machine.allowed(*named)))
        self.overlapping = cache(
            lambda *names: sum({bits.get(o, 0) for n in names for o in machine.overlapping[n]})
        )
        kept = [value for value in function.values if value.name not in spilled]
        self.ranges = [Range(value, True, self._allowed(value.register_class)) for value in kept]
        self.number = {value.name: position for position, value in enumerate(kept)}
        self.copies: list[tuple[int, int, int]] = []  # frequency, result, source
        self._position = 0
        for block in function.reverse_postorder():
            self._walk(self._events(block, live), self._numbers(live.live_out[block.name]))
            self._note_arguments(block)
        for number, each in enumerate(self.ranges):
            each.neighbours.discard(number)
            for other in each.neighbours:
                self.ranges[other].neighbours.add(number)

    def _numbers(self, names: Collection[str]) -> list[int]:
        return sorted([self.number[name] for name in names if name in self.number])

    def _short(self, value: Value, within: str | None = None) -> int:
        self.ranges.append(Range(value, False, self._allowed(value.register_class, within)))
        return len(self.ranges) - 1

    def _events(self, block: Block, live: Liveness) -> list[_Event]:
        events = [_Event(writes=self._numbers(live.live_in[block.name] & {*block.parameters}))]
        gaps = block.open_gaps()
        starts = [at for at in range(len(block.instructions)) if not at or gaps[at]]
        for start, end in pairwise([*starts, len(block.instructions)]):
            before, after = _Event(), _Event()
            held: dict[tuple[str, str | None], int] = {}
            run = [self._event(each, before, after, held) for each in block.instructions[start:end]]
            events += [before] * bool(before.writes) + run + [after] * bool(after.reads)
        pairs = (pair for event in events for pair in event.source.items())
        self.copies += [(block.frequency, *pair) for pair in pairs]
        return events

    def _note_arguments(self, block: Block) -> None:
        number = self.number
        for edge in block.edges:
            self.copies += [
                (edge.frequency, number[parameter], number[argument])
                for parameter, argument in passed_on(self.function, edge).items()
                if parameter in number and argument in number
            ]

    def _event(
        self,
        instruction: Instruction,
        before: _Event,
        after: _Event,
        held: dict[tuple[str, str | None], int],
    ) -> _Event:
        """Adds to the code `before` and `after` its run, in which short ranges are `held`."""
        event, operands = _Event(instruction=instruction), instruction.operands
        if instruction.copy:
            return self._copy(event, *(self.function.value_named[o.value] for o in operands))
        places: dict[int, int] = {}
        for index, operand in sorted(enumerate(operands), key=lambda each: each[1].writes):
            own = self.number.get(operand.value)
            if (operand.memory and operand.memory.only) or (own is None and instruction.recipe):
                continue
            place = own if own is not None and self._suits(own, operand) else None
            if place is None:
                key = (operand.value, operand.within)
                place = held.get(key) if operand.reads else None
                if place is None:
                    held[key] = place = self._short(self.function.value_named[key[0]], key[1])
                    if operand.reads:
                        _transfer(before, own, place)
                if operand.writes:
                    _transfer(after, place, own)
            places[index] = place
            event.reads += [place] * operand.reads
            event.writes += [place] * operand.writes
            event.early += [place] * (operand.early or operand.tied is not None)
            if operand.tied in places:
                event.source[place] = places[operand.tied]
        return event

    def _copy(self, event: _Event, result: Value, source: Value) -> _Event:
        target, origin = self.number.get(result.name), self.number.get(source.name)
        if target is None and origin is None and result.group != source.group:
            target = self._short(result)
        _transfer(event, origin, target)
        return event

    def _suits(self, number: int, operand: Operand) -> bool:
        """Whether a value can be the operand itself. One that cannot be moved is confined to it."""
        each = self.ranges[number]
        if operand.within is None:
            return True
        if self.function.machine.class_named[each.value.register_class].moves:
            return False
        each.allowed &= self._allowed(each.value.register_class, operand.within)
        return True

    def _walk(self, events: list[_Event], leaving: list[int]) -> None:
        ranges, start = self.ranges, self._position
        self._position += 2 * len(events)
        live = set(leaving)
        self._reach(live, self._position - 1)
        for offset, event in reversed(list(enumerate(events))):
            live.update(event.writes)
            for number in event.writes:
                source = event.source.get(number)
                shares = source is not None and ranges[source].value.splittable
                others = live - {source} if shares and number not in event.early else live
                ranges[number].neighbours |= others
            for number in event.early:
                ranges[number].neighbours.update(set(event.reads) - {event.source.get(number)})
            live.difference_update(event.writes)
            self._destroy(event.instruction, live)
            live.update(event.reads)
            self._reach(event.writes, start + 2 * offset + 1)
            self._reach(event.reads, start + 2 * offset)
            self._reach([n for n in event.early if n not in event.source], start + 2 * offset)
        self._reach(live, start)

    def _destroy(self, instruction: Instruction, crossing: set[int]) -> None:
        if instruction.clobbers or instruction.unconfigures or instruction.forgets:
            spared = ~self.overlapping(*instruction.clobbers)
            for each in map(self.ranges.__getitem__, crossing):
                shape = each.value.shape
                lost = shape and (instruction.unconfigures or shape in instruction.forgets)
                each.allowed &= 0 if lost else spared

    def _reach(self, numbers: Collection[int], position: int) -> None:
        for each in map(self.ranges.__getitem__, numbers):
            if position < each.first:
                each.first = position
            if position > each.last:
                each.last = position


def _transfer(event: _Event, source: int | None, target: int | None) -> None:
    """None stands for memory."""
    event.reads += [] if source is None else [source]
    event.writes += [] if target is None else [target]
    if source is not None and target is not None:
        event.source[target] = source


def spill_costs(function: Function) -> dict[str, int | None]:
    """The price of keeping each value out of registers all its life; None if that cannot be."""
    reads = dict.fromkeys(function.value_named, 0)
    writes = dict(reads)
    recipes: dict[str, set[Recipe | None]] = {name: set() for name in reads}
    spoiled: set[str] = set()
    too_late: set[str] = set()  # written where no store can follow within the block
    for block in function.blocks:
        last_gap = max((at for at, is_open in enumerate(block.open_gaps()) if is_open), default=0)
        operands = (o for each in block.instructions[last_gap:] for o in each.operands)
        too_late.update(o.value for o in operands if o.writes and not o.memory)
        for parameter in block.parameters:
            recipes[parameter].add(None)
        for edge in block.edges:
            for parameter, argument in passed_on(function, edge).items():
                writes[parameter] += edge.frequency
                reads[argument] += edge.frequency
        for each in block.instructions:
            spoiled.update(each.spoils)
            for operand in each.operands:
                reads[operand.value] += block.frequency * operand.reads
                if operand.writes:
                    writes[operand.value] += block.frequency
                    recipes[operand.value].add(each.recipe)

    def prices(value: Value) -> Iterator[int]:
        name = value.name
        if (
            len(recipes[name]) == 1
            and (recipe := recipes[name].pop())
            and recipe.key not in spoiled
        ):
            yield reads[name] * recipe.cost
        for transfer in function.machine.class_named[value.register_class].transfers:
            if value.spillable and (value.splittable or name not in too_late):
                yield reads[name] * transfer.load + writes[name] * transfer.store

    return {value.name: min(prices(value), default=None) for value in function.values}


def interference_graph(function: Function) -> ConflictGraph:
    """A node for each value, weighted by its spill cost, with the registers that calls leave it.

    Aliasing, shapes and the registers that spill code needs are beyond what a graph can say.
    """
    found = Interference(function, liveness(function))
    costs = spill_costs(function)
    values = found.ranges[: len(function.values)]
    nodes = tuple(
        Node(
            each.value.name,
            costs[each.value.name] or 0,
            _spelt(found.registers, each.allowed),
            spillable=costs[each.value.name] is not None,
            location=each.value.location,
        )
        for each in values
    )
    reach = [found.overlapping(*function.machine.allowed(n.value.register_class)) for n in values]
    edges = tuple(
        (nodes[one].name, nodes[other].name)
        for one, each in enumerate(values)
        for other in sorted(each.neighbours)
        if one < other < len(values) and reach[one] & reach[other]
    )
    registers = tuple(found.registers)
    return ConflictGraph(function.name, registers, nodes, edges, location=function.location)


def _spelt(registers: Sequence[str], allowed: int) -> tuple[str, ...] | None:
    names = tuple(name for position, name in enumerate(registers) if allowed >> position & 1)
    return None if len(names) == len(registers) else names
