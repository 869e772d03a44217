"""Stage 2: register names and slot numbers for a plan."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

from minspill.ir.program.allocation import Allocation, Place
from minspill.models.program.flow import Flow, Ref
from minspill.models.program.layout import Layout, OwnSlots, Snapshot
from minspill.models.program.plan import Plan
from minspill.solver.program.naming import shapes
from minspill.solver.program.naming.bridge import allocation_of
from minspill.solver.program.naming.colouring import Colourer
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.masks import Masks, Span
from minspill.solver.program.naming.outlook import Outlook
from minspill.solver.program.naming.sides import Sides
from minspill.solver.program.naming.slots import numbered_slots
from minspill.solver.program.naming.spans import Wishes, register_wishes
from minspill.solver.program.naming.waits import with_waits
from minspill.solver.program.naming.walk import walk

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


def assign(flow: Flow, plan: Plan) -> Allocation:
    """An allocation that follows the plan, adding code where it must. Raises `Unrealisable`."""
    names = [register.name for register in flow.machine.registers]
    masks = Masks(flow, plan.withheld)
    wishes = register_wishes(flow, plan, masks)
    if len(flow.shapes) > 1:
        masks.palettes = shapes.palettes(flow, plan, wishes.spans)
    spans, plan = _coloured_spans(masks, wishes, plan)
    own_slots = OwnSlots()
    saved = numbered_slots(flow, plan, own_slots)
    hosts = {flow.machine.tier_named[slot.tier].host(slot.number) for _, _, slot in saved}
    if hosts - {None} and any(names[span.colour or 0] in hosts for span in spans):
        raise Unrealisable  # the caller did not set them aside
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
        s.strand.value.name: names[s.colour or 0] for s in wishes.spans if s.at_home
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
    return with_waits(flow.function, allocation_of(flow, layout))


def _coloured_spans(masks: Masks, wishes: Wishes, plan: Plan) -> tuple[list[Span], Plan]:
    """Greedy colouring, which is the answer if it is complete and otherwise guides the walk."""
    for span in wishes.spans:
        span.allowed = masks.allowed(span)
    sides = Sides(masks, wishes) if masks.ported or masks.slow else None
    colourer = _colourer(masks, _across_blocks(masks, wishes, sides) if sides else wishes, sides)
    colourer.colour_homes()
    colourer.colour_all()
    if sides is None and all(span.colour is not None for span in wishes.spans):
        return wishes.spans, plan
    return walk(masks, wishes, Outlook(masks, wishes, colourer.taken, sides), plan)


def _across_blocks(masks: Masks, wishes: Wishes, sides: Sides) -> Wishes:
    """Only what must agree between blocks. The walk knows better where the rest should go."""
    spans = {k: None for stay in wishes.stays for k in stay.keepers if sides.is_shared(k)}
    for span in spans:
        if not span.at_home:
            anywhere = masks.allowed(Span(span.strand, span.first, span.last, chosen=span.chosen))
            span.allowed = anywhere & ~masks.quick or anywhere
    return Wishes(
        list(spans),
        [(one, other) for one, other in wishes.bonds if one in spans and other in spans],
        [each for each in wishes.affinities if each[1] in spans and each[2] in spans],
    )


def _colourer(masks: Masks, wishes: Wishes, sides: Sides | None) -> Colourer:
    machine, ranks = masks.flow.machine, {}
    for each in machine.classes:
        free_first = sorted(each.registers, key=lambda name: machine.register_named[name].first_use)
        ranks[each.name] = {masks.colour[name]: rank for rank, name in enumerate(free_first)}

    def rank(span: Span, colour: int) -> int:
        is_astray = sides is not None and not sides.suits(span, colour)
        return ranks[span.strand.register_class.name][colour] + is_astray * len(masks.colour)

    return Colourer(masks.flow, wishes, masks.blocks, rank)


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
