"""Why a function does not fit without spilling, or at all, and the least that would change that."""

from minspill.ir.options import Options
from minspill.ir.program.function import Function
from minspill.ir.program.prepare import prepare
from minspill.ir.program.tiers import without_last_resort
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
    spill, narrow = None, without_last_resort(function)
    for question in [function] if narrow is function else [narrow, function]:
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
