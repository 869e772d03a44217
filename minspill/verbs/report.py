"""Solve, compare, explain and sweep each problem, and put it all on one page."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from minspill.batch.runner import Batch, Control
from minspill.batch.tasks import Origin, Request, Task, Verb
from minspill.frontends.target import Solved
from minspill.ir.graph.graph import ConflictGraph
from minspill.ir.problem import Problem
from minspill.ir.program.function import Function
from minspill.page.chapter import chapter
from minspill.page.document import document
from minspill.page.markup import Markup
from minspill.page.subject import Subject
from minspill.results import Report, Result
from minspill.solver.budget import Budget
from minspill.solver.kind import Outcome
from minspill.solver.kinds import kind_of
from minspill.verbs.compare import Compare
from minspill.verbs.explanation import explanation_of
from minspill.verbs.write import refuse_overwriting, save

_EXTRA_SECONDS = 5.0  # for the explanation, and again for a sweep that nobody asked for
_SWEEP_STEPS = 6


class Chapter(NamedTuple):
    result: Result
    markup: Markup

    @property
    def name(self) -> str:
        return self.result.name


@dataclass(frozen=True)
class Illustrate(Verb[Chapter]):
    compare: Compare
    counts: Sequence[int] | None  # of registers; None chooses some

    def briefs(self, request: Request, origin: Origin) -> dict[str, Any]:
        alone = len(origin.source.problems) == 1
        return {name: (b, alone) for name, b in self.compare.briefs(request, origin).items()}

    def not_done(self, task: Task) -> Chapter:
        return Chapter(self.compare.not_done(task), Markup())

    def do(self, task: Task, budget: Budget) -> Chapter:
        brief, alone = task.brief
        result = self.compare.result(replace(task, brief=brief), budget)
        extra = min(_EXTRA_SECONDS, result.options.time_limit)
        if result.spilled and result.repairs is None:
            found = explanation_of(task, _renewed(budget, extra))
            result = replace(
                result, fits=found.fits, conflict=found.conflict, repairs=found.repairs
            )
        if self.counts is not None:
            seconds = result.options.time_limit * len(self.counts)
            sweep = _sweep(task, result, self.counts, _renewed(budget, seconds))
        else:
            counts = _counts_around(task.problem.open(), result) if alone or result.conflict else ()
            sweep = _sweep(task, result, counts, _renewed(budget, extra))
        origin, maps = task.origin, {}
        if origin.target and result.answer is not None:
            solved = Solved(result.problem, result.answer)
            maps = dict(origin.target.memory_maps(origin.source, solved, origin.options))
        return Chapter(self.compare.delivered(task, result), chapter(Subject(result, sweep, maps)))


def write_report(
    verb: Illustrate, requests: Sequence[Request], control: Control, output: Path
) -> Report[Result]:
    for request in requests:
        if isinstance(request.subject, Path):
            refuse_overwriting(request.subject, output)
    chapters = Batch(verb, requests, control).run()
    results = tuple(each.result for each in chapters)
    report = Report(results, chapters.failures, chapters.warnings, chapters.interrupted)
    if results or not report.failures:
        save(output, document(report, [each.markup for each in chapters]))
    return report


def _renewed(budget: Budget, seconds: float) -> Budget:
    return replace(budget, deadline=time.monotonic() + seconds)


def _counts_around(problem: Problem, result: Result) -> set[int]:
    """From half the registers in use to twice as many, as far as the machine has them."""
    asked = result.options.registers
    if isinstance(problem, Function):
        used = {value.register_class for value in problem.values}
        most = max((len(problem.machine.allowed(name)) for name in used), default=0)
    elif isinstance(problem, ConflictGraph):
        most = len(problem.registers) or 2 * (asked or 0)
    else:
        return set()
    present = most if asked is None else min(asked, most)
    low, high = max(1, present // 2), min(most, 2 * present)
    spread = {low + (high - low) * step // _SWEEP_STEPS for step in range(_SWEEP_STEPS + 1)}
    return spread | {present} if low < high else set()


def _sweep(
    task: Task, result: Result, counts: Sequence[int] | set[int], budget: Budget
) -> dict[int, Outcome[Any]]:
    """Downwards, until time runs out or it no longer fits."""
    problem, sweep = task.problem.open(), {}
    kind = kind_of(problem)
    for done, count in enumerate(sorted(counts, reverse=True)):
        if not budget.remaining:
            break
        budget.progress(f"with {count} registers")
        options = replace(result.options, registers=count)
        prepared = kind.prepare(problem, options)
        outcome: Outcome[Any]
        if prepared == result.problem:
            infeasible = result.status == "infeasible"
            outcome = Outcome(result.answer, result.cost, result.lower_bound, infeasible)
        else:
            outcome = kind.solve(prepared, options, budget.share(1 / min(2, len(counts) - done)))
        sweep[count] = outcome
        if outcome.infeasible:
            break
    return sweep
