"""Buffers for a given order. Taking any free buffer of the right type is optimal."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from minspill.ir.ordering.problem import Element, Operation, Ordering, Plan, Slot


def reuse(operations: Sequence[Operation], *, in_place: bool = True) -> Plan:
    last_use = {name: op.name for op in operations for name in (op.name, *op.reads)}
    free: defaultdict[Element, list[Slot]] = defaultdict(list)
    declared: Counter[Element] = Counter()
    slots: dict[str, Slot] = {}
    for operation in operations:
        used = dict.fromkeys((*operation.reads, operation.name))
        dying = [name for name in used if last_use[name] == operation.name]
        if element := operation.element:
            donors = [name for name in dying if in_place and name in operation.overwrites]
            if donors:
                slots[operation.name] = slots[donors[0]]
                dying.remove(donors[0])
            elif free[element]:
                slots[operation.name] = heappop(free[element])
            else:
                slots[operation.name] = Slot(element, declared[element])
                declared[element] += 1
        for slot in filter(None, map(slots.get, dying)):
            heappush(free[slot.element], slot)
    return Plan(tuple(operation.name for operation in operations), slots)


def no_reuse(problem: Ordering) -> Plan:
    declared: Counter[Element] = Counter()
    slots = {}
    for operation in problem.operations:
        if element := operation.element:
            slots[operation.name] = Slot(element, declared[element])
            declared[element] += 1
    return Plan(tuple(operation.name for operation in problem.operations), slots)
