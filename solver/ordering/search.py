"""The cheapest order, by dynamic programming over the sets of operations that are done.

The buffers in use depend only on that set, not on the order within it. A pass keeps a bounded
number of states of each size; passes widen until one drops nothing, which proves its result.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import le, mul
from typing import NamedTuple

from minspill.models.ordering.demand import demands
from minspill.models.ordering.dependences import Dependences, members
from minspill.solver.budget import Budget, OutOfTime

_MAX_WIDTH = 4**8  # which bounds the memory


class State(NamedTuple):
    done: int
    ready: int
    live: int
    peaks: tuple[int, ...]  # buffers of each type so far
    trail: "Trail"


Trail = tuple[int, "Trail"] | None  # the operations done, last first


class Found(NamedTuple):
    order: list[int] | None  # None if nothing cheaper was found
    lower_bound: int


def cheaper_order(graph: Dependences, cost: int, budget: Budget) -> Found:
    """The best order that costs less than `cost`."""
    search = _Search(graph, cost, budget)
    width = 1
    try:
        while search.lower_bound < search.cost and width <= _MAX_WIDTH:
            search.run_pass(width)
            width *= 4
    except OutOfTime:
        pass
    return Found(search.order, search.lower_bound)


class _Search:
    def __init__(self, graph: Dependences, cost: int, budget: Budget) -> None:
        self._graph = graph
        self._budget = budget
        self._sizes = [element.size for element in graph.elements]
        self._least = tuple(demands(graph))
        self._stored = sum(graph.of_type)
        self.cost = cost
        self.order: list[int] | None = None
        self.lower_bound = self._price(self._least)

    def _price(self, buffers: tuple[int, ...]) -> int:
        return sum(map(mul, buffers, self._sizes))

    def run_pass(self, width: int) -> None:
        graph = self._graph
        sources = sum(1 << k for k, after in enumerate(graph.after) if not after)
        layers: defaultdict[int, list[State]] = defaultdict(list)
        layers[0].append(State(0, sources, 0, self._least, None))
        cheapest_dropped = self.cost
        for size in range(graph.count):
            states = self._undominated(layers.pop(size, []))
            if len(states) > width:
                cheapest_dropped = min(cheapest_dropped, self._price(states[width].peaks))
            for state in states[:width]:
                self._budget.require_time()
                for child in self._children(state):
                    layers[child.done.bit_count()].append(child)
        if finished := self._undominated(layers[graph.count]):
            self.cost, self.order = self._price(finished[0].peaks), _unwound(finished[0].trail)
        self.lower_bound = max(self.lower_bound, min(cheapest_dropped, self.cost))

    def _undominated(self, states: list[State]) -> list[State]:
        """Cheapest first, then those with the fewest live values."""
        states.sort(key=lambda state: (self._price(state.peaks), state.live.bit_count()))
        seen: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
        kept = []
        for state in states:
            if not any(all(map(le, peaks, state.peaks)) for peaks in seen[state.done]):
                seen[state.done].append(state.peaks)
                kept.append(state)
        return kept

    def _children(self, state: State) -> Iterator[State]:
        for operation in members(state.ready):
            child = self._after(state, operation)
            if self._price(child.peaks) < self.cost:
                yield self._settled(child)

    def _settled(self, state: State) -> State:
        """Do at once whatever takes no new buffer: no order is made worse by that."""
        while True:
            free = (k for k in members(state.ready) if not self._takes_a_buffer(state, k))
            if (operation := next(free, None)) is None:
                return state
            state = self._after(state, operation)

    def _takes_a_buffer(self, state: State, operation: int) -> bool:
        graph, pending = self._graph, ~(state.done | 1 << operation)
        donors = members(graph.overwrites[operation])
        return operation in graph.stored and all(graph.readers[v] & pending for v in donors)

    def _after(self, state: State, operation: int) -> State:
        graph, bit = self._graph, 1 << operation
        done, ready, live, peaks = state.done | bit, state.ready ^ bit, state.live, state.peaks
        if self._takes_a_buffer(state, operation):
            element = graph.stored[operation]
            if (needed := (live & graph.of_type[element]).bit_count() + 1) > peaks[element]:
                peaks = (*peaks[:element], needed, *peaks[element + 1 :])
        live |= bit & self._stored
        for value in members((graph.reads[operation] | bit) & live):
            if not graph.readers[value] & ~done:
                live ^= 1 << value
        for reader in members(graph.readers[operation]):
            if not graph.reads[reader] & ~done:
                ready |= 1 << reader
        return State(done, ready, live, peaks, (operation, state.trail))


def _unwound(trail: Trail) -> list[int]:
    order = []
    while trail:
        operation, trail = trail
        order.append(operation)
    return order[::-1]
