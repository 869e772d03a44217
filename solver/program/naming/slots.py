"""Slot numbers for what a plan saves."""

from collections.abc import Hashable
from dataclasses import replace

from minspill.ir.program.allocation import Slot
from minspill.models.program.flow import Flow, Home, Ref
from minspill.models.program.layout import OwnSlots
from minspill.models.program.plan import Plan
from minspill.solver.program.naming.colouring import Colourer
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.masks import Span
from minspill.solver.program.naming.spans import Wishes, is_after_gap

Saved = list[tuple[Span, Home]]


def numbered_slots(flow: Flow, plan: Plan, own_slots: OwnSlots) -> list[tuple[Span, Home, Slot]]:
    """Raises `Unrealisable`."""
    by_tier: dict[str, Saved] = {}
    for strand, homes in plan.saved.items():
        waiting = [ref for ref in strand.refs if ref in plan.in_memory]
        for home, ranges in homes.items():
            for first, last in ranges:
                span = Span(strand, first, last)
                span.operands = [ref for ref in waiting if _serves(flow, span, home, ref)]
                if not (is_after_gap(flow, first) or _starts_saved(plan, span, home)):
                    raise Unrealisable
                by_tier.setdefault(home.transfer.tier, []).append((span, home))
    served = {(s.strand, ref) for saved in by_tier.values() for s, _ in saved for ref in s.operands}
    for strand in flow.strands if plan.in_memory else ():
        if any(ref in plan.in_memory and (strand, ref) not in served for ref in strand.refs):
            raise Unrealisable
    numbered = []
    for tier, saved in by_tier.items():
        if (capacity := flow.machine.tier_named[tier].slots) is not None:
            _colour(flow, _wishes(flow, saved), capacity)
        for span, home in saved:
            slot = own_slots.of(home) if span.colour is None else Slot(tier, span.colour)
            numbered.append((span, home, slot))
    return numbered


def _starts_saved(plan: Plan, span: Span, home: Home) -> bool:
    """Whether it is written straight to the slot, or inherits it, and so needs no store."""
    strand = span.strand
    if strand.parent is None:
        return strand.birth in span.operands
    inherited = plan.saved.get(strand.parent, {}).get(home, ())
    return span.first == strand.first and any(last == strand.parent.last for _, last in inherited)


def _serves(flow: Flow, span: Span, home: Home, ref: Ref) -> bool:
    operand = flow.operand(ref)
    station = 2 * ref.step + (ref == span.strand.birth)
    own = not operand.writes or flow.function.value_named[operand.value].group == home.group
    in_tier = operand.memory is not None and operand.memory.tier == home.transfer.tier
    return own and in_tier and span.first <= station <= span.last


def _wishes(flow: Flow, saved: Saved) -> Wishes:
    wishes = Wishes([span for span, _ in saved])
    firsts = {(s.strand, home): s for s, home in saved if s.first == s.strand.first}
    lasts = {(s.strand, home): s for s, home in saved if s.last == s.strand.last}
    shared: dict[Hashable, Span] = {}
    for span, home in saved:
        strand = span.strand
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
    return wishes


def _colour(flow: Flow, wishes: Wishes, capacity: int) -> None:
    """By whole webs, as a change of slot on an edge costs a load and a store. Failing that, in
    order of station, which always succeeds unless an unsplittable value is saved."""
    for attempt in (Colourer.colour_webs_in_order, Colourer.colour_in_order):
        for span in wishes.spans:
            span.allowed, span.colour = (1 << capacity) - 1, None
        attempt(_SlotColourer(flow, wishes, [1 << n for n in range(capacity)], lambda _, n: n))
        if all(span.colour is not None for span in wishes.spans):
            return
    raise Unrealisable


class _SlotColourer(Colourer):
    def paint(self, spans: list[Span], mask: int) -> None:
        """A slot that is emptied in the very gap that fills it takes a spare register to reuse."""
        steps = self.flow.steps
        stored = [s for s in spans if s.first % 2 == 0 and steps[s.first // 2].position >= 0]
        calm = self.free([replace(span, first=span.first - 1, last=span.first) for span in stored])
        super().paint(spans, mask if self.is_led(spans) else mask & calm or mask)
