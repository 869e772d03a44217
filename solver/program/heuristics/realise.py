"""From a heuristic's decisions to an allocation."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from minspill.ir.errors import Rejected
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.function import Function
from minspill.ir.program.tiers import with_hosts, without_tiers
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.plan import Plan, Range
from minspill.models.program.pressure import merged
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.program.eviction import with_stores
from minspill.solver.program.exact import name_registers
from minspill.solver.program.naming.assign import assign
from minspill.solver.program.naming.errors import Unrealisable


def machines(function: Function) -> list[Function]:
    """A textbook method spills to one place: a tier that takes no register, or failing that, one
    that needs a single host or is a last resort. Allocations of these are valid for the original.
    """
    plain = without_tiers(function, lambda tier: bool(tier.hosts or tier.last_resort))
    dear = [t for t in function.machine.tiers if (t.hosts or t.last_resort) and not t.per_host]
    if plain is function or not dear:
        return [plain]
    unpacked = without_tiers(function, lambda tier: bool(tier.per_host))
    return [plain, with_hosts(unpacked, {tier.name: 1 for tier in dear})]


def plan_from(flow: Flow, resident: Mapping[Strand, list[Range]]) -> Plan:
    """Strands that are not given are always resident. An unsplittable value is evicted whole."""
    evicted = {strand.value.name for strand in resident if not strand.value.splittable}
    evicted |= homed_in_memory(flow.function)
    whole: dict[Strand, list[Range]] = {s: [] for s in flow.strands if s.value.name in evicted}
    plan = replace(with_stores(flow, {**resident, **whole}), evicted=evicted)
    for strand in plan.saved:
        if strand.birth and strand.value.splittable:
            _delay_stores(flow, plan, strand)
    return plan


def _delay_stores(flow: Flow, plan: Plan, strand: Strand) -> None:
    """A value stays in its register for as long as its store would destroy live flags."""
    for home, ranges in plan.saved[strand].items():
        if ranges and (first := ranges[0][0]) > strand.first:
            steps = ((at, flow.steps[at // 2]) for at in range(first, strand.last + 1, 2))
            gaps = ((at, step.gap) for at, step in steps if step.open)
            allowed = (at for at, gap in gaps if flow.store_price(home, gap) is not None)
            if (later := next(allowed, first)) > first:
                ranges[0] = (later, strand.last)
                plan.resident[strand] = merged([*plan.ranges(strand), (strand.first, later - 1)])


def homed_in_memory(function: Function) -> set[str]:
    """Unsplittable values that some instruction takes only from a slot."""
    return {
        operand.value
        for block in function.blocks
        for instruction in block.instructions
        for operand in instruction.operands
        if operand.memory and operand.memory.only
        if not function.value_named[operand.value].splittable
    }


def spilling(flow: Flow, names: Collection[str]) -> Plan:
    """A content is resident while any name that is not among these stands for it."""
    resident = {}
    for strand in flow.strands if names else ():
        ends = [*(start - 1 for start, _ in strand.names[1:]), strand.last]
        kept = [
            # A name that a copy adds is loaded before the copy's run.
            (start if start == strand.first else max(strand.first, flow.run(start // 2)[0]), end)
            for (start, live), end in zip(strand.names, ends, strict=True)
            if not all(name in names for name in live)
        ]
        if len(kept) < len(ends):
            resident[strand] = merged(kept)
    for strand in reversed(flow.strands):
        ranges = resident.get(strand, [(strand.first, strand.last)])
        parent = strand.parent
        if parent and parent in resident and ranges and ranges[0][0] == strand.first:
            handover = (max(parent.first, flow.run(parent.last // 2)[0]), parent.last)
            resident[parent] = merged([*resident[parent], handover])
    return plan_from(flow, resident)


def realise(
    flow: Flow, plan: Plan, budget: Budget, registers: Mapping[str, str] | None = None
) -> Allocation | None:
    """Follow the plan, paying for no register beyond a given choice of `registers` by value.

    A textbook method may ask for what the machine forbids, such as a store after a terminator,
    so only what passes the checker counts.
    """
    plans = [plan]
    if registers:
        unused = {r.name for r in flow.machine.registers if r.first_use} - {*registers.values()}
        plans.insert(0, replace(plan, withheld=unused))
        if chosen := _rigid(flow.function, registers):
            plans.insert(0, replace(plans[0], registers=chosen))
    attempts: list[Callable[[], Allocation | None]] = [partial(assign, flow, p) for p in plans]
    attempts.append(partial(name_registers, flow, plan, 0, budget))
    for attempt in attempts:
        with suppress(Unrealisable, Rejected, OutOfTime):
            if allocation := attempt():
                check(flow.function, allocation)
                return allocation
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
