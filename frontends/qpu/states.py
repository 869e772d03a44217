"""The hardware state that each line needs or sets: flags, r4, r5, the mutex and the VPM's."""

from collections import defaultdict
from typing import NamedTuple

from minspill.frontends.qpu import setups
from minspill.frontends.qpu.code import (
    MUTEX,
    R5,
    R5_ALL,
    R5_QUAD,
    READ_SETUP,
    SFU,
    UNIF,
    VPM,
    WRITE_SETUP,
    Const,
    Half,
    Line,
    Reg,
)
from minspill.frontends.qpu.flow import Piece
from minspill.frontends.qpu.machine import State
from minspill.frontends.qpu.setups import Purpose

_NEEDED_TO_READ = {"r4": State.R4, "r5": State.R5, "vpm": State.READ}
_NEEDED_TO_READ |= {"vr_wait": State.DMA_IN, "vr_busy": State.DMA_IN}
_NEEDED_TO_READ |= {"vw_wait": State.DMA_OUT, "vw_busy": State.DMA_OUT}
_NEEDED_TO_WRITE = {"vpm": State.WRITE, "mutex": State.MUTEX}
_NEEDED_TO_WRITE |= {"vr_addr": State.DMA_IN, "vw_addr": State.DMA_OUT}
_SET_UP = {
    READ_SETUP: {Purpose.VECTORS: State.READ, Purpose.DMA: State.DMA_IN},
    WRITE_SETUP: {Purpose.VECTORS: State.WRITE, Purpose.DMA: State.DMA_OUT},
}
_DEEPEST = 8  # how many additions a set-up word is followed through
_LEAST_SETUP = 0x1800  # a smaller constant is an offset


class Effects(NamedTuple):
    reads: tuple[State, ...]
    sets: dict[State, bool]  # whether wholly


class Position(NamedTuple):
    piece: str
    line: int  # an index into its lines


class StateTracer:
    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.writers: dict[object, list[Half]] = defaultdict(list)
        for piece in pieces:
            for line in piece.lines:
                for half in line.halves:
                    self.writers[half.result].append(half)

    def effects(self, line: Line) -> Effects:
        reads: list[State | None] = []
        sets = {}
        if line.signal in ("ldtmu0", "ldtmu1"):
            sets[State.R4] = True
        if line.branch and line.branch.condition:
            reads.append(State.FLAGS)
        for half in line.halves:
            whole = half.condition is None
            reads += (_NEEDED_TO_READ.get(i.name) for i in half.inputs if isinstance(i, Reg))
            if not whole:
                reads.append(State.FLAGS)
            if half.rotation is not None and half.rotation == R5:
                reads.append(State.R5)
            if half.sets_flags:
                sets[State.FLAGS] = whole
            if isinstance(half.result, Reg):
                reads.append(_NEEDED_TO_WRITE.get(half.result.name))
                sets |= self._set_by(half, half.result, whole=whole)
        return Effects(tuple(dict.fromkeys(filter(None, reads))), sets)

    def _set_by(self, half: Half, result: Reg, *, whole: bool) -> dict[State, bool]:
        if MUTEX in half.inputs:
            return {State.MUTEX: True}
        if result in SFU or result in (R5_ALL, R5_QUAD):
            return {State.R4 if result in SFU else State.R5: whole}
        if result not in _SET_UP:
            return {}
        states = _SET_UP[result]
        purposes = {setups.purpose(w, reading=result == READ_SETUP) for w in self._words(half, 0)}
        if len(purposes) != 1:
            return dict.fromkeys(states.values(), False)
        return {states[each]: whole for each in purposes if each in states}

    def _words(self, half: Half, depth: int) -> list[int]:
        """The constants, large enough to be set-up words, that a value is the sum of."""
        words = []
        for each in half.inputs if half.op in ("ldi", "mov", "add", "or") else ():
            if isinstance(each, Const):
                alone = len(half.inputs) == 1 and not depth
                words += [each.bits] if alone or _LEAST_SETUP <= each.bits < 0xF000_0000 else []
            elif isinstance(each, str) and depth < _DEEPEST and len(self.writers[each]) == 1:
                words += self._words(self.writers[each][0], depth + 1)
        return words

    def last_parameter(self) -> Position | None:
        """The read of the last uniform before those of the loop over work-groups."""
        restart = [half.inputs[0] for half in self.writers[Reg("unif_addr")]]
        found = None
        for piece in self.pieces:
            for index, line in enumerate(piece.lines):
                for half in (half for half in line.halves if UNIF in half.inputs):
                    if half.result == Reg("unif_addr") or half.result in restart:
                        return found
                    found = Position(piece.name, index)
        return None if restart else found

    def locks_the_vpm(self) -> bool:
        """Whether the kernel touches the VPM only while it holds the mutex."""
        for piece in self.pieces:
            held = piece.locked
            for half in (half for line in piece.lines for half in line.halves):
                if MUTEX in (half.result, half.inputs[0]):
                    held = not held
                elif not held and (half.result in (VPM, *_SET_UP) or VPM in half.inputs):
                    return False
        return True
