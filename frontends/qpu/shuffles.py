"""A parallel move as instructions, two moves in each where the ports allow."""

from collections.abc import Iterator, Sequence

from minspill.frontends.qpu.code import Line, Reg
from minspill.frontends.qpu.machine import ACCUMULATORS
from minspill.frontends.qpu.spills import move
from minspill.ir.program.allocation import Move


def shuffle(moves: Sequence[Move]) -> Iterator[Line]:
    pending = {each.target: each.source for each in moves if each.target != each.source}
    while pending:
        ready = next((target for target in pending if target not in pending.values()), None)
        if ready is None:  # only cycles are left
            target, source = pending.popitem()
            yield from _swap(target, source)
            redirected = ((t, source if s == target else s) for t, s in pending.items())
            pending = {t: s for t, s in redirected if t != s}
            continue
        pairs = [(ready, pending.pop(ready))]
        for target, source in pending.items():
            fits = not (_clash(target, ready) or _clash(source, pairs[0][1]))
            if fits and target not in pending.values():
                pairs.append((target, pending.pop(target)))
                break
        yield _line(*pairs)


def _clash(one: str, other: str) -> bool:
    """Whether they are two registers of one file."""
    return one != other and one not in ACCUMULATORS and one[1] == other[1]


def _swap(one: str, other: str) -> list[Line]:
    if not _clash(one, other):
        return [_line((one, other), (other, one))]
    through = ACCUMULATORS[0]  # which ends as it began
    return [*_swap(one, through), *_swap(other, through), *_swap(one, through)]


def _line(*pairs: tuple[str, str]) -> Line:
    return Line(tuple(move(Reg(target), Reg(source)) for target, source in pairs))
