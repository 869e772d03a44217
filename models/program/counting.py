"""Infeasibility by counting alone: more must be in a bank at once than it holds."""

from typing import NamedTuple

from minspill.models.program import capacity
from minspill.models.program.capacity import Limit, Load
from minspill.models.program.flow import Flow
from minspill.models.program.pressure import Bank, banks, demanded, needs
from minspill.models.program.storage import shortages


class Overflow(NamedTuple):
    bank: Bank
    limit: Limit


def is_overfull(flow: Flow) -> bool:
    return overfull_station(flow) is not None or any(shortages(flow))


def overfull_station(flow: Flow) -> Overflow | None:
    """Counts the operands, and the values that can be neither saved nor recomputed."""
    for bank in banks(flow):
        load = Load(flow)
        capacity.early_results(flow, bank, load)
        for strand in flow.strands:
            weight = capacity.weight_in(bank, strand)
            if weight and not (strand.homes or strand.recipe):
                capacity.add_resident(flow, load, strand, weight, weight)
            elif weight and (strand.reads or strand.birth):
                for first, last in demanded(flow, strand):
                    load.add(
                        first, last, weight, strand.birth is not None and first == strand.first
                    )
                for step, copies, _ in needs(flow, strand):
                    load.add(2 * step, 2 * step, weight * max(0, copies - 1))
        if limits := capacity.exceeded(flow, bank, load, taxed_are_free=True):
            return Overflow(bank, limits[0])
    return None
