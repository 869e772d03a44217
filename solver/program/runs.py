"""Registers for one run, within which nothing can move: a search for the cheapest rearrangement.

Only what the run touches is searched. Every other content stays where it is unless its register
is taken, and then joins the search.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from operator import and_, or_
from typing import NamedTuple

from minspill.models.graph.instance import members_of
from minspill.models.program.flow import Flow, Home, Ref, Strand
from minspill.solver.program.bridge import Unrealisable
from minspill.solver.program.masks import Span
from minspill.solver.program.outlook import MOVE, NEGLIGIBLE, WAIT, Outlook, Prices, add, parts
from minspill.solver.program.spans import Stay

_MOST_TRIES = 3_000
_TRIES_TO_IMPROVE = 30
_SET_DOWN = 100.0  # the price of keeping a content out of every register for the run
_LEAST_EVICTION = MOVE / 2  # however much the victim seems to gain
_VICTIMS = 4  # considered among registers that are otherwise alike


@dataclass(eq=False, slots=True)
class Claim:
    """Spans of the run that need one register, each with the stay that it serves."""

    spans: list[tuple[Span, Stay]]
    keeps: list[Stay]  # those that are in this register from here on
    mask: int = 0
    prices: Prices = field(default_factory=dict)
    accesses: set[tuple[int, bool]] = field(default_factory=set)  # step, and whether it writes


class _Choice(NamedTuple):
    cost: float
    placed: tuple[tuple[Claim, int], ...]
    pending: tuple[Claim, ...]
    held: int  # the registers whose contents have not been disturbed
    moves: bool


@dataclass
class RegisterFile:
    held: dict[int, Stay] = field(default_factory=dict)
    occupied: int = 0  # the same registers, as a mask
    # Copies that were made for a read, in registers that nothing has used since.
    spares: dict[int, tuple[Span, Stay]] = field(default_factory=dict)


class Run:
    def __init__(self, outlook: Outlook, file: RegisterFile, step: int) -> None:
        self.masks, self.outlook, self.file, self.held = outlook.masks, outlook, file, file.held
        self.first, self.last = self.masks.flow.run(step)
        self.reads: dict[Stay, list[Ref]] = {}
        for number in range(step, self.last // 2 + 1):
            for read, stay in outlook.wishes.reads.get(number, ()):
                self.reads.setdefault(stay, []).append(read)
        self.may_copy = self.masks.flow.steps[step].open
        self._keepers: dict[Stay, Claim] = {}

    def solve(self, stays: list[Stay], ending: list[Stay]) -> tuple[dict[Claim, int], list[Stay]]:
        """Place these stays and every read. Also gives the stays that lost their registers.

        If the plan asks too much here, some stays get none. Raises `Unrealisable`.
        """
        claims, held = self.claims(stays), self.file.occupied
        self.leaving = _mask_of(stay for claim in claims for stay in claim.keeps)
        self.ending = _mask_of(stay for stay in ending if stay.last < self.last)
        self.involved = _mask_of(self.reads) | self.ending
        self.kinds = dict.fromkeys((claim.mask for claim in claims), 0.0)
        self.kinds[self.masks.clobbered_between(self.first, self.last)] = 0.0
        self.kinds[sum(1 << colour for colour in self.file.spares)] = NEGLIGIBLE / 2
        start = _Choice(0.0, (), tuple(claims), held & ~self.leaving, False)
        best = (
            self.search(start, self.urgency, may_set_down=False)
            or self.search(start, _narrowness, may_set_down=False)
            or self.search(start, _narrowness, may_set_down=True)
        )
        if best is None:
            raise Unrealisable(self.masks.flow.steps[self.first // 2].gap)
        return dict(best.placed), [self.held[colour] for colour in members_of(held & ~best.held)]

    def search(
        self, start: _Choice, order: Callable[[Claim], tuple[int, ...]], *, may_set_down: bool
    ) -> _Choice | None:
        """Depth first, and for a little longer if the first answer needs a move."""
        self.may_set_down = may_set_down
        best, tries, limit = None, 0, _MOST_TRIES + len(start.pending)
        stack = [iter([start._replace(pending=tuple(sorted(start.pending, key=order)))])]
        while stack and tries < limit:
            choice = next(stack[-1], None)
            tries += 1
            if choice is None or (best and choice.cost >= best.cost - NEGLIGIBLE / 2):
                stack.pop()
            elif choice.pending:
                if may_set_down or self.has_room(choice):
                    stack.append(self.choices(choice))
            else:
                limit = min(limit, tries + _TRIES_TO_IMPROVE * choice.moves)
                best = choice
        return best

    def has_room(self, choice: _Choice) -> bool:
        """By counting, whether the stays that pass through and have no register can yet get one."""
        homeless = [stay for claim in choice.pending for stay in claim.keeps if self.passes(stay)]
        if not homeless or self.masks.aliased:
            return True
        room = reduce(or_, (self.masks.bank(stay.strand) for stay in homeless))
        room &= ~choice.held | self.ending
        for claim, colour in choice.placed:
            if claim.keeps or not self.passes(claim.spans[0][1]):  # or the stay could follow it
                room &= ~(1 << colour)
        return len(homeless) <= room.bit_count()

    # What must be placed

    def passes(self, stay: Stay) -> bool:
        return stay.first <= self.first and stay.last >= self.last

    def is_needless(self, stay: Stay) -> bool:
        """Whether only the run's reads still want it, wherever they find it."""
        is_bound = stay.first > self.first or stay.heir or not stay.strand.value.splittable
        return stay.last < self.last and self.may_copy and not is_bound

    def claims(self, stays: list[Stay]) -> list[Claim]:
        flow = self.masks.flow
        claims = {stay: self.keeper(stay) for stay in stays if not self.is_needless(stay)}
        owner = dict(claims)
        born = {stay.strand.birth: stay for stay in claims if stay.first > self.first}
        loose = []
        for stay, reads in self.reads.items():
            for read in reads:
                claim = Claim([(Span(stay.strand, self.first, 2 * read.step, [read]), stay)], [])
                if stay.first > self.first or not self.may_copy:
                    claim.spans[0][0].first = max(self.first, stay.first)
                    claim = _join(owner, owner[stay], claim)
                if (result := flow.consumer(read)) is not None:
                    claim = _join(owner, owner[born[Ref(read.step, result)]], claim)
                if not claim.keeps:
                    loose.append(claim)
        for stay in claims:
            if stay.heir and stay.last < self.last:
                _join(owner, owner[stay], owner[stay.heir])
        return [self.priced(claim) for claim in (*dict.fromkeys(owner.values()), *loose)]

    def urgency(self, claim: Claim) -> tuple[bool, bool, bool, bool, int]:
        """The order that is cheapest as a rule: what has no choice, what lasts, then the reads."""
        choices = claim.mask.bit_count()
        starts_late = all(span.first > self.first for span, _ in claim.spans)
        is_last_read = claim.spans[0][1].last < self.last
        return choices > 1, not claim.keeps, starts_late, not is_last_read, choices

    def keeper(self, stay: Stay) -> Claim:
        span = Span(stay.strand, max(stay.first, self.first), min(stay.last, self.last))
        if stay.strand.first == stay.first > self.first and (birth := stay.strand.birth):
            span.operands.append(birth)
            span.first -= self.masks.flow.operand(birth).early
        return Claim([(span, stay)], [stay])

    def room(self, stay: Stay) -> int:
        """The registers in which it could pass through the run."""
        span = Span(stay.strand, self.first, min(stay.last, self.last))
        return self.masks.legal(span) & self.outlook.pinned(stay, self.first, self.last)

    def priced(self, claim: Claim) -> Claim:
        masks, outlook, prices = self.masks, self.outlook, claim.prices
        claim.mask = reduce(and_, (masks.legal(span) for span, _ in claim.spans))
        for stay in claim.keeps:
            claim.mask &= outlook.pinned(stay, self.first, self.last)
            outlook.price_stay(prices, stay, max(stay.first, self.first))
        for span, stay in claim.spans:
            for ref in span.operands:
                if (writes := ref == span.strand.birth) or not masks.flow.operand(ref).blind:
                    claim.accesses.add((ref.step, writes))
            if not claim.keeps:
                outlook.price_copy(prices, stay, span)
        costs = (cost for cost, _ in parts([-1], claim.mask, prices))
        add(prices, -1, -min(costs, default=0.0))
        return claim

    def victim(self, stay: Stay) -> Claim:
        if stay not in self._keepers:
            self._keepers[stay] = self.priced(self.keeper(stay))
        return self._keepers[stay]

    # The search

    def choices(self, choice: _Choice) -> Iterator[_Choice]:
        """The next claim in one register of each sort, cheapest first."""
        claim, masks = choice.pending[0], self.masks
        mask, copies, distinctive = self.beside(claim, choice)
        there, price = self.at_hand(claim, choice, copies)
        prices = self.kinds | claim.prices
        too_soon = masks.slow if (self.first // 2, False) in claim.accesses else 0
        add(prices, ~there, price)
        add(prices, too_soon & ~there, WAIT * (not claim.keeps))
        add(prices, self.leaving & ~there, NEGLIGIBLE)
        distinctive |= -1 if masks.aliased else there | self.involved
        free, taken = [], []
        for cost, part in parts(masks.cells, mask, prices):
            plain = part & ~distinctive
            for colour in members_of(part & distinctive):
                victims = self.victims(claim, colour, choice.held)
                (taken if victims else free).append((cost, colour, victims))
            free += [(cost, colour, []) for colour in islice(members_of(plain & ~choice.held), 1)]
            if plain & choice.held and not self.would_pass_on(claim):
                taken.append((cost, ~(plain & choice.held), []))
        free.sort()

        def step(cost: float, colour: int, victims: list[Stay]) -> _Choice:
            homeless = [self.victim(stay) for stay in victims if not self.is_needless(stay)]
            return _Choice(
                choice.cost + cost,
                (*choice.placed, (claim, colour)),
                (*choice.pending[1:], *homeless),
                choice.held & ~_mask_of(victims),
                choice.moves or bool(victims or (price and not there >> colour & 1)),
            )

        # Weighing evictions is slow, and seldom needed.
        floor = min((cost for cost, _, _ in taken), default=0.0) + _LEAST_EVICTION
        while free and free[0][0] <= floor:
            yield step(*free.pop(0))
        evictions = [each for option in taken for each in self.evictions(claim, choice, *option)]
        for option in sorted(free + evictions, key=lambda option: option[:2]):
            yield step(*option)
        if len(claim.spans) == 1 and claim.keeps and self.can_set_down(claim.keeps[0]):
            yield choice._replace(
                cost=choice.cost + _SET_DOWN, pending=choice.pending[1:], moves=True
            )

    def can_set_down(self, stay: Stay) -> bool:
        strand = stay.strand
        is_free = self.may_copy and stay.first <= self.first and strand.value.splittable
        return (
            self.may_set_down and is_free and bool(strand.recipe or refuge(self.masks.flow, strand))
        )

    def would_pass_on(self, claim: Claim) -> bool:
        """A victim that can be anywhere gains nothing by making another."""
        stay = claim.spans[0][1]
        is_roaming = claim.mask == self.masks.bank(stay.strand) and not self.masks.aliased
        return claim is self._keepers.get(stay) and is_roaming and not self.may_set_down

    def beside(self, claim: Claim, choice: _Choice) -> tuple[int, int, int]:
        """What the placed claims leave it, where they hold its content, and all that they use."""
        masks, mask, copies, used = self.masks, claim.mask, 0, 0
        for other, colour in choice.placed:
            used |= 1 << colour
            if not claim.accesses.isdisjoint(other.accesses):
                mask &= ~masks.rivals[colour]
            for one, _ in claim.spans:
                for two, _ in other.spans:
                    if one.first <= two.last and two.first <= one.last:
                        shares = one.strand is two.strand and not self.are_distinct(one, two)
                        mask &= ~masks.blocks[colour] | shares << colour
                        copies |= shares << colour
        return mask, copies, used

    def are_distinct(self, one: Span, other: Span) -> bool:
        both_read = one.operands and other.operands and one.last == other.last
        return bool(both_read) and self.masks.flow.steps[one.last // 2].instruction.distinct

    def at_hand(self, claim: Claim, choice: _Choice, copies: int) -> tuple[int, float]:
        """Where its content is with no more code, and the price of having it anywhere else."""
        stay = next((stay for _, stay in claim.spans if stay.first <= self.first), None)
        if stay is None:
            return 0, 0.0
        old = stay.mask
        # A content that is fetched, or was evicted, has its first register paid for.
        is_paid = not copies & ~old and not old & (choice.held | self.leaving)
        spares = () if claim.keeps else self.file.spares.items()
        spare = sum(1 << colour for colour, (_, own) in spares if own is stay)
        return old | copies | spare, 0.0 if is_paid else MOVE

    def victims(self, claim: Claim, colour: int, held: int) -> list[Stay]:
        return [
            stay
            for other in members_of(self.masks.blocks[colour] & held)
            for stay in (self.held[other],)
            if any(
                span.first <= stay.last and (own is not stay or other != colour)
                for span, own in claim.spans
            )
        ]

    def evictions(
        self, claim: Claim, choice: _Choice, cost: float, where: int, victims: list[Stay]
    ) -> Iterator[tuple[float, int, list[Stay]]]:
        """`where` is a colour, or the complement of a mask of registers that are alike."""
        options = (
            [(where, victims)] if victims else [(c, [self.held[c]]) for c in members_of(~where)]
        )
        useful = (each for each in options if not self.is_futile(claim, each[1]))
        for colour, stays in islice(useful, _VICTIMS):
            yield cost + sum(self.eviction_price(stay, choice) for stay in stays), colour, stays

    def is_futile(self, claim: Claim, victims: list[Stay]) -> bool:
        """One that is only passing could as well go wherever an equally hard victim would."""
        for stay in victims:
            if self.is_needless(stay) or self.can_set_down(stay):
                continue
            room = self.room(stay)
            is_chain = claim is self._keepers.get(claim.spans[0][1]) and not self.masks.aliased
            is_as_hard = (
                stay not in self.reads and stay.last >= self.last and not room & ~claim.mask
            )
            if room.bit_count() < 2 or (is_chain and is_as_hard):
                return True
        return False

    def eviction_price(self, stay: Stay, choice: _Choice) -> float:
        """A move, less what the stay gains by leaving a register that suits it badly."""
        if self.is_needless(stay):
            return MOVE * (stay in self.reads)
        is_copied = any(
            own is stay and colour != stay.colour
            for claim, colour in choice.placed
            for _, own in claim.spans
        )
        gain = sum(price for where, price in self.victim(stay).prices.items() if where & stay.mask)
        move = 0.0 if is_copied else max(_LEAST_EVICTION, MOVE - gain)
        is_fresh = stay.first == self.first - 1 and bool(stay.mask & self.masks.slow)
        return move + WAIT * is_fresh + self.outlook.attachment(stay, self.first)


def refuge(flow: Flow, strand: Strand) -> Home | None:
    """Where it can be saved at any gap, whatever the plan keeps there."""
    for home in strand.homes:
        if not (
            flow.is_bounded(home) or home.transfer.load_clobbers or home.transfer.store_clobbers
        ):
            return home
    return None


def _narrowness(claim: Claim) -> tuple[bool, int, bool]:
    """The order that is surest to succeed: the most confined operands, and reads before results."""
    is_operand = any(span.operands for span, _ in claim.spans)
    return not is_operand, claim.mask.bit_count(), bool(claim.keeps)


def _mask_of(stays: Iterable[Stay]) -> int:
    return reduce(or_, (stay.mask for stay in stays), 0)


def _join(owner: dict[Stay, Claim], one: Claim, other: Claim) -> Claim:
    if one is not other:
        one.spans += other.spans
        one.keeps += other.keeps
        owner.update(dict.fromkeys(other.keeps, one))
    return one
