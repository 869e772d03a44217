"""Conflict graphs, as the verbs see them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from minspill.ir.errors import Rejected
from minspill.ir.graph import checker
from minspill.ir.graph.graph import Colouring, ConflictGraph, Goal
from minspill.ir.graph.prepare import prepare
from minspill.ir.options import Options
from minspill.models.certificate import Certificate
from minspill.models.graph import relaxation
from minspill.models.graph.instance import (
    Colours,
    Instance,
    colouring_of,
    instance_of,
    merge_twins,
)
from minspill.models.linear import Model
from minspill.solver.budget import Budget
from minspill.solver.graph import greedy, stages
from minspill.solver.graph.cliques import Cliques
from minspill.solver.graph.explain import explain
from minspill.solver.graph.fit import overfull
from minspill.solver.kind import Explanation, Json, Kind, Note, Outcome, Summary

_COSTS = {
    Goal.LEAST_SPILLED: "the cost is the weight of the spilled nodes",
    Goal.FEWEST_REGISTERS: "nothing is spilled, and the cost is the number of registers given out",
    Goal.FIT: "nothing is spilled",
}


class GraphKind(Kind[ConflictGraph, Colouring]):
    def prepare(self, problem: ConflictGraph, options: Options) -> ConflictGraph:
        return prepare(problem, options)

    def size(self, problem: ConflictGraph) -> int:
        return 0

    def assumptions(self, problem: ConflictGraph, options: Options) -> list[str]:
        kept = f"each value keeps one of {len(problem.registers)} registers all its life"
        if problem.goal is Goal.LEAST_SPILLED:
            kept += ", or is spilled whole and then needs none"
        return [kept, _COSTS[problem.goal]]

    def solve(self, problem: ConflictGraph, options: Options, budget: Budget) -> Outcome[Colouring]:
        return stages.solve(problem, budget, staged=options.method == "staged")

    def checked_cost(self, problem: ConflictGraph, answer: Colouring, options: Options) -> int:
        checker.check(problem, answer)
        return checker.cost(problem, answer)

    def verify_certificate(
        self, problem: ConflictGraph, certificate: Certificate, options: Options
    ) -> int | None:
        return relaxation.verify(problem, certificate)

    def overfull(self, problem: ConflictGraph, options: Options) -> bool:
        instance = instance_of(problem)
        return any(
            overfull(each.among(stages.must_fit(each)), Budget(math.inf))
            for each in (merge_twins(instance)[0], instance)
        )

    def summarize(self, problem: ConflictGraph, answer: Colouring) -> Summary:
        spilled = checker.spilled_nodes(problem, answer)
        notes = (
            Note(f"{node.name} is spilled, at a cost of {node.weight}", node.location)
            for node in sorted(spilled, key=lambda node: -node.weight)
        )
        figures = {
            "nodes": len(problem.nodes),
            "registers": checker.registers_given(problem, answer),
        }
        names = tuple(node.name for node in spilled)
        return Summary(names, dict(answer.registers), figures, tuple(notes))

    def encode(self, problem: ConflictGraph, answer: Colouring) -> Json:
        return {"registers": dict(answer.registers)}

    def decode(self, problem: ConflictGraph, data: Json) -> Colouring:
        registers = data.get("registers") if isinstance(data, dict) else None
        if not (isinstance(registers, dict) and all(type(r) is str for r in registers.values())):
            raise Rejected(checker.Fault.MALFORMED, 'expected {"registers": {NODE: REGISTER}}')
        return Colouring(registers)

    def exact_model(self, problem: ConflictGraph, options: Options, budget: Budget) -> Model:
        return stages.exact_model(instance_of(problem), problem.goal, budget).model

    def relaxed_model(
        self, problem: ConflictGraph, options: Options, budget: Budget
    ) -> Model | None:
        instance, _ = merge_twins(instance_of(problem))
        finder = Cliques(instance, budget)
        if problem.goal is Goal.FEWEST_REGISTERS:
            return relaxation.count_model(instance, [finder.largest(len(problem.registers) + 1)])
        return relaxation.spill_model(instance, finder.crowded())

    def explain(self, problem: ConflictGraph, options: Options, budget: Budget) -> Explanation:
        return explain(problem, budget)

    def heuristics(
        self, problem: ConflictGraph, options: Options
    ) -> Mapping[str, Callable[[], Colouring | None]]:
        def run(method: Callable[[Instance], Colours]) -> Colouring | None:
            instance = instance_of(problem)
            colouring = colouring_of(problem, instance, method(instance))
            stuck = any(not problem.may_spill(n) for n in checker.spilled_nodes(problem, colouring))
            clash = any(problem.node_named[name].register for name in instance.names)
            return None if stuck or clash else colouring

        return {
            "first-fit": lambda: run(lambda each: greedy.first_fit(each, range(len(each)))),
            "chaitin-briggs": lambda: run(greedy.chaitin_briggs),
            "dsatur": lambda: run(greedy.dsatur),
        }

    def complete(
        self,
        problem: ConflictGraph,
        options: Options,
        budget: Budget,
        *,
        spilled: tuple[str, ...] | None = None,
        assignment: Mapping[str, str | int] | None = None,
    ) -> Colouring:
        """Nodes missing from a map are spilled; those missing from a list get registers."""
        if assignment is not None:
            fixed = {node.name: node.register for node in problem.nodes if node.register}
            return Colouring(fixed | {name: _spelt(problem, r) for name, r in assignment.items()})
        for name in spilled or ():
            if name not in problem.node_named:
                raise Rejected(checker.Fault.MALFORMED, f"there is no node {name}")
        rest = problem.among(problem.node_named.keys() - set(spilled or ()))
        goal = Goal.FIT if problem.goal is Goal.LEAST_SPILLED else problem.goal
        outcome = stages.solve(replace(rest, goal=goal), budget)
        if outcome.answer is None:
            cause = "do not fit" if outcome.infeasible else "could not be fitted in time"
            raise Rejected("too few spills", f"the nodes that are not spilled {cause}")
        return outcome.answer


def _spelt(graph: ConflictGraph, register: str | int) -> str:
    """A register may be given by its position, from 0."""
    if isinstance(register, int) and 0 <= register < len(graph.registers):
        return graph.registers[register]
    return str(register)


KIND = GraphKind()
