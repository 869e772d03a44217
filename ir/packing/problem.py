"""The packing problem. Every range of times or bytes is half-open: [lower, upper)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from minspill.ir.errors import Location, location_field

Layout = tuple[int | None, ...]  # an offset for each buffer; None where it is evicted


class Gap(NamedTuple):
    """A time in which a buffer keeps its offset, but needs only part of its bytes, or none."""

    lower: int
    upper: int
    window: tuple[int, int] = (0, 0)  # the bytes still needed, counted from the buffer's offset


@dataclass(frozen=True, slots=True)
class Buffer:
    name: str
    lower: int
    upper: int
    size: int
    alignment: int = 1
    gaps: tuple[Gap, ...] = ()  # in order of time
    offset: int | None = None  # if it is fixed
    location: Location = location_field()


class Goal(StrEnum):
    HEIGHT = "height"  # the least; or, given a capacity, any that fits
    EVICTED_BYTES = "evicted bytes"
    EVICTED_BUFFERS = "evicted buffers"


@dataclass(frozen=True)
class Packing:
    name: str
    buffers: tuple[Buffer, ...]
    capacity: int | None = None
    goal: Goal = Goal.HEIGHT
    granule: int = 1  # every size is padded to a multiple of this
    location: Location = location_field()

    @property
    def evicts(self) -> bool:
        return self.goal is not Goal.HEIGHT

    def extent(self, buffer: Buffer) -> int:
        return round_up(buffer.size, self.granule)

    def restricted(self, members: Iterable[int]) -> "Packing":
        """The question whether these buffers fit, with none evicted."""
        return replace(self, buffers=tuple(self.buffers[i] for i in members), goal=Goal.HEIGHT)


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step
