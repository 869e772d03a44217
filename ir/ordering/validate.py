"""What an ordering must satisfy before anything is solved."""

from minspill.ir.errors import InputError
from minspill.ir.ordering.problem import Operation, Ordering

MAX_OPERATIONS = 2_000


def validate(problem: Ordering) -> None:
    if (count := len(problem.operations)) > MAX_OPERATIONS:
        cause = f"{count:,} operations are more than the limit of {MAX_OPERATIONS:,}"
        raise InputError(problem.location, cause)
    earlier: dict[str, Operation] = {}
    for operation in problem.operations:
        if fault := _fault(operation, earlier):
            raise InputError(operation.location, f"{operation.name} {fault}")
        earlier[operation.name] = operation


def _fault(operation: Operation, earlier: dict[str, Operation]) -> str | None:
    if operation.name in earlier:
        return "is defined twice"
    if operation.element and operation.element.size < 1:
        return "has a type whose size is not positive"
    for name in operation.reads:
        if name not in earlier:
            return f"reads {name}, which does not come before it"
    for name in operation.overwrites:
        if name not in operation.reads:
            return f"may overwrite {name}, which it does not read"
        if operation.element is None or earlier[name].element != operation.element:
            return f"may overwrite {name}, which is not a buffer of its type"
    return None
