"""What holds on every path into a block: equal names, recomputable names, legal shapes."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple, TypeVar

from minspill.ir.program.function import Block, Function, Instruction
from minspill.ir.program.liveness import Liveness, passed_on

T = TypeVar("T")


class Content(NamedTuple):
    identity: Hashable  # the same for names that are equal
    recipe: str | None


_UNREAD = Content(None, None)  # of a copy whose result is dead


def entry_contents(function: Function, live: Liveness) -> dict[str, dict[str, Content]]:
    """For each block, the contents of the live names that are copied or recomputable."""
    tracked: set[str] = set()
    for block in function.blocks:
        tracked.update(block.parameters, *(edge.arguments for edge in block.edges))
        for instruction in block.instructions:
            if instruction.recipe or instruction.copy:
                tracked.update(operand.value for operand in instruction.operands)
    wanted = {name: sorted(names & tracked) for name, names in live.live_in.items()}

    def leave(block: Block, entering: dict[str, Content]) -> Iterator[dict[str, Content]]:
        contents = dict(entering)
        for position, instruction in enumerate(block.instructions):
            if instruction.spoils:
                for name, content in contents.items():
                    if content.recipe in instruction.spoils:
                        contents[name] = Content(content.identity, None)
            for operand in instruction.operands:
                if operand.writes and operand.value in tracked:
                    key = instruction.recipe.key if instruction.recipe else None
                    contents[operand.value] = (
                        contents.get(instruction.operands[1].value, _UNREAD)
                        if function.shares(instruction)
                        else Content((position, operand.value), key)
                    )
        for edge in block.edges:
            passed = passed_on(function, edge)
            yield {name: contents[passed.get(name, name)] for name in wanted[edge.target]}

    def meet(one: dict[str, Content], other: dict[str, Content]) -> dict[str, Content]:
        leaders: dict[Hashable, str] = {}
        met = {}
        for name, (identity, recipe) in one.items():
            theirs = other[name]
            key = (identity, theirs.identity) if function.value_named[name].splittable else name
            recipe = recipe if recipe == theirs.recipe else None
            met[name] = Content(leaders.setdefault(key, name), recipe)
        return met

    return _forward(function, {}, leave, meet)


def entry_shapes(function: Function) -> dict[str, frozenset[str]]:
    """For each block, the run-time shapes that may not be configured as it starts."""

    def leave(block: Block, illegal: frozenset[str]) -> Iterator[frozenset[str]]:
        for instruction in block.instructions:
            illegal = illegal_after(instruction, illegal)
        return (illegal for _ in block.edges)

    return _forward(function, frozenset(function.runtime_shapes), leave, frozenset.union)


def illegal_after(instruction: Instruction, illegal: frozenset[str]) -> frozenset[str]:
    if instruction.forgets or instruction.allows:
        return illegal.union(instruction.forgets).difference(instruction.allows)
    return illegal


def _forward(
    function: Function,
    start: T,
    leave: Callable[[Block, T], Iterator[T]],
    meet: Callable[[T, T], T],
) -> dict[str, T]:
    order = function.reverse_postorder()
    facts = {order[0].name: start}
    pending = {order[0].name}
    while pending:
        for block in order:
            if block.name not in pending:
                continue
            pending.remove(block.name)
            for edge, leaving in zip(block.edges, leave(block, facts[block.name]), strict=True):
                met = meet(leaving, facts.get(edge.target, leaving))
                if met != facts.get(edge.target):
                    facts[edge.target] = met
                    pending.add(edge.target)
    return facts
