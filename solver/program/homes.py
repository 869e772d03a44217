"""Stages 1 and 2 where nothing splits: the homes model, with cliques added as they are needed."""

from collections.abc import Sequence
from dataclasses import replace

from minspill.models.certificate import Certificate, certified_bound
from minspill.models.graph.instance import Instance, mask_of
from minspill.models.program.flow import Flow
from minspill.models.program.homes import NAME, Homes
from minspill.solver import optimum
from minspill.solver.budget import Budget
from minspill.solver.graph.cliques import Cliques
from minspill.solver.program.eviction import evicting
from minspill.solver.program.record import NoSolution, Record

_MOST_ROUNDS = 30


def relax_and_assign(record: Record, flow: Flow, budget: Budget) -> None:
    budget.require_time()
    homes = Homes(flow)
    values = _solve(record, homes, budget)
    if values is None or _closes(record, homes, values):
        return
    graph = _conflicts(homes)
    for _ in range(_MOST_ROUNDS):
        if not (cliques := _overfull_cliques(homes, graph, values, budget)):
            break
        for names in cliques:
            homes.add_clique(names)
        if (values := _solve(record, homes, budget)) is None:
            return
    if homes.cliques:
        _closes(record, homes, values)


def _solve(record: Record, homes: Homes, budget: Budget) -> list[int] | None:
    found = optimum.minimize(homes.model, budget)
    certificate = Certificate(NAME, found.multipliers, tuple(homes.cliques), found.cases)
    if found.bound is None:
        raise NoSolution(homes.model, certificate)
    record.certify(certificate, certified_bound(homes.model, found.multipliers, found.cases))
    record.raise_bound(found.bound)
    return found.values


def _closes(record: Record, homes: Homes, values: Sequence[int]) -> bool:
    plan = evicting(homes.flow, homes.evicted(values))
    plan.withheld = homes.withheld(values)
    record.follow(homes.flow, plan)
    return record.closed


def _conflicts(homes: Homes) -> Instance:
    residents, stays = homes.residents, homes.stays
    colour = {each.name: number for number, each in enumerate(homes.flow.machine.registers)}
    domains = [mask_of(colour[name] for name in each.pool) for each in residents]
    nodes = list(enumerate(zip(stays, domains, strict=True)))
    neighbours = [
        [other for other, (s, d) in nodes if other != node and stay & s and domain & d]
        for node, (stay, domain) in nodes
    ]
    return Instance([each.name for each in residents], neighbours, domains, [1] * len(nodes))


def _overfull_cliques(
    homes: Homes, graph: Instance, values: Sequence[int], budget: Budget
) -> list[tuple[str, ...]]:
    """Values that meet in pairs, though at no one point, and outnumber the registers paid for."""
    withheld, registers = homes.withheld(values), homes.flow.machine.registers
    unpaid = mask_of(number for number, each in enumerate(registers) if each.name in withheld)
    paid = replace(graph, domains=[domain & ~unpaid for domain in graph.domains])
    cliques = Cliques(paid, budget).violated([1.0 - each for each in values[: len(graph)]])
    named = (tuple(graph.names[node] for node in clique) for clique in cliques)
    return [names for names in named if names not in homes.cliques]
