"""Stage 2 for registers with no moves between them, where greedy colouring cannot be mended."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from minspill.ir.program.allocation import Allocation, Place
from minspill.models.linear import Model
from minspill.models.program.flow import Flow, Ref
from minspill.models.program.layout import Layout, OwnSlots, Snapshot
from minspill.models.program.naming import Choice, Naming, applies
from minspill.models.program.plan import Plan, plan_of
from minspill.models.program.residency import Residency
from minspill.models.program.terms import value_of
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from minspill.solver.program.naming.assign import finish
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.slots import numbered_slots

_REDRAWS = 3
_NAMING = "linearization_level: 0 optimize_with_core: true max_deterministic_time: 0.2"
_DRAWING = "max_deterministic_time: 0.5"


def allocations(flow: Flow, plan: Plan, budget: Budget) -> Iterator[Allocation]:
    """Allocations for an optimal plan, and then for others of its cost, for as long as asked."""
    for each in _plans(flow, plan, budget) if applies(flow) else ():
        budget.progress("naming registers that have no moves")
        naming = Naming(flow, each)
        found = cpsat.minimize(naming.model, budget, parameters=_NAMING)
        with suppress(Unrealisable):
            if found.values is not None:
                yield finish(flow, _layout(naming, found.values), each)


def _plans(flow: Flow, plan: Plan, budget: Budget) -> Iterator[Plan]:
    yield plan
    residency = Residency(flow, "traffic", tick=budget.require_time)
    for seed in range(_REDRAWS):
        budget.require_time()
        model = _favouring_short_stays(residency, plan, Random(seed))
        if values := cpsat.minimize(model, budget, parameters=_DRAWING).values:
            yield plan_of(residency, values)


def _favouring_short_stays(residency: Residency, plan: Plan, random: Random) -> Model:
    """With the plan's configurations. Ties go to what is least resident, and so easiest to name."""
    model = residency.model
    rents = [0] * len(model.costs)
    for pieces in residency.pieces.values():
        for piece in pieces:
            if piece.resident >= 0:
                rents[piece.resident] = random.randint(1, 4)
    scale = 1 + sum(rent * upper for rent, upper in zip(rents, model.uppers, strict=True))
    uppers = list(model.uppers)
    for gap, term in residency.reconfigures.items():
        uppers[term] = int(gap in (plan.reconfigures or ()))
    costs = [scale * cost + rent for cost, rent in zip(model.costs, rents, strict=True)]
    return replace(model, costs=costs, uppers=uppers)


def _layout(naming: Naming, values: Sequence[int]) -> Layout:
    def chosen(choice: Choice) -> list[str]:
        return [register for register, term in choice.items() if value_of(term, values)]

    stations = [
        Snapshot({r: s for s, stay in stays.items() for r in chosen(stay.registers)}, {}, {})
        for stays in naming.at
    ]
    operands: dict[Ref, Place] = {ref: chosen(each)[0] for ref, each in naming.operands.items()}
    own_slots = OwnSlots()
    for span, home, slot in numbered_slots(naming.flow, naming.plan, own_slots):
        operands.update(dict.fromkeys(span.operands, slot))
        for station in stations[span.first : span.last + 1]:
            station.slots[slot] = (span.strand, home)
    return Layout(stations, operands, {}, own_slots)
