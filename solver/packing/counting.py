"""Misfits that need no search to be seen."""

from minspill.ir.errors import Rejected
from minspill.ir.packing.checker import check
from minspill.ir.packing.problem import Packing
from minspill.models.packing.load import greatest_need


def fixed_members(problem: Packing) -> list[int]:
    return [number for number, buffer in enumerate(problem.buffers) if buffer.offset is not None]


def fixed_fault(problem: Packing) -> Rejected | None:
    """What is wrong with the fixed offsets, taken alone."""
    fixed = problem.restricted(fixed_members(problem))
    try:
        check(fixed, tuple(buffer.offset for buffer in fixed.buffers))
    except Rejected as fault:
        return fault
    return None


def overfull(problem: Packing) -> bool:
    if problem.evicts:
        return False
    too_tall = problem.capacity is not None and greatest_need(problem).height > problem.capacity
    return too_tall or fixed_fault(problem) is not None
