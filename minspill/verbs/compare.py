"""The optimum beside the heuristics, the real incumbents and the user's own allocator."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from minspill.answers import AnswerFile, whole_answer
from minspill.batch.tasks import Origin, Request, Task
from minspill.frontends.target import Incumbent
from minspill.ir.errors import InputError, InternalError, Location, Rejected
from minspill.ir.problem import Problem
from minspill.results import Baseline, Result
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kinds import kind_of
from minspill.verbs.solve import Solve

# From a prepared problem to a spill list, a value-to-place map, a whole answer, or None.
Allocator = Callable[[Any], Any]


class _Brief(NamedTuple):
    incumbents: Sequence[Incumbent]
    answer: Any


@dataclass(frozen=True, kw_only=True)
class Compare(Solve):
    """A request may be given an `AnswerFile`."""

    allocators: Mapping[str, Allocator] = field(default_factory=dict)
    has_answers: bool = False

    def briefs(self, request: Request, origin: Origin) -> Mapping[str, _Brief]:
        problems, target = origin.source.problems, origin.target
        answers: AnswerFile | None = request.given
        if answers and answers.only is not None and len(problems) > 1:
            cause = f"one answer, but {origin.label} has {len(problems)} functions; give --function"
            raise InputError(Location(str(answers.path)), cause)
        prepared = list(_preparable(problems, origin))
        incumbents = target.baselines(origin.source, prepared, origin.options) if target else {}
        return {
            each.name: _Brief(
                incumbents.get(each.name, ()),
                answers and answers.answer_for(each.name, origin.label),
            )
            for each in problems
        }

    def result(self, task: Task, budget: Budget) -> Result:
        result = super().result(task, budget)
        return replace(result, baselines=tuple(self._baselines(result, task.brief, budget)))

    def _baselines(self, result: Result, brief: _Brief, budget: Budget) -> Iterator[Baseline]:
        real = {incumbent.name for incumbent in brief.incumbents}
        heuristics = kind_of(result.problem).heuristics(result.problem, result.options)
        for name, heuristic in heuristics.items():
            if name not in real and not budget.interrupted():
                budget.progress(name)
                yield _ours(result, _timed(name, heuristic))
        for incumbent in brief.incumbents:
            yield _judged(result, incumbent)
        if self.has_answers:
            given = Incumbent(
                "answer",
                brief.answer,
                detail="" if brief.answer is not None else "the file has none for it",
            )
            yield _judged(result, given, budget)
        for name, allocator in self.allocators.items():
            yield _judged(result, _timed(name, partial(allocator, result.problem)), budget)


def _preparable(problems: Sequence[Problem], origin: Origin) -> Iterator[Problem]:
    for problem in problems:
        with suppress(InputError):  # its own task will report that
            yield kind_of(problem).prepare(problem, origin.options)


def _timed(name: str, allocator: Callable[[], Any]) -> Incumbent:
    started = time.perf_counter()
    answer = allocator()
    detail = "found no allocation" if answer is None else ""
    return Incumbent(name, answer, seconds=time.perf_counter() - started, detail=detail)


def _ours(result: Result, heuristic: Incumbent) -> Baseline:
    try:
        return _scored(result, heuristic)
    except Rejected as fault:
        raise InternalError(f"the checker rejects our {heuristic.name}: {fault}") from fault


def _judged(result: Result, other: Incumbent, completing: Budget | None = None) -> Baseline:
    """Score an answer from outside, which may be wrong, or only a part that needs `completing`."""
    problem, options = result.problem, result.options
    try:
        if completing and other.answer is not None:
            budget = replace(completing, deadline=time.monotonic() + options.time_limit)
            whole = whole_answer(kind_of(problem), problem, other.answer, options, budget)
            other = replace(other, answer=whole)
        return _scored(result, other)
    except Rejected as fault:
        reason = f"rejected by the checker: {fault}"
    except OutOfTime:
        reason = "time ran out while it was being completed"
    detail = "; ".join(filter(None, [other.detail, reason]))
    return Baseline(other.name, "failed", seconds=other.seconds, detail=detail)


def _scored(result: Result, other: Incumbent) -> Baseline:
    problem, cost, spills = result.problem, other.cost, other.spills
    if other.answer is not None:
        kind = kind_of(problem)
        cost = kind.checked_cost(problem, other.answer, result.options)
        spills = len(kind.summarize(problem, other.answer).spilled)
        bound = result.lower_bound
        below = bound is not None and cost < bound
        if below and kind.in_force(problem, other.answer) != kind.in_force(problem, result.answer):
            other = replace(other, detail="cheaper only by a last resort, which minspill avoids")
        elif below or result.status == "infeasible":
            raise InternalError(
                f"{other.name} has a checked answer of cost {cost}, ruled out by us"
            )
    return Baseline(
        other.name,
        "failed" if cost is None else "feasible",
        cost,
        spills,
        None if cost is None or result.cost is None else cost - result.cost,
        other.seconds,
        other.answer is not None,
        other.detail,
    )
