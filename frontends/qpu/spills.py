"""The instructions behind each load and store. machine.py prices them by their length."""

from minspill.frontends.qpu import setups
from minspill.frontends.qpu.code import (
    DISCARD,
    ELEM_NUM,
    LANES,
    MUTEX,
    QPU_NUM,
    R5,
    R5_ALL,
    READ_SETUP,
    UNIF,
    VPM,
    WRITE_SETUP,
    Const,
    Half,
    Input,
    Line,
    PerLane,
    Reg,
)
from minspill.frontends.qpu.machine import ACCUMULATORS, QPUS, READ_LATENCY, Kind, Room, State
from minspill.ir.program.allocation import Slot
from minspill.ir.program.states import Live

NOP = Line()
SLOT_BYTES = QPUS * setups.ROW_BYTES  # by hardware QPU number, however few QPUs run

_BORROWED = Reg(ACCUMULATORS[-1])


def move(target: Reg, source: Reg) -> Half:
    return Half("mov", target, (source,))


def _one(op: str, result: Reg, *inputs: Input) -> Line:
    return Line((Half(op, result, inputs),))


def _word(target: Reg, bits: int) -> Line:
    return _one("ldi", target, Const(bits))


def locked(lines: list[Line]) -> list[Line]:
    return [_one("mov", DISCARD, MUTEX), *lines, _word(MUTEX, 1)]


def load(room: Room, slot: Slot, host: Reg, target: Reg) -> list[Line]:
    if slot.tier == "lanes":
        return _from_lane(host, slot.number % LANES, target)
    if slot.tier == "vpm":
        lines = _own_row(room, READ_SETUP, setups.read_row(room.row(slot.number)))
    else:
        assert room.staging_row is not None
        lines = [
            *_dma("vr", setups.row_from_ram(room.staging_row), host, slot),
            _word(READ_SETUP, setups.read_row(room.staging_row)),
        ]
    return [*lines, *[NOP] * READ_LATENCY, _one("mov", target, VPM)]


def store(room: Room, slot: Slot, host: Reg, source: Reg, kind: Kind, live: Live) -> list[Line]:
    if slot.tier == "lanes" and State.FLAGS in live:
        return _to_lane_by_mask(host, slot.number % LANES, source)
    if slot.tier == "lanes":
        return _to_lane(host, slot.number % LANES, source, kind)
    write = _one("mov", VPM, source)
    if slot.tier == "vpm":
        return [*_own_row(room, WRITE_SETUP, setups.write_row(room.row(slot.number))), write]
    assert room.staging_row is not None
    return [
        _word(WRITE_SETUP, setups.write_row(room.staging_row)),
        write,
        *_dma("vw", setups.row_to_ram(room.staging_row), host, slot),
    ]


def find_buffer(host: Reg) -> list[Line]:
    """Read the extra uniform, and step to this QPU's row of the first slot."""
    return [
        _word(host, setups.ROW_BYTES),
        _one("mul24", host, host, QPU_NUM),
        _one("add", host, host, UNIF),
    ]


def _own_row(room: Room, setup: Reg, word: int) -> list[Line]:
    if room.qpus == 1:
        return [_word(setup, word)]
    return [_word(R5_ALL, word), _one("add", setup, R5, QPU_NUM)]


def _dma(side: str, word: int, host: Reg, slot: Slot) -> list[Line]:
    return [
        _word(Reg(f"{side}_setup"), word),
        _word(R5_ALL, slot.number * SLOT_BYTES),
        _one("add", Reg(f"{side}_addr"), host, R5),
        _one("mov", DISCARD, Reg(f"{side}_wait")),
    ]


def _to_lane(host: Reg, lane: int, source: Reg, kind: Kind) -> list[Line]:
    lines = [Line((Half("xor", DISCARD, (ELEM_NUM, Const(lane)), sets_flags=True),))]
    if kind is Kind.SCALAR:
        lines.append(_one("mov", R5_ALL, source))
        source = R5
    return [*lines, Line((Half("mov", host, (source,), "z"),))]


def _to_lane_by_mask(host: Reg, lane: int, source: Reg) -> list[Line]:
    """host = ((host ^ r5) & mask) ^ r5, which spares the flags. The source holds the mask."""
    work = _BORROWED if source != _BORROWED else Reg(ACCUMULATORS[0])
    mask = PerLane(tuple(-(each != lane) for each in range(LANES)))
    return [
        _one("mov", R5_ALL, source),
        _one("ldi", source, mask),
        Line((Half("xor", work, (host, R5)), move(host, work))),
        _one("and", work, work, source),
        _one("mov", source, R5),
        Line((Half("xor", host, (work, R5)), move(work, host))),
    ]


def _from_lane(host: Reg, lane: int, target: Reg) -> list[Line]:
    """Only an accumulator rotates, so one is borrowed; its value waits in the target."""
    first: tuple[Half, ...]
    last: tuple[Half, ...]
    if target.name in ACCUMULATORS:
        turning, first, last = target, (move(target, host),), (move(target, R5),)
    else:
        turning = _BORROWED
        first = (move(target, turning), move(turning, host))
        last = (move(turning, target), move(target, R5))
    spread = Half("mov", R5_ALL, (turning,), rotation=-lane % LANES or None)
    return [Line(first), NOP, Line((spread,)), Line(last)]
