"""The one cost function: what an allocation of a function pays, item by item."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from minspill.ir.errors import Location
from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Edit,
    Gap,
    Load,
    Place,
    Recompute,
    Shuffle,
    Slot,
    Store,
    Wait,
)
from minspill.ir.program.function import Function
from minspill.ir.program.states import Live, States, load_price, store_price


class Item(StrEnum):
    LOAD = "load"
    STORE = "store"
    RECOMPUTE = "recompute"
    DELETE = "delete"  # a recomputable definition that is gone
    IN_MEMORY = "memory operand"
    CONFIGURE = "configure"
    MOVE = "move"
    WAIT = "wait"
    FIRST_USE = "callee-saved"


class Charge(NamedTuple):
    item: Item
    subject: str  # a value; a register for FIRST_USE; empty for CONFIGURE and WAIT
    gap: Gap
    frequency: int
    price: int
    slot: Slot | None = None

    @property
    def cost(self) -> int:
        return self.frequency * self.price


def objective_value(function: Function, allocation: Allocation, minimize: str) -> int:
    if minimize == "values":
        return len(spilled_values(function, allocation))
    return spill_cost(function, allocation)


def spill_cost(function: Function, allocation: Allocation) -> int:
    return sum(charge.cost for charge in charges(function, allocation))


def spilled_values(function: Function, allocation: Allocation) -> list[str]:
    """One name for each slot group that is ever written to memory, in order of declaration."""
    written = {
        function.value_named[charge.subject].group
        for charge in charges(function, allocation)
        if charge.slot
        and charge.item is not Item.LOAD
        and not function.machine.tier_named[charge.slot.tier].in_registers
        and _writes(function, allocation, charge)
    }
    return [name for group, name in group_names(function, allocation).items() if group in written]


def group_names(function: Function, allocation: Allocation) -> dict[str, str]:
    """What to call each slot group: its first value that is not at home in a register."""
    first: dict[str, str] = {}
    for value in function.values:
        if not isinstance(allocation.homes.get(value.name), str):
            first.setdefault(value.group, value.name)
    return first


def _writes(function: Function, allocation: Allocation, charge: Charge) -> bool:
    if charge.item is Item.STORE:
        return True
    block, position, _ = charge.gap
    operands = function.block_named[block].instructions[position].operands
    places = allocation.operands[block][position] or ()
    return any(
        operand.writes and operand.value == charge.subject and place == charge.slot
        for operand, place in zip(operands, places, strict=True)
    )


def location_of(function: Function, gap: Gap) -> Location:
    """The instruction after a gap, or the last one before it."""
    block = function.block_named[gap.block]
    if not block.instructions:
        return block.location
    last = len(block.instructions) - 1
    return block.instructions[last if gap.on_edge else min(gap.position, last)].location


def charges(function: Function, allocation: Allocation) -> Iterator[Charge]:
    """Everything that a checked allocation adds to the function, priced or not."""
    used: set[Place] = set()
    for block in function.blocks:
        for position, instruction in enumerate(block.instructions):
            places, recipe = allocation.operands[block.name][position], instruction.recipe
            if recipe and places is None:
                name, price = instruction.operands[0].value, -recipe.cost * recipe.credit
                yield Charge(Item.DELETE, name, Gap(block.name, position), block.frequency, price)
            for operand, place in zip(instruction.operands, places or (), strict=False):
                used.add(place)
                if operand.memory and isinstance(place, Slot):
                    gap, price = Gap(block.name, position), operand.memory.cost
                    yield Charge(Item.IN_MEMORY, operand.value, gap, block.frequency, price, place)
    states = States(function)
    for gap, edits in allocation.edits.items():
        block = function.block_named[gap.block]
        frequency = block.edges[gap.position].frequency if gap.on_edge else block.frequency
        for edit in edits:
            for item, subject, price, slot, register in _parts(function, states.live_at(gap), edit):
                used.add(register)
                yield Charge(item, subject, gap, frequency, price, slot)
    entry = function.blocks[0]
    for each in function.machine.registers:
        if each.first_use and not used.isdisjoint(function.machine.overlapping[each.name]):
            yield Charge(
                Item.FIRST_USE, each.name, Gap(entry.name, 0), entry.frequency, each.first_use
            )


def _parts(
    function: Function, live: Live, edit: Edit
) -> Iterator[tuple[Item, str, int, Slot | None, str]]:
    machine = function.machine
    match edit:
        case Load() | Store():
            register_class = machine.class_named[function.value_named[edit.value].register_class]
            transfer = register_class.transfer(edit.slot.tier)
            assert transfer is not None
            loads = isinstance(edit, Load)
            price = (load_price if loads else store_price)(machine, transfer, live)
            assert price is not None
            yield Item.LOAD if loads else Item.STORE, edit.value, price, edit.slot, edit.register
        case Recompute(value, key, register):
            yield Item.RECOMPUTE, value, function.recipe_named[key].cost, None, register
        case Shuffle(moves):
            for move in moves:
                yield Item.MOVE, move.value, machine.move_cost, None, move.target
        case Configure():
            yield Item.CONFIGURE, "", machine.configure_cost, None, ""
        case Wait():
            yield Item.WAIT, "", 0, None, ""
