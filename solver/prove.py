"""A second proof, by z3, of what another solver or a saved result claims."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from minspill.ir.errors import InternalError
from minspill.ir.options import Options
from minspill.models.linear import Model
from minspill.solver import smt
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import A, Kind, Outcome, P

_FIRST_TURN_SECONDS = 0.5
_RELAXED_ALONE_SECONDS = 4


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
        attempts = _attempts(relaxed, cost, budget) if relaxed else []
        exact, turn = None, _FIRST_TURN_SECONDS
        while budget.remaining:
            if exact is None and (not attempts or turn > _RELAXED_ALONE_SECONDS):
                exact = kind.exact_model(problem, options, budget)
                attempts += _attempts(exact, cost, budget)
            for model, engine in attempts:
                verdict = engine().decide(budget=_turn(budget, turn))
                if verdict.satisfiable is False:
                    return Finding(True)
                if verdict.values is not None:
                    if model is exact:
                        return Finding(False, exact.objective(verdict.values))
                    attempts = [each for each in attempts if each[0] is exact]
                    break
            turn *= 2
    except OutOfTime:
        pass
    return Finding(None)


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


def _attempts(
    model: Model, cost: int | None, budget: Budget
) -> list[tuple[Model, Callable[[], Any]]]:
    return [
        (model, cache(partial(engine, model, budget, below=cost)))
        for engine in (smt.Arithmetic, smt.Decider)
    ]


def _turn(budget: Budget, seconds: float) -> Budget:
    return replace(budget, deadline=min(budget.deadline, time.monotonic() + seconds))
