"""Whether a function has any allocation, whatever it costs."""

from contextlib import suppress
from dataclasses import replace

from minspill.ir.errors import Rejected
from minspill.ir.options import Options
from minspill.ir.program.allocation import Allocation
from minspill.ir.program.checker import check
from minspill.ir.program.function import Function, Instruction
from minspill.ir.program.machine import Transfer
from minspill.models.program.counting import is_overfull
from minspill.models.program.flow import Flow
from minspill.models.program.plan import Plan
from minspill.solver.budget import Budget
from minspill.solver.program import stages
from minspill.solver.program.eviction import quick_plan
from minspill.solver.program.naming.assign import assign
from minspill.solver.program.naming.errors import Unrealisable


def fits(function: Function, budget: Budget) -> bool | None:
    flow = Flow(function)
    if is_overfull(flow):
        return False
    if quick_allocation(flow, quick_plan(flow)):
        return True
    # With every price at zero, the first allocation found will do.
    outcome = stages.solve(unpriced(function), Options(), budget)
    return None if outcome.status == "unknown" else not outcome.infeasible


def quick_allocation(flow: Flow, plan: Plan) -> Allocation | None:
    """A checked one that needs no solver, if there is one to be had."""
    operands = (flow.operand(ref) for s in flow.strands if not s.homes for ref in s.refs)
    if any(each.memory and each.memory.only for each in operands):
        return None
    with suppress(Unrealisable, Rejected):
        allocation = assign(flow, plan)
        check(flow.function, allocation)
        return allocation
    return None


def _free(transfer: Transfer) -> Transfer:
    other = None if transfer.other_store is None else 0
    return replace(transfer, load=0, store=0, other_store=other)


def unpriced(function: Function, *, recipes: bool = False) -> Function:
    """All is free, except perhaps to recompute by the `recipes`."""
    machine = function.machine
    classes = (
        replace(each, transfers=tuple(map(_free, each.transfers))) for each in machine.classes
    )
    machine = replace(
        machine,
        registers=tuple(replace(r, first_use=0) if r.first_use else r for r in machine.registers),
        classes=tuple(classes),
        tiers=tuple(replace(tier, lock_cost=0) for tier in machine.tiers),
        move_cost=0,
        configure_cost=0,
    )
    blocks = (
        replace(b, instructions=tuple(_at_no_price(each, recipes) for each in b.instructions))
        for b in function.blocks
    )
    return replace(function, machine=machine, blocks=tuple(blocks))


def _at_no_price(instruction: Instruction, recipes: bool) -> Instruction:
    recipe, operands = instruction.recipe, instruction.operands
    if not (recipe or any(operand.memory for operand in operands)):
        return instruction
    operands = tuple(replace(o, memory=o.memory and replace(o.memory, cost=0)) for o in operands)
    recipe = recipe and replace(recipe, cost=recipe.cost * recipes, credit=False)
    return replace(instruction, recipe=recipe, operands=operands)
