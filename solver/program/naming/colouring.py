"""Gives spans colours greedily, keeping together as much of each web as the hottest links ask."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from operator import or_

from minspill.models.graph.instance import members_of
from minspill.models.program.flow import Flow
from minspill.solver.program.naming.housing import housed
from minspill.solver.program.naming.masks import Span
from minspill.solver.program.naming.spans import Wishes


@dataclass(eq=False, slots=True)
class Bundle:
    """Spans that get one colour."""

    spans: list[Span]
    mask: int  # the colours that suit them all


@dataclass(eq=False)
class _Web:
    """Units that would like one colour, and do not overlap."""

    units: list[Bundle]
    mask: int
    links: list[tuple[int, Bundle, Bundle]] = field(default_factory=list)
    by_block: dict[str, list[Span]] = field(default_factory=dict)


def bundles(spans: Iterable[Span], pairs: Iterable[tuple[Span, Span]]) -> dict[Span, Bundle]:
    bundle_of = {span: Bundle([span], span.allowed) for span in spans}
    for one, other in pairs:
        _join(bundle_of, bundle_of[one], bundle_of[other])
    return bundle_of


class Colourer:
    """Spans for which no colour is free keep None."""

    def __init__(
        self, flow: Flow, wishes: Wishes, blocks: Sequence[int], rank: Callable[[Span, int], int]
    ) -> None:
        """`blocks[c]` are the colours that colour `c` excludes; the lowest `rank` is preferred."""
        self.flow, self.wishes, self.blocks, self.rank = flow, wishes, blocks, rank
        self.taken = [0] * (2 * len(flow.steps))
        self.unit_of = bundles(wishes.spans, wishes.bonds)
        self.units = list(dict.fromkeys(self.unit_of.values()))
        self.neighbours: dict[Span, list[tuple[int, Span]]] = {}
        for weight, one, other in wishes.affinities:
            self.neighbours.setdefault(one, []).append((weight, other))
            self.neighbours.setdefault(other, []).append((weight, one))

    def colour_fixed(self) -> None:
        for unit in self.units:
            if unit.mask.bit_count() == 1 and unit.spans[0].colour is None:
                self.paint(unit.spans, self.free(unit.spans))

    def colour_homes(self) -> None:
        """Unsplittable values go first, the most confined leading, since nothing can mend them."""
        self.colour_fixed()
        homes = [u for u in self.units if any(s.at_home and s.colour is None for s in u.spans)]
        homes.sort(key=lambda unit: (unit.mask.bit_count(), _start(unit)))
        stays = [reduce(or_, ((2 << s.last) - (1 << s.first) for s in u.spans)) for u in homes]
        choices = [self.best_first(unit.spans, self.free(unit.spans)) for unit in homes]
        for unit, colour in zip(homes, housed(stays, choices, self.blocks), strict=True):
            if colour is not None:
                self.give(unit.spans, colour)

    def colour_in_order(self) -> None:
        """Among units that start together, those that have a colour to follow go first."""
        for _, group in groupby(sorted(self.units, key=_start), key=_start):
            for unit in sorted(group, key=lambda unit: not self.is_led(unit.spans)):
                self.paint(unit.spans, self.free(unit.spans))

    def colour_webs_in_order(self) -> None:
        for web in sorted(self._webs(), key=lambda web: min(map(_start, web.units))):
            self._colour_web(web)

    def is_led(self, spans: list[Span]) -> bool:
        return any(o.colour is not None for span in spans for _, o in self.neighbours.get(span, ()))

    def colour_all(self) -> None:
        self.colour_fixed()
        for web in sorted(self._webs(), key=self._priority):
            self._colour_web(web)

    def free(self, spans: list[Span]) -> int:
        mask = -1
        for span in spans:
            taken = self.taken[span.first : span.last + 1]
            for friend in span.friends:
                if friend.colour is not None:
                    for station in range(
                        max(span.first, friend.first), min(span.last, friend.last) + 1
                    ):
                        taken[station - span.first] &= ~(1 << friend.colour)
            mask &= span.allowed & ~reduce(or_, taken)
        return mask

    def paint(self, spans: list[Span], mask: int) -> None:
        if mask:
            gains = self.gains(spans, mask)
            best = max(gains.values(), default=0)
            options = [colour for colour, gain in gains.items() if gain == best] or members_of(mask)
            self.give(spans, min(options, key=lambda colour: self.rank(spans[0], colour)))

    def best_first(self, spans: list[Span], mask: int) -> list[int]:
        gains = self.gains(spans, mask)
        return sorted(members_of(mask), key=lambda c: (-gains.get(c, 0), self.rank(spans[0], c)))

    def gains(self, spans: list[Span], mask: int) -> dict[int, int]:
        """The moves that each colour would save."""
        gains: dict[int, int] = {}
        for span in spans:
            for weight, other in self.neighbours.get(span, ()):
                if other.colour is not None and mask >> other.colour & 1:
                    gains[other.colour] = gains.get(other.colour, 0) + weight
        return gains

    def give(self, spans: list[Span], colour: int) -> None:
        blocked, taken = self.blocks[colour], self.taken
        for span in spans:
            span.colour = colour
            taken[span.first : span.last + 1] = [
                m | blocked for m in taken[span.first : span.last + 1]
            ]

    def _webs(self) -> list[_Web]:
        steps = self.flow.steps
        web_of = {}
        for unit in self.units:
            if unit.spans[0].colour is None:
                web_of[unit] = web = _Web([unit], unit.mask)
                for span in unit.spans:
                    web.by_block.setdefault(steps[span.last // 2].block.name, []).append(span)
        for weight, one, other in sorted(self.wishes.affinities, key=lambda each: -each[0]):
            link = (weight, self.unit_of[one], self.unit_of[other])
            if link[1] not in web_of or link[2] not in web_of:
                continue
            small, large = sorted((web_of[link[1]], web_of[link[2]]), key=lambda w: len(w.units))
            if small is not large and small.mask & large.mask and not _overlap(small, large):
                large.units += small.units
                large.links += [*small.links, link]
                large.mask &= small.mask
                for name, spans in small.by_block.items():
                    large.by_block.setdefault(name, []).extend(spans)
                web_of.update(dict.fromkeys(small.units, large))
        return list(dict.fromkeys(web_of.values()))

    def _priority(self, web: _Web) -> tuple[int, ...]:
        """Wide registers and rigid webs first, then hot links; within one block, in order."""
        first = web.units[0].spans[0]
        units = self.flow.machine.units
        width = max(
            (len(units[name]) for name in first.strand.register_class.registers[:1]), default=0
        )
        rigid = any(len(unit.spans) > 1 for unit in web.units)
        if len(web.by_block) == 1:
            return -width, 2, web.mask.bit_count(), min(u.spans[0].first for u in web.units)
        return -width, 1 - rigid, 0, -sum(weight for weight, _, _ in web.links)

    def _colour_web(self, web: _Web) -> None:
        """Join its units again, hottest link first, as far as some colour is free for all."""
        bundle_of = {}
        for unit in web.units:
            bundle = Bundle(list(unit.spans), self.free(unit.spans))
            bundle_of.update(dict.fromkeys(unit.spans, bundle))
        for _, one, other in sorted(web.links, key=lambda link: -link[0]):
            first, second = bundle_of[one.spans[0]], bundle_of[other.spans[0]]
            if first.mask & second.mask:
                _join(bundle_of, first, second)
        for bundle in sorted(dict.fromkeys(bundle_of.values()), key=lambda b: -len(b.spans)):
            self.paint(bundle.spans, bundle.mask)


def _start(unit: Bundle) -> int:
    return min(span.first for span in unit.spans)


def _join(bundle_of: dict[Span, Bundle], one: Bundle, other: Bundle) -> None:
    if one is not other:
        small, large = (one, other) if len(one.spans) < len(other.spans) else (other, one)
        large.spans += small.spans
        large.mask &= small.mask
        bundle_of.update(dict.fromkeys(small.spans, large))


def _overlap(small: _Web, large: _Web) -> bool:
    return any(
        one.first <= other.last and other.first <= one.last and other not in one.friends
        for name, spans in small.by_block.items()
        for other in large.by_block.get(name, ())
        for one in spans
    )
