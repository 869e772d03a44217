"""Why a graph does not fit: a conflict in which every member is needed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from minspill.ir.errors import InternalError
from minspill.ir.graph.graph import ConflictGraph, Edge, Goal, Node
from minspill.models.graph.assignment import assignment_model
from minspill.models.graph.instance import Instance, instance_of, members_of
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.cores import Needed, minimal_conflict, shrink
from minspill.solver.graph.cliques import Cliques
from minspill.solver.graph.fit import fit, unspillable
from minspill.solver.graph.repairs import repairs
from minspill.solver.kind import Conflict, Explanation, Note
from minspill.solver.matching import crowd
from minspill.solver.wording import counted, listed

_ALL_EDGES_UP_TO = 24

Taker = str | Node  # what takes registers from others: a reservation's name, or a precoloured node


def explain(graph: ConflictGraph, budget: Budget) -> Explanation:
    """If the nodes that may not spill do not fit by themselves, it is about them alone."""
    if clash := _precoloured_alike(graph):
        return Explanation(False, clash)
    stuck = [node.name for node in graph.nodes if not graph.may_spill(node)]
    questions = [graph.among(stuck), graph] if 0 < len(stuck) < len(graph.nodes) else [graph]
    for question in questions:
        found = fit(instance_of(question), budget)
        if found.culprit is not None:
            clique = found.refutation == "certificate"
            conflict, takers = _conflict(question, found.culprit, clique, budget.share(0.5))
            blamed = [taker for taker in takers if isinstance(taker, str)]
            unspilled = replace(question, goal=Goal.FIT)
            return Explanation(False, conflict, tuple(repairs(unspilled, blamed, budget)))
    return Explanation(None if found.colours is None else True)


def _precoloured_alike(graph: ConflictGraph) -> Conflict | None:
    fixed = {node.name: node.register for node in graph.nodes if node.register is not None}
    for one, other in graph.edges if fixed else ():
        if one in fixed and fixed[one] == fixed.get(other):
            notes = tuple(_notes(replace(graph.among((one, other)), reservations=())))
            message = f"{one} and {other} conflict, yet both must be in {fixed[one]}"
            return Conflict(message, (one, other), notes, minimal=True)
    return None


def _conflict(
    graph: ConflictGraph, culprit: Instance, clique: bool, budget: Budget
) -> tuple[Conflict, tuple[Taker, ...]]:
    nodes = Needed(tuple(culprit.names), minimal=clique)
    if not clique:
        with suppress(OutOfTime):
            nodes = _needed_nodes(culprit, budget)
    members = set(nodes.members)
    fixed = [node for node in graph.nodes if node.register]
    near = graph.among([*members, *(node.name for node in fixed)])
    # A clique fits exactly if its nodes can be matched to registers, so its edges need no look.
    outer = tuple(edge for edge in near.edges if not members.issuperset(edge))
    plain = replace(near, edges=outer) if clique else near

    def still_too_few(takers: list[Taker]) -> list[Taker] | None:
        instance = instance_of(_taken_by(plain, members, takers))
        if clique:
            return takers if crowd(instance.domains) else None
        found = fit(instance, budget)
        if found.colours is None and found.culprit is None:
            raise OutOfTime
        return takers if found.colours is None else None

    candidates: list[Taker] = [*dict.fromkeys(each.name for each in near.reservations), *fixed]
    takers = shrink(candidates, still_too_few)
    core = _taken_by(near, members, takers.members) if candidates else near
    values = tuple(node.name for node in core.nodes)
    message = _message(core, [name for name in values if name in members], takers.members, clique)
    notes = tuple(dict.fromkeys(_notes(core)))
    return Conflict(message, values, notes, nodes.minimal and takers.minimal), takers.members


def _needed_nodes(culprit: Instance, budget: Budget) -> Needed[str]:
    largest = max(Cliques(culprit, budget).maximal, key=len, default=())
    model = assignment_model(unspillable(culprit), [largest], budget.require_time).model
    model.rows = [row for row in model.rows if row.tag[0] != "clique"]  # they assume every node
    conflict = minimal_conflict(
        model, lambda tag: culprit.names[int(tag[1])] if tag[0] == "placed" else None, budget
    )
    if conflict is None:
        raise InternalError("z3 both coloured a graph and showed that it cannot be coloured")
    return conflict


def _taken_by(graph: ConflictGraph, members: set[str], takers: Sequence[Taker]) -> ConflictGraph:
    kept = graph.among([*members, *(taker.name for taker in takers if isinstance(taker, Node))])
    return replace(kept, reservations=tuple(r for r in kept.reservations if r.name in takers))


def _message(core: ConflictGraph, names: list[str], takers: Sequence[Taker], clique: bool) -> str:
    instance = instance_of(core)
    left = [core.registers[number] for number in members_of(instance.palette(range(len(names))))]
    room = counted(len(left), "register")
    if left and len(left) < len(core.registers):
        room += f" ({listed(left)})"
    if len(names) == 1:
        text = f"{names[0]} has no register left"
    elif clique:
        text = f"{len(names)} values all conflict with one another, and have {room} between them"
    elif len(left) == 2 and len(set(instance.domains)) == 1 and (cycle := cycle_of(instance)):
        text = f"{listed(cycle)} conflict in a cycle of odd length, so cannot alternate in {room}"
    else:
        text = f"{len(names)} values conflict in such a way that {room} cannot serve them all"
    if not takers:
        return text
    blamed = listed([taker if isinstance(taker, str) else taker.name for taker in takers])
    return f"{text}; of {counted(len(core.registers), 'register')}, some are taken by {blamed}"


def cycle_of(instance: Instance) -> list[str]:
    """The nodes in order, if they form one cycle and nothing else."""
    if any(len(each) != 2 for each in instance.neighbours):
        return []
    path = [0, instance.neighbours[0][0]]
    while following := next(n for n in instance.neighbours[path[-1]] if n != path[-2]):
        path.append(following)
    return [instance.names[node] for node in path] if len(path) == len(instance) else []


def _notes(core: ConflictGraph) -> Iterator[Note]:
    for one, other in _telling_edges(core):
        witnesses = core.witnesses.get((one, other), ())
        yield from (Note(witness.text, witness.location) for witness in witnesses)
        if not witnesses:
            yield Note(f"{one} conflicts with {other}")
    for node in core.nodes:
        if node.register is not None:
            yield Note(f"{node.name} must be in {node.register}", node.location)
        elif node.allowed is not None and not set(node.allowed).issuperset(core.registers):
            allowed = listed(node.allowed) or "no register"
            yield Note(f"{node.name} may have only {allowed}", node.location)
    for reservation in core.reservations:
        yield from (Note(witness.text, witness.location) for witness in reservation.witnesses)
        if not reservation.witnesses:
            yield Note(f"{reservation.name} takes {listed(reservation.registers)}")


def _telling_edges(core: ConflictGraph) -> list[Edge]:
    """All edges of a small conflict that is no clique; otherwise enough to show every node."""
    size = len(core.nodes)
    if len(core.edges) <= _ALL_EDGES_UP_TO and 2 * len(core.edges) < size * (size - 1):
        return list(core.edges)
    shown: set[str] = set()
    edges = []
    for edge in core.edges:
        if not shown.issuperset(edge):
            shown.update(edge)
            edges.append(edge)
    return edges
