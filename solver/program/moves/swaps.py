"""Exchanging two registers over the region where that saves most, found as a minimum cut."""

from collections import deque
from collections.abc import Set
from dataclasses import dataclass, field

from minspill.solver.budget import Budget
from minspill.solver.program.moves.pieces import RIGID, Link, Piece


def swap_regions(links: list[Link], usable: Set[str], budget: Budget, *, sideways: bool) -> bool:
    """Try to save each move from either end, heaviest first. False if nothing changed.

    With `sideways`, a move may also be traded for others of equal weight, which may be saved later.
    """
    changed = False
    hopeless: set[tuple[Link, Piece]] = set()
    for link in sorted((each for each in links if each.is_move), key=lambda each: -each.weight):
        for near, far in ((link.source, link.target), (link.target, link.source)):
            if (
                link.is_move
                and {near.register, far.register} <= usable
                and far.register in near.allowed
                and (link, near) not in hopeless
                and budget.remaining
            ):
                swap = _Swap(near.register, far.register)
                if swap.make_from(near, bonus=int(sideways)):
                    changed = True
                else:
                    hopeless.update(swap.credited.items())
    return changed


@dataclass(eq=False, slots=True)
class _Chain:
    """A Kempe chain: overlapping pieces in the two registers, which can only swap together."""

    pieces: list[Piece]
    excess: int = 0  # what swapping it would save, less the flow that has left it
    explored: bool = False
    room: dict["_Chain", int] = field(default_factory=dict)  # residual capacity, by neighbour


class _Swap:
    """A link within one register costs its weight if the region's border cuts it. A move between
    the two registers is saved if just one of its ends swaps, which a cut cannot express. So the end
    that is found first is credited with the weight, and the other is charged it. The true saving
    is then never less than the cut's.

    The network is built as the flow reaches it, since most attempts fail within a few pieces.
    """

    def __init__(self, one: str, other: str) -> None:
        self.opposite = {one: other, other: one}
        self.chains: dict[Piece, _Chain] = {}
        self.credited: dict[Link, Piece] = {}
        self.sources: deque[_Chain] = deque()
        self.region: dict[_Chain, None] = {}

    def make_from(self, start: Piece, bonus: int) -> bool:
        """Swap a region that saves something, counting a bonus for `start`, if one is found."""
        chain = self._chain(start)
        chain.excess += bonus
        self._explore(chain)
        while self.sources:
            source = self.sources.popleft()
            while source.excess > 0 and source not in self.region:
                self._drain(source)
        for chain in self.region:
            for piece in chain.pieces:
                piece.put_in(self.opposite[piece.register])
        return bool(self.region)

    def _chain(self, piece: Piece) -> _Chain:
        chain = self.chains.get(piece)
        if chain is None:
            chain = self.chains[piece] = _Chain([piece])
            for member in chain.pieces:
                opposite = self.opposite[member.register]
                if opposite not in member.allowed:  # a sink that no flow fills or passes
                    chain.excess, chain.explored = -RIGID, True
                for other in member.rivals_in(opposite):
                    if other not in self.chains:
                        self.chains[other] = chain
                        chain.pieces.append(other)
        return chain

    def _explore(self, chain: _Chain) -> None:
        if chain.explored:
            return
        chain.explored = True
        for piece in chain.pieces:
            for link in piece.links:
                far = link.target if link.source is piece else link.source
                if far.register not in self.opposite or (neighbour := self._chain(far)) is chain:
                    continue
                if far.register == piece.register:
                    chain.room[neighbour] = chain.room.get(neighbour, 0) + link.weight
                elif link not in self.credited:
                    self.credited[link] = piece
                    chain.excess += link.weight
                    neighbour.excess -= link.weight
        if chain.excess > 0:
            self.sources.append(chain)

    def _drain(self, source: _Chain) -> None:
        """Send flow along one shortest path. If there is none, all that was reached swaps."""
        came_from = {source: source}
        queue = [source]
        for chain in queue:
            self._explore(chain)
            if chain.excess < 0:
                _send(source, chain, came_from)
                return
            for neighbour, capacity in chain.room.items():
                if capacity and neighbour not in came_from and neighbour not in self.region:
                    came_from[neighbour] = chain
                    queue.append(neighbour)
        self.region.update(dict.fromkeys(queue))


def _send(source: _Chain, sink: _Chain, came_from: dict[_Chain, _Chain]) -> None:
    path = []
    chain = sink
    while chain is not source:
        path.append((came_from[chain], chain))
        chain = came_from[chain]
    amount = min(source.excess, -sink.excess, *(near.room[far] for near, far in path))
    source.excess -= amount
    sink.excess += amount
    for near, far in path:
        near.room[far] -= amount
        far.room[near] = far.room.get(near, 0) + amount
