"""Registers for unsplittable values. Their conflicts form any graph, so first fit may fail."""

from collections import deque
from collections.abc import Sequence
from random import Random

from minspill.models.graph.instance import members_of

_EVICTIONS_EACH = 5
_MORE_EVICTIONS = 500


def housed(
    stays: Sequence[int], choices: Sequence[Sequence[int]], blocks: Sequence[int]
) -> list[int | None]:
    """A colour for each value, from its choices, best first. `stays` has a bit for each station.

    A value that finds no colour free turns out the rivals that have been turned out least often.
    """
    colours: list[int | None] = [None] * len(stays)
    tenants: list[set[int]] = [set() for _ in blocks]
    occupied = [0] * len(blocks)
    overlapping = [list(members_of(mask)) for mask in blocks]
    grievances = [1] * len(stays)
    chance, evictions_left = Random(0), _MORE_EVICTIONS + _EVICTIONS_EACH * len(stays)

    def rivals(value: int, colour: int) -> list[int]:
        stay = stays[value]
        return [each for c in overlapping[colour] for each in tenants[c] if stays[each] & stay]

    def move(value: int, colour: int) -> None:
        """In if it is out, and out if it is in."""
        tenants[colour] ^= {value}
        occupied[colour] ^= stays[value]
        colours[value] = colour if colours[value] is None else None

    waiting = deque(value for value, each in enumerate(choices) if each)
    while waiting:
        value = waiting.popleft()
        stay = stays[value]
        free = (c for c in choices[value] if not any(occupied[o] & stay for o in overlapping[c]))
        if (colour := next(free, None)) is None:
            if not evictions_left:
                continue
            evictions_left -= 1
            grievances[value] += 1
            colour = min(
                choices[value],
                key=lambda c: sum(grievances[each] for each in rivals(value, c)) + chance.random(),
            )
            for rival in sorted(rivals(value, colour)):
                move(rival, colours[rival] or 0)
                waiting.appendleft(rival)
        move(value, colour)
    return colours
