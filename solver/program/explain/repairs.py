"""The smallest changes that make a function fit. Each is confirmed by a checked allocation."""

from contextlib import suppress
from dataclasses import replace
from itertools import count, islice

from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.cost import Item, charges, spilled_values
from minspill.ir.program.function import Function
from minspill.ir.program.machine import Machine, Register
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget
from minspill.solver.cores import least_enough, shrink
from minspill.solver.kind import Repair
from minspill.solver.program import stages
from minspill.solver.program.assign import assign
from minspill.solver.program.bridge import Unrealisable
from minspill.solver.program.eviction import quick_plan
from minspill.solver.program.explain.conflict import Core, fits, unpriced
from minspill.solver.program.explain.diagnosis import worded
from minspill.solver.program.explain.restriction import position_before
from minspill.solver.program.explain.rules import Cause, Rule, rules_of, without
from minspill.solver.program.heuristics.overflows import excesses
from minspill.solver.wording import counted, listed, repair

_MOST_RELEASED = 8  # beyond this, a list of rules to do without is no advice
_MOST_SUSPECTS = 64


def fewest_spills(
    function: Function, unspilled: Flow, budget: Budget
) -> tuple[Repair | None, bool]:
    """The values to spill, and whether it is proved that no spills would do."""
    allocation, smallest = _counted_spills(function, unspilled), True
    if allocation is None:
        outcome = stages.solve(unpriced(function), Options(minimize="values"), budget)
        if outcome.answer is None:
            return None, outcome.infeasible
        allocation, smallest = outcome.answer, outcome.status == "optimal"
    spilled = spilled_values(function, allocation)
    remade = (
        c.subject for c in charges(function, allocation) if c.item is Item.RECOMPUTE and c.price
    )
    recomputed = [name for name in dict.fromkeys(remade) if name not in spilled]
    if not spilled:
        advice = f"recompute {listed(recomputed)}, and nothing need be spilled"
        return Repair("recompute", tuple(recomputed), advice), False
    also = f", and recompute {listed(recomputed)}" if recomputed else ""
    return repair("spill", spilled, f"spill {listed(spilled)}{also}", smallest=smallest), False


def _counted_spills(function: Function, unspilled: Flow) -> Allocation | None:
    """A quick allocation, if counting shows that none spills fewer values. It needs no solver."""
    if any(each.recipe for block in function.blocks for each in block.instructions):
        return None
    flow = Flow(function)
    with suppress(Unrealisable):
        allocation = assign(flow, quick_plan(flow))
        if len(spilled_values(function, allocation)) <= _shortage(unspilled):
            check(function, allocation)
            return allocation
    return None


def _shortage(flow: Flow) -> int:
    """At the worst station, the fewest values that must leave their registers."""
    return max((-(-e.units // max(e.bank.weights.values())) for e in excesses(flow)), default=1)


def release(function: Function, core: Core, budget: Budget) -> Repair | None:
    """One rule that the conflict blames, or else few of the same causes."""
    blamed = [_in_whole(core.function, rule) for rule in core.rules if rule.cause.advice]
    singles = (rule for rule in blamed if fits(without(function, [rule]), budget))
    chosen, smallest = list(islice(singles, 1)), True
    if blamed and not chosen:
        causes = {rule.cause for rule in blamed}
        alike = [r for r in rules_of(function, spilling=core.spilling) if r.cause in causes]
        suspects = list(dict.fromkeys([*blamed, *alike]))
        if len(suspects) > _MOST_SUSPECTS or not fits(without(function, suspects), budget):
            return None

        def enough(rules: list[Rule]) -> list[Rule] | None:
            budget.require_time()
            return rules if fits(without(function, rules), budget) else None

        chosen = list(shrink(suspects, enough).members)
        smallest = len(chosen) <= 2 and bool(budget.remaining)
    if not 0 < len(chosen) <= _MOST_RELEASED:
        return None
    words = [worded(function, rule) for rule in chosen]
    subjects = [r.subject or str(w.location) for r, w in zip(chosen, words, strict=True)]
    return repair("release", subjects, listed([w.advice for w in words]), smallest=smallest)


def _in_whole(restricted: Function, rule: Rule) -> Rule:
    if rule.position < 0 or rule.cause is Cause.EDGE:
        return rule
    return rule._replace(
        position=position_before(restricted.block_named[rule.block], rule.position)
    )


def add_registers(flow: Flow, core: Core, budget: Budget) -> Repair | None:
    """As many more for each class that runs short. Nothing clobbers or overlaps the new ones."""
    function = flow.function
    short = [value.register_class for value in core.function.values]
    least = 1
    if not core.spilling and not flow.recipes:
        least = _shortage(flow)
    if not core.spilling:
        short += [name for each in excesses(flow) for name in each.bank.weights]
    classes = list(dict.fromkeys(short))

    def enough(extra: int) -> bool | None:
        if not budget.remaining:
            return None
        machine = _extended(function.machine, classes, extra)
        return fits(replace(function, machine=machine), budget.share(0.5))

    peak = max(len(stretch.strands) for stretch in flow.stretches)
    found = least_enough(enough, least if len(classes) == 1 else 1, max(least, peak))
    if found is None:
        return None
    extra, smallest = found
    advice = f"give {listed(classes)} {counted(extra, 'more register')}"
    if any(step.instruction.clobbers for step in flow.steps):
        advice += " that nothing clobbers"
    return repair("add-registers", [str(extra)], advice, smallest=smallest)


def _extended(machine: Machine, short: list[str], extra: int) -> Machine:
    """Classes that have a register in common with a short one get the same new ones."""
    taken = {*machine.register_named, *machine.class_named}
    unused = (name for number in count() if (name := f"+{number}") not in taken)
    added: dict[str, tuple[str, ...]] = {}
    for name in short:
        if name not in added:
            registers, new = set(machine.allowed(name)), tuple(islice(unused, extra))
            for each in machine.classes:
                related = each.name in short and registers.intersection(each.registers)
                if related or each.name == name or (registers and registers <= set(each.registers)):
                    added.setdefault(each.name, new)
    for port in set(machine.ports) - set(short):
        added.pop(port, None)
    fresh = dict.fromkeys(name for new in added.values() for name in new)
    return replace(
        machine,
        registers=(*machine.registers, *map(Register, fresh)),
        classes=tuple(
            replace(each, registers=each.registers + added.get(each.name, ()))
            for each in machine.classes
        ),
    )
