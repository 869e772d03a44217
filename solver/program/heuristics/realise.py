"""From a heuristic's decisions to an allocation."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from minspill.ir.errors import Rejected
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.function import Function
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.plan import Plan, Range
from minspill.models.program.pressure import merged
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.program.assign import assign
from minspill.solver.program.bridge import Unrealisable
from minspill.solver.program.eviction import with_stores
from minspill.solver.program.exact import name_registers


def plan_from(flow: Flow, resident: Mapping[Strand, list[Range]]) -> Plan:
    """Strands that are not given are always resident. An unsplittable value is evicted whole."""
    evicted = {strand.value.name for strand in resident if not strand.value.splittable}
    whole: dict[Strand, list[Range]] = {s: [] for s in flow.strands if s.value.name in evicted}
    return replace(with_stores(flow, {**resident, **whole}), evicted=evicted)


def spilling(flow: Flow, names: Collection[str]) -> Plan:
    """A content is resident while any name that is not among these stands for it."""
    resident = {}
    for strand in flow.strands if names else ():
        ends = [*(start - 1 for start, _ in strand.names[1:]), strand.last]
        kept = [
            (start, end)
            for (start, live), end in zip(strand.names, ends, strict=True)
            if not all(name in names for name in live)
        ]
        if len(kept) < len(ends):
            resident[strand] = merged(kept)
    return plan_from(flow, resident)


def realise(
    flow: Flow, plan: Plan, budget: Budget, registers: Mapping[str, str] | None = None
) -> Allocation | None:
    """Follow the plan, paying for no register beyond a given choice of `registers` by value."""
    attempts = [plan]
    if registers:
        unused = {r.name for r in flow.machine.registers if r.first_use} - {*registers.values()}
        attempts.insert(0, replace(plan, withheld=unused))
        if chosen := _rigid(flow.function, registers):
            # Equal names, or a tie, may stand in the way of the choice, so this is only a try.
            with suppress(Unrealisable, Rejected):
                allocation = assign(flow, replace(attempts[0], registers=chosen))
                check(flow.function, allocation)
                return allocation
    for attempt in attempts:
        with suppress(Unrealisable):
            return assign(flow, attempt)
    try:
        return name_registers(flow, plan, 0, budget)
    except OutOfTime:
        return None


def _rigid(function: Function, registers: Mapping[str, str]) -> dict[str, str]:
    """Those of values that no free move can take to another register."""
    machine = function.machine
    return {
        name: register
        for name, register in registers.items()
        for value in (function.value_named[name],)
        if machine.move_cost
        or not (value.splittable and machine.class_named[value.register_class].moves)
    }
