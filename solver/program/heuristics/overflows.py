"""Where the registers would run out if nothing were evicted, and by how much."""

from collections.abc import Iterator
from typing import NamedTuple

from minspill.ir.errors import Location
from minspill.ir.program.cost import location_of
from minspill.models.program import capacity
from minspill.models.program.capacity import Limit, Load
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import Bank, banks


class Excess(NamedTuple):
    bank: Bank
    limit: Limit
    units: int


def excesses(flow: Flow, *, recomputing: bool = False) -> Iterator[Excess]:
    """With `recomputing`, what has a recipe is not counted."""
    for bank in banks(flow):
        load = Load(flow)
        capacity.early_results(flow, bank, load)
        for strand in flow.strands:
            if (weight := capacity.weight_in(bank, strand)) and not (recomputing and strand.recipe):
                capacity.add_resident(flow, load, strand, weight, weight)
        yield from _over(flow, bank, load)


def left_by(flow: Flow, plan: Plan) -> Iterator[Excess]:
    """Where a plan keeps more in registers than there are."""
    for bank in banks(flow):
        load = Load(flow)
        for strand in flow.strands:
            for first, last in plan.ranges(strand):
                born = strand.birth is not None and first == strand.first
                load.add(first, last, capacity.weight_in(bank, strand), born)
        yield from _over(flow, bank, load)


def _over(flow: Flow, bank: Bank, load: Load) -> Iterator[Excess]:
    totals = load.totals()
    for limit in capacity.exceeded(flow, bank, load, taxed_are_free=True):
        yield Excess(bank, limit, load.at(totals, limit) - limit.free - len(limit.taxed))


def location_at(flow: Flow, limit: Limit) -> Location:
    gap = flow.steps[limit.station // 2].gap
    return location_of(flow.function, gap._replace(position=max(0, gap.position)))
