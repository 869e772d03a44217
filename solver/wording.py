"""Phrases that the explanations of all kinds share."""

from collections.abc import Sequence

from minspill.solver.kind import Repair

_LISTED = 8


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"; a long list is cut short."""
    if len(names) > _LISTED + 1:
        names = [*names[:_LISTED], f"{len(names) - _LISTED} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def repair(action: str, subjects: Sequence[str], advice: str, *, smallest: bool) -> Repair:
    caveat = "" if smallest else " (fewer may do)"
    return Repair(action, tuple(subjects), advice + caveat)
