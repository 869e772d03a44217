"""Which locals have equal lanes, and which lanes of each can affect the kernel's output.

Both follow from the instructions alone: the types in the listing are not reliable.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from minspill.frontends.qpu import setups
from minspill.frontends.qpu.code import (
    DISCARD,
    ELEM_NUM,
    LANES,
    MUTEX,
    R4,
    R5,
    R5_ALL,
    R5_QUAD,
    READ_SETUP,
    SFU,
    VPM,
    WRITE_SETUP,
    Const,
    Half,
    Line,
    PerLane,
    Reg,
)
from minspill.frontends.qpu.flow import Piece
from minspill.frontends.qpu.machine import Kind

ALL = (1 << LANES) - 1
FIRST = 1

_VARYING = "$varying"
_CARRIED = ("$flags", "$r4", "$r5")  # each stands for the state on entering any block
_LANE_0_ONLY = {"vr_setup", "vw_setup", "vr_addr", "vw_addr", "unif_addr", "irq", "tmu_noswap"}
_TMU_REQUESTS = {Reg("t0s"): "ldtmu0", Reg("t1s"): "ldtmu1"}


@dataclass(slots=True, eq=False)
class Write:
    """The flow of data through one half. Each write of the flags, r4 or r5 gets a new name."""

    half: Half | None
    targets: list[str]
    sources: list[str]
    flags: str | None = None  # those that its condition tests
    known: int | None = None  # the lanes where that condition holds, if they never change
    needed: int = 0  # the lanes of the result that matter

    @property
    def read(self) -> int:
        """The lanes of the inputs that matter."""
        lanes = self.needed if self.known is None else self.needed & self.known
        if self.half is None or self.half.rotation is None or not lanes:
            return lanes
        if isinstance(self.half.rotation, Reg) or self.half.in_quads:
            return ALL
        return (lanes << LANES | lanes) >> self.half.rotation & ALL


@dataclass
class Lanes:
    writes: dict[str, list[tuple[Write, ...]]]  # for each piece, for each line, for each half
    varying: set[str]
    needed: dict[str, int]

    def kind(self, name: str) -> Kind:
        if name not in self.varying:
            return Kind.SPLAT
        return Kind.SCALAR if self.needed.get(name, 0) <= FIRST else Kind.VECTOR


def analyse(pieces: list[Piece], scratch_rows: int) -> Lanes:
    tracer = _Tracer(scratch_rows)
    writes = {piece.name: tracer.trace(piece) for piece in pieces}
    tracer.finish()
    return Lanes(writes, _varying(tracer.writes), _needed(tracer.writes, tracer.needed))


@dataclass
class _Tracer:
    scratch_rows: int
    writes: list[Write] = field(default_factory=list)
    needed: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    current: dict[str, str] = field(default_factory=dict)
    zero_lanes: int | None = None  # where the Z flag is set, if that never changes
    tested: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    requests: dict[str, deque[str]] = field(default_factory=lambda: defaultdict(deque))
    loads: list[Write] = field(default_factory=list)
    prefetches: bool = False  # some TMU request is answered in another block
    last_flags: list[str] = field(default_factory=list)
    serial: Iterator[int] = field(default_factory=count)

    def trace(self, piece: Piece) -> list[tuple[Write, ...]]:
        if not piece.continues:
            self.current, self.zero_lanes = {name: name for name in _CARRIED}, None
        traced = [self.line(line) for line in piece.lines]
        _narrow_staged_rows(traced, self.scratch_rows)
        self.prefetches = self.prefetches or any(self.requests.values())
        self.writes += (Write(None, [name], [self.current[name]]) for name in _CARRIED)
        self.last_flags.append(self.current["$flags"])
        return traced

    def finish(self) -> None:
        for load in self.loads if self.prefetches else ():
            load.sources.append(_VARYING)
        for name in self.last_flags:
            self.tested[name] |= self.tested["$flags"]
        for write in self.writes:
            # `or elem_num, x` is never zero beyond lane 0, so its Z flags need only that lane.
            if write.half and tests_first_lane(write.half):
                flags = write.targets[0]
                if self.tested[flags] <= {"z"}:
                    write.targets, write.needed = [], FIRST
                    self.writes.append(Write(None, [flags], [_VARYING]))

    def line(self, line: Line) -> tuple[Write, ...]:
        before, zero_lanes = dict(self.current), self.zero_lanes
        writes = tuple(self.half(half, before, zero_lanes) for half in line.halves)
        self.writes += writes
        if line.signal and line.signal in _TMU_REQUESTS.values():
            waiting = self.requests[line.signal]
            self.prefetches = self.prefetches or not waiting
            address = waiting.popleft() if waiting else _VARYING
            self.loads.append(Write(None, [self.renew("$r4")], [address]))
            self.writes.append(self.loads[-1])
        if line.branch and line.branch.condition:
            self.needed[before["$flags"]] = ALL
            self.tested[before["$flags"]].add(line.branch.condition[3])
        if line.branch and isinstance(line.branch.target, str):
            self.needed[line.branch.target] = ALL
        return writes

    def renew(self, state: str) -> str:
        self.current[state] = name = f"{state}.{next(self.serial)}"
        return name

    def half(self, half: Half, before: dict[str, str], zero_lanes: int | None) -> Write:
        write = Write(half, [], [])
        for each in half.inputs:
            if isinstance(each, str):
                write.sources.append(each)
            elif each in (R4, R5):
                write.sources.append(before["$r4" if each == R4 else "$r5"])
            elif each in (ELEM_NUM, VPM) or isinstance(each, PerLane):
                write.sources.append(_VARYING)
        if half.rotation == R5:
            self.needed[before["$r5"]] |= FIRST
        if half.condition:
            write.flags = before["$flags"]
            self.tested[write.flags].add(half.condition[0])
            if zero_lanes is not None and half.condition[0] == "z":
                write.known = zero_lanes if half.condition == "z" else ALL & ~zero_lanes
        if half.sets_flags:
            write.targets.append(self.renew("$flags"))
            self.zero_lanes = _zero_lanes(half)
            if half.condition:
                self.tested[before["$flags"]] |= set("znc")
                self.writes.append(Write(None, write.targets[:1], [before["$flags"]]))
        self.result(half, write, before)
        return write

    def result(self, half: Half, write: Write, before: dict[str, str]) -> None:
        result = half.result
        if isinstance(result, str):
            write.targets.append(result)
        elif result == R5_ALL and not half.condition:
            write.needed = FIRST
            self.renew("$r5")
        elif result in SFU or result in (R5_ALL, R5_QUAD):
            state = "$r4" if result in SFU else "$r5"
            write.targets.append(self.renew(state))
            write.needed = ALL if state == "$r5" else 0
            if half.condition:
                self.writes.append(Write(None, write.targets[-1:], [before[state]]))
        elif result != DISCARD:
            write.needed = FIRST if result.name in _LANE_0_ONLY else ALL
            if result in _TMU_REQUESTS:
                write.targets.append(f"$request.{next(self.serial)}")
                self.requests[_TMU_REQUESTS[result]].append(write.targets[-1])
            elif result.name[:2] in ("t0", "t1"):  # a texture look-up
                self.prefetches = True


def tests_first_lane(half: Half) -> bool:
    plain = half.result == DISCARD and not half.condition
    return plain and half.sets_flags and half.op == "or" and ELEM_NUM in half.inputs


def _zero_lanes(half: Half) -> int | None:
    if half.condition or half.pack or half.unpack or half.rotation is not None:
        return None
    first, last = half.inputs[0], half.inputs[-1]
    if isinstance(first, PerLane):
        return sum(1 << lane for lane, value in enumerate(first.values) if not value)
    if half.op == "mov" and first == ELEM_NUM:
        return FIRST
    other = last if first == ELEM_NUM else first
    if half.op in ("xor", "sub") and ELEM_NUM in half.inputs and isinstance(other, Const):
        return 1 << other.bits if other.bits < LANES else 0
    return None


def _narrow_staged_rows(traced: list[tuple[Write, ...]], scratch_rows: int) -> None:
    """A scratch row that only goes to RAM, while the mutex is held, needs just those columns."""
    staged: list[Write] | None = None  # None unless all since the mutex was taken is understood
    row, columns = None, 0
    for write in (write for writes in traced for write in writes):
        half = write.half
        assert half
        word = half.inputs[0].bits if isinstance(half.inputs[0], Const) else None
        word = word if half.op in ("ldi", "mov") and not half.condition else None
        if MUTEX in half.inputs:
            staged, row, columns = [], None, 0
        elif staged is None:
            continue
        elif half.result == MUTEX:
            for each in staged if columns else ():
                each.needed = ALL & (1 << columns) - 1
            staged = None
        elif half.result == VPM:
            if row is not None and row < scratch_rows:
                staged.append(write)
                row += 1
        elif half.result == READ_SETUP and staged:
            staged = None
        elif half.result == WRITE_SETUP:
            purpose = None if word is None else setups.purpose(word, reading=False)
            if word is None:
                staged = None
            elif purpose is setups.Purpose.VECTORS:
                row = setups.first_row(word)
            elif purpose is setups.Purpose.DMA:
                columns = max(columns, setups.columns_stored(word) or LANES)
        if VPM in half.inputs and staged:
            staged = None


def _varying(writes: list[Write]) -> set[str]:
    users: dict[str | None, list[str]] = defaultdict(list)
    for write in writes:
        for name in (*write.sources, write.flags):
            users[name] += write.targets
    varying, stack = {_VARYING}, [_VARYING]
    while stack:
        fresh = set(users.get(stack.pop(), ())) - varying
        varying |= fresh
        stack += fresh
    return varying


def _needed(writes: list[Write], needed: dict[str, int]) -> dict[str, int]:
    writers = defaultdict(list)
    for write in writes:
        for name in write.targets:
            writers[name].append(write)
    stack = list(writes)
    while stack:
        write = stack.pop()
        for name in write.targets:
            write.needed |= needed[name]
        wanted = dict.fromkeys(write.sources, write.read)
        if write.flags:
            wanted[write.flags] = write.needed
        for name, lanes in wanted.items():
            if lanes & ~needed[name]:
                needed[name] |= lanes
                stack += writers[name]
    return needed
