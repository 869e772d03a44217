"""The smallest changes that make a graph fit. Each is confirmed by a checked colouring."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice

from minspill.ir.graph.checker import spilled_nodes
from minspill.ir.graph.graph import ConflictGraph, Goal
from minspill.models.graph.assignment import assignment_model
from minspill.models.graph.instance import instance_of, members_of, register_mask
from minspill.solver import cpsat
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.cores import least_enough
from minspill.solver.graph.cliques import Cliques
from minspill.solver.graph.fit import MAX_TO_OPTIMIZE, too_large
from minspill.solver.graph.stages import solve
from minspill.solver.kind import Repair
from minspill.solver.wording import counted, listed, repair


def repairs(graph: ConflictGraph, blamed: Sequence[str], budget: Budget) -> Iterator[Repair]:
    """`graph` has the goal `FIT`, and a conflict needs the reservations that are `blamed`."""
    found = (
        _spill(graph, budget.share(0.4)),
        _release(graph, blamed, budget.share(0.5)),
        _add_registers(graph, budget) if graph.extensible else None,
    )
    return filter(None, found)


def _fits(graph: ConflictGraph, budget: Budget) -> bool | None:
    outcome = solve(graph, budget)
    return None if outcome.status == "unknown" else not outcome.infeasible


def _spill(graph: ConflictGraph, budget: Budget) -> Repair | None:
    nodes = tuple(node if node.weight == 1 else replace(node, weight=1) for node in graph.nodes)
    outcome = solve(replace(graph, nodes=nodes, goal=Goal.LEAST_SPILLED), budget)
    if outcome.answer is None:
        return None
    spilled = spilled_nodes(graph, outcome.answer)
    if nodes != graph.nodes:  # the lightest set is better advice, if it is no larger
        lightest = solve(replace(graph, goal=Goal.LEAST_SPILLED), budget.share(0.25)).answer
        if lightest:
            spilled = min(spilled_nodes(graph, lightest), spilled, key=len)
    names = [node.name for node in spilled]
    advice = graph.spill_advice.format(listed(names))
    return repair("spill", names, advice, smallest=outcome.status == "optimal")


def _release(graph: ConflictGraph, blamed: Sequence[str], budget: Budget) -> Repair | None:
    releasable = dict.fromkeys(each.name for each in graph.reservations if each.releasable)
    names, smallest = [], True
    for name in filter(releasable.__contains__, blamed):
        if _fits(_without(graph, [name]), budget):
            names = [name]
            break
    else:
        if not (releasable and _fits(_without(graph, releasable), budget)):
            return None
        try:
            names, smallest = _fewest_released(graph, list(releasable), budget.share(0.8))
        except OutOfTime:
            names, smallest = list(releasable), False
        if not _fits(_without(graph, names), budget):
            return None
    return repair("release", names, graph.release_advice.format(listed(names)), smallest=smallest)


def _without(graph: ConflictGraph, names: Collection[str]) -> ConflictGraph:
    kept = (each for each in graph.reservations if not (each.releasable and each.name in names))
    return replace(graph, reservations=tuple(kept))


def _fewest_released(
    graph: ConflictGraph, names: list[str], budget: Budget
) -> tuple[list[str], bool]:
    instance = instance_of(_without(graph, names))
    if too_large(instance, MAX_TO_OPTIMIZE):
        return names, False
    cliques = Cliques(instance, budget).maximal
    exact = assignment_model(instance, cliques, budget.require_time, break_symmetry=False)
    released = {name: exact.model.variable(1) for name in names}
    chosen = dict(zip(instance.names, exact.chosen, strict=True))
    for each in filter(lambda each: each.releasable, graph.reservations):
        for register in members_of(register_mask(graph, each.registers)):
            nodes = {*(chosen if each.nodes is None else each.nodes)}
            # Rows by clique, not by node, let the linear relaxation count the registers needed.
            for number, clique in enumerate(cliques):
                wanting = (chosen[name] for n in clique if (name := instance.names[n]) in nodes)
                terms = [(wants[register], 1) for wants in wanting if register in wants]
                tag = ("reserved", each.name, register, number)
                exact.model.at_most(tag, [*terms, (released[each.name], -1)], 0)
    found = cpsat.minimize(exact.model, budget)
    if found.values is None:
        return names, False
    return [name for name in names if found.values[released[name]]], found.finished


def _add_registers(graph: ConflictGraph, budget: Budget) -> Repair | None:
    def enough(extra: int) -> bool | None:
        unused = (name for number in count() if (name := f"+{number}") not in graph.registers)
        more = replace(graph, registers=(*graph.registers, *islice(unused, extra)))
        return _fits(more, budget.share(0.3))

    least = least_enough(enough, 1, len(graph.nodes))
    if least is None:
        return None
    extra, smallest = least
    advice = f"use {counted(extra, 'more register')}, {len(graph.registers) + extra} in all"
    return repair("add-registers", [str(extra)], advice, smallest=smallest)
