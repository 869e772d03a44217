"""Replays a layout in order of time, keeping the byte ranges in use. It shares nothing with the
solver's view of lifetimes."""

from bisect import bisect
from collections import defaultdict

from minspill.ir.errors import Rejected
from minspill.ir.packing.problem import Buffer, Layout, Packing

Range = tuple[int, int, str]  # first byte, end, owner


def check(problem: Packing, layout: Layout) -> None:
    """Raises `Rejected`."""
    if len(layout) != len(problem.buffers):
        raise Rejected("wrong buffers", f"{len(layout)} offsets for {len(problem.buffers)} buffers")
    changes: defaultdict[int, list[tuple[Buffer, int]]] = defaultdict(list)
    for buffer, offset in zip(problem.buffers, layout, strict=True):
        _check_offset(problem, buffer, offset)
        if offset is not None:
            for time in {buffer.lower, buffer.upper, *(t for gap in buffer.gaps for t in gap[:2])}:
                changes[time].append((buffer, offset))
    in_use: list[Range] = []
    for time in sorted(changes):
        for buffer, offset in changes[time]:
            if released := _range_at(problem, buffer, offset, time - 1):
                del in_use[bisect(in_use, released) - 1]
        for buffer, offset in changes[time]:
            if claimed := _range_at(problem, buffer, offset, time):
                _claim(in_use, claimed, buffer, time)


def _check_offset(problem: Packing, buffer: Buffer, offset: int | None) -> None:
    def reject(fault: str, detail: str) -> Rejected:
        return Rejected(fault, f"{buffer.name} {detail}", buffer.location)

    if offset is None:
        if not problem.evicts:
            raise reject("unplaced", "has no offset")
    elif buffer.offset not in (None, offset):
        raise reject("moved", f"is at {offset}, but is fixed at {buffer.offset}")
    elif offset % buffer.alignment:
        raise reject("misaligned", f"is at {offset}, no multiple of {buffer.alignment}")
    elif offset < 0:
        raise reject("out of bounds", f"is at {offset}")
    elif problem.capacity is not None and offset + problem.extent(buffer) > problem.capacity:
        end = offset + problem.extent(buffer)
        raise reject("out of bounds", f"ends at {end}, past the capacity {problem.capacity}")


def _range_at(problem: Packing, buffer: Buffer, offset: int, time: int) -> Range | None:
    if not buffer.lower <= time < buffer.upper:
        return None
    start, end = 0, problem.extent(buffer)
    for gap in buffer.gaps:
        if gap.lower <= time < gap.upper:
            start, end = gap.window
    return (offset + start, offset + end, buffer.name) if start < end else None


def _claim(in_use: list[Range], claimed: Range, buffer: Buffer, time: int) -> None:
    position = bisect(in_use, claimed)
    for start, end, owner in in_use[max(position - 1, 0) : position + 1]:
        if start < claimed[1] and claimed[0] < end:
            byte = max(start, claimed[0])
            detail = f"{owner} and {buffer.name} both hold byte {byte} at time {time}"
            raise Rejected("overlap", detail, buffer.location)
    in_use.insert(position, claimed)
