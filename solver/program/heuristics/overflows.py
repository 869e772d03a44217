"""Where the registers would run out if nothing were evicted, and by how much."""

from collections.abc import Iterator
from typing import NamedTuple

from minspill.models.program import capacity
from minspill.models.program.capacity import Limit, Load
from minspill.models.program.flow import Flow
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
        totals = load.totals()
        for limit in capacity.exceeded(flow, bank, load, taxed_are_free=True):
            yield Excess(bank, limit, load.at(totals, limit) - limit.free - len(limit.taxed))
