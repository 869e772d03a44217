"""Solve one problem, and put the outcome in the user's terms."""

import time
from dataclasses import dataclass, replace
from typing import Any

from minspill.batch.tasks import Task, Verb
from minspill.ir.errors import InputError, InternalError, Rejected
from minspill.result_json import encoding_of
from minspill.results import Result
from minspill.solver import prove
from minspill.solver.budget import Budget
from minspill.solver.kind import Explanation, Note, Outcome, Summary
from minspill.solver.kinds import kind_of
from minspill.verbs.explanation import explanation_of


@dataclass(frozen=True, kw_only=True)
class Solve(Verb[Result]):
    keep_answers: bool = True
    encode: bool = False
    explain_infeasible: bool = True

    @property
    def journal_name(self) -> str | None:
        return f"{type(self).__name__} {self.explain_infeasible}"

    def do(self, task: Task, budget: Budget) -> Result:
        return self.delivered(task, _resumed(task) or self.result(task, budget))

    def delivered(self, task: Task, result: Result) -> Result:
        if self.encode or task.key:
            result = replace(result, encoding=encoding_of(result))
        return result if self.keep_answers else replace(result, problem=None, answer=None)

    def not_done(self, task: Task) -> Result:
        return replace(_blank(task), warnings=("interrupted before it was started",))

    def result(self, task: Task, budget: Budget) -> Result:
        result = _solved(task, budget)
        if result.status == "infeasible" and self.explain_infeasible:
            result = _explained(result, explanation_of(task, budget))
        return _timed(result, budget)


class Explain(Solve):
    """Solves without spilling, and explains whatever the outcome."""

    def result(self, task: Task, budget: Budget) -> Result:
        found = explanation_of(task, budget)
        return _timed(_explained(_solved(task, budget), found), budget)


def _resumed(task: Task) -> Result | None:
    """What the journal holds, if it is whole and its allocation passes the checker again."""
    if task.saved is None:
        return None
    from minspill.batch.journal import reusable  # few runs have a journal

    options, raw = task.origin.options, task.problem.open()
    kind = kind_of(raw)
    problem, answer = kind.prepare(raw, options), None
    try:
        result = reusable(task.saved, options)
        if result is None or result.encoding is None:
            return None
        if result.encoding.allocation is not None:
            answer = kind.decode(problem, result.encoding.allocation)
        cost = None if answer is None else kind.checked_cost(problem, answer, options)
    except (InputError, Rejected, ValueError):
        return None
    outcome = Outcome(answer, cost, result.lower_bound, result.status == "infeasible")
    if (cost, outcome.status) != (result.cost, result.status):
        return None
    return replace(result, problem=problem, answer=answer)


def _explained(result: Result, found: Explanation) -> Result:
    fits = found.fits
    if fits and result.status == "infeasible":
        raise InternalError("it was proved infeasible, and yet was then found to fit")
    if fits is None and result.status != "unknown":
        fits = result.status != "infeasible"
    return replace(result, fits=fits, conflict=found.conflict, repairs=found.repairs)


def _timed(result: Result, budget: Budget) -> Result:
    """With all the time that has been taken from its limit."""
    return replace(result, seconds=result.options.time_limit - (budget.deadline - time.monotonic()))


def _solved(task: Task, budget: Budget) -> Result:
    options, raw = task.origin.options, task.problem.open()
    kind = kind_of(raw)
    problem = kind.prepare(raw, options)
    outcome = kind.solve(problem, options, budget)
    _require_consistent(outcome)
    warnings: tuple[str, ...] = ()
    if options.prove:
        outcome, warnings = prove.confirm(kind, problem, outcome, options, budget)
    summary = Summary() if outcome.answer is None else task.origin.summary(problem, outcome.answer)
    return replace(
        _blank(task),
        instructions=kind.size(problem),
        status=outcome.status,
        cost=outcome.cost,
        lower_bound=outcome.lower_bound,
        proof=outcome.proof,
        spilled=summary.spilled,
        assignment=summary.assignment,
        figures=summary.figures,
        notes=(Note(outcome.remark), *summary.notes) if outcome.remark else summary.notes,
        assumptions=(*task.origin.assumptions, *kind.assumptions(problem, options)),
        warnings=warnings,
        certificate=outcome.certificate,
        problem=problem,
        answer=outcome.answer,
    )


def _blank(task: Task) -> Result:
    origin = task.origin
    return Result(
        input=origin.label, name=task.name, target=origin.target_name, options=origin.options
    )


def _require_consistent(outcome: Outcome[Any]) -> None:
    cost, bound = outcome.cost, outcome.lower_bound
    if cost is not None and bound is not None and cost < bound:
        raise InternalError(f"a checked answer costs {cost}, below the lower bound of {bound}")
    if (outcome.status in ("optimal", "infeasible")) != (outcome.proof != "none"):
        raise InternalError(f"the status {outcome.status} came with the proof {outcome.proof}")
