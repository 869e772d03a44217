"""What a packing must satisfy before anything is solved."""

from minspill.ir.errors import InputError
from minspill.ir.packing.problem import Buffer, Packing

MAX_BUFFERS = 50_000
MAX_TOTAL = 2**60  # sums of offsets and sizes stay within 64 bits


def validate(problem: Packing) -> None:
    if fault := _fault_of_whole(problem):
        raise InputError(problem.location, fault)
    names: set[str] = set()
    total = 0
    for buffer in problem.buffers:
        if fault := _fault_of_buffer(buffer) or _fault_of_gaps(buffer):
            raise InputError(buffer.location, f"buffer {buffer.name}: {fault}")
        if buffer.name in names:
            raise InputError(buffer.location, f"a second buffer is named {buffer.name}")
        names.add(buffer.name)
        total += problem.extent(buffer) + buffer.alignment + (buffer.offset or 0)
        if total > MAX_TOTAL:
            raise InputError(buffer.location, "the buffers add up to more than 2^60 bytes")


def _fault_of_whole(problem: Packing) -> str | None:
    if len(problem.buffers) > MAX_BUFFERS:
        return f"{len(problem.buffers):,} buffers are more than the limit of {MAX_BUFFERS:,}"
    if problem.capacity is not None and problem.capacity < 0:
        return f"the capacity {problem.capacity} is negative"
    if problem.evicts and problem.capacity is None:
        return "--evict needs --capacity"
    if problem.granule < 1:
        return f"the granule {problem.granule} is not positive"
    return None


def _fault_of_buffer(buffer: Buffer) -> str | None:
    if buffer.size < 0:
        return f"its size {buffer.size} is negative"
    if buffer.upper < buffer.lower:
        return f"its life ends at {buffer.upper}, before it begins at {buffer.lower}"
    if buffer.alignment < 1:
        return f"its alignment {buffer.alignment} is not positive"
    if buffer.offset is not None and buffer.offset < 0:
        return f"its offset {buffer.offset} is negative; leave it out to have one chosen"
    if buffer.offset is not None and buffer.offset % buffer.alignment:
        return f"its offset {buffer.offset} is no multiple of its alignment {buffer.alignment}"
    return None


def _fault_of_gaps(buffer: Buffer) -> str | None:
    free_from = buffer.lower
    for lower, upper, (start, end) in buffer.gaps:
        if not buffer.lower <= lower <= upper <= buffer.upper:
            return f"the gap [{lower}, {upper}) is not within [{buffer.lower}, {buffer.upper})"
        if lower < free_from:
            return f"the gap [{lower}, {upper}) overlaps the one before it"
        if not 0 <= start <= end <= buffer.size:
            return f"the window {start}:{end} is not within its {buffer.size} bytes"
        free_from = upper
    return None
