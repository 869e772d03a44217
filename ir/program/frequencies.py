"""Whole-number execution counts that conserve flow: a block runs as often as its edges do."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from minspill.ir.program.function import Block, Function

LOOP_TRIPS = 10  # assumed where a loop's branches have no weights
LEAST_PROBABILITY = 2.0**-24
MOST_CALLS = 2**12
MOST_RUNS = 2**32
_EXIT = -1

_Arc = tuple[int, int]  # indices of blocks, or _EXIT


def uniform(function: Function) -> Function:
    """Every block and edge once, which measures code size."""
    return _with_counts(function, {b.name: (1, [1] * len(b.edges)) for b in function.blocks})


def estimated(function: Function) -> Function:
    """Frequencies from the edges' weights, and from the loops where there are none."""
    order = function.reverse_postorder()
    number = {block.name: index for index, block in enumerate(order)}
    successors = [[number[edge.target] for edge in block.edges] for block in order]
    predecessors: list[list[int]] = [[] for _ in order]
    for source, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(source)
    loops = loops_around(predecessors)
    chances = [_probabilities(b, successors[i], loops[i], loops) for i, b in enumerate(order)]
    _add_exits(successors, predecessors, chances)
    runs = _expected_runs(successors, chances)
    arcs = [(source, target) for source, targets in enumerate(successors) for target in targets]
    flows = [runs[source] * chance for source, each in enumerate(chances) for chance in each]
    counts = iter(_round_flow(arcs, flows))
    result = {}
    for block, targets in zip(order, successors, strict=True):
        leaving = [next(counts) for _ in targets]
        result[block.name] = (sum(leaving), leaving[: len(block.edges)])
    return _with_counts(function, result)


def _with_counts(function: Function, counts: Mapping[str, tuple[int, list[int]]]) -> Function:
    blocks = []
    for block in function.blocks:
        runs, taken = counts[block.name]
        edges = (replace(edge, frequency=n) for edge, n in zip(block.edges, taken, strict=True))
        blocks.append(replace(block, frequency=runs, edges=tuple(edges)))
    return replace(function, blocks=tuple(blocks))


def loops_around(predecessors: list[list[int]]) -> list[set[int]]:
    """For each block, in reverse postorder, the headers of the loops around it."""
    loops: list[set[int]] = [set() for _ in predecessors]
    for header, sources in enumerate(predecessors):
        stack = [source for source in sources if source >= header]
        if stack:
            loops[header].add(header)
        while stack:
            block = stack.pop()
            if block > header and header not in loops[block]:
                loops[block].add(header)
                stack += predecessors[block]
    return loops


def _probabilities(
    block: Block, targets: list[int], around: set[int], loops: list[set[int]]
) -> list[float]:
    given = [edge.weight for edge in block.edges if edge.weight is not None]
    if any(given):
        weights = [1.0 if edge.weight is None else edge.weight for edge in block.edges]
        weights = [weight / max(weights) for weight in weights]
    else:
        weights = [LOOP_TRIPS - 1.0 if around <= loops[target] else 1.0 for target in targets]
    total = sum(weights)
    weights = [max(weight / total, LEAST_PROBABILITY) for weight in weights]
    total = sum(weights)
    return [weight / total for weight in weights]


def _add_exits(
    successors: list[list[int]], predecessors: list[list[int]], chances: list[list[float]]
) -> None:
    """Lead returns to the exit, and give each endless loop a way there too."""
    can_leave: set[int] = set()
    returns = [block for block, targets in enumerate(successors) if not targets]
    for block in [*returns, *reversed(range(len(successors)))]:
        if block in can_leave:
            continue
        chance = 1 / LOOP_TRIPS if successors[block] else 1.0
        chances[block] = [each * (1 - chance) for each in chances[block]] + [chance]
        successors[block].append(_EXIT)
        stack = [block]
        while stack:
            if (reached := stack.pop()) not in can_leave:
                can_leave.add(reached)
                stack += predecessors[reached]


def _expected_runs(successors: list[list[int]], chances: list[list[float]]) -> list[float]:
    """Solve the Markov chain by eliminating blocks, last first, which never subtracts."""
    outgoing: list[dict[int, float]] = [{} for _ in successors]
    incoming: list[set[int]] = [set() for _ in range(len(successors) + 1)]
    for source, targets in enumerate(successors):
        for target, chance in zip(targets, chances[source], strict=True):
            outgoing[source][target] = outgoing[source].get(target, 0) + chance
            incoming[target].add(source)
    shares: list[list[tuple[int, float]]] = [[] for _ in successors]
    for block in range(len(successors) - 1, 0, -1):
        outgoing[block].pop(block, None)
        leaving = max(sum(outgoing[block].values()), 1e-100)
        for source in sorted(each for each in incoming[block] if each < block):
            share = outgoing[source].pop(block) / leaving
            shares[block].append((source, share))
            for target, chance in outgoing[block].items():
                outgoing[source][target] = outgoing[source].get(target, 0) + share * chance
                incoming[target].add(source)
    runs = [1.0]
    for sources in shares[1:]:
        runs.append(min(sum(runs[source] * share for source, share in sources), 1e100))
    return runs


def _calls(flows: list[float]) -> float:
    """How many calls to count: the fewest that make flows whole, or tell the cold ones apart."""
    most = min(MOST_CALLS, MOST_RUNS / max(flows))
    calls = 1
    while calls * 2 <= most and calls * min(flows) < 16:
        if all(f * calls > 0.5 and abs(f * calls - round(f * calls)) < 1e-6 for f in flows):
            break
        calls *= 2
    return min(calls, most)


def _round_flow(arcs: list[_Arc], flows: list[float]) -> list[int]:
    """Round every arc to 1 or more, then mend each imbalance along a shortest path."""
    calls = _calls(flows)
    arcs = [*arcs, (_EXIT, 0)]
    counts = [max(1, math.floor(flow * calls + 0.5)) for flow in (*flows, 1.0)]
    surplus: dict[int, int] = {}
    touching: dict[int, list[int]] = {}
    for index, (source, target) in enumerate(arcs):
        surplus[source] = surplus.get(source, 0) - counts[index]
        surplus[target] = surplus.get(target, 0) + counts[index]
        touching.setdefault(source, []).append(index)
        touching.setdefault(target, []).append(index)
    for start in surplus:
        while surplus[start] > 0:
            came_by: dict[int, tuple[int, int]] = {start: (start, -1)}
            queue = deque([start])
            while surplus[node := queue.popleft()] >= 0:
                for index in touching[node]:
                    source, target = arcs[index]
                    other = target if source == node else source
                    if other not in came_by and (source == node or counts[index] > 1):
                        came_by[other] = (node, index)
                        queue.append(other)
            surplus[start] -= 1
            surplus[node] += 1
            while node != start:
                node, index = came_by[node]
                counts[index] += 1 if arcs[index][0] == node else -1
    return counts[:-1]
