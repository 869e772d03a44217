"""Why a problem does not fit, with the repairs that its kind and its target suggest."""

from dataclasses import replace

from minspill.batch.tasks import Origin, Task
from minspill.frontends.target import Change
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.kind import Explanation, Repair
from minspill.solver.kinds import kind_of


def explanation_of(task: Task, budget: Budget) -> Explanation:
    raw = task.problem.open()
    kind = kind_of(raw)
    # Spilling stays allowed here, even under `--no-spill`, so that it can be offered as a repair.
    options = replace(task.origin.options, spill=True)
    budget.progress("explaining")
    try:
        found = kind.explain(kind.prepare(raw, options), options, budget.share(0.7))
    except OutOfTime:
        return Explanation(fits=None)
    if found.fits is not False:
        return found
    own = _target_repairs(task.origin, raw, budget)
    general = (repair for repair in found.repairs if repair.action not in own)
    return replace(found, repairs=(*own.values(), *general))


def _target_repairs(origin: Origin, problem: Problem, budget: Budget) -> dict[str, Repair]:
    """For each action, the first change that is seen to fit."""
    target = origin.target
    repairs: dict[str, Repair] = {}
    for change in target.repairs(origin.source, problem, origin.options) if target else ():
        if not budget.remaining:
            break
        if change.action not in repairs and _fits(change, origin.options, budget.share(0.4)):
            repairs[change.action] = Repair(change.action, change.subjects, change.message)
            if change.sufficient:
                break
    return repairs


def _fits(change: Change, options: Options, budget: Budget) -> bool:
    options = replace(options, spill=options.spill or change.spilling)
    kind = kind_of(change.problem)
    problem = kind.prepare(change.problem, options)
    # Given no time, a solver still tries for a quick answer, and any answer will do.
    outcome = kind.solve(problem, options, budget.share(0))
    if outcome.status == "unknown":
        outcome = kind.solve(problem, options, budget)
    return outcome.answer is not None
