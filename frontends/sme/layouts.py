"""Whether a tile's slot holds its rows or its columns one after another."""

from collections import Counter
from collections.abc import Iterable

from minspill.frontends.sme.flow import Body
from minspill.frontends.sme.ops import TileOp


def transposed_values(body: Body, ops: Iterable[TileOp]) -> set[str]:
    """The values whose slots hold columns, because most ops on their slices work on columns.

    Values that are made from one another may share a slot, so they are laid out alike.
    """
    families: dict[str, list[str]] = {}

    def join(one: str, other: str) -> None:
        small, large = sorted((families.setdefault(n, [n]) for n in (one, other)), key=len)
        if small is not large:
            large += small
            families.update(dict.fromkeys(small, large))

    for jumps in body.jumps.values():
        for jump in jumps:
            for parameter, argument in zip(jump.target.arguments, jump.arguments, strict=True):
                join(parameter.name, argument)
    ballots = []
    for op in ops:
        names = [name for name in (op.source, op.result) if name]
        join(names[0], names[-1])
        if op.touches_slices:
            ballots.append((names[0], 1 if op.vertical else -1))
    votes: Counter[str] = Counter()
    for name, vote in ballots:
        votes[families[name][0]] += vote
    return {name for name, family in families.items() if votes[family[0]] > 0}
