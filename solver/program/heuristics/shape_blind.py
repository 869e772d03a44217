"""Allocate as if all shapes were one, then reconfigure wherever a register's shape changes."""

from dataclasses import replace

from minspill.ir.program.allocation import Allocation
from minspill.ir.program.function import Function
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.program.heuristics.realise import realise
from minspill.solver.program.relaxation import relax


def shape_blind(function: Function, budget: Budget) -> Allocation | None:
    """The spills are the best for a machine that needs no configuration, so shapes alone differ."""
    # A run-time shape stays, since a value cannot outlive it whatever the allocator knows.
    values = (
        value if value.shape in (None, *function.runtime_shapes) else replace(value, shape="any")
        for value in function.values
    )
    machine = replace(function.machine, configure_cost=0)
    blind, flow = Flow(replace(function, machine=machine, values=tuple(values))), Flow(function)
    try:
        plan = relax(blind, "traffic", budget).plan
    except OutOfTime:
        return None
    if plan is None:
        return None
    same = dict(zip(blind.strands, flow.strands, strict=True))
    resident = {same[strand]: ranges for strand, ranges in plan.resident.items()}
    saved = {same[strand]: homes for strand, homes in plan.saved.items()}
    return realise(flow, replace(plan, resident=resident, saved=saved, reconfigures=None), budget)
