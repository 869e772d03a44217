"""From a quick answer to a proved one. Each stage runs only if those before it left a gap."""

from contextlib import suppress
from dataclasses import replace

from minspill.ir.errors import InternalError, Rejected
from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.cost import objective_value, spilled_values
from minspill.ir.program.function import Function
from minspill.models.certificate import Certificate
from minspill.models.linear import Model
from minspill.models.program.counting import overfull_station
from minspill.models.program.direct import Direct, size_estimate
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan
from minspill.models.program.residency import Objective, Residency
from minspill.solver import smt
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import Outcome, Proof
from minspill.solver.program import exact, immobile
from minspill.solver.program.assign import assign
from minspill.solver.program.bridge import Unrealisable
from minspill.solver.program.eviction import evicting, quick_plan
from minspill.solver.program.moves import with_fewer_moves
from minspill.solver.program.relaxation import CREDITS, credits_model, relax

# Variables. A larger exact model takes gigabytes and closes no gap, so it is built only on request.
_LARGEST_EXACT = 400_000


def solve(function: Function, options: Options, budget: Budget) -> Outcome[Allocation]:
    """The best checked allocation of a prepared function, even if the budget is already spent."""
    return _Search(function, options.minimize, budget).run(staged=options.method == "staged")


class _Search:
    def __init__(self, function: Function, objective: Objective, budget: Budget) -> None:
        self.function, self.objective, self.budget = function, objective, budget
        self.flow = Flow(function)
        self.best: Allocation | None = None
        self.cost: int | None = None
        self.certificate = Certificate(CREDITS)
        self.certified = self.bound = credits_model(function, objective).offset

    @property
    def closed(self) -> bool:
        return self.cost == self.bound

    def run(self, *, staged: bool) -> Outcome[Allocation]:
        if overfull_station(self.flow) is not None:
            return Outcome(infeasible=True, proof="certificate")
        with suppress(OutOfTime):
            if staged and not self.relax_and_assign():
                return self.infeasible(Residency(self.flow, self.objective).model)
            if not self.closed:
                self.follow_quick_plan()
                if (not staged or size_estimate(self.flow) <= _LARGEST_EXACT) and not self.closed:
                    if not self.search_exactly():
                        return self.infeasible(Direct(self.flow, "values").model)
        if self.best is None:
            self.follow_quick_plan()
        if self.cost is not None and self.cost < self.bound:
            raise InternalError(
                f"{self.function.name}: an allocation costs {self.cost}, below the bound {self.bound}"
            )
        proof: Proof = "none"
        if self.closed:
            proof = "certificate" if self.certified == self.cost else "solver"
        return Outcome(self.best, self.cost, self.bound, proof=proof, certificate=self.certificate)

    def infeasible(self, model: Model) -> Outcome[Allocation]:
        """OR-Tools found no solution of this model. That is reported only if z3 agrees."""
        self.budget.progress("confirming infeasibility with z3")
        verdict = smt.decide(model, self.budget)
        if verdict.satisfiable or self.best is not None:
            raise InternalError(f"{self.function.name}: the solvers disagree on whether it fits")
        if verdict.satisfiable is None:
            return Outcome()
        return Outcome(infeasible=True, proof="z3")

    def offer(self, allocation: Allocation) -> None:
        allocation = with_fewer_moves(self.function, allocation, self.budget)
        try:
            check(self.function, allocation)
        except Rejected as rejection:
            raise InternalError(
                f"{self.function.name}: the checker says {rejection}"
            ) from rejection
        cost = objective_value(self.function, allocation, self.objective)
        if self.cost is None or cost < self.cost:
            self.best, self.cost = allocation, cost
            self.budget.progress(f"cost {cost}, lower bound {self.bound}")

    def follow(self, plan: Plan) -> None:
        with suppress(Unrealisable):
            self.offer(assign(self.flow, plan))

    def follow_quick_plan(self) -> None:
        with suppress(Unrealisable):
            self.follow(quick_plan(self.flow))
            if self.best is None:
                self.follow(evicting(self.flow, self.flow.strands))

    def relax_and_assign(self) -> bool:
        """Stages 1 and 2. False if the relaxation has no solution."""
        relaxation = relax(self.flow, self.objective, self.budget)
        if relaxation.bound is None:
            return False
        if relaxation.certified > self.certified:
            self.certificate, self.certified = relaxation.certificate, relaxation.certified
        self.bound = max(self.bound, relaxation.bound)
        if relaxation.plan is None:
            return True
        if self.objective == "values":
            self.place_cheaply(relaxation.spilled)
            return True
        self.follow(relaxation.plan)
        named = immobile.allocations(self.flow, relaxation.plan, self.budget)
        while not self.closed and (allocation := next(named, None)):
            self.offer(allocation)
        if not self.closed and (
            allocation := exact.name_registers(self.flow, relaxation.plan, self.bound, self.budget)
        ):
            self.offer(allocation)
        return True

    def place_cheaply(self, groups: frozenset[str]) -> None:
        """The least traffic with which only these slot groups are spilled."""
        values = (
            replace(v, spillable=v.spillable and v.group in groups) for v in self.function.values
        )
        confined = replace(self.function, values=tuple(values))
        if answer := _Search(confined, "traffic", self.budget).run(staged=True).answer:
            self.cost = None if self.closed else self.cost
            self.offer(answer)

    def search_exactly(self) -> bool:
        """Stage 3. False if the exact model has no solution."""
        found = exact.search(self.flow, self.objective, self.bound, self.cost, self.budget)
        if found.bound is None:
            return False
        self.bound = max(self.bound, found.bound)
        if found.allocation:
            earlier = self.best
            self.offer(found.allocation)
            if self.objective == "values" and self.best is not earlier:
                spilled = spilled_values(self.function, found.allocation)
                self.place_cheaply(frozenset(self.function.value_named[n].group for n in spilled))
        return True
