"""From a quick answer to a proved one. Each stage runs only if those before it left a gap."""

from contextlib import suppress
from dataclasses import replace

from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.cost import Item, charges, spilled_values
from minspill.ir.program.function import Function
from minspill.ir.program.tiers import last_resorts, uses_last_resort, without_last_resort
from minspill.models.program.counting import is_overfull
from minspill.models.program.direct.model import Direct, size_estimate
from minspill.models.program.flow import Flow
from minspill.models.program.homes import applies as has_homes_model
from minspill.models.program.residency import Objective
from minspill.models.program.tiered.rests import Rests, rests_of
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import Outcome
from minspill.solver.program import exact, homes, immobile
from minspill.solver.program.eviction import evicting, quick_plan
from minspill.solver.program.record import NoSolution, Record
from minspill.solver.program.relaxation import relax
from minspill.solver.program.tiered import stages as tiered

# Variables. A larger exact model takes gigabytes and closes no gap, so it is built only on request.
_LARGEST_EXACT = 400_000
# Variables. The relaxation is blind to moves, and only in so small a model can CP-SAT bound them.
_LARGEST_WITH_PRICED_MOVES = 1500
_RELAXATION_SHARE = 0.9  # of the time, so that some is left to name the registers
_SHARE_WITHOUT_LAST_RESORT = 0.8


def solve(function: Function, options: Options, budget: Budget) -> Outcome[Allocation]:
    """The best checked allocation of a prepared function, even if the budget is already spent."""

    def search(version: Function, allowed: Budget) -> Outcome[Allocation]:
        return _Search(version, options.minimize, allowed, budget).run(
            staged=options.method == "staged"
        )

    narrow = without_last_resort(function)
    if narrow is function:
        return search(function, budget)
    names = " or ".join(last_resorts(function))
    first = search(narrow, budget.share(_SHARE_WITHOUT_LAST_RESORT))
    second = first if first.answer else search(function, budget)
    if first.infeasible:
        return replace(second, remark=f"it does not fit without {names} (proved)")
    if second.answer and not uses_last_resort(function, second.answer):
        fitting = first if first.answer else replace(first, answer=second.answer, cost=second.cost)
        return replace(_with_proof(fitting), remark=f"it fits without {names}")
    if second.infeasible:
        return second
    # With no bound, since an allocation that should have been preferred may exist.
    return Outcome(second.answer, second.cost, remark=f"nothing without {names} was found in time")


def _with_proof(outcome: Outcome[Allocation]) -> Outcome[Allocation]:
    unnamed = outcome.status == "optimal" and outcome.proof == "none"
    return replace(outcome, proof="solver") if unnamed else outcome


class _Search:
    def __init__(
        self, function: Function, objective: Objective, budget: Budget, whole: Budget | None = None
    ) -> None:
        """Once there is an answer, no time need be kept back: the `whole` budget may be spent."""
        self.function, self.objective, self.budget = function, objective, budget
        self.whole_budget = whole or budget
        self.flow = Flow(function)
        self.rests = rests_of(self.flow)
        self.record = Record(function, objective, budget)
        self.tried_quickly = False

    def run(self, *, staged: bool) -> Outcome[Allocation]:
        record = self.record
        if is_overfull(self.flow):
            return Outcome(infeasible=True, proof="certificate")
        try:
            with suppress(OutOfTime):
                if staged:
                    self.relax_and_assign()
                if not record.closed:
                    self.try_quickly()
                if not record.closed and staged and self.leaves_moves_unproved():
                    return replace(record.outcome(), remark=self.remark_on_moves())
                if not record.closed and (not staged or size_estimate(self.flow) <= _LARGEST_EXACT):
                    self.search_exactly()
        except NoSolution as claim:
            return record.infeasible(claim)
        if not record.closed:
            self.try_quickly()
        return record.outcome()

    def priced_moves(self) -> int:
        """The part of the best cost that is paid for moves."""
        best = self.record.best
        if best is None or self.objective == "values" or not self.function.machine.move_cost:
            return 0
        return sum(each.cost for each in charges(self.function, best) if each.item is Item.MOVE)

    def leaves_moves_unproved(self) -> bool:
        return bool(self.priced_moves()) and size_estimate(self.flow) > _LARGEST_WITH_PRICED_MOVES

    def remark_on_moves(self) -> str:
        is_least = self.record.cost == self.record.bound + self.priced_moves()
        known = "the cost apart from moves is proved least" if is_least else "the bound omits moves"
        return f"{known}; --method direct searches for fewer moves until the time limit"

    def try_quickly(self) -> None:
        """Stage 0. It waits until the others have failed, as most functions never need it."""
        if self.tried_quickly:
            return
        self.tried_quickly = True
        flow, record = self.flow, self.record
        if self.rests:
            tiered.follow_quick_choices(record, self.rests)
        if record.best is None or not self.rests:
            record.follow(flow, quick_plan(flow))
        if record.best is None:
            record.follow(flow, evicting(flow, [s for s in flow.strands if s.homes or s.recipe]))

    def relax_and_assign(self) -> None:
        """Stages 1 and 2."""
        flow, record = self.flow, self.record
        if self.rests:
            self.relax_tiers(self.rests)
            return
        if has_homes_model(flow, self.objective):
            homes.relax_and_assign(record, flow, self.budget.share(_RELAXATION_SHARE))
            if record.closed:
                return
        relaxation = relax(flow, self.objective, self.budget.share(_RELAXATION_SHARE))
        if relaxation.bound is None:
            raise NoSolution(relaxation.model, relaxation.certificate)
        record.certify(relaxation.certificate, relaxation.certified)
        record.raise_bound(relaxation.bound)
        if (plan := relaxation.plan) is None:
            return
        if self.objective == "values":
            self.place_cheaply(relaxation.spilled)
            return
        record.follow(flow, plan)
        named = immobile.allocations(flow, plan, self.budget)
        while not record.closed and (allocation := next(named, None)):
            record.offer(allocation)
        if record.closed or self.leaves_moves_unproved():
            return
        if allocation := exact.name_registers(flow, plan, record.bound, self.budget):
            record.offer(allocation)

    def relax_tiers(self, rests: Rests) -> None:
        record = self.record
        relaxation = tiered.relax(record, rests)
        spilled = relaxation.spilled if self.objective == "values" else None
        if spilled is not None and not record.closed:
            self.place_cheaply(spilled)
        if not record.closed:
            if record.best is None:
                self.try_quickly()
            if relaxation.is_solved:  # or the restriction, which is as large, would not be either
                tiered.restrict(record, rests)
            tiered.close_gap(record, relaxation, self.whole_budget)

    def place_cheaply(self, groups: frozenset[str]) -> None:
        """The least traffic with which only these slot groups are spilled."""
        values = (
            replace(v, spillable=v.spillable and v.group in groups) for v in self.function.values
        )
        confined = replace(self.function, values=tuple(values))
        if answer := _Search(confined, "traffic", self.budget).run(staged=True).answer:
            self.record.offer(answer, wins_ties=True)

    def search_exactly(self) -> None:
        """Stage 3."""
        record = self.record
        found = exact.search(self.flow, self.objective, record.bound, record.cost, self.budget)
        if found.bound is None:
            raise NoSolution(Direct(self.flow, "values").model)
        record.raise_bound(found.bound)
        if found.allocation:
            earlier = record.best
            record.offer(found.allocation)
            if self.objective == "values" and record.best is not earlier:
                spilled = spilled_values(self.function, found.allocation)
                self.place_cheaply(frozenset(self.function.value_named[n].group for n in spilled))
        if found.spilled is not None:
            self.place_cheaply(found.spilled)
