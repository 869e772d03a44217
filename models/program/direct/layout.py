"""Reads a solution of the exact model."""

from collections.abc import Sequence

from minspill.ir.program.allocation import Gap, Place, Slot
from minspill.models.program.direct.model import Direct
from minspill.models.program.direct.places import Cell, Holding, Holdings
from minspill.models.program.layout import Layout, OwnSlots, Snapshot
from minspill.models.program.terms import value_of


def layout_of(direct: Direct, values: Sequence[int]) -> Layout:
    own_slots = OwnSlots()

    def slot(cell: Cell) -> Slot:
        tier = cell.home.transfer.tier
        return own_slots.of(cell.home) if cell.number is None else Slot(tier, cell.number)

    def registers(holding: Holding) -> list[str]:
        return [name for name, term in holding.registers.items() if value_of(term, values)]

    def cells(holding: Holding) -> list[Cell]:
        return [cell for cell, term in holding.cells.items() if value_of(term, values)]

    def places(holding: Holding) -> list[Place]:
        return [*registers(holding), *map(slot, cells(holding))]

    def snapshot(held: Holdings) -> Snapshot:
        return Snapshot(
            {name: strand for strand, each in held.items() for name in registers(each)},
            {slot(c): (strand, c.home) for strand, each in held.items() for c in cells(each)},
            {},
        )

    return Layout(
        list(map(snapshot, direct.stations.held)),
        {ref: place for ref, each in direct.operands.chosen.items() for place in places(each)},
        {name: place for name, each in direct.places.homes.items() for place in places(each)},
        own_slots,
    )


def reconfigured(direct: Direct, values: Sequence[int]) -> set[Gap]:
    return {gap for gap, term in direct.stations.reconfigures.items() if value_of(term, values)}
