"""The pictures of a function: live ranges, pressure, spill slots and shared memories."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from minspill.frontends.target import MemoryRow
from minspill.ir.program.allocation import Allocation, Slot
from minspill.ir.program.cost import Item, charges
from minspill.ir.program.function import Function
from minspill.page.charts import colour
from minspill.page.markup import Markup, card, tag
from minspill.page.occupancy import Holding, Moment, moments
from minspill.page.pressure import pressure_panels
from minspill.page.subject import Subject
from minspill.page.timeline import (
    IN_MEMORY,
    UNPLACED,
    Band,
    Mark,
    Panel,
    Span,
    Timeline,
    drawn,
    rows_for,
    swatch,
)

P = TypeVar("P")

_MARKED = (Item.STORE, Item.LOAD, Item.RECOMPUTE, Item.IN_MEMORY, Item.CONFIGURE, Item.MOVE)
_MOST_NAMES = 4


class _Stay(NamedTuple, Generic[P]):
    name: str
    place: P
    start: float
    end: float


def pictures(subject: Subject) -> Iterator[Markup]:
    function: Function = subject.result.problem
    allocation: Allocation | None = subject.result.answer
    seen = list(moments(function, allocation))
    stays = _stays(seen, lambda held: held.register or held.slot)
    parked = [stay for stay in _stays(seen, lambda held: held.slot) if stay.place]
    used = {stay.place for stay in stays}
    registers = (each.name for each in function.machine.registers if each.name in used)
    colours = {name: colour(number) for number, name in enumerate(registers)}
    bands = _bands(function)
    timeline = Timeline(
        end=function.size,
        bands=bands,
        ticks=[subject.tick(i.location, i.opcode) for b in function.blocks for i in b.instructions],
        panels=[
            *pressure_panels(function, seen),
            _live_ranges(function, allocation, stays, colours, bands),
            *_tiers(function, parked),
        ],
        conflict=subject.conflicting,
    )
    legend = [swatch(shade, register) for register, shade in colours.items()]
    legend += [swatch(IN_MEMORY, "in memory only")] if parked else []
    legend += (
        [tag("span", "A thin line is to be recomputed.")] if allocation and None in used else []
    )
    yield drawn("Live ranges" if allocation else "Live ranges, not allocated", timeline, legend)
    for name, rows in subject.memory_maps.items():
        yield _memory_map(name, rows, parked)


def _stays(seen: Sequence[Moment], place_of: Callable[[Holding], P]) -> list[_Stay[P]]:
    """The longest runs in which a name keeps its place."""
    stays: list[_Stay[P]] = []
    begun: dict[str, tuple[P, float]] = {}
    previous: Moment = {}
    for index, moment in enumerate([*seen, {}]):
        for name in [name for name, held in previous.items() if moment.get(name) is not held]:
            if name not in moment or place_of(moment[name]) != begun[name][0]:
                stays.append(_Stay(name, *begun.pop(name), index / 2))
        for name in [name for name in moment if name not in begun]:
            begun[name] = (place_of(moment[name]), index / 2)
        previous = moment
    return stays


def _bands(function: Function) -> list[Band]:
    ends = accumulate(len(block.instructions) for block in function.blocks)
    return [
        Band(end - len(block.instructions), end, block.name, block.frequency)
        for block, end in zip(function.blocks, ends, strict=True)
    ]


def _live_ranges(
    function: Function,
    allocation: Allocation | None,
    stays: Sequence[_Stay[str | Slot | None]],
    colours: Mapping[str, str],
    bands: Sequence[Band],
) -> Panel:
    extents: dict[str, tuple[float, float]] = {}
    for stay in stays:  # in the order of their ends
        extents[stay.name] = (extents.get(stay.name, stay[2:])[0], stay.end)
    row_of, rows = rows_for(extents)
    spans = []
    for name, place, start, end in stays:
        shade = IN_MEMORY if isinstance(place, Slot) else colours.get(place or "", UNPLACED)
        label = str(place or "") if allocation else "live"
        spans.append(Span(start, end, row_of[name], row_of[name] + 1, shade, name, label))
    marks = list(_marks(function, allocation, row_of, bands)) if allocation else []
    return Panel(title="Values, coloured by register", rows=rows, spans=spans, marks=marks)


def _marks(
    function: Function, allocation: Allocation, row_of: Mapping[str, int], bands: Sequence[Band]
) -> Iterator[Mark]:
    band_of = {band.name: band for band in bands}
    for charge in charges(function, allocation):
        if charge.item in _MARKED:
            block, position, on_edge = charge.gap
            words = [charge.item, charge.subject, f"({charge.slot})" if charge.slot else ""]
            if on_edge:
                words.append(f"on the way to {function.block_named[block].edges[position].target}")
            text = f"{' '.join(filter(None, words))}: {charge.frequency:,} x {charge.price:,}"
            at = band_of[block].end if on_edge else band_of[block].start + position
            yield Mark(at, row_of.get(charge.subject), charge.item, text)


def _tiers(function: Function, parked: Sequence[_Stay[Slot | None]]) -> Iterator[Panel]:
    """The slots of each bounded tier that is used."""
    for tier in function.machine.tiers:
        spans = [
            Span(start, end, slot.number, slot.number + 1, IN_MEMORY, name, str(slot))
            for name, slot, start, end in parked
            if slot and slot.tier == tier.name
        ]
        if spans and tier.capacity is not None:
            rows = [str(Slot(tier.name, n)) for n in range(max(span.high for span in spans))]
            title = f"Slots of {tier.name}: {len(rows):,} of {tier.capacity:,}"
            yield Panel(title=title, rows=rows, spans=spans)


def _memory_map(
    name: str, rows: Sequence[MemoryRow], parked: Sequence[_Stay[Slot | None]]
) -> Markup:
    tenants: dict[Slot | None, dict[str, None]] = {}
    for stay in parked:
        tenants.setdefault(stay.place, {})[stay.name] = None
    owners = list(dict.fromkeys(row.owner for row in rows if row.slot))

    def cell(number: int, row: MemoryRow) -> Markup:
        shade = colour(owners.index(row.owner)) if row.slot else IN_MEMORY if row.owner else "none"
        names = list(tenants.get(row.slot, ()))
        held = ", ".join(names[:_MOST_NAMES]) + ", ..." * (len(names) > _MOST_NAMES)
        label = (tag("b", str(number)), row.owner or "free", tag("small", held))
        return tag("li", label, style=f"background:{shade}", title=f"{row.slot or ''} {held}")

    cells = (cell(number, row) for number, row in enumerate(rows))
    return card(f"Rows of {name}", tag("ol.rows", cells))
