"""How many more registers or slots would do. Each answer is confirmed by a checked allocation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice

from minspill.ir.program.machine import Machine, Register
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget
from minspill.solver.cores import least_enough
from minspill.solver.kind import Repair
from minspill.solver.program.explain.conflict import Core
from minspill.solver.program.explain.crowds import peaks
from minspill.solver.program.explain.fitting import fits
from minspill.solver.program.explain.rules import Cause
from minspill.solver.wording import counted, listed, repair

Group = list[str]  # classes that have registers in common, and so get the same new ones


def add_slots(flow: Flow, core: Core, budget: Budget) -> Repair | None:
    """For the first tier that the conflict blames and that can grow."""
    machine = flow.machine
    blamed = (machine.tier_named[r.subject] for r in core.rules if r.cause is Cause.CAPACITY)
    tier = next((each for each in blamed if each.per_host is None), None)
    if tier is None:
        return None

    def enough(extra: int) -> bool | None:
        larger = replace(tier, capacity=(tier.slots or 0) + extra)
        tiers = tuple(larger if each is tier else each for each in machine.tiers)
        return _fits_on(replace(machine, tiers=tiers), flow, budget)

    found = least_enough(enough, 1, _most_live(flow))
    if found is None:
        return None
    extra, smallest = found
    in_all = (tier.slots or 0) + extra
    advice = f"give tier {tier.name} {counted(extra, 'more slot')}, {in_all} in all"
    return repair("add-slots", [tier.name, str(extra)], advice, smallest=smallest)


def add_registers(flow: Flow, core: Core, budget: Budget) -> Repair | None:
    """No class could do with fewer. Nothing clobbers or overlaps the new ones."""
    worst = peaks(flow, spilling=core.spilling)
    short = [value.register_class for value in core.function.values]
    short += [name for each in worst for name in each.bank.weights]
    groups = _groups(flow.machine, short)
    if not groups:
        return None
    lows = [
        max((each.values for each in worst if each.bank.weights.keys() <= {*group}), default=0)
        for group in groups
    ]

    def enough(extras: Sequence[int]) -> bool | None:
        return _fits_on(_extended(flow.machine, groups, extras), flow, budget)

    found = least_enough(
        lambda margin: enough([low + margin for low in lows]), int(not any(lows)), _most_live(flow)
    )
    if found is None:
        return None
    margin, smallest = found
    extras = [low + margin for low in lows]
    for at in range(len(groups)) if len(groups) > 1 else ():

        def enough_here(extra: int, at: int = at) -> bool | None:
            return enough([*extras[:at], extra, *extras[at + 1 :]])

        if fewer := least_enough(enough_here, lows[at], extras[at] - 1):
            extras[at] = fewer[0]
        smallest = smallest and bool(budget.remaining) and (fewer is None or fewer[1])
    gifts = [
        f"{'/'.join(group)} {counted(extra, 'more register')}"
        for group, extra in zip(groups, extras, strict=True)
        if extra
    ]
    clobbered = any(step.instruction.clobbers for step in flow.steps)
    advice = f"give {listed(gifts)}{' that nothing clobbers' * clobbered}"
    return repair("add-registers", [str(n) for n in extras if n], advice, smallest=smallest)


def _fits_on(machine: Machine, flow: Flow, budget: Budget) -> bool | None:
    if not budget.remaining:
        return None
    return fits(replace(flow.function, machine=machine), budget.share(0.5))


def _most_live(flow: Flow) -> int:
    return max(len(stretch.strands) for stretch in flow.stretches)


def _groups(machine: Machine, classes: list[str]) -> list[Group]:
    """A state register is one of a kind, so its class gets no more."""
    groups: list[Group] = []
    for name in dict.fromkeys(classes):
        registers = set(machine.allowed(name))
        if registers.isdisjoint(machine.state_registers):
            near = [g for g in groups if any(registers & {*machine.allowed(n)} for n in g)]
            joined = [other for group in near for other in group]
            groups = [*(group for group in groups if group not in near), [*joined, name]]
    return groups


def _extended(machine: Machine, groups: list[Group], extras: Sequence[int]) -> Machine:
    """A class that contains one of a group's gets the new registers too, unless it is a port."""
    taken = {*machine.register_named, *machine.class_named}
    unused = (name for number in count() if (name := f"+{number}") not in taken)
    fresh = [tuple(islice(unused, extra)) for extra in extras]
    added: dict[str, tuple[str, ...]] = dict.fromkeys(machine.class_named, ())
    for group, new in zip(groups, fresh, strict=True):
        inner = [set(machine.allowed(name)) for name in group if machine.allowed(name)]
        for each in machine.classes:
            contains = any(registers <= {*each.registers} for registers in inner)
            if each.name in group or (contains and each.name not in machine.ports):
                added[each.name] += new
    return replace(
        machine,
        registers=(*machine.registers, *(Register(name) for new in fresh for name in new)),
        classes=tuple(
            replace(each, registers=each.registers + added[each.name]) for each in machine.classes
        ),
    )
