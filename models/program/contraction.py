"""Merges the nodes of a weighted graph that some optimum labels alike.

Each node gets a state, and an arc pays its weight times the price of changing state along it.
Prices obey the triangle inequality. So a node whose state nothing else cares about may take its
only predecessor's state, if its out-arcs weigh no more than its in-arc; and the same backwards.
"""

from collections.abc import Callable, Iterable

from minspill.ir.walks import find_leader


class Contraction:
    def __init__(self, size: int, arcs: Iterable[tuple[int, int, int]]) -> None:
        self.leader = list(range(size))
        self.outgoing: list[dict[int, int]] = [{} for _ in range(size)]
        self.incoming: list[dict[int, int]] = [{} for _ in range(size)]
        for source, target, weight in arcs:
            self._connect(source, target, weight)

    def find(self, node: int) -> int:
        return find_leader(self.leader, node)

    def arcs(self) -> Iterable[tuple[int, int, int]]:
        for source, targets in enumerate(self.outgoing):
            for target, weight in targets.items():
                yield source, target, weight

    def absorb_free(self, free: list[int], alike: Callable[[int, int], bool]) -> None:
        """Merge each `free` node into a neighbour that is `alike`, where that loses nothing."""
        waiting = set(free)
        stack = free[::-1]
        while stack:
            node = stack.pop()
            if node not in waiting:
                continue
            before, after = self.incoming[node], self.outgoing[node]
            for near, far in ((before, after), (after, before)):
                if len(near) == 1:
                    ((other, weight),) = near.items()
                    if sum(far.values()) <= weight and alike(node, other):
                        stack += [*far, other]
                        waiting.remove(node)
                        self._merge(node, other)
                        break

    def absorb_chains(self, movable: list[int]) -> None:
        """For states that are free to keep: enter one as early in a chain as costs the same."""
        allowed = set(movable)
        for node in movable:
            if len(self.incoming[node]) == 1:
                ((earlier, weight),) = self.incoming[node].items()
                if (
                    earlier in allowed
                    and len(self.outgoing[earlier]) == 1
                    and sum(self.incoming[earlier].values()) <= weight
                ):
                    self._merge(node, earlier)

    def _connect(self, source: int, target: int, weight: int) -> None:
        if source != target:
            weight += self.outgoing[source].get(target, 0)
            self.outgoing[source][target] = self.incoming[target][source] = weight

    def _merge(self, node: int, into: int) -> None:
        self.leader[node] = into
        before, after = self.incoming[node], self.outgoing[node]
        self.incoming[node], self.outgoing[node] = {}, {}
        for source in before:
            del self.outgoing[source][node]
        for target in after:
            del self.incoming[target][node]
        for source, weight in before.items():
            self._connect(source, into, weight)
        for target, weight in after.items():
            self._connect(into, target, weight)
