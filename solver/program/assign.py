"""Stage 2: register names and slot numbers for a plan."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

from minspill.ir.program.allocation import Allocation, Place, Slot
from minspill.models.program.flow import Flow, Home, Ref
from minspill.models.program.layout import Layout, OwnSlots, Snapshot
from minspill.models.program.plan import Plan
from minspill.solver.program import shapes
from minspill.solver.program.bridge import Unrealisable, allocation_of
from minspill.solver.program.colouring import Colourer
from minspill.solver.program.masks import Masks, Span
from minspill.solver.program.repair import repair
from minspill.solver.program.spans import Wishes, register_wishes

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


def assign(flow: Flow, plan: Plan) -> Allocation:
    """An allocation that follows the plan, adding code where it must. Raises `Unrealisable`."""
    names = [register.name for register in flow.machine.registers]
    spans = _coloured_spans(flow, plan)
    own_slots = OwnSlots()
    saved = _numbered_slots(flow, plan, own_slots)
    registers = _sweep(
        flow,
        (
            (max(span.first, span.strand.first), span.last, names[span.colour or 0], span.strand)
            for span in spans
        ),
    )
    slots = _sweep(flow, ((s.first, s.last, slot, (s.strand, home)) for s, home, slot in saved))
    operands: dict[Ref, Place] = {
        r: names[span.colour or 0] for span in spans for r in span.operands
    }
    homes: dict[str, Place] = {
        s.strand.value.name: names[s.colour or 0] for s in spans if s.at_home
    }
    for span, _, slot in saved:
        operands.update(dict.fromkeys(span.operands, slot))
        if not span.strand.value.splittable:
            homes[span.strand.value.name] = slot
    unshaped: dict[str, str] = {}
    stations = [Snapshot(*each, unshaped) for each in zip(registers, slots, strict=True)]
    return finish(flow, Layout(stations, operands, homes, own_slots), plan)


def finish(flow: Flow, layout: Layout, plan: Plan) -> Allocation:
    if flow.shapes:
        shapes.configure(flow, layout, plan.reconfigures)
    return allocation_of(flow, layout)


def _coloured_spans(flow: Flow, plan: Plan) -> list[Span]:
    machine, masks = flow.machine, Masks(flow, plan.withheld)
    wishes = register_wishes(flow, plan, masks)
    if len(flow.shapes) > 1:
        masks.palettes = shapes.palettes(flow, plan, wishes.spans)
    for span in wishes.spans:
        span.allowed = masks.allowed(span)
    ranks = {}
    for each in machine.classes:
        free_first = sorted(each.registers, key=lambda name: machine.register_named[name].first_use)
        ranks[each.name] = {masks.colour[name]: rank for rank, name in enumerate(free_first)}
    colourer = Colourer(
        flow, wishes, masks.blocks, lambda s, colour: ranks[s.strand.register_class.name][colour]
    )
    _colour_homes(colourer)
    colourer.colour_all()
    repair(masks, colourer)
    return wishes.spans


def _colour_homes(colourer: Colourer) -> None:
    """Unsplittable values go first, the most confined leading, since nothing can mend them."""
    colourer.colour_fixed()
    homes = [
        u for u in colourer.units if u.spans[0].colour is None and any(s.at_home for s in u.spans)
    ]
    for unit in sorted(homes, key=lambda u: (u.mask.bit_count(), min(s.first for s in u.spans))):
        colourer.paint(unit.spans, colourer.free(unit.spans))


def _numbered_slots(flow: Flow, plan: Plan, own_slots: OwnSlots) -> list[tuple[Span, Home, Slot]]:
    by_tier: dict[str, list[tuple[Span, Home]]] = {}
    for strand, homes in plan.saved.items():
        waiting = [ref for ref in strand.refs if ref in plan.in_memory]
        for home, ranges in homes.items():
            for first, last in ranges:
                span = Span(strand, first, last)
                span.operands = [ref for ref in waiting if _serves(flow, span, home, ref)]
                by_tier.setdefault(home.transfer.tier, []).append((span, home))
    numbered = []
    for tier, saved in by_tier.items():
        capacity = flow.machine.tier_named[tier].capacity
        if capacity is not None:
            _colour_slots(flow, saved, capacity)
        for span, home in saved:
            if capacity is not None and span.colour is None:
                raise Unrealisable
            slot = own_slots.of(home) if span.colour is None else Slot(tier, span.colour)
            numbered.append((span, home, slot))
    return numbered


def _serves(flow: Flow, span: Span, home: Home, ref: Ref) -> bool:
    operand = flow.operand(ref)
    station = 2 * ref.step + (ref == span.strand.birth)
    own = not operand.writes or flow.function.value_named[operand.value].group == home.group
    in_tier = operand.memory is not None and operand.memory.tier == home.transfer.tier
    return own and in_tier and span.first <= station <= span.last


def _colour_slots(flow: Flow, saved: list[tuple[Span, Home]], capacity: int) -> None:
    wishes = Wishes([span for span, _ in saved])
    firsts = {(s.strand, home): s for s, home in saved if s.first == s.strand.first}
    lasts = {(s.strand, home): s for s, home in saved if s.last == s.strand.last}
    shared: dict[Hashable, Span] = {}
    for span, home in saved:
        strand, span.allowed = span.strand, (1 << capacity) - 1
        keys: list[Hashable] = [*span.operands]  # both halves of a modify are one operand
        keys += [] if strand.value.splittable else [strand.value.name]
        wishes.bonds += [(shared.setdefault(key, span), span) for key in keys]
        if strand.parent and span.first == strand.first and (strand.parent, home) in lasts:
            wishes.bonds.append((lasts[strand.parent, home], span))
    for crossing in flow.crossings:
        for source, targets in crossing.links.items():
            for key in ((target, home) for target in targets for home in target.homes):
                if key in firsts and (source, key[1]) in lasts:
                    wishes.affinities.append(
                        (crossing.edge.frequency, lasts[source, key[1]], firsts[key])
                    )
    Colourer(flow, wishes, [1 << n for n in range(capacity)], lambda _, colour: colour).colour_all()


def _sweep(flow: Flow, tenancies: Iterable[tuple[int, int, K, V]]) -> list[dict[K, V]]:
    """What each place holds at each station. Stations between changes share one dictionary."""
    arriving: dict[int, list[tuple[K, V]]] = {}
    leaving: dict[int, list[K]] = {}
    for first, last, place, tenant in tenancies:
        arriving.setdefault(first, []).append((place, tenant))
        leaving.setdefault(last + 1, []).append(place)
    held: dict[K, V] = {}
    claims: Counter[K] = Counter()
    stations = []
    for station in range(2 * len(flow.steps)):
        if station in arriving or station in leaving:
            held = dict(held)
            for place in leaving.get(station, ()):
                claims[place] -= 1
                if not claims[place]:
                    del held[place]
            for place, tenant in arriving.get(station, ()):
                claims[place] += 1
                held[place] = tenant
        stations.append(held)
    return stations
