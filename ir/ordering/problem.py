"""The ordering problem: operations whose results live in buffers, one element type to a buffer."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from minspill.ir.errors import Location, location_field


class Element(NamedTuple):
    """A type. Each buffer of it costs `size`."""

    name: str
    size: int


@dataclass(frozen=True, slots=True)
class Operation:
    name: str  # of its result too
    reads: tuple[str, ...] = ()
    element: Element | None = None  # None if its result needs no buffer
    overwrites: tuple[str, ...] = ()  # the reads whose buffer it may take, if it reads them last
    location: Location = location_field()


@dataclass(frozen=True)
class Ordering:
    name: str
    operations: tuple[Operation, ...]  # in the order that the compiler emits
    keep_order: bool = False
    caveat: str = ""  # what it takes to make the compiler use another order
    location: Location = location_field()
    proviso: str = ""  # when reuse gains anything at all


class Slot(NamedTuple):
    """One buffer."""

    element: Element
    number: int

    def __str__(self) -> str:
        return f"{self.element.name}_{self.number}"


@dataclass(frozen=True)
class Plan:
    order: tuple[str, ...]
    slots: Mapping[str, Slot]  # for each result that needs a buffer

    @property
    def buffers(self) -> Counter[Element]:
        return Counter(slot.element for slot in sorted(set(self.slots.values())))

    @property
    def cost(self) -> int:
        return sum(element.size * count for element, count in self.buffers.items())
