"""From a listing to a `Function`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from minspill.frontends.qpu import lanes, lifetimes
from minspill.frontends.qpu.code import (
    DELAY_SLOTS,
    ELEM_NUM,
    QPU_NUM,
    SFU,
    Const,
    Line,
    PerLane,
    Reg,
    Unreadable,
)
from minspill.frontends.qpu.flow import Piece, pieces_of
from minspill.frontends.qpu.lifetimes import EVERYTHING, Step
from minspill.frontends.qpu.log import Log
from minspill.frontends.qpu.machine import BRANCH_TARGET, WITHIN, Room, State, machine, room_for
from minspill.frontends.qpu.ports import ANYWHERE, read_sides, write_sides
from minspill.frontends.qpu.states import Position, StateTracer
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.program.function import (
    Access,
    Block,
    Edge,
    Function,
    Instruction,
    Operand,
    Recipe,
    Value,
)

_STATES = {state.value_name: state for state in State}
_CLASSES = {frozenset(sides): name for sides, name in WITHIN.items()}
_UNDEFINED = Recipe("undefined", 0)
# How many instructions must follow a write before it takes effect. None of them may be deleted.
_LATENCIES = dict.fromkeys(SFU, 2) | {Reg("unif_addr"): 2, Reg("tmu_noswap"): 2}
# The odds that the branch to the next work-group in each dimension is taken.
_NEXT_GROUP = {"X": 9.0, "Y": 1 / 9, "Z": 1 / 9}


@dataclass(frozen=True)
class Kernel:
    log: Log
    room: Room
    pieces: list[Piece]
    steps: dict[str, list[Step]]  # one for each instruction of the block of that name
    last_parameter: Step | None
    constants: dict[str, Line]  # by recipe
    function: Function

    @property
    def size(self) -> int:
        """Its instructions, with literals legalised and delay slots added."""
        return sum(len(piece.lines) + DELAY_SLOTS * bool(piece.branch) for piece in self.pieces)

    @property
    def doubts(self) -> dict[int, str]:
        """What the listing lost in printing, by line."""
        lines = (line for piece in self.pieces for line in piece.lines)
        return {line.number: line.doubt for line in lines if line.doubt}


def lower(log: Log, name: str, options: Options) -> Kernel:
    pieces = pieces_of(log)
    tracer = StateTracer(pieces)
    position = tracer.last_parameter()
    room = room_for(
        log, options, scratch_is_locked=tracer.locks_the_vpm(), has_parameters=bool(position)
    )
    found = lanes.analyse(pieces, log.scratch_rows)
    steps = {piece.name: list(_steps(piece, found, tracer)) for piece in pieces}
    last_parameter = _await_parameters(pieces, steps, position) if position else None
    lifetimes.settle(pieces, steps)
    builder = _Builder(log.file, found, recompute="remat" in room.tiers)
    blocks = tuple(builder.block(piece, steps[piece.name]) for piece in pieces)
    where = Location(log.file, log.runs[0].number)
    function = Function(name, machine(room), tuple(builder.values.values()), blocks, (), where)
    return Kernel(log, room, pieces, steps, last_parameter, builder.constants, function)


def _steps(piece: Piece, found: lanes.Lanes, tracer: StateTracer) -> Iterator[Step]:
    for line, writes in zip(piece.lines, found.writes[piece.name], strict=True):
        step = lifetimes.step_of(line, writes)
        reads, sets = tracer.effects(line)
        for state in reads:
            step.reads[state.value_name] = EVERYTHING
        for state, wholly in sets.items():
            step.writes[state.value_name] = EVERYTHING * wholly
        yield step


def _await_parameters(pieces: list[Piece], steps: dict[str, list[Step]], last: Position) -> Step:
    """Keep RAM closed from the start of each work-group until its address has been read."""
    name = State.PARAMETERS.value_name
    reader = steps[last.piece][last.line]
    reader.reads[name] = EVERYTHING
    for piece in pieces:
        if piece.branch and piece.branch.next_group:
            steps[piece.name][-1].writes[name] = EVERYTHING
    steps[pieces[0].name].insert(0, Step(None, writes={name: EVERYTHING}))
    return reader


class _Builder:
    def __init__(self, file: str, found: lanes.Lanes, *, recompute: bool) -> None:
        self.file = file
        self.lanes = found
        self.recompute = recompute
        self.values: dict[str, Value] = {}
        self.constants: dict[str, Line] = {}
        self.timed = 0  # how many more instructions hold a gap open

    def block(self, piece: Piece, steps: list[Step]) -> Block:
        instructions, ended = [], False
        for step in steps:
            where = Location(self.file, step.line.number if step.line else piece.number)
            try:
                instruction = self.instruction(step, where)
            except Unreadable as fault:
                raise InputError(where, str(fault)) from None
            ended = ended or (step.line is not None and step.line.signal == "thrend")
            instructions.append(replace(instruction, terminator=True) if ended else instruction)
            for operand in instruction.operands:
                if operand.value not in self.values:
                    self.values[operand.value] = self.value(operand.value, where)
        if piece.branch:
            instructions += [Instruction("nop", location=instructions[-1].location)] * DELAY_SLOTS
        odds = _NEXT_GROUP.get(piece.branch.next_group or "") if piece.branch else None
        edges = [Edge(name, weight=odds, splittable=piece.redirectable) for name in piece.taken]
        if piece.following:
            edges.append(Edge(piece.following, weight=odds and 1.0))
        where = Location(self.file, piece.number)
        return Block(piece.name, tuple(instructions), tuple(edges), location=where)

    def value(self, name: str, where: Location) -> Value:
        if name in _STATES:
            return Value(name, _STATES[name].class_name, spillable=False, location=where)
        return Value(name, self.lanes.kind(name).value, location=where)

    def instruction(self, step: Step, where: Location) -> Instruction:
        line = step.line
        if line is None:
            (name,) = step.writes
            recipe = None if name in _STATES else _UNDEFINED
            result = Operand(name, Access.DEF)
            return Instruction("undefined", (result,), recipe=recipe, location=where)
        operands = tuple(_operands(step, line))
        recipe = self.recipe(line) if self.recompute and len(operands) == 1 else None
        latencies = [_LATENCIES.get(h.result, 0) for h in line.halves if isinstance(h.result, Reg)]
        self.timed = max([self.timed - 1, 0, *latencies])
        opcode = "br" if line.branch else "_".join(half.op for half in line.halves) or "nop"
        return Instruction(
            opcode, operands, recipe=recipe, terminator=bool(line.branch), location=where
        )

    def recipe(self, line: Line) -> Recipe | None:
        if len(line.halves) != 1 or line.signal or self.timed:
            return None
        half = line.halves[0]
        if not isinstance(half.result, str) or half.pack or half.unpack or half.rotation:
            return None
        words = []
        for each in half.inputs:
            if isinstance(each, Const):
                words.append(f"{each.bits:x}" if each.exact else f"line{line.number}")
            elif isinstance(each, PerLane):
                words += map(str, each.values)
            elif isinstance(each, Reg) and each in (ELEM_NUM, QPU_NUM):
                words.append(each.name)
            else:
                return None
        key = "_".join((half.op, *words))
        self.constants.setdefault(key, line)
        return Recipe(key)


def _operands(step: Step, line: Line) -> Iterator[Operand]:
    reads, writes = read_sides(line), write_sides(line)
    rotated = [i for half in line.halves if half.rotation is not None for i in half.inputs]
    if line.rotates:
        rotated.append(State.R5.value_name)
    for name in step.writes:
        sides = writes.get(name, ANYWHERE)
        if name in step.keeps:
            within = _class(sides & reads.get(name, ANYWHERE), name)
            blind = name not in step.reads
            yield Operand(name, Access.MODIFY, within, settled=name in rotated, blind=blind)
        else:
            yield Operand(name, Access.DEF, _class(sides, name))
    for name in step.reads:
        if line.branch and name in reads:
            yield Operand(name, within=BRANCH_TARGET)
        elif name not in step.keeps:
            within = _class(reads.get(name, ANYWHERE), name)
            yield Operand(name, within=within, settled=name in rotated)


def _class(sides: frozenset[str], name: str) -> str | None:
    if sides not in _CLASSES:
        raise Unreadable(f"no register can hold {name} for this instruction")
    return _CLASSES[sides]
