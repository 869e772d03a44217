"""Briggs's conservative coalescing."""

from collections.abc import Sequence
from functools import partial

from minspill.ir.walks import find_leader
from minspill.models.graph.instance import Instance


def coalesce(instance: Instance, copies: Sequence[tuple[int, int]]) -> tuple[Instance, list[int]]:
    """Join the ends of each copy, in turn, where that cannot make the graph harder to simplify.

    Returns the new graph, where a node that was joined to another is left isolated, and the node
    that stands for each.
    """
    neighbours = [set(each) for each in instance.neighbours]
    domains, weights = list(instance.domains), list(instance.weights)
    leader = list(range(len(instance)))
    find = partial(find_leader, leader)

    def is_safe(one: int, other: int) -> bool:
        shared = neighbours[one] & neighbours[other]
        significant = sum(
            len(neighbours[node]) - (node in shared) >= domains[node].bit_count()
            for node in neighbours[one] | neighbours[other]
        )
        return significant < (domains[one] & domains[other]).bit_count()

    for ends in copies:
        one, other = map(find, ends)
        if one != other and other not in neighbours[one] and is_safe(one, other):
            leader[other] = one
            for node in neighbours[other]:
                neighbours[node].remove(other)
                neighbours[node].add(one)
            neighbours[one] |= neighbours[other]
            neighbours[other] = set()
            domains[one] &= domains[other]
            finite = [weight for weight in (weights[one], weights[other]) if weight is not None]
            weights[one] = sum(finite) if finite else None
    joined = Instance(instance.names, [sorted(each) for each in neighbours], domains, weights)
    return joined, [find(node) for node in range(len(instance))]
