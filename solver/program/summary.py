"""An allocation, and what its optimality is relative to, in the user's words."""

from collections import Counter

from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation, Load, Place, Recompute, Shuffle, Slot, Store
from minspill.ir.program.cost import Charge, Item, charges, group_names, location_of, spilled_values
from minspill.ir.program.function import Function
from minspill.solver.kind import Note, Summary

_FIGURES = {
    Item.LOAD: "loads",
    Item.STORE: "stores",
    Item.RECOMPUTE: "recomputations",
    Item.IN_MEMORY: "memory_operands",
    Item.CONFIGURE: "configurations",
    Item.FIRST_USE: "callee_saved",
    Item.MOVE: "moves",
    Item.WAIT: "waits",
}


def summarize(function: Function, allocation: Allocation) -> Summary:
    items = list(charges(function, allocation))
    counts = Counter(charge.item for charge in items)
    figures = {name: counts[item] for item, name in _FIGURES.items() if counts[item]}
    if counts[Item.MOVE]:
        figures["weighted_moves"] = sum(c.frequency for c in items if c.item is Item.MOVE)
    if len(function.machine.tiers) > 1:
        used = Counter(slot.tier for slot in allocation.slots())
        figures |= {f"{tier.name}_slots": used[tier.name] for tier in function.machine.tiers}
    figures["entry_frequency"] = function.blocks[0].frequency
    return Summary(
        tuple(spilled_values(function, allocation)),
        _settled_values(function, allocation),
        figures,
        _notes(function, items, group_names(function, allocation)),
    )


def _settled_values(function: Function, allocation: Allocation) -> dict[str, str]:
    """The values that are in one and the same register all their life."""
    named = function.value_named
    places: dict[str, set[Place | None]] = {value.name: set() for value in function.values}
    handed_on = []
    for block in function.blocks:
        for instruction, chosen in zip(
            block.instructions, allocation.operands[block.name], strict=True
        ):
            names = [operand.value for operand in instruction.operands]
            if function.shares(instruction):
                handed_on.append((names[0], names[1]))
            else:
                for name, place in zip(names, chosen or [None], strict=False):
                    places[name].add(place)
        for edge in block.edges:
            handed_on += zip(
                function.block_named[edge.target].parameters, edge.arguments, strict=True
            )
    touched: set[str] = set()
    for edit in (edit for edits in allocation.edits.values() for edit in edits):
        if isinstance(edit, Shuffle):
            touched.update(move.value for move in edit.moves)
        elif isinstance(edit, Load | Store | Recompute):
            touched.add(edit.value)
    # An edit names just one of the names that share a register, so it counts against them all.
    sharers: dict[str, list[str]] = {}
    for one, other in handed_on:
        sharers.setdefault(one, []).append(other)
        sharers.setdefault(other, []).append(one)
    stack = list(touched)
    while stack:
        fresh = set(sharers.pop(stack.pop(), ())) - touched
        touched |= fresh
        stack += fresh
    settled = {}
    for name, seen in places.items():
        place = allocation.homes.get(name)
        if named[name].splittable and len(seen) == 1 and name not in touched:
            place = seen.pop()
        if place is not None and not isinstance(place, Slot):
            settled[name] = place
    return settled


def _notes(function: Function, items: list[Charge], names: dict[str, str]) -> tuple[Note, ...]:
    by_subject: dict[str, list[Charge]] = {}
    for charge in items:
        if charge.item is Item.FIRST_USE:
            subject = "callee-saved registers"
        elif charge.item is Item.CONFIGURE:
            subject = "shapes"
        elif charge.item in (Item.MOVE, Item.WAIT):
            subject = "moves" if charge.price else ""
        else:
            subject = names.get(function.value_named[charge.subject].group, charge.subject)
        if subject:
            by_subject.setdefault(subject, []).append(charge)
    dearest = sorted(by_subject.items(), key=lambda each: -sum(charge.cost for charge in each[1]))
    return tuple(
        _note(function, subject, each)
        for subject, each in dearest
        if any(charge.price or charge.slot for charge in each)
    )


def _note(function: Function, subject: str, items: list[Charge]) -> Note:
    cost = sum(charge.cost for charge in items)
    if items[0].item is Item.FIRST_USE:
        return Note(f"{subject} {', '.join(charge.subject for charge in items)} (cost {cost})")
    parts = []
    for item in (
        Item.STORE,
        Item.DELETE,
        Item.LOAD,
        Item.RECOMPUTE,
        Item.IN_MEMORY,
        Item.CONFIGURE,
        Item.MOVE,
    ):
        places = [_where(function, charge) for charge in items if charge.item is item]
        if places:
            more = f" and {len(places) - 3} more" if len(places) > 3 else ""
            parts.append(f"{item} {', '.join(places[:3])}{more}")
    dearest = max(items, key=lambda charge: charge.cost)
    return Note(f"{subject}: {'; '.join(parts)} (cost {cost})", location_of(function, dearest.gap))


def _where(function: Function, charge: Charge) -> str:
    block, position, on_edge = charge.gap
    if on_edge:
        return f"on {block} -> {function.block_named[block].edges[position].target}"
    line = location_of(function, charge.gap).line
    return f"at line {line}" if line else f"at {block}[{position}]"


def assumptions(function: Function, options: Options) -> list[str]:
    machine = function.machine
    instructions = [each for block in function.blocks for each in block.instructions]
    prices = [
        f"{each.name} load {transfer.load} and store {transfer.store} in {transfer.tier}"
        for each in machine.classes
        if any(value.register_class == each.name for value in function.values)
        for transfer in each.transfers
    ]
    if any(value.shape for value in function.values):
        prices.append(f"configuration {machine.configure_cost}")
    if any(each.moves for each in machine.classes):
        prices.append(f"move {machine.move_cost}, however moves must be ordered")
    recipes = [each.recipe for each in instructions if each.recipe]
    calls = function.blocks[0].frequency
    stated = [
        "the instructions keep their order",
        f"frequencies: {options.frequencies}, with the entry block run {calls} times",
        f"prices: {'; '.join(prices) or 'none'}",
    ]
    if options.minimize == "values":
        stated.append("the cost is the number of slot groups ever in memory")
    if any(tier.hosts for tier in machine.tiers):
        stated.append("a register that hosts a tier's slots is set aside for the whole function")
    if not any(value.spillable for value in function.values):
        stated.append("nothing is spilled")
    if not all(value.splittable for value in function.values):
        stated.append("an unsplittable value has one place; from a slot it is loaded for each use")
    if not any(recipe.cost for recipe in recipes):
        stated.append("nothing is recomputed")
    else:
        credit = "earns its cost back" if any(r.credit for r in recipes) else "earns no credit"
        stated.append(f"only definitions with a recipe are recomputed; deleting one {credit}")
    if any(each.copy for each in instructions) or any(b.parameters for b in function.blocks):
        stated.append("equal names may share a register; a slot group has one slot of each tier")
    return stated
