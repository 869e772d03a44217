"""Minimal conflicts and smallest repairs, for any kind of problem."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from minspill.ir.errors import InternalError
from minspill.models.linear import Model, Tag
from minspill.solver import smt
from minspill.solver.budget import Budget, OutOfTime

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True)
class Needed(Generic[T]):
    members: tuple[T, ...]
    minimal: bool  # otherwise time ran out before each was shown to be needed


def shrink(members: Sequence[T], suffice: Callable[[list[T]], Sequence[T] | None]) -> Needed[T]:
    """Drop members, last first, while the rest still suffice for whatever all of them do.

    `suffice` answers None, or the members that it found enough. It may raise `OutOfTime`.
    Runs that can go are dropped in growing strides, so few needed members take few calls.
    """
    untried, stride = list(members), 1
    needed: list[T] = []
    while untried:
        rest = untried[:-stride]
        try:
            enough = suffice(rest + needed)
        except OutOfTime:
            return Needed((*untried, *needed), minimal=False)
        if enough is not None:
            kept = set(enough)
            untried, stride = [member for member in rest if member in kept], stride * 2
        elif min(stride, len(untried)) > 1:
            stride = min(stride, len(untried)) // 2
        else:
            needed.insert(0, untried.pop())
    return Needed(tuple(needed), minimal=True)


def minimal_conflict(
    model: Model, group_of: Callable[[Tag], T | None], budget: Budget
) -> Needed[T] | None:
    """Groups of rows that cannot hold together; None if all can. Raises `OutOfTime`.

    Rows of no group always hold. Count first: over-full points are slow for a SAT solver.
    """
    decider = smt.Decider(model, budget, group_of)

    def refuted(groups: Sequence[T]) -> Sequence[T] | None:
        verdict = decider.decide(groups)
        if verdict.satisfiable is None:
            raise OutOfTime
        return None if verdict.satisfiable else verdict.core

    core = refuted(decider.groups)
    if core is None:
        return None
    conflict = shrink(core, refuted)
    # z3 has returned cores that were too small, so this one is decided again without assumptions.
    blamed = {None, *conflict.members}
    rows = [row for row in model.rows if group_of(row.tag) in blamed]
    again = smt.decide(replace(model, rows=rows), budget).satisfiable
    if again:
        raise InternalError("z3 blamed rules that can hold together")
    return conflict if again is not None else Needed(decider.groups, minimal=False)


def least_enough(
    enough: Callable[[int], bool | None], low: int, high: int
) -> tuple[int, bool] | None:
    """The least number from `low` to `high` that is enough, and whether one less is surely not.

    `enough` is monotone, false below `low`, and may answer None for "not known".
    """
    sure, stride = True, 1
    best = None
    while low <= high:
        trial = min(low + stride - 1, high) if best is None else (low + high) // 2
        answer = enough(trial)
        if answer:
            best, high = trial, trial - 1
        else:
            low, stride, sure = trial + 1, stride * 2, answer is not None
    return None if best is None else (best, sure)
