"""Colouring in one pass. The classic methods here serve programs as well as graphs."""

from collections.abc import Iterable, Sequence
from heapq import heapify, heappop, heappush

from minspill.models.graph.instance import SPILLED, Colours, Instance, lowest

Blocks = Sequence[int] | None  # where registers overlap, those that each one excludes


def first_fit(
    instance: Instance,
    order: Iterable[int],
    start: Colours | None = None,
    blocks: Blocks = None,
) -> Colours:
    """Give each node in turn the first register that no neighbour has; spill it if none is left."""
    colours = [SPILLED] * len(instance) if start is None else list(start)
    for node in order:
        if colours[node] == SPILLED:
            nearby = set(map(colours.__getitem__, instance.neighbours[node]))
            free = instance.domains[node]
            for colour in nearby - {SPILLED}:
                free &= ~(blocks[colour] if blocks else 1 << colour)
            colours[node] = lowest(free)
    return colours


def simplify(instance: Instance, costs: Sequence[float] | None = None) -> list[int]:
    """Chaitin's stack: take out nodes with fewer neighbours than registers, while there are any.

    With `costs`, go on by taking out the node of least cost over degree, as a spill candidate.
    """
    degrees = [len(each) for each in instance.neighbours]
    room = [domain.bit_count() for domain in instance.domains]
    easy = [node for node in range(len(instance)) if degrees[node] < room[node]]
    hard = [(cost / max(1, degrees[node]), node) for node, cost in enumerate(costs or ())]
    heapify(hard)
    removed = [False] * len(instance)
    stack = []
    while easy or hard:
        if easy:
            node = easy.pop()
        else:
            ratio, node = heappop(hard)
            # Ratios only rise as neighbours go, so a stale one is put right when it comes up.
            if costs and not removed[node] and (now := costs[node] / max(1, degrees[node])) > ratio:
                heappush(hard, (now, node))
                continue
        if removed[node]:
            continue
        removed[node] = True
        stack.append(node)
        for other in instance.neighbours[node]:
            degrees[other] -= 1
            if degrees[other] == room[other] - 1:
                easy.append(other)
    return stack


def chaitin_briggs(instance: Instance, blocks: Blocks = None) -> Colours:
    """Simplify, then select optimistically: a candidate spills only if no register is left."""
    costs = [float("inf") if weight is None else weight for weight in instance.weights]
    return first_fit(instance, reversed(simplify(instance, costs)), blocks=blocks)


def dsatur(instance: Instance, nodes: Iterable[int] | None = None) -> Colours:
    """Brélaz's order: the node with the fewest registers left goes next. Reuses what it can."""
    free = list(instance.domains)
    waiting = set(range(len(instance)) if nodes is None else nodes)
    queue = [(free[n].bit_count(), -len(instance.neighbours[n]), n) for n in waiting]
    heapify(queue)
    colours = [SPILLED] * len(instance)
    used = 0
    while waiting:
        *_, node = heappop(queue)
        if node not in waiting:
            continue
        waiting.remove(node)
        if not free[node]:
            continue
        colours[node] = lowest(free[node] & used or free[node])
        bit = 1 << colours[node]
        used |= bit
        for other in instance.neighbours[node]:
            if other in waiting and free[other] & bit:
                free[other] ^= bit
                heappush(queue, (free[other].bit_count(), -len(instance.neighbours[other]), other))
    return colours


def filled(instance: Instance, colours: Colours) -> Colours:
    """Give registers to the spilled nodes that can have one, dearest first."""
    spilled = (node for node, colour in enumerate(colours) if colour == SPILLED)
    return first_fit(instance, sorted(spilled, key=lambda n: -instance.penalties[n]), colours)


def components(instance: Instance, nodes: Iterable[int]) -> list[list[int]]:
    """The connected parts of the subgraph of these nodes, smallest first."""
    unseen = dict.fromkeys(nodes)
    found = []
    while unseen:
        part = [unseen.popitem()[0]]
        for node in part:
            for other in instance.neighbours[node]:
                if other in unseen:
                    del unseen[other]
                    part.append(other)
        found.append(sorted(part))
    return sorted(found, key=len)


class Core:
    """The nodes that `simplify` cannot take out. However they are coloured, the rest will fit."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._easy = simplify(instance)
        self._members = components(instance, sorted(set(range(len(instance))) - set(self._easy)))
        self.parts = [instance.among(nodes) for nodes in self._members]

    def extend(self, of_parts: Iterable[Colours]) -> Colours:
        colours = [SPILLED] * len(self._instance)
        for nodes, of_part in zip(self._members, of_parts, strict=True):
            for node, colour in zip(nodes, of_part, strict=True):
                colours[node] = colour
        return first_fit(self._instance, reversed(self._easy), colours)

    def split(self, colours: Colours) -> list[Colours]:
        return [[colours[node] for node in nodes] for nodes in self._members]
