"""A second proof, by z3, of what another solver or a saved result claims."""

from dataclasses import replace
from typing import NamedTuple

from minspill.ir.errors import InternalError
from minspill.ir.options import Options
from minspill.models.linear import Model
from minspill.solver import smt
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import A, Kind, Outcome, P


class Finding(NamedTuple):
    proved: bool | None  # None: time ran out
    counterexample: int | None = None  # the cost of an answer that refutes the claim


def nothing_below(
    kind: Kind[P, A], problem: P, cost: int | None, options: Options, budget: Budget
) -> Finding:
    """Whether no answer is cheaper than `cost`, or, if that is None, there is no answer at all."""
    budget.progress("proving with z3")
    try:
        relaxed = kind.relaxed_model(problem, options, budget)
        if relaxed is not None and _decide(relaxed, cost, _half(budget)).satisfiable is False:
            return Finding(True)
        exact = kind.exact_model(problem, options, budget)
    except OutOfTime:
        return Finding(None)
    verdict = _decide(exact, cost, budget)
    if verdict.values is not None:
        return Finding(False, exact.objective(verdict.values))
    return Finding(None if verdict.satisfiable is None else True)


def confirm(
    kind: Kind[P, A], problem: P, outcome: Outcome[A], options: Options, budget: Budget
) -> tuple[Outcome[A], tuple[str, ...]]:
    """The outcome with z3 as its proof, or as it was with a warning that says why not."""
    if outcome.status == "unknown":
        return outcome, ()
    proved, found = nothing_below(kind, problem, outcome.cost, options, budget)
    if proved:
        return replace(outcome, lower_bound=outcome.cost, proof="z3"), ()
    if found is None:
        return outcome, ("z3 ran out of time, so it has confirmed nothing",)
    if outcome.infeasible or (outcome.lower_bound is not None and found < outcome.lower_bound):
        raise InternalError(f"z3 found an answer of cost {found}, which had been ruled out")
    return outcome, (f"z3 found that an answer of cost {found} exists; allow more time",)


def _half(budget: Budget) -> Budget:
    return replace(budget, deadline=budget.deadline - budget.remaining / 2)


def _decide(model: Model, cost: int | None, budget: Budget) -> smt.Verdict:
    return smt.decide(model, budget, below=cost)
