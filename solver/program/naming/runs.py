"""What one run asks of the registers. Within a run nothing can move."""

from dataclasses import dataclass, field
from functools import reduce
from operator import and_

from minspill.models.program.flow import Home, Ref
from minspill.solver.program.naming.masks import Span
from minspill.solver.program.naming.outlook import Outlook, Prices, add, parts
from minspill.solver.program.naming.spans import Stay


@dataclass(eq=False, slots=True)
class Claim:
    """Spans of the run that need one register, each with the stay that it serves."""

    spans: list[tuple[Span, Stay]]
    keeps: list[Stay]  # those that are in this register from here on
    mask: int = 0
    prices: Prices = field(default_factory=dict)  # less those of its best register
    accesses: set[tuple[int, bool]] = field(default_factory=set)  # step, and whether it writes

    @property
    def stay(self) -> Stay:
        return self.spans[0][1]


class Run:
    def __init__(self, outlook: Outlook, step: int) -> None:
        self.outlook, self.masks, self.flow = outlook, outlook.masks, outlook.masks.flow
        self.first, self.last = self.flow.run(step)
        self.is_open = self.flow.steps[step].open  # otherwise it starts its block
        self.reads: dict[Stay, list[Ref]] = {}
        for number in range(step, self.last // 2 + 1):
            for read, stay in outlook.wishes.reads.get(number, ()):
                self.reads.setdefault(stay, []).append(read)

    def passes(self, stay: Stay) -> bool:
        return stay.first <= self.first and stay.last >= self.last

    def is_needless(self, stay: Stay) -> bool:
        """Whether only the run's reads still want it, wherever they find it."""
        return stay.last < self.last and not stay.heir and self._is_loose(stay)

    def can_set_down(self, stay: Stay) -> bool:
        """Whether it could pass the run in no register, though the plan has it in one."""
        return self._is_loose(stay) and bool(stay.strand.recipe or self.refuge(stay))

    def _is_loose(self, stay: Stay) -> bool:
        return self.is_open and stay.first <= self.first and stay.strand.value.splittable

    def refuge(self, stay: Stay) -> Home | None:
        """Where it can be saved at any gap, whatever else the plan keeps there."""
        for home in stay.strand.homes:
            clobbers = home.transfer.load_clobbers or home.transfer.store_clobbers
            if not (clobbers or self.flow.is_bounded(home)):
                return home
        return None

    def room(self, stay: Stay) -> int:
        """The registers in which it could pass through the run."""
        span = Span(stay.strand, self.first, min(stay.last, self.last))
        return self.masks.legal(span) & self.outlook.pinned(stay, self.first, self.last)

    def claims(self, stays: list[Stay]) -> list[Claim]:
        """For these stays and for every read, joined where they must have one register."""
        owner = {stay: self._keeper(stay) for stay in stays if not self.is_needless(stay)}
        born = {stay.strand.birth: stay for stay in owner if stay.first > self.first}
        loose = []
        for stay, reads in self.reads.items():
            for read in reads:
                span = Span(stay.strand, max(self.first, stay.first), 2 * read.step, [read])
                claim = Claim([(span, stay)], [])
                if stay.first > self.first or not self.is_open:
                    claim = _join(owner, owner[stay], claim)
                result = self.flow.consumer(read)
                if result is not None and (over := born.get(Ref(read.step, result))):
                    claim = _join(owner, owner[over], claim)
                if not claim.keeps:
                    loose.append(claim)
        for stay in list(owner):
            if stay.heir and stay.last < self.last:
                _join(owner, owner[stay], owner[stay.heir])
        return [self._priced(claim) for claim in (*dict.fromkeys(owner.values()), *loose)]

    def claim_of(self, evicted: Stay) -> Claim:
        return self._priced(self._keeper(evicted))

    def _keeper(self, stay: Stay) -> Claim:
        span = Span(stay.strand, max(stay.first, self.first), min(stay.last, self.last))
        if stay.first > self.first and (birth := stay.strand.birth):
            span.operands.append(birth)
            span.first -= self.flow.operand(birth).early
        return Claim([(span, stay)], [stay])

    def _priced(self, claim: Claim) -> Claim:
        outlook, prices = self.outlook, claim.prices
        claim.mask = reduce(and_, (self.masks.legal(span) for span, _ in claim.spans))
        for stay in claim.keeps:
            claim.mask &= outlook.pinned(stay, self.first, self.last)
            outlook.price_stay(prices, stay, max(stay.first, self.first))
        for span, stay in claim.spans:
            for ref in span.operands:
                if (writes := ref == span.strand.birth) or not self.flow.operand(ref).blind:
                    claim.accesses.add((ref.step, writes))
            if not claim.keeps:
                outlook.price_copy(prices, stay, span)
        costs = (cost for cost, _ in parts([-1], claim.mask, prices))
        add(prices, -1, -min(costs, default=0.0))
        return claim


def _join(owner: dict[Stay, Claim], one: Claim, other: Claim) -> Claim:
    if one is not other:
        one.spans += other.spans
        one.keeps += other.keeps
        owner.update(dict.fromkeys(other.keeps, one))
    return one
