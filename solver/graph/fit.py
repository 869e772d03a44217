"""Whether every node can have a register: greedily, by counting, by local search, then by z3."""

from dataclasses import replace
from typing import NamedTuple

from minspill.models.graph.assignment import assignment_model
from minspill.models.graph.instance import SPILLED, Colours, Instance
from minspill.models.graph.relaxation import Clique
from minspill.solver import smt
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.graph.annealing import anneal
from minspill.solver.graph.cliques import Cliques
from minspill.solver.graph.greedy import Core, chaitin_briggs, dsatur, filled
from minspill.solver.kind import Proof

_STEPS_PER_NODE = 200
# Edges times registers. Beyond these a solver only fills the memory, and local search goes on.
MAX_TO_DECIDE = 5_000_000
MAX_TO_OPTIMIZE = 500_000


class Fit(NamedTuple):
    colours: Colours | None = None
    refutation: Proof = "none"  # with no colours either, time ran out
    culprit: Instance | None = None  # a part that was shown not to fit


def fit(instance: Instance, budget: Budget) -> Fit:
    core = Core(replace(instance, weights=[1] * len(instance)))
    colours = [best_greedy(part) for part in core.parts]
    hard = [number for number, each in enumerate(colours) if SPILLED in each]
    cliques = {number: Cliques(core.parts[number], budget) for number in hard}
    for finder in cliques.values():
        if clique := finder.overfull():
            return Fit(None, "certificate", finder.instance.among(clique))
    for number, finder in cliques.items():
        decided = _decide(finder, colours[number], budget)
        if decided.colours is None:
            return decided
        colours[number] = decided.colours
    return Fit(core.extend(colours))


def _decide(cliques: Cliques, start: Colours, budget: Budget) -> Fit:
    part = cliques.instance
    hopeless = too_large(part, MAX_TO_DECIDE)
    colours = (persist if hopeless else search)(part, start, 0, budget)
    if SPILLED not in colours:
        return Fit(colours)
    if hopeless:
        return Fit()
    largest = cliques.largest(part.palette(range(len(part))).bit_count())
    try:
        exact = assignment_model(unspillable(part), [largest], budget.require_time)
    except OutOfTime:
        return Fit()
    verdict = smt.decide(exact.model, budget)
    if verdict.values is not None:
        return Fit(exact.colours(verdict.values))
    return Fit() if verdict.satisfiable is None else Fit(None, "z3", part)


def overfull(instance: Instance, budget: Budget) -> Clique | None:
    """Whether counting shows that not every node can have a register, as `fit` would find it."""
    parts = Core(instance).parts
    return next(filter(None, (Cliques(part, budget).overfull() for part in parts)), None)


def unspillable(instance: Instance) -> Instance:
    return replace(instance, weights=[None] * len(instance))


def too_large(instance: Instance, limit: int) -> bool:
    pairs = zip(instance.neighbours, instance.domains, strict=True)
    return sum(len(others) * domain.bit_count() for others, domain in pairs) > 2 * limit


def best_greedy(instance: Instance) -> Colours:
    first = filled(instance, chaitin_briggs(instance))
    return min(first, dsatur(instance), key=instance.cost) if instance.cost(first) else first


def search(
    instance: Instance, start: Colours, target: int, budget: Budget, effort: int = 1
) -> Colours:
    return anneal(instance, start, target, effort * _STEPS_PER_NODE * len(instance), budget)


def persist(instance: Instance, colours: Colours, target: int, budget: Budget) -> Colours:
    """Ever longer searches, until the target is met or time runs out."""
    steps = _STEPS_PER_NODE * len(instance)
    while instance.cost(colours) > target and budget.remaining:
        colours = anneal(instance, colours, target, steps, budget, seed=steps)
        steps += steps // 2
    return colours
