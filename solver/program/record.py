"""The best checked allocation and the best bound that the stages have found so far."""

from contextlib import suppress

from minspill.ir.errors import InternalError, Rejected
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.cost import objective_value
from minspill.ir.program.function import Function
from minspill.models.certificate import Certificate, certified_bound
from minspill.models.linear import Model
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan
from minspill.models.program.residency import Objective
from minspill.solver import smt
from minspill.solver.budget import Budget
from minspill.solver.kind import Outcome, Proof
from minspill.solver.program.moves import with_fewer_moves
from minspill.solver.program.naming.assign import assign
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.relaxation import CREDITS, credits_model


class NoSolution(Exception):
    """OR-Tools found that this relaxation of the problem has no solution."""

    def __init__(self, model: Model, certificate: Certificate | None = None) -> None:
        self.model, self.certificate = model, certificate


class Record:
    def __init__(self, function: Function, objective: Objective, budget: Budget) -> None:
        self.function, self.objective, self.budget = function, objective, budget
        self.best: Allocation | None = None
        self.cost: int | None = None
        self.certificate = Certificate(CREDITS)
        self.certified = self.bound = credits_model(function, objective).offset

    @property
    def closed(self) -> bool:
        return self.cost == self.bound

    def raise_bound(self, bound: int) -> None:
        self.bound = max(self.bound, bound)

    def certify(self, certificate: Certificate, certified: int) -> None:
        if certified > self.certified:
            self.certificate, self.certified = certificate, certified
        self.raise_bound(certified)

    def offer(self, allocation: Allocation, *, wins_ties: bool = False) -> None:
        allocation = with_fewer_moves(self.function, allocation, self.budget)
        try:
            check(self.function, allocation)
        except Rejected as rejection:
            raise self._error(f"the checker says {rejection}") from rejection
        cost = objective_value(self.function, allocation, self.objective)
        if self.cost is None or cost < self.cost + wins_ties:
            self.best, self.cost = allocation, cost
            self.budget.progress(f"cost {cost}, lower bound {self.bound}")

    def follow(self, flow: Flow, plan: Plan) -> None:
        with suppress(Unrealisable):
            self.offer(assign(flow, plan))

    def outcome(self) -> Outcome[Allocation]:
        if self.cost is not None and self.cost < self.bound:
            raise self._error(f"an allocation costs {self.cost}, below the bound {self.bound}")
        proof: Proof = "none"
        if self.closed:
            proof = "certificate" if self.certified == self.cost else "solver"
        return Outcome(self.best, self.cost, self.bound, proof=proof, certificate=self.certificate)

    def infeasible(self, claim: NoSolution) -> Outcome[Allocation]:
        """That is reported only if its certificate holds, or z3 agrees."""
        model, certificate = claim.model, claim.certificate
        if self.best is not None:
            raise self._error("an allocation was found for a model that has no solution")
        if certificate and refutes(model, certificate):
            return Outcome(infeasible=True, proof="certificate", certificate=certificate)
        self.budget.progress("confirming infeasibility with z3")
        satisfiable = smt.decide(model, self.budget).satisfiable
        if satisfiable:
            raise self._error("the solvers disagree on whether it fits")
        return Outcome() if satisfiable is None else Outcome(infeasible=True, proof="z3")

    def _error(self, cause: str) -> InternalError:
        return InternalError(f"{self.function.name}: {cause}")


def refutes(model: Model, certificate: Certificate) -> bool:
    """A bound above the dearest point of the model shows that it has no solution."""
    return certified_bound(model, certificate.multipliers, certificate.cases) > model.ceiling
