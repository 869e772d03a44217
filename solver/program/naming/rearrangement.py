"""Registers for one run: a depth-first search for the cheapest way to meet its claims.

Only what the run touches is searched. Every other content stays where it is unless its register
is taken, and then joins the search. Of registers that nothing tells apart, one is tried.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from minspill.models.graph.instance import lowest, members_of
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.masks import Span
from minspill.solver.program.naming.outlook import MOVE, NEGLIGIBLE, WAIT, add, parts
from minspill.solver.program.naming.runs import Claim, Run
from minspill.solver.program.naming.spans import Stay

_MOST_TRIES = 3_000
_TRIES_TO_IMPROVE = 30
_FEW = 4  # in a set of like registers no larger than this, every eviction is weighed
_LEAST_EVICTION = MOVE / 2  # however much the victim seems to gain
_SET_DOWN = 100.0  # the price of keeping a content out of every register for the run

_Option = tuple[float, int, list[Stay]]  # a cost, a colour, and the stays that must leave it


@dataclass
class RegisterFile:
    held: dict[int, Stay] = field(default_factory=dict)
    occupied: int = 0  # the same registers, as a mask
    # Copies that were made for a read, in registers that nothing has used since.
    spares: dict[int, tuple[Span, Stay]] = field(default_factory=dict)


class _Choice(NamedTuple):
    cost: float
    placed: tuple[tuple[Claim, int], ...]
    pending: tuple[Claim, ...]
    held: int  # the registers whose contents have not been disturbed
    moves: bool


def rearrange(
    run: Run, file: RegisterFile, stays: list[Stay], ending: list[Stay]
) -> tuple[dict[Claim, int], list[Stay]]:
    """Place these stays and every read. Also gives the stays that gave up their registers.

    If the plan asks too much here, some stays get none. Raises `Unrealisable`.
    """
    search = _Search(run, file, run.claims(stays), ending)
    best = (
        search.cheapest(search.urgency, may_set_down=False)
        or search.cheapest(_narrowness, may_set_down=False)
        or search.cheapest(_narrowness, may_set_down=True)
    )
    if best is None:
        raise Unrealisable(run.flow.steps[run.first // 2].gap)
    return dict(best.placed), [file.held[each] for each in members_of(file.occupied & ~best.held)]


class _Search:
    def __init__(
        self, run: Run, file: RegisterFile, claims: list[Claim], ending: list[Stay]
    ) -> None:
        self.run, self.masks, self.file, self.claims = run, run.masks, file, claims
        self.leaving = _mask_of(stay for claim in claims for stay in claim.keeps)
        self.ending = _mask_of(stay for stay in ending if stay.last < run.last)
        self.involved = -1 if self.masks.aliased else _mask_of(run.reads) | self.ending
        # What tells registers apart for some claim, and so for all.
        self.common = dict.fromkeys((claim.mask for claim in claims), 0.0)
        self.common[self.masks.clobbered_between(run.first, run.last)] = 0.0
        self.common[sum(1 << colour for colour in file.spares)] = NEGLIGIBLE / 2
        self.evicted: dict[Stay, Claim] = {}
        self.may_set_down = False

    def urgency(self, claim: Claim) -> tuple[int, ...]:
        """The order that is cheapest as a rule: what has no choice, what lasts, then the reads."""
        choices = claim.mask.bit_count()
        starts_late = all(span.first > self.run.first for span, _ in claim.spans)
        return choices > 1, not claim.keeps, starts_late, claim.stay.last >= self.run.last, choices

    def cheapest(
        self, order: Callable[[Claim], tuple[int, ...]], *, may_set_down: bool
    ) -> _Choice | None:
        """The first answer, or if that needs a move, the best of a few more tries."""
        self.may_set_down = may_set_down
        pending, held = tuple(sorted(self.claims, key=order)), self.file.occupied & ~self.leaving
        stack = [iter([_Choice(0.0, (), pending, held, moves=False)])]
        best, tries, limit = None, 0, _MOST_TRIES + len(pending)
        while stack and tries < limit:
            choice = next(stack[-1], None)
            tries += 1
            if choice is None or (best and choice.cost >= best.cost - NEGLIGIBLE / 2):
                stack.pop()
            elif not choice.pending:
                best, limit = choice, min(limit, tries + _TRIES_TO_IMPROVE * choice.moves)
            elif may_set_down or self.has_room(choice):
                stack.append(self.choices(choice))
        return best

    def has_room(self, choice: _Choice) -> bool:
        """By counting, whether the stays that pass through and have no register can yet get one."""
        passes = self.run.passes
        homeless = [stay for claim in choice.pending for stay in claim.keeps if passes(stay)]
        if not homeless or self.masks.aliased:
            return True
        room = reduce(or_, (self.masks.bank(stay.strand) for stay in homeless))
        room &= ~choice.held | self.ending
        for claim, colour in choice.placed:
            if claim.keeps or not passes(claim.stay):  # otherwise the stay could follow its read
                room &= ~(1 << colour)
        return len(homeless) <= room.bit_count()

    def choices(self, choice: _Choice) -> Iterator[_Choice]:
        """The next claim in one register of each sort, cheapest first."""
        claim = choice.pending[0]
        mask, copies, used = self.beside(claim, choice)
        there, price = self.at_hand(claim, choice, copies)
        prices = self.common | claim.prices
        add(prices, ~there, price)
        add(prices, self.leaving & ~there, NEGLIGIBLE)
        if not claim.keeps and (self.run.first // 2, False) in claim.accesses:
            add(prices, self.masks.slow & ~there, WAIT)
        sorts = parts(self.masks.cells, mask, prices)
        for cost, colour, victims in self.options(choice, sorts, used | there | self.involved):
            homeless = (self.claim_of(stay) for stay in victims if not self.run.is_needless(stay))
            yield _Choice(
                choice.cost + cost,
                (*choice.placed, (claim, colour)),
                (*choice.pending[1:], *homeless),
                choice.held & ~_mask_of(victims),
                choice.moves or bool(victims or (price and not there >> colour & 1)),
            )
        if len(claim.spans) == 1 and claim.keeps and self.can_set_down(claim.stay):
            cost = choice.cost + _SET_DOWN
            yield choice._replace(cost=cost, pending=choice.pending[1:], moves=True)

    def options(
        self, choice: _Choice, sorts: list[tuple[float, int]], distinctive: int
    ) -> Iterator[_Option]:
        claim = choice.pending[0]
        ready: list[_Option] = []
        taken: list[tuple[float, int]] = []
        for cost, sort in sorts:
            for colour in members_of(sort & distinctive):
                if self.victims(claim, colour, choice.held):
                    taken.append((cost, 1 << colour))
                else:
                    ready.append((cost, colour, []))
            if free := sort & ~distinctive & ~choice.held:
                ready.append((cost, lowest(free), []))
            if (full := sort & ~distinctive & choice.held) and not self.would_pass_on(claim):
                taken.append((cost, full))
        ready.sort()
        taken.sort(reverse=True)
        # Evictions are slow to weigh, so each waits until it could be the cheapest that is left.
        while ready or taken:
            if taken and not (ready and ready[0][0] <= taken[-1][0] + _LEAST_EVICTION):
                ready += self.evictions(choice, *taken.pop())
                ready.sort(key=lambda option: option[:2])
            else:
                yield ready.pop(0)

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
        read_together = one.operands and other.operands and one.last == other.last
        return bool(read_together) and self.run.flow.steps[one.last // 2].instruction.distinct

    def at_hand(self, claim: Claim, choice: _Choice, copies: int) -> tuple[int, float]:
        """Where its content is with no more code, and the price of having it anywhere else."""
        stay = next((stay for _, stay in claim.spans if stay.first <= self.run.first), None)
        if stay is None:
            return 0, 0.0
        # A content that is fetched, or was evicted, has its first register paid for.
        is_paid = not copies & ~stay.mask and not stay.mask & (choice.held | self.leaving)
        spares = () if claim.keeps else self.file.spares.items()
        spare = sum(1 << colour for colour, (_, own) in spares if own is stay)
        return stay.mask | copies | spare, 0.0 if is_paid else MOVE

    # Evictions

    def claim_of(self, victim: Stay) -> Claim:
        if victim not in self.evicted:
            self.evicted[victim] = self.run.claim_of(victim)
        return self.evicted[victim]

    def can_set_down(self, stay: Stay) -> bool:
        return self.may_set_down and self.run.can_set_down(stay)

    def victims(self, claim: Claim, colour: int, held: int) -> list[Stay]:
        return [
            stay
            for other in members_of(self.masks.blocks[colour] & held)
            for stay in (self.file.held[other],)
            if any(
                span.first <= stay.last and (own is not stay or other != colour)
                for span, own in claim.spans
            )
        ]

    def evictions(self, choice: _Choice, cost: float, registers: int) -> Iterator[_Option]:
        claim = choice.pending[0]
        every = ((each, self.victims(claim, each, choice.held)) for each in members_of(registers))
        useful = (each for each in every if not any(self.is_futile(claim, s) for s in each[1]))
        for colour, stays in islice(useful, _FEW if registers.bit_count() <= _FEW else 1):
            yield cost + sum(self.eviction_price(stay, choice) for stay in stays), colour, stays

    def is_chain(self, claim: Claim) -> bool:
        """Whether it is a victim's, so that an eviction would only pass its trouble on."""
        return claim is self.evicted.get(claim.stay) and not self.masks.aliased

    def would_pass_on(self, claim: Claim) -> bool:
        """A victim that can be anywhere gains nothing by making a bystander the next."""
        is_roaming = self.is_chain(claim) and claim.mask == self.masks.bank(claim.stay.strand)
        return is_roaming and not self.may_set_down

    def is_futile(self, claim: Claim, victim: Stay) -> bool:
        """It has nowhere else to go, or only where the claim could as well go itself."""
        if self.run.is_needless(victim) or self.can_set_down(victim):
            return False
        room = self.claim_of(victim).mask
        is_bystander = victim not in self.run.reads and self.run.passes(victim)
        is_as_hard = is_bystander and not room & ~claim.mask
        return room.bit_count() < 2 or (is_as_hard and self.is_chain(claim))

    def eviction_price(self, stay: Stay, choice: _Choice) -> float:
        """A move, less what the stay gains by leaving a register that suits it badly."""
        run = self.run
        if run.is_needless(stay):
            return MOVE * (stay in run.reads)
        is_copied = any(
            own is stay and colour != stay.colour
            for claim, colour in choice.placed
            for _, own in claim.spans
        )
        gain = sum(price for at, price in self.claim_of(stay).prices.items() if at & stay.mask)
        move = 0.0 if is_copied else max(_LEAST_EVICTION, MOVE - gain)
        is_fresh = stay.first == run.first - 1 and bool(stay.mask & self.masks.slow)
        return move + WAIT * is_fresh + run.outlook.attachment(stay, run.first)


def _narrowness(claim: Claim) -> tuple[int, ...]:
    """The order that is surest to succeed: the most confined operands, and reads before results."""
    is_operand = any(span.operands for span, _ in claim.spans)
    return not is_operand, claim.mask.bit_count(), bool(claim.keeps)


def _mask_of(stays: Iterable[Stay]) -> int:
    return reduce(or_, (stay.mask for stay in stays), 0)
