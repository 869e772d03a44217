"""For machines with ports or slow registers: the bank that would suit each web of stays best.

Short webs that would wait, or must be there, get the quick registers: those that have no port and
are not slow. The rest are shared among the ports so that few instructions need one twice.
"""

from collections import Counter, defaultdict, deque
from itertools import combinations

from minspill.solver.program.naming.colouring import Bundle, bundles
from minspill.solver.program.naming.masks import Masks, Span
from minspill.solver.program.naming.spans import Stay, Wishes

_LONGEST_QUICK = 200  # stations
_ROUNDS = 3


class Sides:
    def __init__(self, masks: Masks, wishes: Wishes) -> None:
        self.masks = masks
        pairs = [*wishes.bonds, *((one, other) for _, one, other in wishes.affinities)]
        self._web_of = bundles(wishes.spans, pairs)
        self._extents = {
            web: (min(span.first for span in web.spans), max(span.last for span in web.spans))
            for web in dict.fromkeys(self._web_of.values())
        }
        # Webs that reach a block's border, or have a home, need one register in several places.
        self._shared = dict.fromkeys(
            self._web(stay) for stay in wishes.stays if self._is_shared(stay)
        )
        self._clashes: dict[Bundle, Counter[Bundle]] = defaultdict(Counter)
        self._misfits: dict[Bundle, Counter[int]] = defaultdict(Counter)  # by mask that suits
        self._starts = {stay.first for stay in wishes.stays}
        self.hurried: set[Stay] = set()  # those that would wait in a slow register
        self._count(wishes)
        self._side: dict[Bundle, int] = {}
        self._choose_quick()
        self._choose_ports()
        self.of = {s: self._side[self._web(s)] for s in wishes.stays if self._web(s) in self._side}
        self.end_of = {stay: self._extents[self._web(stay)][1] for stay in wishes.stays}

    def is_shared(self, span: Span) -> bool:
        return self._web_of[span] in self._shared

    def suits(self, span: Span, colour: int) -> bool:
        return bool(self._side.get(self._web_of[span], -1) >> colour & 1)

    def _web(self, stay: Stay) -> Bundle:
        return self._web_of[stay.keepers[0]]

    def _is_shared(self, stay: Stay) -> bool:
        step = self.masks.flow.steps[stay.first // 2]
        return (step.position < 0) or any(keeper.at_home for keeper in stay.keepers)

    def _count(self, wishes: Wishes) -> None:
        masks, steps = self.masks, self.masks.flow.steps
        written: dict[int, list[Stay]] = defaultdict(list)
        for stay in wishes.stays:
            strand, misfits = stay.strand, self._misfits[self._web(stay)]
            frequency, refs = steps[stay.first // 2].block.frequency, stay.reads
            if strand.birth and stay.first == strand.first:
                written[strand.birth.step].append(stay)
                refs = [strand.birth, *refs]
            for ref in refs:
                misfits[masks.operand(strand, ref)] += frequency
            if self._is_read_at_once(stay, wishes):
                self.hurried.add(stay)
                misfits[~masks.slow] += frequency
        for step, stays in (*wishes.fetched.items(), *written.items()):
            for one, other in combinations(dict.fromkeys(map(self._web, stays)), 2):
                self._clashes[one][other] += steps[step].block.frequency
                self._clashes[other][one] += steps[step].block.frequency

    def _is_read_at_once(self, stay: Stay, wishes: Wishes) -> bool:
        """Right after it is fetched, or after it is written with nothing fetched between."""
        step = stay.reads[0].step if stay.reads else -1
        if stay.strand.parent or stay not in wishes.fetched.get(step, ()):
            return False
        is_next = stay.first % 2 == 1 and self.masks.is_adjacent(stay.first // 2, step)
        return 2 * step == stay.first or (is_next and 2 * step not in self._starts)

    def _options(self, web: Bundle) -> list[int]:
        registers = self.masks.within(web.spans[0].strand)
        return [side for side in self.masks.ports or [self.masks.slow] if side & registers]

    def _misfit(self, web: Bundle, side: int) -> int:
        return sum(weight for mask, weight in self._misfits[web].items() if not mask & side)

    def _bias(self, web: Bundle) -> int:
        misfits = [self._misfit(web, side) for side in self._options(web)]
        return max(misfits, default=0) - min(misfits, default=0)

    def _choose_quick(self) -> None:
        quick, worth = self.masks.quick, {}
        for web, (first, last) in self._extents.items():
            if web not in self._shared and last - first <= _LONGEST_QUICK and self._options(web):
                elsewhere = min(self._misfit(web, side) for side in self._options(web))
                if (gain := elsewhere - self._misfit(web, quick)) > 0:
                    worth[web] = gain / (last - first + 1)
        load = [0] * (2 * len(self.masks.flow.steps))
        for web in sorted(worth, key=worth.__getitem__, reverse=True):
            first, last = self._extents[web]
            room = (quick & self.masks.within(web.spans[0].strand)).bit_count()
            if max(load[first : last + 1]) < room:
                load[first : last + 1] = [taken + 1 for taken in load[first : last + 1]]
                self._side[web] = quick

    def _choose_ports(self) -> None:
        """Breadth first from the choosiest, which is perfect where clashes form no odd cycle."""
        order: dict[Bundle, None] = {}
        for root in sorted(self._extents, key=self._bias, reverse=True):
            queue = deque([root])
            while queue:
                web = queue.popleft()
                if web not in order and web not in self._side and self._options(web):
                    order[web] = None
                    queue += (other for other, _ in self._clashes[web].most_common())
        filled: Counter[int] = Counter()
        for web in [*order] * _ROUNDS:
            first, last = self._extents[web]
            filled[self._side.get(web, 0)] -= last - first
            costs = {side: self._misfit(web, side) for side in self._options(web)}
            for other, weight in self._clashes[web].items():
                if (side := self._side.get(other, 0)) in costs:
                    costs[side] += weight
            self._side[web] = min(costs, key=lambda side: (costs[side], filled[side]))
            filled[self._side[web]] += last - first
