"""The pictures of buffers: packed by offset, or reused along an order of operations."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from minspill.ir.ordering.problem import Ordering, Plan
from minspill.ir.packing.cost import height
from minspill.ir.packing.problem import Layout, Packing
from minspill.models.packing.occupancy import pieces_of
from minspill.page.charts import colour
from minspill.page.markup import Markup
from minspill.page.subject import Subject
from minspill.page.timeline import UNPLACED, Panel, Span, Step, Timeline, changes, drawn, rows_for


def packing_pictures(subject: Subject) -> Iterator[Markup]:
    packing: Packing = subject.result.problem
    layout: Layout = subject.result.answer or (None,) * len(packing.buffers)
    pieces, top = pieces_of(packing), height(packing, layout)
    if not pieces:
        return
    capacity = top if packing.capacity is None else packing.capacity
    lives = ((piece.lower, piece.upper, piece.length) for piece in pieces)
    panels = [Panel(title="Bytes live", steps=_load(lives, capacity))]
    spans = []
    for number, lower, upper, start, end in pieces:
        if (at := layout[number]) is not None:
            buffer = packing.buffers[number]
            place = f"{buffer.size:,} bytes at {at:,}"
            spans.append(
                Span(lower, upper, at + start, at + end, colour(number), buffer.name, place)
            )
    if spans:
        panels.append(Panel(title="Offset by time", top=max(top, capacity), spans=spans))
    if unplaced := [b for b, at in zip(packing.buffers, layout, strict=True) if at is None]:
        row_of, rows = rows_for({b.name: (b.lower, b.upper) for b in unplaced})
        spans = [
            Span(b.lower, b.upper, row, row + 1, UNPLACED, b.name, f"{b.size:,} bytes")
            for b in unplaced
            for row in [row_of[b.name]]
        ]
        panels.append(Panel(title="Not placed", rows=rows, spans=spans))
    timeline = Timeline(
        start=min(piece.lower for piece in pieces),
        end=max(piece.upper for piece in pieces),
        panels=panels,
        conflict=subject.conflicting,
    )
    yield drawn("Buffers", timeline)


def ordering_pictures(subject: Subject) -> Iterator[Markup]:
    plan: Plan | None = subject.result.answer
    if plan is None:
        return
    ordering: Ordering = subject.result.problem
    named = {operation.name: operation for operation in ordering.operations}
    order = [named[name] for name in plan.order]
    last_read = {name: step for step, each in enumerate(order) for name in each.reads}
    row_of = {slot: row for row, slot in enumerate(sorted(set(plan.slots.values())))}
    spans, lives = [], []
    for step, operation in enumerate(order):
        if slot := plan.slots.get(operation.name):
            start, row = step + 0.5, row_of[slot]
            end = max(step + 1, last_read.get(operation.name, 0) + 0.5)
            spans.append(Span(start, end, row, row + 1, colour(row), operation.name, str(slot)))
            lives.append((start, end, slot.element.size))
    timeline = Timeline(
        end=len(order),
        ticks=[subject.tick(each.location, each.name) for each in order],
        panels=[
            Panel(title="Bytes live for each element", steps=_load(lives, plan.cost)),
            Panel(title="Buffers", rows=[str(slot) for slot in row_of], spans=spans),
        ],
        conflict=subject.conflicting,
    )
    yield drawn("Operations, in the order found", timeline)


def _load(lives: Iterable[tuple[float, float, int]], capacity: int) -> list[Step]:
    events = sorted(each for start, end, size in lives for each in ((start, size), (end, -size)))
    loads = accumulate(size for _, size in events)
    return changes(Step(at, load, capacity) for (at, _), load in zip(events, loads, strict=True))
