"""Why a function does not fit without spilling, or at all, and the least that would change that."""

from dataclasses import replace

from minspill.ir.options import Options
from minspill.ir.program.function import Function
from minspill.ir.program.prepare import prepare
from minspill.models.program.counting import overfull_station
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget
from minspill.solver.kind import Explanation
from minspill.solver.program.explain import enlarging, repairs
from minspill.solver.program.explain.configurations import with_shortfall
from minspill.solver.program.explain.conflict import find_conflict
from minspill.solver.program.explain.diagnosis import describe
from minspill.solver.program.explain.fitting import fits


def explain(function: Function, options: Options, budget: Budget) -> Explanation:
    """The conflict and the repairs are about the worst that is true.

    That is: it never fits; it needs a tier of last resort; it needs to spill.
    """
    flow = unspilled = Flow(prepare(function, Options(spill=False)))
    if overfull_station(flow) is None and (fitting := fits(flow.function, budget)) is not False:
        return with_shortfall(Explanation(fitting), unspilled)
    spill = None
    for question in _with_more_tiers(function):
        spill, hopeless = repairs.fewest_spills(question, unspilled, budget.share(0.4))
        if not hopeless:
            break
        flow = Flow(question)
    core = find_conflict(flow, budget.share(0.5), spilling=flow is not unspilled)
    found = (
        spill,
        repairs.release(flow.function, core, budget.share(0.3)),
        repairs.cut(flow, core, budget.share(0.4)),
        enlarging.add_slots(flow, core, budget.share(0.5)),
        enlarging.add_registers(flow, core, budget),
    )
    conflict = describe(flow, core, options.registers)
    return with_shortfall(Explanation(False, conflict, tuple(filter(None, found))), unspilled)


def _with_more_tiers(function: Function) -> list[Function]:
    machine = function.machine
    ordinary = {tier.name: tier for tier in machine.tiers if not tier.last_resort}
    if len(ordinary) == len(machine.tiers):
        return [function]
    classes = (
        replace(each, transfers=tuple(t for t in each.transfers if t.tier in ordinary))
        for each in machine.classes
    )
    # The tiers stay declared, since an operand may name one.
    tiers = (t if t.name in ordinary else replace(t, hosts=()) for t in machine.tiers)
    machine = replace(machine, classes=tuple(classes), tiers=tuple(tiers))
    return [replace(function, machine=machine), function]
