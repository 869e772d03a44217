"""Apply the user's options to a function, giving the exact problem that is solved and checked."""

from dataclasses import replace
from pathlib import Path

from minspill.ir.options import Options, Weights
from minspill.ir.program import frequencies
from minspill.ir.program.function import Block, Function
from minspill.ir.program.liveness import liveness
from minspill.ir.program.machine import Machine, Tier
from minspill.ir.program.profile import profiled
from minspill.ir.program.slot_groups import with_slot_groups
from minspill.ir.program.tiers import without_tiers
from minspill.ir.program.validate import validate


def prepare(function: Function, options: Options) -> Function:
    """Blocks, edges, instructions and operands keep their names and positions."""
    if options.weights:
        function = replace(function, machine=_priced(function.machine, options.weights))
    if options.move_cost is not None:
        function = replace(function, machine=replace(function.machine, move_cost=options.move_cost))
    live = validate(function)
    if options.registers is not None:
        function = replace(function, machine=_limited(function, options.registers))
    if not options.split:
        values = (replace(value, splittable=False) for value in function.values)
        function = replace(function, values=tuple(values))
        live = liveness(function)  # an unread copy of such a value is a use
    if not options.spill:
        values = (replace(value, spillable=False) for value in function.values)
        function = replace(function, values=tuple(values))
        function = without_tiers(function, lambda tier: tier.in_registers)
    if not (options.remat and options.spill):
        function = replace(function, blocks=tuple(map(_without_recipes, function.blocks)))
    if options.frequencies == "uniform":
        function = frequencies.uniform(function)
    elif options.frequencies != "estimate":
        function = profiled(function, Path(options.frequencies))
    elif not function.blocks[0].frequency:
        function = frequencies.estimated(function)
    return with_slot_groups(function, live)


def _priced(machine: Machine, weights: Weights) -> Machine:
    """The weights price each class's first tier, and a save and restore of a register."""
    load, store, configure = weights
    classes = (
        replace(
            each,
            transfers=(
                *(
                    replace(t, load=load * each.size, store=store * each.size)
                    for t in each.transfers[:1]
                ),
                *each.transfers[1:],
            ),
        )
        for each in machine.classes
    )
    registers = (
        replace(r, first_use=load + store) if r.first_use else r for r in machine.registers
    )
    return replace(
        machine,
        registers=tuple(registers),
        classes=tuple(classes),
        configure_cost=machine.configure_cost if configure is None else configure,
    )


def _limited(function: Function, count: int) -> Machine:
    """Keep `count` registers of each class that lies in no other, fixed ones first."""
    machine = function.machine
    fixed = {o.within for b in function.blocks for i in b.instructions for o in i.operands}
    kept: set[str] = set()
    for each in machine.classes:
        if not any(set(each.registers) < set(other.registers) for other in machine.classes):
            kept.update(sorted(each.registers, key=lambda name: name not in fixed)[:count])
    classes = (
        replace(each, registers=tuple(name for name in each.registers if name in kept))
        for each in machine.classes
    )
    limited = replace(machine, classes=tuple(classes))
    return replace(limited, tiers=_rehosted(limited, machine, fixed))


def _rehosted(limited: Machine, whole: Machine, fixed: set[str | None]) -> tuple[Tier, ...]:
    """Hosts count towards the limit: each tier takes the last that are left in its class."""
    tiers, taken = {}, set(fixed)
    for tier in sorted(whole.tiers, key=lambda tier: len(tier.hosts)):
        around = [c for c in whole.classes if tier.hosts and set(tier.hosts) <= set(c.registers)]
        if around:
            smallest = min(around, key=lambda each: len(each.registers)).name
            left = [name for name in limited.allowed(smallest)[::-1] if name not in taken]
            hosts = tuple(left[: len(tier.hosts)])
            taken.update(hosts)
            tier = replace(tier, hosts=hosts, capacity=tier.capacity if hosts else 0)
        tiers[tier.name] = tier
    return tuple(tiers[tier.name] for tier in whole.tiers)


def _without_recipes(block: Block) -> Block:
    """A recipe that costs nothing emits nothing (an undefined value), so it stays."""
    instructions = (
        replace(each, recipe=None) if each.recipe and each.recipe.cost else each
        for each in block.instructions
    )
    return replace(block, instructions=tuple(instructions))
