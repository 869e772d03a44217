"""The least weight to spill from one connected part: cliques give a bound, colourings meet it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from minspill.ir.errors import InternalError
from minspill.models.certificate import DENOMINATOR, certified_bound, multipliers_from
from minspill.models.graph.assignment import assignment_model
from minspill.models.graph.instance import Colours, Instance
from minspill.models.graph.relaxation import Clique, excess, spill_model
from minspill.models.linear import label
from minspill.solver import cpsat, glop
from minspill.solver.budget import Budget
from minspill.solver.graph.cliques import Cliques
from minspill.solver.graph.fit import MAX_TO_OPTIMIZE, persist, search, too_large
from minspill.solver.graph.greedy import chaitin_briggs, dsatur, filled

_ROUNDS = 200  # of adding cliques to the relaxation
_PATIENCE = 12  # rounds in a row that may leave the bound as it is
_INTEGER_ROUNDS = 12
# Branch and bound closes small gaps; where cliques say little, cores raise the bound faster.
_TACTICS = (
    "linearization_level: 1 max_deterministic_time: 4",
    "linearization_level: 0 optimize_with_core: true",
)


class Part:
    """The best colouring and bound so far. Each step may raise `OutOfTime`."""

    def __init__(self, instance: Instance, colours: Colours) -> None:
        self.instance = instance
        self.colours = colours
        self.cost = instance.cost(colours)
        self.bound = 0
        self.cliques: list[Clique] = []
        self.multipliers: dict[Clique, int] = {}  # they prove `certified`
        self.certified = 0

    @property
    def solved(self) -> bool:
        return self.cost <= self.bound

    def count(self, budget: Budget) -> None:
        """With no solver: each of some disjoint cliques spills its excess of cheapest nodes."""
        instance = self.instance
        self.cliques = Cliques(instance, budget).crowded()
        spills = {
            clique: sorted(instance.penalties[node] for node in clique)[: excess(instance, clique)]
            for clique in self.cliques
        }
        multipliers, bound = {}, 0
        taken: set[int] = set()
        for clique in sorted(spills, key=lambda each: -sum(spills[each])):
            if taken.isdisjoint(clique):
                taken.update(clique)
                multipliers[clique] = spills[clique][-1] * DENOMINATOR
                bound += sum(spills[clique])
        self._certify(multipliers, bound)

    def relax(self, budget: Budget) -> None:
        """Solve the linear relaxation, adding the cliques that its solution overfills."""
        finder = Cliques(self.instance, budget)
        spilled: list[float] = []
        stalled = 0
        for _ in range(_ROUNDS if self.cliques else 0):
            model = spill_model(self.instance, self.cliques)
            relaxed = glop.relax(model, budget)
            if relaxed is None:
                break
            spilled, rows = relaxed.values, multipliers_from(model, relaxed.duals)
            bound = certified_bound(model, rows)
            stalled = 0 if bound > self.certified else stalled + 1
            labelled = ((c, rows.get(label(("clique", n)))) for n, c in enumerate(self.cliques))
            self._certify({clique: y for clique, y in labelled if y}, bound)
            if self.solved or stalled > _PATIENCE or not self._separate(finder, spilled):
                break
        if spilled and not self.solved:
            self._round(spilled)

    def improve(self, budget: Budget) -> None:
        self._offer(search(self.instance, self.colours, self.bound, budget))

    def branch(self, budget: Budget) -> None:
        """Solve the relaxation in integers, which is far smaller than the exact model."""
        finder = Cliques(self.instance, budget)
        for _ in range(_INTEGER_ROUNDS if self.cliques else 0):
            model = spill_model(self.instance, self.cliques)
            hint = {node: int(colour < 0) for node, colour in enumerate(self.colours)}
            found = cpsat.minimize(model, budget, hint=hint, parameters="max_deterministic_time: 2")
            self._raise_bound(found.bound)
            if self.solved or found.values is None or not found.finished:
                return
            if not self._separate(finder, found.values):
                self._offer(search(self.instance, self._round(found.values), self.bound, budget))
                return

    def exact(self, budget: Budget) -> None:
        if too_large(self.instance, MAX_TO_OPTIMIZE):
            self._offer(persist(self.instance, self.colours, self.bound, budget))
            return
        exact = assignment_model(self.instance, self.cliques, budget.require_time)
        for parameters in _TACTICS:
            hint, between = exact.hint(self.colours), (self.bound, self.cost)
            found = cpsat.minimize(
                exact.model, budget, hint=hint, between=between, parameters=parameters
            )
            if found.values is not None:
                self._offer(exact.colours(found.values))
            self._raise_bound(found.bound)
            self._offer(search(self.instance, self.colours, self.bound, budget, effort=10))
            if self.solved:
                return

    def _separate(self, finder: Cliques, spilled: Sequence[float]) -> bool:
        more = finder.violated([1 - share for share in spilled])
        known = len(self.cliques)
        self.cliques = list(dict.fromkeys([*self.cliques, *more]))
        return len(self.cliques) > known

    def _round(self, spilled: Sequence[float]) -> Colours:
        """Colour the nodes that a relaxation keeps, and let its doubts guide what else spills."""
        instance = self.instance
        kept = [node for node, share in enumerate(spilled) if share < 0.5]
        guided = [
            None if weight is None else math.ceil(weight * (1001 - 1000 * share))
            for weight, share in zip(instance.weights, spilled, strict=True)
        ]
        attempts = (dsatur(instance, kept), chaitin_briggs(replace(instance, weights=guided)))
        colours = min((filled(instance, each) for each in attempts), key=instance.cost)
        self._offer(colours)
        return colours

    def _offer(self, colours: Colours) -> None:
        if (cost := self.instance.cost(colours)) < self.cost:
            self.colours, self.cost = colours, cost

    def _certify(self, multipliers: dict[Clique, int], bound: int) -> None:
        if bound > self.certified:
            self.multipliers, self.certified = multipliers, bound
            self._raise_bound(bound)

    def _raise_bound(self, bound: int | None) -> None:
        if bound is None:
            raise InternalError("CP-SAT found no solution to a model that has one")
        self.bound = max(self.bound, bound)
