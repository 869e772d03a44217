"""Local search among valid colourings.

A spilled node takes a register and evicts its holders; or two registers are swapped along a Kempe
chain next to it, which costs nothing and may make room.
"""

import math
from random import Random

from minspill.models.graph.instance import SPILLED, Colours, Instance
from minspill.solver.budget import Budget

_HOT, _COLD = 0.35, 0.08  # the first and last temperature, as shares of a typical spilled weight
_HOT_OF_MEAN = 0.04  # but it starts at this share of the mean weight at least
_TENURE = 10  # the longest ban on going back to a register, in steps
_SWAP_ODDS = 0.3
_LONGEST_CHAIN = 24
_BETWEEN_LOOKS = 128  # steps between two looks at the clock


def anneal(
    instance: Instance, start: Colours, target: int, steps: int, budget: Budget, seed: int = 0
) -> Colours:
    """The cheapest colouring met within `steps`, stopping once one costs `target` or less."""
    best, least = start, instance.cost(start)
    if least <= target or not budget.remaining:
        return best
    state = _State(instance, start)
    random = Random(seed).random
    cost = least
    hot, cold = _temperatures(instance, state.spilled)
    pardons: dict[int, list[tuple[int, int]]] = {}
    for step in range(steps):
        if not step % _BETWEEN_LOOKS:
            if not budget.remaining:
                break
            temperature = hot * (cold / hot) ** (step / steps)
        for node, register in pardons.pop(step, ()):
            state.prices[node][register] -= state.ban
        position = int(random() * len(state.spilled))
        node = state.spilled[position]
        prices = state.prices[node]
        price = min(prices)
        rise = price - instance.penalties[node]
        if price >= state.ban or (rise > 0 and random() >= math.exp(-rise / temperature)):
            if (near := instance.neighbours[node]) and random() < _SWAP_ODDS:
                state.swap(near[int(random() * len(near))], int(random() * len(prices)))
            continue
        if rise > 0 and cost == least:
            best = list(state.colours)
        offset = int(random() * len(prices))
        register = prices.index(price, offset if price in prices[offset:] else 0)
        for evicted in state.move(position, register):
            state.prices[evicted][register] += state.ban
            pardons.setdefault(step + 1 + int(random() * _TENURE), []).append((evicted, register))
        cost += rise
        least = min(least, cost)
        if least <= target:
            break
    return state.colours if cost == least else best


def _temperatures(instance: Instance, spilled: list[int]) -> tuple[float, float]:
    weights = [weight for weight in instance.weights if weight]
    typical = sorted(instance.penalties[node] for node in spilled)[len(spilled) // 2] or 1
    return max(_HOT * typical, _HOT_OF_MEAN * sum(weights) / len(instance)), _COLD * typical


class _State:
    def __init__(self, instance: Instance, colours: Colours) -> None:
        self.instance = instance
        self.colours = [SPILLED] * len(colours)
        self.spilled = [node for node, colour in enumerate(colours) if colour == SPILLED]
        self.ban = sum(instance.penalties) + 1
        registers = range(max(1, instance.palette(range(len(instance))).bit_length()))
        # For each node and register, the weight to evict, plus a ban where it may not go.
        self.prices = [
            [0 if domain >> register & 1 else self.ban for register in registers]
            for domain in instance.domains
        ]
        for node, colour in enumerate(colours):
            self._recolour(node, colour)

    def move(self, position: int, register: int) -> list[int]:
        """Give a register to the spilled node at this position. Returns those that lose it."""
        node = self.spilled[position]
        evicted = self._holders(node, register)
        self.spilled[position] = self.spilled[-1]
        self.spilled[-1:] = evicted
        for other in evicted:
            self._recolour(other, SPILLED)
        self._recolour(node, register)
        return evicted

    def swap(self, first: int, register: int) -> None:
        """Move a node to a register, those in its way to its own, and so on, if that soon ends."""
        if self.colours[first] in (SPILLED, register):
            return
        opposite = {self.colours[first]: register, register: self.colours[first]}
        chain = [first]
        for node in chain:
            wanted = opposite[self.colours[node]]
            if len(chain) > _LONGEST_CHAIN or self.prices[node][wanted] >= self.ban:
                return
            chain += [other for other in self._holders(node, wanted) if other not in chain]
        for node in chain:
            self._recolour(node, opposite[self.colours[node]])

    def _holders(self, node: int, register: int) -> list[int]:
        colours = self.colours
        return [other for other in self.instance.neighbours[node] if colours[other] == register]

    def _recolour(self, node: int, register: int) -> None:
        prices, weight = self.prices, self.instance.penalties[node]
        for changed, amount in ((self.colours[node], -weight), (register, weight)):
            if changed != SPILLED:
                for other in self.instance.neighbours[node]:
                    prices[other][changed] += amount
        self.colours[node] = register
