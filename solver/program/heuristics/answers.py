"""A whole allocation from a user's list of spilled values, or map from values to registers."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NoReturn

from minspill.ir.errors import Rejected
from minspill.ir.graph.interference import Interference, spill_costs
from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import Fault
from minspill.ir.program.function import Function
from minspill.ir.program.liveness import liveness
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.program.heuristics.overflows import left_by, location_at
from minspill.solver.program.heuristics.realise import machines, realise, spilling


def complete(
    function: Function,
    options: Options,
    budget: Budget,
    *,
    spilled: tuple[str, ...] | None = None,
    assignment: Mapping[str, str | int] | None = None,
) -> Allocation:
    """A spilled value is stored after each write and loaded for each read. Raises `Rejected`."""
    *plainer, last = machines(function)
    for each in plainer:
        with suppress(Rejected, OutOfTime):
            return _complete(each, budget.share(0.5), spilled, assignment)
    return _complete(last, budget, spilled, assignment)


def _complete(
    function: Function,
    budget: Budget,
    spilled: tuple[str, ...] | None,
    assignment: Mapping[str, str | int] | None,
) -> Allocation:
    for name in (*(spilled or ()), *(assignment or ())):
        if name not in function.value_named:
            raise Rejected(Fault.MALFORMED, f"there is no value {name}", function.location)
    flow, costs = Flow(function), spill_costs(function)
    registers = _registers(function, assignment or {})
    if assignment is None:
        choices = [set(spilled or ()), _with_implied(flow, spilled or (), costs)]
    else:
        choices = [function.value_named.keys() - registers.keys() - _stand_ins(function)]
        _check_map(function, registers, choices[0])
    for name in sorted(choices[0]):
        if costs[name] is None:
            raise Rejected(Fault.UNSPILLABLE, name, function.value_named[name].location)
    for names in choices:
        plan = spilling(flow, names)
        worst = max(left_by(flow, plan), key=lambda each: each.units, default=None)
        if worst is None and (allocation := realise(flow, plan, budget, registers)):
            return allocation
    if worst:
        cause = f"{worst.bank.name} is still {worst.units} short here"
        raise Rejected("too few spills", cause, location_at(flow, worst.limit))
    budget.require_time()
    raise Rejected("too few spills", "no registers were found for the rest", function.location)


def _with_implied(flow: Flow, names: Collection[str], costs: Mapping[str, int | None]) -> set[str]:
    """A result lists one name for each slot group, and none that is only recomputed."""
    named = flow.function.value_named
    groups = {named[name].group for name in names}
    remade = {strand.value.name for strand in flow.strands if strand.birth and strand.recipe}
    return {n for n in named if costs[n] is not None and (named[n].group in groups or n in remade)}


def _registers(function: Function, assignment: Mapping[str, str | int]) -> dict[str, str]:
    """A number counts from 0 within the value's class. A tier, or a slot of one, is a spill."""
    machine, registers = function.machine, {}
    for name, place in assignment.items():
        value = function.value_named[name]
        allowed = machine.allowed(value.register_class)
        if isinstance(place, int) and 0 <= place < len(allowed):
            registers[name] = allowed[place]
        elif place in allowed:
            registers[name] = str(place)
        elif str(place).partition("[")[0] not in machine.tier_named:
            raise Rejected(Fault.WRONG_CLASS, f"{name} cannot be in {place}", value.location)
    return registers


def _stand_ins(function: Function) -> set[str]:
    """Values that only carry a copy to or from a fixed register, which no map need mention."""
    fixed, free, copied = set(), set(), set()
    for block in function.blocks:
        for instruction in block.instructions:
            for operand in instruction.operands:
                if instruction.copy:
                    copied.add(operand.value)
                elif operand.within in function.machine.register_named:
                    fixed.add(operand.value)
                else:
                    free.add(operand.value)
    return (fixed - free) & copied


def _check_map(function: Function, registers: Mapping[str, str], spilled: Collection[str]) -> None:
    graph = Interference(function, liveness(function), spilled)

    def fail(fault: Fault, name: str, detail: str) -> NoReturn:
        raise Rejected(fault, f"{name} {detail}", function.value_named[name].location)

    for name, register in registers.items():
        own = graph.ranges[graph.number[name]]
        if not own.allowed >> graph.registers.index(register) & 1:
            fail(Fault.WRONG_CLASS, name, f"cannot stay in {register} all its life")
        for other in (graph.ranges[number] for number in sorted(own.neighbours)):
            theirs = registers.get(other.value.name) if other.whole else None
            if theirs in function.machine.overlapping[register]:
                fail(
                    Fault.OVERLAP,
                    name,
                    f"in {register} and {other.value.name} in {theirs} conflict",
                )
