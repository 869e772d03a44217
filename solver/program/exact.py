"""Stage 3, and the hard cases of stage 2: CP-SAT on the exact model."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

from minspill.ir.program.allocation import Allocation
from minspill.ir.program.cost import objective_value
from minspill.models.program.direct.layout import layout_of, reconfigured
from minspill.models.program.direct.model import Direct, size_estimate
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan
from minspill.models.program.residency import Objective
from minspill.models.program.terms import value_of
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from minspill.solver.program.naming.assign import assign, finish
from minspill.solver.program.naming.errors import Unrealisable

_MOST_RETRIES = 50
_LARGEST_CONFINED = 600_000  # variables
# Naming registers is a search for any solution, which the linear relaxation does not help.
_NAMING = "linearization_level: 0 max_deterministic_time: 10"
_BY_RELAXATION = ""
_BY_CORES = "optimize_with_core: true linearization_level: 0"
_FIRST_TURN = 3  # in CP-SAT's deterministic seconds


class Found(NamedTuple):
    allocation: Allocation | None
    bound: int | None  # None: the model has no solution
    # When values are counted: the model's own slot groups, if the allocation needs more.
    spilled: frozenset[str] | None = None


def name_registers(flow: Flow, plan: Plan, bound: int, budget: Budget) -> Allocation | None:
    """An allocation that follows the plan, as cheaply as CP-SAT soon finds."""
    if size_estimate(flow, plan) > _LARGEST_CONFINED:
        return None
    budget.progress("naming registers with CP-SAT")
    direct = Direct(flow, "traffic", plan, budget.require_time)
    found = cpsat.minimize(direct.model, budget, between=(bound, None), parameters=_NAMING)
    with suppress(Unrealisable):
        return _realise(direct, found.values, "traffic") if found.values else None
    return None


def search(flow: Flow, objective: Objective, bound: int, cost: int | None, budget: Budget) -> Found:
    """Look for an allocation from `bound` up to, and not including, a known `cost`."""
    budget.progress("building the exact model")
    direct = Direct(flow, objective, tick=budget.require_time)
    model, best = direct.model, None
    budget.progress(f"exact model: {len(model.costs)} variables, {len(model.rows)} rows")
    proved: int | None = None
    spilled = None
    for attempt in range(_MOST_RETRIES):
        limit = None if cost is None else cost - 1
        if limit is not None and limit < bound:
            break
        found = _in_turns(direct, bound, limit, budget)
        # Excluding a solution below is a restriction, so only the first search gives a bound.
        if attempt == 0:
            proved = cost if found.bound is None else max(bound, found.bound)
        if found.values is None:
            break
        if attempt == 0 and objective == "values":
            spilled = frozenset(g for g, t in direct.places.spilled.items() if found.values[t])
        culprits = list(direct.gaps.decisions)
        try:
            allocation = _realise(direct, found.values, objective)
            realised = objective_value(flow.function, allocation, objective)
            if cost is None or realised < cost:
                best, cost = allocation, realised
            if realised <= model.objective(found.values):
                break
        except Unrealisable as failure:
            culprits = [failure.gap] if failure.gap in direct.gaps.decisions else culprits
        terms = dict.fromkeys(term for gap in culprits for term in direct.gaps.decisions[gap])
        chosen = [term for term in terms if value_of(term, found.values)]
        others = [term for term in terms if not value_of(term, found.values)]
        direct.rows.cover(("cannot be ordered",), others, chosen, 1 - len(chosen))
    unmet = spilled is not None and (cost is None or len(spilled) < cost)
    return Found(best, proved, spilled if unmet else None)


def _in_turns(direct: Direct, bound: int, limit: int | None, budget: Budget) -> cpsat.Search:
    """Two searches take ever longer turns. The relaxation is blind to the want of moves."""
    model, best = direct.model, None
    ways = [_BY_RELAXATION, _BY_CORES]
    if not all(strand.register_class.moves for strand in direct.flow.strands):
        ways.reverse()
    for number, way in enumerate(cycle(ways)):
        parameters = f"{way} max_deterministic_time: {_FIRST_TURN * 4 ** (number // 2)}"
        found = cpsat.minimize(model, budget, between=(bound, limit), parameters=parameters)
        if found.bound is None:
            return cpsat.Search(best, None if best is None else model.objective(best), True)
        bound = max(bound, found.bound)
        if found.values is not None:
            best, limit = found.values, model.objective(found.values) - 1
        if (limit is not None and limit < bound) or not budget.remaining:
            break
    return cpsat.Search(best, bound, finished=limit is not None and limit < bound)


def _realise(direct: Direct, values: Sequence[int], objective: Objective) -> Allocation:
    """Free moves leave CP-SAT's names arbitrary, so greedy naming is tried on its plan."""
    flow, layout = direct.flow, layout_of(direct, values)
    plan = layout.plan(flow)
    plan.reconfigures = reconfigured(direct, values)
    with suppress(Unrealisable):
        tidy = assign(flow, plan)
        if objective_value(flow.function, tidy, objective) <= direct.model.objective(values):
            return tidy
    return finish(flow, layout, plan)
