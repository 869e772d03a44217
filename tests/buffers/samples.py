"""Seeded problems, brute force that shares no code with the solver, and small listings."""

import random
from itertools import combinations, permutations

from minspill.ir.ordering.problem import Element, Operation, Ordering
from minspill.ir.packing.problem import Buffer, Gap, Packing
from tests.support import ROOT

EXAMPLES = ROOT / "examples" / "buffers"
FLOAT, HALF = Element("float", 4), Element("half", 2)
FULL = "float_type, {4, 64}, {64, 1}"
ROW = "float_type, {4, 1}, {1, 1}"
SPREAD = "float_type, {4, 64}, {1, 0}"


def packing(*rows, **fields):
    return Packing("p", tuple(Buffer(f"b{n}", *row) for n, row in enumerate(rows)), **fields)


def random_packing(seed, count=5, **fields):
    """Seeds switch alignments, gaps and fixed offsets on in every combination."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        lower, size = rng.randrange(5), rng.randint(1, 4)
        upper = lower + rng.randint(1, 4)
        alignment = rng.choice([1, 2, 3, 4]) if seed & 1 else 1
        gaps = ()
        if seed & 2 and rng.random() < 0.6:
            start, edge = rng.randrange(lower, upper), rng.randint(0, size)
            gaps = (Gap(start, rng.randint(start, upper), (edge, rng.randint(edge, size))),)
        offset = alignment * rng.randrange(3) if seed & 4 and rng.random() < 0.3 else None
        rows.append((lower, upper, size, alignment, gaps, offset))
    return packing(*rows, **fields)


def cells(buffer, offset):
    """Every (time, byte) that the buffer holds."""
    windows = {time: gap.window for gap in buffer.gaps for time in range(gap.lower, gap.upper)}
    return {
        (time, offset + byte)
        for time in range(buffer.lower, buffer.upper)
        for byte in range(*windows.get(time, (0, buffer.size)))
    }


def fits(buffers, capacity, taken=frozenset()):
    if not buffers:
        return True
    first, *rest = sorted(buffers, key=lambda buffer: (buffer.offset is None, -buffer.size))
    return any(
        fits(rest, capacity, taken | held)
        for offset in range(0, capacity - first.size + 1, first.alignment)
        if first.offset in (None, offset) and not (held := cells(first, offset)) & taken
    )


def least_height(buffers):
    return next((height for height in range(48) if fits(buffers, height)), None)


def least_evicted(buffers, capacity, price=lambda buffer: buffer.size):
    choices = [kept for n in range(len(buffers) + 1) for kept in combinations(buffers, n)]
    choices.sort(key=lambda kept: -sum(map(price, kept)))
    best = next(kept for kept in choices if fits(kept, capacity))
    return sum(map(price, buffers)) - sum(map(price, best))


def random_ordering(seed, count=7, **fields):
    rng = random.Random(seed)
    operations = []
    for number in range(count):
        element = rng.choice([FLOAT, FLOAT, FLOAT, HALF, None])
        reads = rng.sample(operations, min(number, rng.choice([0, 1, 2, 2])))
        donors = [op for op in reads if element and op.element == element and rng.random() < 0.8]
        reads, donors = (tuple(op.name for op in some) for some in (reads, donors))
        operations.append(Operation(f"v{number}", reads, element, donors))
    return Ordering("k", tuple(operations), **fields)


def cost_of_order(order):
    """None if the order is not valid."""
    peaks = {}
    for step, operation in enumerate(order):
        if not set(operation.reads) <= {earlier.name for earlier in order[:step]}:
            return None
        later = {name for reader in order[step + 1 :] for name in reader.reads}
        needed = later | set(operation.reads)
        held = [op for op in order[:step] if op.element == operation.element and op.name in needed]
        in_place = not set(operation.overwrites) <= later
        if element := operation.element:
            peaks[element] = max(peaks.get(element, 0), len(held) + (not in_place))
    return sum(element.size * count for element, count in peaks.items())


def least_cost(problem):
    costs = map(cost_of_order, permutations(problem.operations))
    return min(cost for cost in costs if cost is not None)


def kernel_listing(body, call="fused_reduce[axes={1}]"):
    """A program around one kernel, whose lines may say FULL, ROW and SPREAD for their shapes."""
    lines = body.replace("FULL", FULL).replace("ROW", ROW).replace("SPREAD", SPREAD)
    main = f"x = @param:x -> {FULL}\n@1 = {call}(x), [k] -> {FULL}\n@2 = @return(@1)"
    return f'module: "main"\n{main}\n\nmodule: "k"\n{lines}\n'
