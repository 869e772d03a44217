"""Seeded packings and kernels, in several shapes."""

from itertools import pairwise
from random import Random

from minspill.ir.ordering.problem import Element, Operation, Ordering
from minspill.ir.packing.problem import Buffer, Packing

TILED_HEIGHT = 1024


def _packing(name: str, rows: list[tuple[int, int, int]]) -> Packing:
    return Packing(name, tuple(Buffer(f"b{n}", *row) for n, row in enumerate(rows)))


def scattered(count: int, longest: int, seed: int) -> Packing:
    """Starts, lifetimes and sizes are all uniform."""
    random = Random(seed)
    starts = [random.randrange(count) for _ in range(count)]
    rows = [(at, at + random.randint(1, longest), random.randint(1, 999)) for at in starts]
    return _packing(f"scattered, lives to {longest:,}", rows)


def training(count: int, seed: int) -> Packing:
    """A forward pass whose activations wait for the backward pass, among short temporaries."""
    random, rows, size = Random(seed), [], 4096
    layers = count // 4
    for layer in range(layers):
        size = random.choice([size, size, 64 * random.randint(1, 256)])
        forward, backward = 2 * layer, 4 * layers - 2 * layer
        kept = random.random() < 0.5
        rows.append((forward, backward if kept else forward + random.randint(2, 12), size))
        rows.append((backward - 1, backward + random.randint(2, 12), size))
        rows += [(at, at + 2, 64 * random.randint(1, 1024)) for at in (forward, backward)]
    return _packing("training", rows)


def tiled(count: int, seed: int) -> Packing:
    """Pieces that fill `TILED_HEIGHT` at all times, so that a best layout wastes no byte."""
    random, rows = Random(seed), []
    stack = [(0, TILED_HEIGHT)]  # the start and size of each live piece, from the bottom
    time = 0
    while len(rows) + len(stack) < count:
        time += 1
        first = random.randrange(len(stack))
        ending = slice(first, first + random.randint(1, 3))
        rows += [(start, time, size) for start, size in stack[ending]]
        room = sum(size for _, size in stack[ending])
        cuts = random.sample(
            range(1, room), min(room - 1, random.randint(0, 2 + (len(stack) < 16)))
        )
        edges = [0, *sorted(cuts), room]
        stack[ending] = [(time, high - low) for low, high in pairwise(edges)]
    rows += [(start, time + 1, size) for start, size in stack]
    random.shuffle(rows)
    return _packing("tiled", rows)


def kernel(count: int, seed: int) -> Ordering:
    """Pointwise operations in two types, and reductions, each reading recent results."""
    random = Random(seed)
    kinds = [Element("float", 4)] * 5 + [Element("half", 2)] * 2 + [None]
    operations = [Operation("v0", (), kinds[0], ())]
    for number in range(1, count - 1):
        recent = operations[-12:]
        reads = random.sample(recent, min(len(recent), random.randint(1, 2)))
        element = random.choice(kinds)
        donors = tuple(read.name for read in reads if element and read.element == element)
        operations.append(Operation(f"v{number}", tuple(r.name for r in reads), element, donors))
    read = {name for operation in operations for name in operation.reads}
    unread = tuple(operation.name for operation in operations if operation.name not in read)
    return Ordering("generated", (*operations, Operation("return", unread, None, ())))
