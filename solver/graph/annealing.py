"""Local search among valid colourings: a spilled node takes a register and evicts its holders."""

import math
from random import Random

from minspill.models.graph.instance import SPILLED, Colours, Instance
from minspill.solver.budget import Budget

_HOT, _COLD = 0.4, 0.08  # temperatures, as shares of a typical spilled node's weight
_TENURE = 10  # the longest ban on going back to a register, in steps
_BETWEEN_LOOKS = 256  # steps between two looks at the clock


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
    weights = sorted(instance.penalties[node] for node in state.spilled)
    scale = max(1, weights[len(weights) // 2])
    pardons: dict[int, list[tuple[int, int]]] = {}
    for step in range(steps):
        if not step % _BETWEEN_LOOKS:
            if not budget.remaining:
                break
            temperature = scale * _HOT * (_COLD / _HOT) ** (step / steps)
        for node, register in pardons.pop(step, ()):
            state.prices[node][register] -= state.ban
        position = int(random() * len(state.spilled))
        node = state.spilled[position]
        prices = state.prices[node]
        price = min(prices)
        rise = price - instance.penalties[node]
        if price >= state.ban or (rise > 0 and random() >= math.exp(-rise / temperature)):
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


class _State:
    def __init__(self, instance: Instance, colours: Colours) -> None:
        self.instance = instance
        self.colours = list(colours)
        self.spilled = [node for node, colour in enumerate(colours) if colour == SPILLED]
        self.ban = sum(instance.penalties) + 1
        registers = range(max(1, instance.palette(range(len(instance))).bit_length()))
        # For each node and register, the weight to evict, plus a ban where it may not go.
        self.prices = [
            [0 if domain >> register & 1 else self.ban for register in registers]
            for domain in instance.domains
        ]
        for node, colour in enumerate(colours):
            if colour != SPILLED:
                self._charge(node, colour, instance.penalties[node])

    def move(self, position: int, register: int) -> list[int]:
        """Give a register to the spilled node at this position. Returns those that lose it."""
        node, colours, penalties = self.spilled[position], self.colours, self.instance.penalties
        evicted = [other for other in self.instance.neighbours[node] if colours[other] == register]
        self.spilled[position] = self.spilled[-1]
        self.spilled[-1:] = evicted
        for other in evicted:
            colours[other] = SPILLED
            self._charge(other, register, -penalties[other])
        colours[node] = register
        self._charge(node, register, penalties[node])
        return evicted

    def _charge(self, node: int, register: int, weight: int) -> None:
        prices = self.prices
        for other in self.instance.neighbours[node]:
            prices[other][register] += weight
