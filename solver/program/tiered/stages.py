"""Stages 0 to 2 for rationed tiers: a bound from the relaxation, and plans from three sources."""

from typing import NamedTuple

from minspill.ir.program.tiers import with_hosts
from minspill.models.certificate import Certificate, certified_bound
from minspill.models.program.flow import Flow
from minspill.models.program.tiered.choices import Choices, choices_of, plan_for
from minspill.models.program.tiered.model import NAME, Tiered
from minspill.models.program.tiered.rests import Rests
from minspill.solver import narrowing, optimum
from minspill.solver.budget import Budget
from minspill.solver.program.record import NoSolution, Record
from minspill.solver.program.tiered.quick import quick_choices
from minspill.solver.program.tiered.timing import retime

_RELAXATION_SHARE = 0.8  # of the time; the rest is for a better allocation, should it leave a gap
_SEARCH_SHARE = 0.9  # so that some time is left to name the registers


class Relaxation(NamedTuple):
    tiered: Tiered
    found: optimum.Optimum

    @property
    def is_solved(self) -> bool:
        """Whether its linear program was solved in time."""
        return bool(self.found.multipliers) or self.found.values is not None

    @property
    def spilled(self) -> frozenset[str] | None:
        """The slot groups to spill, if values are counted."""
        if (values := self.found.values) is None:
            return None
        return frozenset(group for group, term in self.tiered.spilled.items() if values[term])


def follow_quick_choices(record: Record, rests: Rests) -> None:
    if choices := quick_choices(rests):
        _follow(record, choices)


def relax(record: Record, rests: Rests) -> Relaxation:
    """Raises `NoSolution`."""
    budget = record.budget.share(_RELAXATION_SHARE)
    tiered = Tiered(rests, record.objective, tick=record.budget.require_time)
    model = tiered.model
    budget.progress(f"tiered model: {len(model.costs)} variables, {len(model.rows)} rows")
    found = optimum.minimize(model, budget, persist=False)
    certificate = Certificate(NAME, found.multipliers, cases=found.cases)
    if found.bound is None:
        raise NoSolution(model, certificate)
    record.certify(certificate, certified_bound(model, found.multipliers, found.cases))
    record.raise_bound(found.bound)
    if record.objective == "traffic":
        _realise(record, tiered, found.values, record.budget)
    return Relaxation(tiered, found)


def close_gap(record: Record, relaxation: Relaxation, budget: Budget) -> None:
    """Search the relaxation for what costs less than the best allocation."""
    tiered, found = relaxation
    if record.closed or record.cost is None or record.objective != "traffic":
        return
    budget.progress("searching for what the duals leave open")
    search = narrowing.better_than(tiered.model, found, record.cost, budget.share(_SEARCH_SHARE))
    if search and search.bound is not None:
        record.raise_bound(search.bound)
        _realise(record, tiered, search.values, budget)


def _realise(record: Record, tiered: Tiered, values: list[int] | None, budget: Budget) -> None:
    choices = None if values is None or record.closed else choices_of(tiered, values)
    if choices and retime(tiered.rests, choices, budget):
        _follow(record, choices)


def restrict(record: Record, rests: Rests) -> None:
    """Every solution of the restriction can be realised as it is."""
    budget = record.budget
    tiered = Tiered(rests, "traffic", restricted=True, tick=budget.require_time)
    budget.progress("keeping each slot for a whole rest")
    values = optimum.minimize(tiered.model, budget, persist=False).values
    if values is not None and (choices := choices_of(tiered, values)):
        _follow(record, choices)


def _follow(record: Record, choices: Choices) -> None:
    flow = Flow(with_hosts(record.function, choices.hosts))
    record.follow(flow, plan_for(flow, choices.of))
