"""The stays of contents in registers between joints, and the links that a move would serve."""

from dataclasses import dataclass, field
from functools import cache

from minspill.ir.program.allocation import Gap, Move
from minspill.ir.program.function import Access
from minspill.solver.program.moves.listing import (
    Event,
    Joint,
    Listing,
    Live,
    Operation,
    step_back,
)

MOVE = 10  # the weight of a move that runs once
RIGID = 1 << 200  # that of a link which no move can serve


@dataclass(eq=False, slots=True)
class Piece:
    """Times count within a stretch, the code between two joints, and include both ends."""

    register: str
    allowed: frozenset[str]
    stretch: dict[str, list["Piece"]]  # its pieces, by register
    first: int
    last: int
    links: list["Link"] = field(default_factory=list)
    content: object = field(default_factory=object)  # pieces with one content may share a register
    shares: bool = True  # false if it is overwritten in place, or read apart from its copies

    def __post_init__(self) -> None:
        self.stretch.setdefault(self.register, []).append(self)

    def rivals_in(self, register: str) -> list["Piece"]:
        return [
            each
            for each in self.stretch.get(register, ())
            if each.first <= self.last and self.first <= each.last and each.content != self.content
        ]

    def put_in(self, register: str) -> None:
        self.stretch[self.register].remove(self)
        self.stretch.setdefault(register, []).append(self)
        self.register = register


@dataclass(eq=False, slots=True)
class Link:
    """It costs its weight if the two pieces are in different registers."""

    source: Piece
    target: Piece
    weight: int
    joint: Joint
    name: str

    def __post_init__(self) -> None:
        self.source.links.append(self)
        self.target.links.append(self)

    @property
    def is_move(self) -> bool:
        return self.source.register != self.target.register


_START = -(1 << 30)
_Open = dict[str, Piece]  # by register, the pieces that are live at some point


class Pieces:
    def __init__(self, listing: Listing, jump: int) -> None:
        """`jump` is the weight of splitting an edge that runs once."""
        self.listing, self.function, self.jump = listing, listing.function, jump
        self.links: list[Link] = []
        self._operands: list[tuple[Operation, int, Piece]] = []
        self._allowed = cache(self._registers_for)
        self._surviving = cache(frozenset[str].difference)
        self._any = frozenset(self.function.machine.register_named)
        self._stretch: dict[str, list[Piece]] = {}

        live_out = listing.live_out()
        leaving: dict[str, _Open] = {}
        entering: dict[str, tuple[Live, _Open]] = {}
        for block in listing.order:
            live, self._stretch = live_out[block.name], {}
            leaving[block.name] = {r: self._piece(r, name, 0) for r, name in live.items()}
            events, weight = listing.blocks[block.name], MOVE * block.frequency
            pieces = self._trace(events, live, dict(leaving[block.name]), weight, None)
            entering[block.name] = (live, pieces)
        for link in reversed(self.links):
            if link.target.shares:
                link.target.content = link.source.content
        for gap, events in listing.edges.items():
            live, pieces = entering[listing.edge(gap).target]
            self._trace(events, dict(live), pieces, self._edge_weight(gap), leaving[gap.block])

    def write_back(self) -> None:
        """Give the listing's events the registers that the pieces now have."""
        for operation, index, piece in self._operands:
            operation.places[index] = piece.register
        for events in (*self.listing.blocks.values(), *self.listing.edges.values()):
            for event in events:
                if isinstance(event, Joint):
                    event.moves = {}
        for link in self.links:
            if link.is_move:
                source, target = link.source.register, link.target.register
                link.joint.moves[target] = Move(link.name, source, target)

    def _edge_weight(self, gap: Gap) -> int:
        edge = self.listing.edge(gap)
        if not edge.splittable:
            return RIGID
        # The moves on an edge share its jump, which a cut cannot express. Each pays half.
        return edge.frequency * (MOVE + self.jump // 2 * self.listing.is_split_by_moves(gap))

    def _trace(
        self, events: list[Event], live: Live, pieces: _Open, weight: int, leaving: _Open | None
    ) -> _Open:
        """Go backwards. An edge's first joint takes its sources from the pieces `leaving`."""
        joints = sum(isinstance(event, Joint) for event in events)
        for time, event in enumerate(reversed(events), 1):
            if isinstance(event, Joint):
                joints -= 1
                self._stretch = {}
                sources = {} if joints or leaving is None else leaving
                self._join(event, live, pieces, sources, weight)
                pieces = sources
            elif isinstance(event, Operation):
                self._operate(event, pieces, -2 * time)
            step_back(event, live)
        return pieces

    def _join(self, joint: Joint, live: Live, targets: _Open, sources: _Open, weight: int) -> None:
        classes = self.function.machine.class_named
        for register, name in live.items():
            target = targets[register]
            if move := joint.moves.get(register):
                register, name = move.source, name or move.value
            source = sources.get(register)
            if source is None:
                source = sources[register] = self._piece(register, name, 0)
            movable = name is not None and classes[self._class_of(name)].moves
            self.links.append(Link(source, target, weight if movable else RIGID, joint, name or ""))

    def _operate(self, operation: Operation, pieces: _Open, time: int) -> None:
        """Uses are read at `time`, and results are written one later."""
        instruction = operation.instruction
        operands = [
            (index, operand, place)
            for index, (operand, place) in enumerate(
                zip(instruction.operands, operation.places, strict=True)
            )
            if isinstance(place, str)
        ]
        updated: _Open = {}
        for index, operand, register in operands:
            if operand.writes:
                piece = pieces.pop(register, None) or self._piece(register, operand.value, time + 1)
                self._bind(operation, index, piece)
                if operand.tied is not None or operand.access is Access.MODIFY:
                    updated[register], piece.shares = piece, False
                else:
                    piece.first = time + 1 - operand.early
        if instruction.clobbers:
            for piece in pieces.values():
                piece.allowed = self._surviving(piece.allowed, instruction.clobbers)
        pieces.update(updated)
        for index, operand, register in operands:
            if operand.reads:
                if register not in pieces:
                    pieces[register] = self._piece(register, operand.value, time)
                self._bind(operation, index, pieces[register])

    def _piece(self, register: str, name: str | None, last: int) -> Piece:
        allowed = self._allowed(self._class_of(name), None) if name else self._any
        return Piece(register, allowed, self._stretch, _START, last)

    def _bind(self, operation: Operation, index: int, piece: Piece) -> None:
        operand = operation.instruction.operands[index]
        allowed = self._allowed(self._class_of(operand.value), operand.within)
        if piece.allowed is not allowed:
            piece.allowed &= allowed
        if operation.instruction.distinct:
            piece.shares = False
        self._operands.append((operation, index, piece))

    def _class_of(self, name: str) -> str:
        return self.function.value_named[name].register_class

    def _registers_for(self, register_class: str, within: str | None) -> frozenset[str]:
        return frozenset(self.function.machine.allowed(register_class, within))
