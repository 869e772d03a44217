"""Finding cliques. Effort is counted in steps, not seconds, so that a check finds the same ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from minspill.models.graph.instance import Instance, mask_of, members_of
from minspill.models.graph.relaxation import Clique, excess
from minspill.solver.budget import Budget
from minspill.solver.matching import crowd

_EFFORT = 1_500_000  # nodes that one exhaustive search may look at
_PALETTES = 24
_TOLERANCE = 1e-4


class Cliques:
    def __init__(self, instance: Instance, budget: Budget) -> None:
        self.instance = instance
        self._budget = budget
        self._ones = [1.0] * len(instance)
        degrees = [len(each) for each in instance.neighbours]
        self._by_degree = sorted(range(len(instance)), key=lambda node: -degrees[node])

    @cached_property
    def maximal(self) -> list[Clique]:
        """Maximal cliques that hold every node between them; of a chordal graph, all of them."""
        adjacent = self.instance.adjacent
        rank: dict[int, int] = {}
        found: dict[Clique, None] = {}
        latest = 0
        for node in _by_visited_neighbours(self.instance, self._by_degree):
            if not self._budget.remaining:
                break
            earlier = sorted(rank.keys() & self.instance.neighbours[node], key=rank.__getitem__)
            rank[node] = len(rank)
            if not (latest >> node & 1 and all(latest >> other & 1 for other in earlier)):
                members = self._joined(node, reversed(earlier))
                clique = self._grown(members, adjacent[node])
                found[clique], latest = None, mask_of(clique)
        return list(found)

    def largest(self, ceiling: int) -> Clique:
        """The largest that can be found, given that none has more than `ceiling` nodes."""
        best = max(self.maximal, key=len, default=())
        while len(best) < ceiling:
            larger = next(self._heavier(self._by_degree, self._ones, len(best)), None)
            if larger is None:
                break
            best = larger
        return best

    def crowded(self) -> list[Clique]:
        """Those with more nodes than registers that are found with no relaxation as a guide."""
        found = [clique for clique in self.maximal if excess(self.instance, clique) > 0]
        return list(dict.fromkeys([*found, *self.violated(self._ones)]))

    def overfull(self) -> Clique | None:
        """A clique with one register too few, in which every node is needed."""
        found = next(self._crowds(self.maximal), None)
        return found or next(self._crowds(self.violated(self._ones)), None)

    def _crowds(self, cliques: list[Clique]) -> Iterator[Clique]:
        for clique in cliques:
            if members := crowd([self.instance.domains[node] for node in clique]):
                yield tuple(clique[position] for position in members)

    def violated(self, resident: Sequence[float]) -> list[Clique]:
        """Cliques whose nodes, each resident by the given share, need more than their registers."""
        order = sorted(self._by_degree, key=lambda node: -round(resident[node], 3))
        domains = self.instance.domains
        pools = [
            ([node for node in order if not domains[node] & ~palette], palette.bit_count())
            for palette in self._palettes
        ]
        found = [
            clique
            for nodes, _ in pools
            for clique in self._greedy(nodes)
            if excess(self.instance, clique) - sum(1 - resident[n] for n in clique) > _TOLERANCE
        ]
        if not found:
            found = [c for nodes, room in pools for c in self._heavier(nodes, resident, room)]
        return list(dict.fromkeys(found))

    @cached_property
    def _palettes(self) -> list[int]:
        """Sets of registers that may be too few for the nodes that have no others."""
        instance = self.instance
        whole = instance.palette(range(len(instance)))
        if set(instance.domains) == {whole}:
            return [whole]
        crowded = Counter(map(instance.palette, self._crowds(self.maximal)))
        ranked = (*crowded.most_common(), *Counter(instance.domains).most_common())
        return list(dict.fromkeys([whole, *(palette for palette, _ in ranked)]))[:_PALETTES]

    def _greedy(self, order: list[int]) -> Iterator[Clique]:
        """A maximal clique around each node that is in none yet, taking others in this order."""
        rank = {node: position for position, node in enumerate(order)}
        covered: set[int] = set()
        for seed in reversed(order):
            if seed in covered:
                continue
            if not self._budget.remaining:
                return
            near = sorted(rank.keys() & self.instance.neighbours[seed], key=rank.__getitem__)
            clique = self._joined(seed, near)
            covered.update(clique)
            yield tuple(sorted(clique))

    def _joined(self, seed: int, others: Iterable[int]) -> list[int]:
        adjacent = self.instance.adjacent
        clique, candidates = [seed], adjacent[seed]
        for node in others:
            if candidates >> node & 1:
                clique.append(node)
                candidates &= adjacent[node]
        return clique

    def _heavier(self, nodes: list[int], weights: Sequence[float], floor: int) -> Iterator[Clique]:
        """By branch and bound, for each node, a maximal clique that weighs more than `floor`."""
        adjacent = self.instance.adjacent
        weighty = [node for node in nodes if weights[node] > _TOLERANCE]
        pool, later = mask_of(nodes), mask_of(weighty)
        effort = _EFFORT
        for seed in reversed(weighty):
            later ^= 1 << seed
            stack = [(1 << seed, floor + _TOLERANCE - weights[seed], later & adjacent[seed])]
            while stack:
                members, lacking, candidates = stack.pop()
                effort -= candidates.bit_count() + 1
                if effort < 0 or not self._budget.remaining:
                    return
                if lacking < 0:
                    yield self._grown(list(members_of(members)), pool)
                    break
                branches = []
                for node in members_of(_beyond(adjacent, weights, candidates, lacking)):
                    candidates ^= 1 << node
                    within = candidates & adjacent[node]
                    branches.append((members | 1 << node, lacking - weights[node], within))
                stack += reversed(branches)

    def _grown(self, clique: list[int], pool: int) -> Clique:
        for node in clique:
            pool &= self.instance.adjacent[node]
            if node == clique[-1] and pool:
                clique.append(pool.bit_length() - 1)
        return tuple(sorted(clique))


def _by_visited_neighbours(instance: Instance, order: list[int]) -> Iterator[int]:
    """Maximum cardinality search (Tarjan and Yannakakis), from the first node of this order."""
    visits: dict[int, int] = dict.fromkeys(order, 0)
    buckets = [order[::-1]]
    while visits:
        if not buckets[-1]:
            buckets.pop()
        elif visits.get(node := buckets[-1].pop()) == len(buckets) - 1:
            del visits[node]
            yield node
            buckets.append([])
            for other in instance.neighbours[node]:
                if other in visits:
                    visits[other] += 1
                    buckets[visits[other]].append(other)


def _beyond(adjacent: list[int], weights: Sequence[float], candidates: int, limit: float) -> int:
    """Candidates of which any clique that weighs more than `limit` must have one.

    A clique has one node at most of each independent set, so these are set aside up to the limit.
    """
    while candidates:
        free, rest, heaviest = candidates, candidates, 0.0
        while free:
            node = free.bit_length() - 1
            bit = 1 << node
            rest ^= bit
            free = (free ^ bit) & ~adjacent[node]
            heaviest = max(heaviest, weights[node])
        limit -= heaviest
        if limit < 0:
            break
        candidates = rest
    return candidates
