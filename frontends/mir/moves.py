"""Turning moves that happen at once into instructions that run in turn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from minspill.frontends.mir import riscv
from minspill.frontends.mir.statement import Reg, Statement


class Copy(NamedTuple):
    target: str
    source: str
    register_class: str

    def statement(self) -> Statement:
        result = free_register(self.target, self.register_class, writes=True)
        return Statement("COPY", (result, free_register(self.source, self.register_class)), 1)


# Makes a copy through memory: the store of its source, and the load of its target.
Detour = Callable[[Copy], tuple[Statement, Statement]]


def free_register(register: str, register_class: str, writes: bool = False) -> Reg:
    """An operand that later passes may rename, as they may those that LLVM allocates."""
    return Reg(riscv.spelled(register, register_class), ("renamable",), writes)


def in_turn(copies: Sequence[Copy], spare: Sequence[str], detour: Detour) -> list[Statement]:
    """Code for parallel copies, which may overwrite the `spare` registers.

    A cycle goes through a spare register. Without one, integers are swapped in place and floats
    take the detour.
    """
    pending = {copy.target: copy for copy in copies if copy.target != copy.source}
    code = []
    while ready := _unread(pending):
        code.append(pending.pop(ready.target).statement())
        if ready.source in pending:  # the new copy frees the source, which may open a cycle
            for copy in [each for each in pending.values() if each.source == ready.source]:
                pending[copy.target] = copy._replace(source=ready.target)
    while pending:
        cycle = [pending.pop(next(iter(pending)))]
        while cycle[-1].source in pending:
            cycle.append(pending.pop(cycle[-1].source))
        code += _rotate(cycle, spare, detour)
    return code


def _unread(pending: dict[str, Copy]) -> Copy | None:
    sources = {copy.source for copy in pending.values()}
    return next((copy for copy in pending.values() if copy.target not in sources), None)


def _rotate(cycle: list[Copy], spare: Sequence[str], detour: Detour) -> list[Statement]:
    """Each copy's source is the next one's target."""
    *chain, last = cycle
    if scratch := next((each for each in spare if each in riscv.FILES[last.register_class]), None):
        copies = [last._replace(target=scratch), *chain, last._replace(source=scratch)]
        return [copy.statement() for copy in copies]
    if last.register_class == "gpr":
        return [each for copy in chain for each in _swap(copy.target, copy.source)]
    away, back = detour(last)
    return [away, *(copy.statement() for copy in chain), back]


def _swap(one: str, other: str) -> list[Statement]:
    inputs = (free_register(one, "gpr"), free_register(other, "gpr"))
    return [
        Statement("XOR", (free_register(result, "gpr", writes=True), *inputs), 1)
        for result in (one, other, one)
    ]
