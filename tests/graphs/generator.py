"""Small random graphs with every feature, their optima by brute force, and named families."""

from itertools import combinations, product
from random import Random

from minspill.ir.graph.graph import ConflictGraph, Goal, Node, Reservation


def graph_of(size, edges, registers, **fields):
    nodes = tuple(Node(str(number)) for number in range(size))
    pairs = tuple((str(one), str(other)) for one, other in edges)
    return ConflictGraph("g", tuple(f"r{n}" for n in range(registers)), nodes, pairs, **fields)


def complete(size):
    return size, list(combinations(range(size), 2))


def cycle(size):
    return size, [(node, (node + 1) % size) for node in range(size)]


def mycielski(chromatic):
    """No triangle, yet it needs this many registers; and one less without any node."""
    size, edges = 2, [(0, 1)]
    for _ in range(chromatic - 2):
        shadows = [(a, size + b) for one, other in edges for a, b in ((one, other), (other, one))]
        edges += shadows + [(size + node, 2 * size) for node in range(size)]
        size = 2 * size + 1
    return size, edges


def queens(side):
    squares = list(product(range(side), repeat=2))
    return side * side, [
        (one, other)
        for (one, (x, y)), (other, (u, v)) in combinations(enumerate(squares), 2)
        if x == u or y == v or abs(x - u) == abs(y - v)
    ]


def uniform(size, density):
    random = Random(1)
    return size, [pair for pair in combinations(range(size), 2) if random.random() < density]


def live_ranges(size, pressure, holes=0.0):
    """A value is born at each step; the share `holes` of them comes back for a second range."""
    random = Random(1)
    ranges = []
    for node in range(size):
        end = node + 1 + int(random.expovariate(1 / pressure))
        ranges.append((node, end, node))
        if random.random() < holes:
            again = end + random.randint(1, 4 * pressure)
            ranges.append((again, again + 1 + int(random.expovariate(2 / pressure)), node))
    edges, live = set(), []
    for start, end, node in sorted(ranges):
        live = [each for each in live if each[0] > start]
        edges.update((min(node, other), max(node, other)) for _, other in live)
        live.append((end, node))
    return size, sorted(edges)


def random_graph(seed, goal):
    random = Random(seed)
    registers = tuple(f"r{number}" for number in range(random.randint(2, 4)))
    names = [f"n{number}" for number in range(random.randint(3, 8))]
    odds = random.choice((0, 0.1, 0.3))

    def some(population):
        return tuple(random.sample(population, random.randint(1, len(population) - 1)))

    nodes = tuple(
        Node(
            name,
            weight=random.choice((0, 1, 1, 2, 3, 7, 1000)),
            allowed=some(registers) if random.random() < odds else None,
            register=random.choice(registers) if random.random() < odds / 2 else None,
            spillable=random.random() >= odds,
        )
        for name in names
    )
    density = random.choice((0.15, 0.4, 0.7))
    edges = [pair for pair in combinations(names, 2) if random.random() < density]
    if seed % 2:  # a ring, for conflicts that are no cliques
        edges = [*edges[:2], *zip(names, names[1:] + names[:1], strict=True)]
    reservations = tuple(
        Reservation(
            random.choice("PQRS"),
            some(registers)[:2],
            some(names) if random.random() < 0.6 else None,
            releasable=random.random() < 0.8,
        )
        for _ in range(random.choice((0, 0, 1, 3)))
    )
    return ConflictGraph("g", registers, nodes, tuple(edges), reservations, goal)


def _choices(graph, node):
    if node.register:
        return [node.register]
    taken = {
        register
        for each in graph.reservations
        if each.nodes is None or node.name in each.nodes
        for register in each.registers
    }
    allowed = graph.registers if node.allowed is None else node.allowed
    spills = node.spillable and graph.goal is Goal.LEAST_SPILLED
    return [register for register in allowed if register not in taken] + [None] * spills


def brute_force(graph):
    """The least cost of any colouring, or None if there is none."""
    conflicts = {*graph.edges, *(edge[::-1] for edge in graph.edges)}
    best = None

    def extend(given):
        nonlocal best
        placed = list(zip(graph.nodes, given, strict=False))
        if graph.goal is Goal.FEWEST_REGISTERS:
            cost = len({register for node, register in placed if not node.register})
        else:
            cost = sum(node.weight for node, register in placed if register is None)
        if best is not None and cost >= best:
            return
        if len(given) == len(graph.nodes):
            best = cost
            return
        node = graph.nodes[len(given)]
        taken = {register for other, register in placed if (node.name, other.name) in conflicts}
        for register in _choices(graph, node):
            if register is None or register not in taken:
                extend([*given, register])

    extend([])
    return best
