"""The exact model: which operations are done after each step, and which values hold a buffer."""

from collections.abc import Callable

from minspill.ir.ordering.problem import Ordering
from minspill.models.linear import Model, Term
from minspill.models.ordering.demand import demand_model
from minspill.models.ordering.dependences import Dependences, members


def exact_model(problem: Ordering, require_time: Callable[[], None]) -> Model:
    graph, model = Dependences(problem), demand_model(problem)
    before: list[int] = []
    for step in range(graph.count):
        require_time()
        done = [model.variable() for _ in range(graph.count)]
        _one_more_is_done(model, step, before, done)
        _operands_come_first(model, graph, step, before, done)
        _live_values_hold_buffers(model, graph, step, before, done)
        before = done
    return model


def _was_done(before: list[int], operation: int) -> list[Term]:
    return [(before[operation], 1)] if before else []


def _one_more_is_done(model: Model, step: int, before: list[int], done: list[int]) -> None:
    model.at_least(("progress", step), [(flag, 1) for flag in done], step + 1)
    model.at_most(("one-a-step", step), [(flag, 1) for flag in done], step + 1)
    for operation, flag in enumerate(before):
        model.at_least(("stays-done", operation, step), [(done[operation], 1), (flag, -1)], 0)


def _operands_come_first(
    model: Model, graph: Dependences, step: int, before: list[int], done: list[int]
) -> None:
    for operation, after in enumerate(graph.after):
        for earlier in members(after):
            terms = [*_was_done(before, earlier), (done[operation], -1)]
            model.at_least(("after", operation, earlier, step), terms, 0)


def _live_values_hold_buffers(
    model: Model, graph: Dependences, step: int, before: list[int], done: list[int]
) -> None:
    """From the step that writes it to its last read, which is spared if it may overwrite it."""
    for element, values in enumerate(graph.of_type):
        holders = []
        for value in members(values):
            holds = model.variable()
            holders.append((holds, -1))
            for user in (value, *members(graph.readers[value])):
                in_place = graph.overwrites[user] >> value & 1
                over = _was_done(done if in_place else before, user)
                terms = [(holds, 1), (done[value], -1), *over]
                model.at_least(("holds", value, user, step), terms, 0)
        model.at_least(("buffers", element, step), [(element, 1), *holders], 0)
