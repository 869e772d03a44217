"""The classic allocators, reimplemented for `compare`, and the completion of a user's answer.

Each decides what is in a register where. The solver's own assignment step then writes the code, so
that all are priced alike and none is charged for a move that could be avoided.
"""

from collections.abc import Callable, Mapping
from functools import partial

from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.function import Function
from minspill.solver.budget import Budget
from minspill.solver.program.heuristics import whole_values
from minspill.solver.program.heuristics.answers import complete
from minspill.solver.program.heuristics.next_use import furthest_next_use
from minspill.solver.program.heuristics.realise import machines
from minspill.solver.program.heuristics.shape_blind import shape_blind

__all__ = ["complete", "heuristics"]


def heuristics(
    function: Function, options: Options
) -> Mapping[str, Callable[[], Allocation | None]]:
    methods: dict[str, Callable[[Function, Budget], Allocation | None]] = {
        "first-fit": partial(whole_values.allocate, whole_values.first_fit),
        "linear-scan": partial(whole_values.allocate, whole_values.linear_scan),
        "chaitin-briggs": partial(whole_values.allocate, whole_values.chaitin_briggs),
        "furthest-next-use": furthest_next_use,
    }
    if any(value.shape for value in function.values):
        methods["shape-blind"] = shape_blind

    def run(name: str) -> Allocation | None:
        versions = machines(function)
        seconds = options.time_limit / len(versions)
        found = (methods[name](each, Budget.of(seconds)) for each in versions)
        return next(filter(None, found), None)

    return {name: partial(run, name) for name in methods}
