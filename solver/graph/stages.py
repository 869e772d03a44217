"""From a greedy colouring to a proof, for each goal."""

from contextlib import suppress
from dataclasses import replace

from minspill.ir.errors import InternalError, Rejected
from minspill.ir.graph import checker
from minspill.ir.graph.graph import Colouring, ConflictGraph, Goal
from minspill.models.certificate import DENOMINATOR
from minspill.models.graph.assignment import Assignment, assignment_model, in_order
from minspill.models.graph.instance import (
    SPILLED,
    Colours,
    Instance,
    colouring_of,
    instance_of,
    mask_of,
    merge_twins,
)
from minspill.models.graph.relaxation import certificate_of
from minspill.solver import cpsat
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.graph.cliques import Cliques
from minspill.solver.graph.fit import MAX_TO_DECIDE, Fit, best_greedy, fit, search, too_large
from minspill.solver.graph.greedy import Core, dsatur, filled
from minspill.solver.graph.spilling import Part
from minspill.solver.kind import Outcome


def solve(graph: ConflictGraph, budget: Budget, *, staged: bool = True) -> Outcome[Colouring]:
    """The best colouring of a prepared graph, checked."""
    instance = instance_of(graph)
    merged, merged_as = merge_twins(instance) if staged else (instance, range(len(instance)))
    found = (_staged if staged else _direct)(merged, graph.goal, budget)
    if found.answer is None:
        return Outcome(infeasible=found.infeasible, proof=found.proof)
    colours = in_order(instance, [found.answer[node] for node in merged_as])
    colouring = colouring_of(graph, instance, colours)
    try:
        checker.check(graph, colouring)
    except Rejected as rejection:
        raise InternalError(f"the checker rejects the solver's colouring: {rejection}") from None
    if (cost := checker.cost(graph, colouring)) != found.cost:
        raise InternalError(f"a colouring costs {cost}, not {found.cost} as the solver says")
    return Outcome(colouring, cost, found.lower_bound, False, found.proof, found.certificate)


def _staged(instance: Instance, goal: Goal, budget: Budget) -> Outcome[Colours]:
    start = _start(instance, budget)
    if start.colours is None:
        return Outcome(infeasible=start.refutation != "none", proof=start.refutation)
    if goal is Goal.FEWEST_REGISTERS:
        return _fewest_registers(instance, start.colours, budget)
    return _least_spilled(instance, start.colours, budget)


def _direct(instance: Instance, goal: Goal, budget: Budget) -> Outcome[Colours]:
    """The exact model alone, with a greedy answer to fall back on."""
    try:
        exact = exact_model(instance, goal, budget)
        found = cpsat.minimize(exact.model, budget)
    except OutOfTime:
        found = cpsat.Search(None, 0, finished=False)
    if found.bound is None:
        confirmed = _start(instance, budget)
        if confirmed.colours is not None:
            raise InternalError("CP-SAT found no solution to a model that has one")
        return Outcome(infeasible=confirmed.refutation != "none", proof=confirmed.refutation)
    if found.values is None:
        return _staged(instance, goal, budget)
    colours = exact.colours(found.values)
    cost = len(set(colours)) if goal is Goal.FEWEST_REGISTERS else instance.cost(colours)
    return _outcome(colours, cost, found.bound, {}, 0)


def exact_model(instance: Instance, goal: Goal, budget: Budget) -> Assignment:
    cliques = Cliques(instance, budget).maximal
    count = goal is Goal.FEWEST_REGISTERS
    return assignment_model(instance, cliques, budget.require_time, count_registers=count)


def must_fit(instance: Instance) -> list[int]:
    return [node for node, weight in enumerate(instance.weights) if weight is None]


def _start(instance: Instance, budget: Budget) -> Fit:
    """A valid colouring, which has only the nodes that may not spill; or why there is none."""
    needed = must_fit(instance)
    found = fit(instance.among(needed), budget)
    if found.colours is None:
        return found
    given = dict(zip(needed, found.colours, strict=True))
    return Fit([given.get(node, SPILLED) for node in range(len(instance))])


