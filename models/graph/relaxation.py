"""Lower bounds from cliques: nodes that all conflict with one another each need a register."""

from collections.abc import Iterable, Mapping, Sequence

from minspill.ir.errors import Rejected
from minspill.ir.graph.graph import ConflictGraph, Goal
from minspill.models.certificate import Certificate, certified_bound
from minspill.models.graph.instance import Instance, instance_of, mask_of, merge_twins
from minspill.models.linear import Model, label

VERSION = "cliques/1"

Clique = tuple[int, ...]  # ascending


def excess(instance: Instance, clique: Clique) -> int:
    """How many more nodes it has than registers for them."""
    return len(clique) - instance.palette(clique).bit_count()


def spill_model(instance: Instance, cliques: Iterable[Clique]) -> Model:
    """Variable `n` says that node `n` is spilled. Each clique must spill its excess."""
    model = Model()
    for weight in instance.weights:
        model.variable(weight or 0, upper=int(weight is not None))
    for number, clique in enumerate(cliques):
        model.at_least(("clique", number), [(node, 1) for node in clique], excess(instance, clique))
    return model


def count_model(instance: Instance, cliques: Iterable[Clique]) -> Model:
    """One variable counts the registers in use, which are no fewer than any clique's nodes."""
    model = Model()
    used = model.variable(1, upper=len(instance))
    for number, clique in enumerate(cliques):
        model.at_least(("clique", number), [(used, 1)], len(clique))
    return model


def certificate_of(multipliers: Mapping[tuple[str, ...], int]) -> Certificate:
    """From the multiplier of each clique, which is given by its nodes' names."""
    rows = {label(("clique", number)): y for number, y in enumerate(multipliers.values())}
    return Certificate(VERSION, rows, tuple(multipliers))


def verify(graph: ConflictGraph, certificate: Certificate) -> int | None:
    """The bound that a certificate proves; None if it is for another model. Raises `Rejected`."""
    if certificate.model != VERSION:
        return None
    instance, _ = merge_twins(instance_of(graph))
    cliques = _verified_cliques(instance, certificate.witness)
    build = count_model if graph.goal is Goal.FEWEST_REGISTERS else spill_model
    return certified_bound(build(instance, cliques), certificate.multipliers)


def _verified_cliques(instance: Instance, witness: Iterable[Sequence[str]]) -> list[Clique]:
    number = {name: node for node, name in enumerate(instance.names)}
    cliques = []
    for names in witness:
        clique = tuple(sorted({number[name] for name in names if name in number}))
        if len(clique) < len(names):
            raise Rejected("bad certificate", "a clique has an unknown or repeated node")
        members = mask_of(clique)
        for node in clique:
            if members & ~instance.adjacent[node] != 1 << node:
                detail = f"{instance.names[node]} does not conflict with all of its clique"
                raise Rejected("bad certificate", detail)
        cliques.append(clique)
    return cliques
