"""Why a function does not fit without spilling, or at all, and the least that would change that."""

from minspill.ir.options import Options
from minspill.ir.program.function import Function
from minspill.ir.program.prepare import prepare
from minspill.models.program.counting import overfull_station
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget
from minspill.solver.kind import Explanation
from minspill.solver.program.explain import repairs
from minspill.solver.program.explain.conflict import find_conflict, fits
from minspill.solver.program.explain.diagnosis import describe


def explain(function: Function, options: Options, budget: Budget) -> Explanation:
    """If even spilling does not help, the conflict and the repairs are about that."""
    flow = Flow(prepare(function, Options(spill=False)))
    if overfull_station(flow) is None and (fitting := fits(flow.function, budget)) is not False:
        return Explanation(fitting)
    spill, hopeless = repairs.fewest_spills(function, flow, budget.share(0.4))
    if hopeless:
        flow = Flow(function)
    core = find_conflict(flow, budget.share(0.5), spilling=hopeless)
    found = (
        spill,
        repairs.release(flow.function, core, budget.share(0.5)),
        repairs.add_registers(flow, core, budget),
    )
    return Explanation(False, describe(flow.function, core), tuple(filter(None, found)))