def _least_spilled(instance: Instance, start: Colours, budget: Budget) -> Outcome[Colours]:
    if SPILLED not in start:
        return _outcome(start, 0, 0, {}, 0)
    core = Core(instance)
    parts = [
        Part(part, _first_colours(part, valid))
        for part, valid in zip(core.parts, core.split(start), strict=True)
    ]
    # Bounds may take only a share of the time, since an answer matters more.
    steps = ((Part.count, 0.3), (Part.relax, 0.4), (Part.improve, 1), (Part.branch, 0.3))
    for step, fraction in (*steps, (Part.exact, 1)):
        limited = budget.share(fraction)
        for part in parts:
            if not part.solved:
                with suppress(OutOfTime):
                    step(part, limited)
        cost, bound = sum(part.cost for part in parts), sum(part.bound for part in parts)
        if cost > bound:
            budget.progress(f"cost {cost}, at least {bound}")
    multipliers = {
        tuple(part.instance.names[node] for node in clique): multiplier
        for part in parts
        for clique, multiplier in part.multipliers.items()
    }
    colours = filled(instance, core.extend(part.colours for part in parts))
    certified = sum(part.certified for part in parts)
    return _outcome(colours, instance.cost(colours), bound, multipliers, certified)


def _first_colours(part: Instance, valid: Colours) -> Colours:
    greedy = best_greedy(part)
    return min(greedy, filled(part, valid), key=part.cost) if must_fit(part) else greedy


def _fewest_registers(instance: Instance, start: Colours, budget: Budget) -> Outcome[Colours]:
    attempts = (each for each in (dsatur(instance), start) if SPILLED not in each)
    colours = min(attempts, key=lambda each: len(set(each)))
    clique = Cliques(instance, budget).largest(len(set(colours)))
    bound = len(clique)
    while len(set(colours)) > bound and (fewer := _one_fewer(instance, colours, budget)):
        colours = fewer
    if len(set(colours)) > bound and not too_large(instance, MAX_TO_DECIDE):
        budget.progress(f"{len(set(colours))} registers, at least {bound}")
        with suppress(OutOfTime):
            most = len(set(colours)) - 1
            enough = mask_of(r for group in instance.interchangeable for r in group[:most])
            within = _within(instance, enough)
            exact = assignment_model(within, [clique], budget.require_time, count_registers=True)
            found = cpsat.minimize(
                exact.model, budget, between=(bound, most), parameters="linearization_level: 1"
            )
            colours = colours if found.values is None else exact.colours(found.values)
            bound = most + 1 if found.bound is None else max(bound, found.bound)
    multipliers = {tuple(instance.names[node] for node in clique): DENOMINATOR} if clique else {}
    return _outcome(colours, len(set(colours)), bound, multipliers, len(clique))


def _one_fewer(instance: Instance, colours: Colours, budget: Budget) -> Colours | None:
    """Try to do without the register that the fewest nodes have."""
    dropped = min(sorted(set(colours), reverse=True), key=colours.count)
    narrower = _within(instance, mask_of(set(colours) - {dropped}))
    start = [SPILLED if colour == dropped else colour for colour in colours]
    found = search(replace(narrower, weights=[1] * len(colours)), start, 0, budget, effort=5)
    return None if SPILLED in found else found


def _within(instance: Instance, registers: int) -> Instance:
    return replace(instance, domains=[domain & registers for domain in instance.domains])


def _outcome(
    colours: Colours, cost: int, bound: int, multipliers: dict[tuple[str, ...], int], certified: int
) -> Outcome[Colours]:
    if cost < bound:
        raise InternalError(f"a colouring costs {cost}, below the bound of {bound}")
    outcome = Outcome(colours, cost, bound, certificate=certificate_of(multipliers))
    if cost > bound:
        return outcome
    return replace(outcome, proof="certificate" if certified == cost else "solver")
