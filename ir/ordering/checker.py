"""Runs a plan, tracking what each buffer holds. It computes no lifetimes."""

from minspill.ir.errors import Rejected
from minspill.ir.ordering.problem import Operation, Ordering, Plan, Slot


def check(problem: Ordering, plan: Plan) -> None:
    """Raises `Rejected`."""
    operations = {operation.name: operation for operation in problem.operations}
    if sorted(plan.order) != sorted(operations):
        raise Rejected("wrong operations", "the order must name each operation once")
    if problem.keep_order and plan.order != tuple(operations):
        raise Rejected("reordered", "the order was to be kept")
    if strangers := plan.slots.keys() - operations.keys():
        raise Rejected("wrong operations", f"there is no operation {min(strangers)}")
    done: set[str] = set()
    contents: dict[Slot, str] = {}
    for operation in map(operations.__getitem__, plan.order):
        _check_reads(operation, plan, done, contents)
        slot = plan.slots.get(operation.name)
        if (slot and slot.element) != operation.element:
            detail = f"{operation.name} is in {slot or 'no buffer'}"
            raise Rejected("wrong type", detail, operation.location)
        if slot:
            old = contents.get(slot)
            if old in operation.reads and old not in operation.overwrites:
                detail = f"{operation.name} may not overwrite its operand {old}"
                raise Rejected("not in place", detail, operation.location)
            contents[slot] = operation.name
        done.add(operation.name)


def _check_reads(
    operation: Operation, plan: Plan, done: set[str], contents: dict[Slot, str]
) -> None:
    for name in operation.reads:
        if name not in done:
            detail = f"{operation.name} comes before its operand {name}"
            raise Rejected("read too early", detail, operation.location)
        if name in plan.slots and (held := contents[plan.slots[name]]) != name:
            detail = f"{operation.name} reads {name}, but {plan.slots[name]} holds {held}"
            raise Rejected("overwritten", detail, operation.location)
