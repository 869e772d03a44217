"""Walks over a directed graph that is given as a function from a node to the next ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def reachable(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """The starts and all that follows from them, nearest first. It goes only as far as asked."""
    queue = list(dict.fromkeys(starts))
    seen = set(queue)
    for node in queue:
        yield node
        for following in step(node):
            if following not in seen:
                seen.add(following)
                queue.append(following)


def reverse_postorder(entry: Node, step: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The reachable nodes, each before its successors except along back edges."""
    order = []
    seen = {entry}
    stack = [(entry, reversed(step(entry)))]
    while stack:
        node, successors = stack[-1]
        for following in successors:
            if following not in seen:
                seen.add(following)
                stack.append((following, reversed(step(following))))
                break
        else:
            order.append(node)
            stack.pop()
    return order[::-1]


def find_leader(leader: list[int], node: int) -> int:
    """The end of a chain of leaders, as in union-find. It shortens the chain as it goes."""
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node
