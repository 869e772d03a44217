"""Paths whose instructions need more registers, over all their shapes, than a configuration has.

Each must reconfigure somewhere. The counts imply that, but their linear relaxation does not.
"""

from collections import Counter, deque
from collections.abc import Collection, Hashable, Iterator
from itertools import islice

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow

_MOST_STEPS = 400  # explored from each start
_MOST_PATHS = 6  # kept from each start


def crowded_paths(
    flow: Flow, needs: list[Counter[str]], room: int, gaps: Collection[Gap]
) -> list[frozenset[Gap]]:
    """Which of `gaps` lie on each of some short such paths. `needs` has each step's, by shape."""
    most: Counter[str] = Counter()
    for each in needs:
        most |= each
    if most.total() <= room:
        return []
    following: list[list[tuple[int, Gap]]] = [[] for _ in flow.steps]
    for number, step in enumerate(flow.steps):
        if step.position >= 0:
            following[number - 1].append((number, step.gap))
    for crossing in flow.crossings:
        following[crossing.source.exit].append((crossing.target.entry, crossing.gap))

    def paths_from(start: int) -> Iterator[frozenset[Gap]]:
        queue = deque([(start, needs[start], frozenset[Gap]())])
        seen: set[Hashable] = set()
        while queue and len(seen) < _MOST_STEPS:
            at, needed, passed = queue.popleft()
            if needed.total() > room:
                yield passed
                continue
            for step, gap in following[at]:
                more = needed | needs[step] if needs[step] else needed
                if (state := (step, at, frozenset(more.items()))) not in seen:
                    seen.add(state)
                    queue.append((step, more, passed | {gap} if gap in gaps else passed))

    starts = (step for step, each in enumerate(needs) if each)
    found = (path for start in starts for path in islice(paths_from(start), _MOST_PATHS))
    return list(dict.fromkeys(found))
