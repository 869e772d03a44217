"""An allocated function as register code: what reads, writes and moves which register."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from minspill.ir.program.allocation import (
    Allocation,
    Edit,
    Gap,
    Load,
    Move,
    Place,
    Recompute,
    Shuffle,
    Store,
)
from minspill.ir.program.function import Access, Block, Edge, Function, Instruction, Operand
from minspill.ir.program.liveness import passed_on

_LONGEST_STRETCH = 48  # instructions between two joints

# For each register that will be read, a live name of its content. None where that is ambiguous.
Live = dict[str, str | None]


@dataclass(eq=False, slots=True)
class Operation:
    """An instruction, or a load, store or recomputation that stands as one."""

    gap: Gap
    instruction: Instruction
    places: list[Place]
    edit: Load | Store | Recompute | None = None


@dataclass(eq=False, slots=True)
class Joint:
    """A point where registers may be shuffled."""

    gap: Gap
    moves: dict[str, Move] = field(default_factory=dict)  # by target


@dataclass(eq=False, slots=True)
class Renaming:
    """Each key is a new name for its value."""

    earlier: Mapping[str, str | None]


Event = Operation | Joint | Renaming


class Listing:
    """The events of each block and edge. Every edge begins and ends with a joint."""

    def __init__(self, function: Function, allocation: Allocation) -> None:
        self.function, self.allocation = function, allocation
        self.order = function.reverse_postorder()
        self.critical = _critical_edges(function)
        self._merges = {self.edge(gap).target for gap in self.critical}
        self._forks = {gap.block for gap in self.critical}
        self.blocks = {block.name: list(self._block_events(block)) for block in self.order}
        self.edges = {gap: self._edge_events(gap) for b in self.order for gap in _exits(b)}

    def edge(self, gap: Gap) -> Edge:
        return self.function.block_named[gap.block].edges[gap.position]

    def is_split_by_moves(self, gap: Gap) -> bool:
        """Whether a move there would split an edge that other code does not."""
        return gap in self.critical and not any(isinstance(e, Operation) for e in self.edges[gap])

    def live_out(self) -> dict[str, Live]:
        live_in: dict[str, Live] = {block.name: {} for block in self.order}
        sources: dict[str, list[str]] = {name: [] for name in live_in}
        for gap in self.edges:
            sources[self.edge(gap).target].append(gap.block)
        live_out = {}
        pending = set(live_in)
        while pending:
            for block in reversed(self.order):
                if block.name not in pending:
                    continue
                pending.remove(block.name)
                live: Live = {}
                for gap, edge in zip(_exits(block), block.edges, strict=True):
                    live.update(_before(self.edges[gap], live_in[edge.target]))
                live_out[block.name] = live
                entering = _before(self.blocks[block.name], live)
                if len(entering) > len(live_in[block.name]):
                    pending.update(sources[block.name])
                live_in[block.name] = entering
        return live_out

    def allocation_now(self) -> Allocation:
        """The allocation, with the places and moves that the events now have."""
        operands = {name: list(places) for name, places in self.allocation.operands.items()}
        edits: dict[Gap, list[Edit]] = {}
        for events in (*self.blocks.values(), *self.edges.values()):
            for event in events:
                if isinstance(event, Operation):
                    if event.edit:
                        edit = replace(event.edit, register=str(event.places[0]))
                        edits.setdefault(event.gap, []).append(edit)
                    else:
                        operands[event.gap.block][event.gap.position] = tuple(event.places)
                elif isinstance(event, Joint) and event.moves:
                    edits.setdefault(event.gap, []).append(Shuffle(tuple(event.moves.values())))
        return replace(
            self.allocation,
            operands={name: tuple(places) for name, places in operands.items()},
            edits={gap: tuple(code) for gap, code in edits.items()},
        )

    def _block_events(self, block: Block) -> Iterator[Event]:
        joints = self._joint_positions(block)
        chosen = self.allocation.operands[block.name]
        for position in range(len(block.instructions) + 1):
            gap = Gap(block.name, position)
            if position in joints or gap in self.allocation.edits:
                events = self._gap_events(gap)
                if position in joints and not any(isinstance(each, Joint) for each in events):
                    stores = sum(isinstance(e, Store) for e in self.allocation.edits.get(gap, ()))
                    events.insert(stores, Joint(gap))
                yield from events
            if position < len(chosen):
                instruction, places = block.instructions[position], chosen[position]
                if places is not None:
                    yield Operation(gap, instruction, list(places))
                elif instruction.copy:
                    result, source = instruction.operands
                    yield Renaming({result.value: source.value})

    def _joint_positions(self, block: Block) -> set[int]:
        """Around each instruction that dictates a register, and beside each critical edge."""
        joints = set()
        last_open = None
        due = block.name in self._merges
        for position, is_open in enumerate(block.open_gaps()):
            if is_open:
                last_open = position
                if due or position % _LONGEST_STRETCH == _LONGEST_STRETCH - 1:
                    joints.add(position)
                due = False
            if position == len(block.instructions):
                dictates = block.name in self._forks
            else:
                instruction = block.instructions[position]
                dictates = bool(instruction.clobbers) or any(
                    each.within or each.tied is not None for each in instruction.operands
                )
                due = due or dictates
            if dictates and last_open is not None:
                joints.add(last_open)
        return joints

    def _edge_events(self, gap: Gap) -> list[Event]:
        events = self._gap_events(gap)
        if not events or not isinstance(events[0], Joint):
            events.insert(0, Joint(gap))
        if not isinstance(events[-1], Joint):
            events.append(Joint(gap))
        passed = {p: a for p, a in passed_on(self.function, self.edge(gap)).items() if p != a}
        # Code on an edge may name a parameter and mean either its old or its new content.
        return [Renaming(dict.fromkeys(passed)), *events, Renaming(passed)] if passed else events

    def _gap_events(self, gap: Gap) -> list[Event]:
        events: list[Event] = []
        for edit in self.allocation.edits.get(gap, ()):
            if isinstance(edit, Shuffle):
                events.append(Joint(gap, {move.target: move for move in edit.moves}))
            else:
                assert isinstance(edit, Load | Store | Recompute)
                operand = Operand(edit.value, Access.USE if isinstance(edit, Store) else Access.DEF)
                events.append(Operation(gap, Instruction("", (operand,)), [edit.register], edit))
        return events


def _exits(block: Block) -> list[Gap]:
    return [Gap(block.name, position, True) for position in range(len(block.edges))]


def _critical_edges(function: Function) -> set[Gap]:
    """Code on one of these needs a block of its own, and so a jump."""
    entries = Counter(edge.target for block in function.blocks for edge in block.edges)
    return {
        gap
        for block in function.blocks
        if len(block.edges) > 1
        for gap, edge in zip(_exits(block), block.edges, strict=True)
        if entries[edge.target] > 1
    }


def step_back(event: Event, live: Live) -> None:
    """Turn what is live after the event into what is live before it."""
    if isinstance(event, Operation):
        pairs = list(zip(event.instruction.operands, event.places, strict=True))
        for operand, place in pairs:
            if operand.access is Access.DEF and isinstance(place, str):
                live.pop(place, None)
        for operand, place in pairs:
            if operand.access is not Access.DEF and isinstance(place, str):
                live[place] = operand.value
    elif isinstance(event, Joint):
        wanted = [(move, live.pop(to)) for to, move in event.moves.items() if to in live]
        live.update((move.source, name or move.value) for move, name in wanted)
    else:
        for register, name in live.items():
            if name is not None and name in event.earlier:
                live[register] = event.earlier[name]


def _before(events: list[Event], after: Live) -> Live:
    live = dict(after)
    for event in reversed(events):
        step_back(event, live)
    return live
