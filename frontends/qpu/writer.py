"""An allocation as straight QPU code: registers for locals, and all that is inserted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from minspill.frontends.qpu import spills
from minspill.frontends.qpu.code import (
    DELAY_SLOTS,
    R5,
    R5_ALL,
    R5_QUAD,
    Address,
    Branch,
    Half,
    Input,
    Line,
    Reg,
)
from minspill.frontends.qpu.flow import Piece
from minspill.frontends.qpu.lowering import Kernel
from minspill.frontends.qpu.machine import FILES, Kind, State
from minspill.frontends.qpu.shuffles import shuffle
from minspill.ir.program.allocation import (
    Allocation,
    Edit,
    Gap,
    Load,
    Place,
    Recompute,
    Shuffle,
    Store,
)
from minspill.ir.program.function import Function, Instruction
from minspill.ir.program.states import States

_SLOW = frozenset(map(Reg, FILES))


class Label(NamedTuple):
    name: str


class Placed(NamedTuple):
    line: Line
    why: str = ""  # for inserted code, what it is for; otherwise the locals that it writes


Item = Label | Placed


@dataclass(frozen=True)
class Writer:
    kernel: Kernel
    function: Function  # as prepared
    allocation: Allocation

    @cached_property
    def code(self) -> list[Item]:
        blocks = (item for piece in self.kernel.pieces for item in self._piece(piece))
        return list(_padded([*blocks, *self._detours()]))

    @property
    def size(self) -> int:
        return sum(isinstance(item, Placed) for item in self.code)

    @cached_property
    def buffer_bytes(self) -> int:
        numbers = (slot.number for slot in self.allocation.slots() if slot.tier == "ram")
        return (max(numbers, default=-1) + 1) * spills.SLOT_BYTES

    @cached_property
    def _states(self) -> States:
        return States(self.function)

    @cached_property
    def _ways_in(self) -> dict[str, list[Gap]]:
        ways: dict[str, list[Gap]] = {block.name: [] for block in self.function.blocks}
        for block in self.function.blocks:
            for index, edge in enumerate(block.edges):
                ways[edge.target].append(Gap(block.name, index, on_edge=True))
        return ways

    @cached_property
    def _detoured(self) -> dict[tuple[object, str], Gap]:
        """Branches that must jump to their edge's code, by what holds their target, and that."""
        found: dict[tuple[object, str], Gap] = {}
        for piece in self.kernel.pieces:
            for index, target in enumerate(piece.taken):
                gap = Gap(piece.name, index, on_edge=True)
                critical = len(piece.successors) > 1 and len(self._ways_in[target]) > 1
                if critical and piece.branch and any(self._gap(gap)):
                    computed = not isinstance(piece.branch.target, Address)
                    found[piece.branch.target if computed else (piece.name,), target] = gap
        return found

    def _address(self, holder: object, label: str) -> Address:
        gap = self._detoured.get((holder, label))
        return Address(_detour_name(gap) if gap else label)

    def _detours(self) -> Iterator[Item]:
        for (_, target), gap in self._detoured.items():
            yield Label(_detour_name(gap))
            yield from self._gap(gap)
            yield from _with_delay_slots(Placed(Line(branch=Branch(Address(target)))))

    def _piece(self, piece: Piece) -> Iterator[Item]:
        yield Label(piece.name)
        named = self.function.block_named
        for gap in self._ways_in[piece.name] if len(self._ways_in[piece.name]) == 1 else ():
            if len(named[gap.block].edges) > 1:
                yield from self._gap(gap)
        last = Gap(piece.name, len(piece.successors) - 1, on_edge=True)
        sole = len(piece.successors) == 1
        instructions = named[piece.name].instructions
        for position, step in enumerate(self.kernel.steps[piece.name]):
            yield from self._gap(Gap(piece.name, position))
            places = self.allocation.operands[piece.name][position]
            if step.line is None or places is None:
                continue
            placed = self._line(piece, step.line, instructions[position], places)
            if step.line.branch is None:
                yield placed
            else:
                yield from self._gap(last) if sole else ()
                yield from _with_delay_slots(placed)
            if step is self.kernel.last_parameter and self.buffer_bytes:
                lines = spills.find_buffer(Reg(self.function.machine.tier_named["ram"].hosts[0]))
                yield from (Placed(line, "the address of the RAM buffer") for line in lines)
        if piece.branch is None:
            yield from self._gap(Gap(piece.name, len(instructions)))
            yield from self._gap(last) if sole else ()
        elif piece.following and len(self._ways_in[piece.following]) > 1:
            yield from self._gap(last)

    def _line(
        self, piece: Piece, line: Line, instruction: Instruction, places: Sequence[Place]
    ) -> Placed:
        pairs = list(zip(instruction.operands, places, strict=True))
        reads = {operand.value: Reg(str(place)) for operand, place in pairs if operand.reads}
        writes = {operand.value: Reg(str(place)) for operand, place in pairs if operand.writes}

        def source(each: Input, half: Half) -> Input:
            if isinstance(each, Address):
                return self._address(half.result, each.label)
            return reads[each] if isinstance(each, str) else each

        halves = tuple(
            replace(
                half,
                result=writes[half.result] if isinstance(half.result, str) else half.result,
                inputs=tuple(source(each, half) for each in half.inputs),
            )
            for half in line.halves
        )
        branch = line.branch
        if branch and isinstance(branch.target, Address):
            branch = replace(branch, target=self._address((piece.name,), branch.target.label))
        elif branch:
            branch = replace(branch, target=reads[str(branch.target)])
        results = dict.fromkeys(h.result for h in line.halves if isinstance(h.result, str))
        return Placed(replace(line, halves=halves, branch=branch), " ".join(results))

    def _gap(self, gap: Gap) -> Iterator[Placed]:
        for edit in self.allocation.edits.get(gap, ()):
            why, lines = self._edit(edit, gap)
            yield from (Placed(line, why) for line in lines)

    def _edit(self, edit: Edit, gap: Gap) -> tuple[str, Iterable[Line]]:
        """A `Wait` gives nothing: `_padded` sees which nops the real code needs."""
        match edit:
            case Shuffle(moves):
                return "move " + " ".join(each.value for each in moves), shuffle(moves)
            case Recompute(value, key, register) if key in self.kernel.constants:
                line = self.kernel.constants[key]
                half = replace(line.halves[0], result=Reg(register))
                return f"recompute {value}", [replace(line, halves=(half,))]
            case Load() | Store():
                verb = (
                    f"load {edit.value} from"
                    if isinstance(edit, Load)
                    else f"store {edit.value} to"
                )
                return f"{verb} {edit.slot}", self._transfer(edit, gap)
        return "", ()

    def _transfer(self, edit: Load | Store, gap: Gap) -> list[Line]:
        room, tier = self.kernel.room, self.function.machine.tier_named[edit.slot.tier]
        host, register = Reg(tier.host(edit.slot.number) or "-"), Reg(edit.register)
        live = self._states.live_at(gap)
        if isinstance(edit, Load):
            lines = spills.load(room, edit.slot, host, register)
        else:
            kind = Kind(self.function.value_named[edit.value].register_class)
            lines = spills.store(room, edit.slot, host, register, kind, live)
        return spills.locked(lines) if tier.lock and State.MUTEX not in live else lines


def _detour_name(gap: Gap) -> str:
    return f"edge {gap.position} of {gap.block}"


def _with_delay_slots(branch: Placed) -> list[Placed]:
    return [branch, *[Placed(spills.NOP)] * DELAY_SLOTS]


def _padded(items: list[Item]) -> Iterator[Item]:
    """With a nop before each read that comes too soon. A jump arrives after nops, so is safe."""
    written: set[Input] = set()
    for item in items:
        if isinstance(item, Placed):
            line = item.line
            early: set[Input] = {each for each in line.inputs() if each in _SLOW}
            for half in (half for half in line.halves if half.rotation is not None):
                early.update(half.inputs, [R5] if half.rotation == R5 else [])
            if not written.isdisjoint(early):
                yield Placed(spills.NOP, "wait for the write")
            written = {R5 if h.result in (R5_ALL, R5_QUAD) else h.result for h in line.halves}
        yield item
