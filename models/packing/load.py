"""The relaxation that forgets offsets: what is live together must fit. Certificates rest on it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from minspill.ir.packing.cost import eviction_price
from minspill.ir.packing.problem import Packing, round_up
from minspill.models.linear import Model, Tag
from minspill.models.packing.occupancy import (
    Piece,
    clique_members,
    cliques,
    horizon,
    pieces_of,
    sweep,
)

VERSION = "load/1"
_MAX_TERMS = 200_000  # beyond this, only a sample of the times has a row


class Need(NamedTuple):
    """A reason why the height is at least so many bytes."""

    height: int
    tag: Tag  # ("load", time) or ("top", buffer)


def greatest_need(problem: Packing) -> Need:
    return max(_needs(problem), key=lambda need: need.height, default=Need(0, ("empty",)))


def _needs(problem: Packing) -> Iterator[Need]:
    yield from _loads(problem, pieces_of(problem))
    for number, buffer in enumerate(problem.buffers):
        yield Need((buffer.offset or 0) + problem.extent(buffer), ("top", number))


def _loads(problem: Packing, pieces: Sequence[Piece]) -> Iterator[Need]:
    """Where all pieces start on a grid, each but the topmost also takes the rest of its cell."""
    grid = math.gcd(*(math.gcd(problem.buffers[p.buffer].alignment, p.start) for p in pieces))
    load = 0
    paddings: Counter[int] = Counter()
    for piece, starts, maximal in sweep(pieces):
        sign, padding = (1 if starts else -1), -piece.length % grid
        load += sign * round_up(piece.length, grid)
        paddings[padding] += sign
        if not paddings[padding]:
            del paddings[padding]
        if maximal:
            yield Need(load - max(paddings), ("load", piece.lower))


def load_model(problem: Packing) -> Model:
    """Its variables are the height, or else one for each buffer that says it is evicted."""
    model = Model()
    if problem.evicts:
        for buffer in problem.buffers:
            model.variable(eviction_price(problem, buffer))
        enough_is_evicted(model, problem, range(len(problem.buffers)))
    else:
        height = model.variable(1, horizon(replace(problem, capacity=None)))
        need = greatest_need(problem)
        model.at_least(need.tag, [(height, 1)], need.height)
    return model


def enough_is_evicted(model: Model, problem: Packing, evicted: Sequence[int]) -> None:
    """What stays at any time is within the capacity."""
    capacity, pieces = horizon(problem), pieces_of(problem)
    for number, buffer in enumerate(problem.buffers):
        if (buffer.offset or 0) + problem.extent(buffer) > capacity:
            model.at_least(("top", number), [(evicted[number], 1)], 1)
    stride = 1 + clique_members(pieces) // _MAX_TERMS
    for time, live in islice(cliques(pieces), 0, None, stride):
        excess = sum(piece.length for piece in live) - capacity
        if excess > 0:  # one eviction cannot count for more than the whole excess
            freed = [(evicted[piece.buffer], min(piece.length, excess)) for piece in live]
            model.at_least(("load", time), freed, excess)
