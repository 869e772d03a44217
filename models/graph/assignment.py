"""The exact model: a Boolean for each node and register, and interference rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from minspill.models.graph.instance import SPILLED, Colours, Instance, lowest, members_of
from minspill.models.graph.relaxation import Clique, excess, spill_model
from minspill.models.linear import Model


@dataclass(frozen=True)
class Assignment:
    """Variable `n` of the model says that node `n` is spilled."""

    instance: Instance
    model: Model
    chosen: list[dict[int, int]]  # for each node, the variable of each register that it may have
    leaders: Clique  # the nodes that take interchangeable registers in order

    def colours(self, values: Sequence[int]) -> Colours:
        return [
            next((register for register, variable in each.items() if values[variable]), SPILLED)
            for each in self.chosen
        ]

    def hint(self, colours: Colours) -> dict[int, int]:
        colours = in_order(self.instance, colours, self.leaders)
        hint = {node: int(colour == SPILLED) for node, colour in enumerate(colours)}
        for colour, each in zip(colours, self.chosen, strict=True):
            hint.update({variable: int(register == colour) for register, variable in each.items()})
        return hint


def in_order(instance: Instance, colours: Colours, first: Sequence[int] = ()) -> Colours:
    """Rename interchangeable registers, so that the nodes come to use them in ascending order."""
    unused = {}
    for group in instance.interchangeable:
        unused.update(dict.fromkeys(group, iter(group)))
    renamed = {SPILLED: SPILLED}
    for node in (*first, *range(len(colours))):
        if colours[node] not in renamed:
            renamed[colours[node]] = next(unused[colours[node]])
    return [renamed[colour] for colour in colours]


def assignment_model(
    instance: Instance,
    cliques: Sequence[Clique],
    tick: Callable[[], None],
    *,
    count_registers: bool = False,
    break_symmetry: bool = True,
) -> Assignment:
    """`cliques` only make it stronger. `tick` is called now and then, and may raise."""
    cover = list(cliques)
    for clique in _edge_cover(instance, cliques):
        tick()
        cover.append(clique)
    leaders = max(cover, key=len, default=()) if break_symmetry else ()
    model = spill_model(instance, [clique for clique in cover if excess(instance, clique) > 0])
    chosen = [
        {register: model.variable() for register in members_of(domain)}
        for domain in _ordered_domains(instance, leaders)
    ]
    for node, each in enumerate(chosen):
        tick()
        places = [(variable, 1) for variable in (node, *each.values())]
        model.at_least(("placed", node), places, 1)
        model.at_most(("placed-once", node), places, 1)
    used = _registers_used(instance, model) if count_registers else {}
    for number, clique in enumerate(cover):
        tick()
        for register in members_of(instance.palette(clique)):
            terms = [(chosen[node][register], 1) for node in clique if register in chosen[node]]
            if used:
                model.at_most(("interfere", number, register), [*terms, (used[register], -1)], 0)
            else:
                model.at_most(("interfere", number, register), terms, 1)
    return Assignment(instance, model, chosen, leaders)


def _ordered_domains(instance: Instance, leaders: Clique) -> list[int]:
    """Registers can be renamed so that the n-th leader has one of the first n of its group."""
    domains = list(instance.domains)
    within_reach = 0
    for position, node in enumerate(leaders):
        for group in instance.interchangeable:
            within_reach |= 1 << group[min(position, len(group) - 1)]
        domains[node] &= within_reach
    return domains


def _registers_used(instance: Instance, model: Model) -> dict[int, int]:
    used = {}
    for group in instance.interchangeable:
        used.update({register: model.variable(1) for register in group})
        for earlier, later in pairwise(group):
            model.at_least(("in-order", later), [(used[earlier], 1), (used[later], -1)], 0)
    return used


def _edge_cover(instance: Instance, given: Sequence[Clique]) -> Iterator[Clique]:
    """Maximal cliques that, with those given, hold every node and both ends of every edge."""
    adjacent = instance.adjacent
    uncovered = list(adjacent)

    def cover(clique: Sequence[int]) -> None:
        members = sum(1 << node for node in clique)
        for node in clique:
            uncovered[node] &= ~members

    for known in given:
        cover(known)
    for node in range(len(instance)):
        if not adjacent[node]:
            yield (node,)
        while uncovered[node]:
            clique, candidates = [node], adjacent[node]
            while candidates:
                clique.append(lowest(candidates & uncovered[node] or candidates))
                candidates &= adjacent[clique[-1]]
            cover(clique)
            yield tuple(sorted(clique))
