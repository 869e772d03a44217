"""A second proof, by z3, of what another solver or a saved result claims."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

from minspill.ir.errors import InternalError
from minspill.ir.options import Options
from minspill.models.certificate import Certificate
from minspill.models.linear import Model, Row, label
from minspill.solver import smt
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import A, Kind, Outcome, P

_FIRST_TURN_SECONDS = 0.5


class Finding(NamedTuple):
    proved: bool | None  # None: time ran out
    counterexample: int | None = None  # the cost of an answer that refutes the claim


def nothing_below(
    kind: Kind[P, A],
    problem: P,
    cost: int | None,
    certificate: Certificate | None,
    options: Options,
    budget: Budget,
) -> Finding:
    """Whether no answer is cheaper than `cost`, or, if that is None, there is no answer at all.

    A certificate only suggests which rows to try first, so a false one can do no harm.
    """
    budget.progress("proving with z3")
    try:
        for model in _relaxations(kind, problem, certificate, options, budget):
            if _decide(model, cost, budget.share(0.5)).satisfiable is False:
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
    if outcome.answer is not None:
        problem = kind.in_force(problem, outcome.answer)
    proved, found = nothing_below(kind, problem, outcome.cost, outcome.certificate, options, budget)
    if proved:
        return replace(outcome, lower_bound=outcome.cost, proof="z3"), ()
    if found is None:
        return outcome, ("z3 ran out of time, so it has confirmed nothing",)
    if outcome.infeasible or (outcome.lower_bound is not None and found < outcome.lower_bound):
        raise InternalError(f"z3 found an answer of cost {found}, which had been ruled out")
    return outcome, (f"z3 found that an answer of cost {found} exists; allow more time",)


def _relaxations(
    kind: Kind[P, A], problem: P, certificate: Certificate | None, options: Options, budget: Budget
) -> Iterator[Model]:
    """The smallest first."""
    budget.require_time()
    relaxed = kind.relaxed_model(problem, options, budget)
    if certificate and relaxed:
        used = set(certificate.multipliers).union(*(case.changes for case in certificate.cases))
        yield _with_only(relaxed, [row for row in relaxed.rows if label(row.tag) in used])
    if relaxed:
        yield relaxed


def _with_only(model: Model, rows: list[Row]) -> Model:
    """The model of these rows. A variable that is in none is a constant, at its cheaper end."""
    smaller = Model()
    used = sorted({variable for row in rows for variable in row.variables})
    renumbered = {v: smaller.variable(model.costs[v], model.uppers[v]) for v in used}
    smaller.rows = [
        row._replace(variables=tuple(map(renumbered.__getitem__, row.variables))) for row in rows
    ]
    smaller.offset = model.floor - smaller.floor
    return smaller


def _decide(model: Model, cost: int | None, budget: Budget) -> smt.Verdict:
    """z3's two engines take ever longer turns, since each is quick where the other is hopeless."""
    engines: list[Callable[[], smt.Arithmetic | smt.Decider[None]]] = [
        cache(partial(smt.Arithmetic, model, budget, below=cost)),
        cache(partial(smt.Decider[None], model, budget, below=cost)),
    ]
    with suppress(OutOfTime):
        for number, engine in enumerate(cycle(engines)):
            budget.require_time()
            decide = engine().decide
            seconds = _FIRST_TURN_SECONDS * 2 ** (number // 2)
            turn = replace(budget, deadline=min(budget.deadline, time.monotonic() + seconds))
            if (verdict := decide(budget=turn)).satisfiable is not None:
                return verdict
    return smt.Verdict(None)
