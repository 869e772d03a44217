"""Finds values and rules that do not fit together, and drops them until each is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from minspill.ir.program.function import Block, Function, Instruction
from minspill.ir.program.liveness import liveness
from minspill.models.program.counting import is_overfull
from minspill.models.program.flow import Flow
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.cores import Needed, shrink
from minspill.solver.matching import crowd
from minspill.solver.program.explain.crowds import Crowd, crowd_in
from minspill.solver.program.explain.fitting import fits
from minspill.solver.program.explain.restriction import compacted, only, with_origins
from minspill.solver.program.explain.rules import Rule, rules_of, without


@dataclass(frozen=True)
class Core:
    function: Function  # with only these values
    rules: tuple[Rule, ...]  # of that function
    crowd: Crowd | None  # if counting shows it
    minimal: bool
    spilling: bool  # it does not fit even with spills


def find_conflict(flow: Flow, budget: Budget, *, spilling: bool) -> Core:
    """The flow's function is known not to fit. Values go first, then rules."""
    function, found = flow.function, crowd_in(flow)
    names = found.names if found else [value.name for value in function.values]
    function = only(function, names)
    values = _needed_values(function, names, budget)
    if len(values.members) < len(names):
        function = only(function, values.members)
    if function is not flow.function:
        found = crowd_in(Flow(function))
    rules = rules_of(function, spilling=spilling)

    def only_with(kept: Sequence[Rule]) -> Function:
        return without(function, set(rules).difference(kept))

    def still_counted(kept: list[Rule]) -> list[Rule] | None:
        return kept if is_overfull(Flow(compacted(only_with(kept)))) else None

    def still_too_tight(kept: list[Rule]) -> list[Rule] | None:
        return None if _surely_fits(only_with(kept), budget) else kept

    suspects = shrink(_bearing_on(found, rules), still_counted).members if found else rules
    needed = shrink(suspects, still_too_tight)
    if len(needed.members) < len(suspects):
        found = None  # a solver blames less than counting does
    return Core(function, needed.members, found, values.minimal and needed.minimal, spilling)


def _surely_fits(function: Function, budget: Budget) -> bool:
    budget.require_time()
    fitting = fits(compacted(function), budget.share(0.25))
    if fitting is None:
        raise OutOfTime
    return fitting


def _needed_values(function: Function, names: list[str], budget: Budget) -> Needed[str]:
    domains = _private_domains(function)
    if domains and len(crowd(list(domains.values()))) == len(domains) == len(names):
        return Needed(tuple(names), minimal=True)

    def still_too_many(kept: list[str]) -> Sequence[str] | None:
        needed = with_origins(function, set(kept))
        if not kept or (domains and not crowd([domains[name] for name in needed])):
            return None
        budget.require_time()
        smaller = compacted(only(function, kept))
        if found := crowd_in(Flow(smaller)):
            return found.names if set(found.names) <= set(kept) else kept
        return None if _surely_fits(smaller, budget) else kept

    return shrink(names, still_too_many)


def _private_domains(function: Function) -> dict[str, int] | None:
    """The registers in which each value could stay for good, if a register apiece ensures a fit."""
    machine = function.machine
    instructions = [each for block in function.blocks for each in block.instructions]
    if (
        machine.ports
        or machine.slow
        or any(len(others) > 1 for others in machine.overlapping.values())
        or any(value.shape for value in function.values)
        or any(block.parameters for block in function.blocks)
        or any(map(_binds_operands, instructions))
        or not all(_copies_can_be_moves(function, block) for block in function.blocks)
    ):
        return None
    bits = {register.name: 1 << at for at, register in enumerate(machine.registers)}
    mask = cache(lambda *named: sum(bits[name] for name in machine.allowed(*named)))
    domains = {value.name: mask(value.register_class) for value in function.values}
    for operand in (
        operand for each in instructions for operand in each.operands if operand.within
    ):
        register_class = function.value_named[operand.value].register_class
        domains[operand.value] &= mask(register_class, operand.within)
    if any(each.clobbers for each in instructions):
        live = liveness(function)
        for each, after in (pair for block in function.blocks for pair in live.backwards(block)):
            if each.clobbers:
                spared = ~sum({bits[name] for name in each.clobbers})
                for name in after - {o.value for o in each.operands if o.writes}:
                    domains[name] &= spared
    return domains


def _copies_can_be_moves(function: Function, block: Block) -> bool:
    return all(
        is_open
        and function.shares(each)
        and function.machine.class_named[function.value_named[operand.value].register_class].moves
        for each, is_open in zip(block.instructions, block.open_gaps(), strict=False)
        if each.copy
        for operand in each.operands
    )


def _binds_operands(instruction: Instruction) -> bool:
    return instruction.distinct or any(
        o.tied is not None or o.early or o.settled or (o.memory and o.memory.only)
        for o in instruction.operands
    )


def _bearing_on(found: Crowd, rules: list[Rule]) -> list[Rule]:
    """The rules that counting can have used: those of the crowded run, and of no one place."""
    steps = found.flow.steps
    step = steps[found.limit.station // 2]
    run = range(steps[step.run_first].position - 1, steps[step.run_last].position + 1)
    return [
        rule
        for rule in rules
        if rule.position < 0
        or (rule.block == step.block.name and (rule.position in run or not step.open))
    ]
