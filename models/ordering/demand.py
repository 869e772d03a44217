"""The relaxation that forgets the order: some values are live at an operation in every order.
Certificates rest on it. It is exact when the order is kept."""

from minspill.ir.ordering.problem import Ordering
from minspill.models.linear import Model
from minspill.models.ordering.dependences import Dependences, members

VERSION = "demand/1"


def demands(graph: Dependences) -> list[int]:
    """For each type, a number of buffers that every order needs."""
    read_later = [0] * graph.count  # by something that must follow the operation
    for operation in reversed(range(graph.count)):
        for earlier in members(graph.after[operation]):
            read_later[earlier] |= read_later[operation] | graph.reads[operation]
    least = [0] * len(graph.elements)
    for operation, ancestors in enumerate(graph.ancestors):
        kept = graph.reads[operation] & ~graph.overwrites[operation]
        held = ancestors & read_later[operation] | kept | 1 << operation
        for element, values in enumerate(graph.of_type):
            together = max(
                (held & values).bit_count(), (graph.reads[operation] & values).bit_count()
            )
            least[element] = max(least[element], together)
    return least


def demand_model(problem: Ordering) -> Model:
    """Its variables are the numbers of buffers, one for each type."""
    graph, model = Dependences(problem), Model()
    for element, values, least in zip(graph.elements, graph.of_type, demands(graph), strict=True):
        buffers = model.variable(element.size, values.bit_count())
        model.at_least(("demand", *element), [(buffers, 1)], least)
    return model
