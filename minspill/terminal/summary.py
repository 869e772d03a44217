"""What `solve` found: what is spilled, where, at what cost, and how sure that is."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from minspill.results import Report, Result
from minspill.terminal.diagnostics import explanation
from minspill.terminal.text import (
    MOST_IN_DETAIL,
    coloured,
    counted,
    duration,
    listed,
    number,
    plain,
    table,
    wrapped,
)

_MOST_ROWS = 25
_MOST_NOTES = 10
_MOST_NAMES = 24
_PROOFS = {
    "certificate": "a certificate, which `minspill check` verifies with no solver",
    "z3": "z3",
    "solver": "the solver's search; `--prove z3` asks for a second opinion",
}


def summary(report: Report[Result], *, verbose: bool) -> Iterator[str]:
    results = report.results
    if verbose or len(results) <= MOST_IN_DETAIL:
        for position, result in enumerate(results):
            yield from [""] if position else []
            yield from detail(result, verbose=verbose)
    else:
        yield from _overview(results)
        for result in results:
            if result.status == "infeasible":
                yield from ["", *explanation(result)]
    if len(results) > 1:
        yield from ["", totals(results)]


def detail(result: Result, *, verbose: bool) -> Iterator[str]:
    size = f", {counted(result.instructions, 'instruction')}" if result.instructions else ""
    cost = "" if result.cost is None else f", cost {result.cost:,}"
    name = click.style(plain(result.name), bold=True)
    aside = f"{plain(result.input)}{size}, {result.seconds:.2f} s"
    yield f"{name}: {coloured(result.status)}{cost}  ({aside})"
    yield f"  {certainty(result)}"
    if result.status == "infeasible":
        yield from explanation(result, verbose=verbose)
    elif result.cost is not None:
        yield from _allocation(result, verbose)
    if verbose:
        for assumption in result.assumptions:
            yield from wrapped(f"assumes: {assumption}")


def certainty(result: Result) -> str:
    if result.status == "infeasible":
        counted = result.proof == "certificate" and result.certificate is None
        return f"proved by {'counting' if counted else _PROOFS[result.proof]}"
    if result.status == "optimal":
        return f"nothing cheaper exists: proved by {_PROOFS[result.proof]}"
    bound = result.lower_bound
    known = "there is no lower bound" if bound is None else f"nothing costs less than {bound:,}"
    if result.cost is None:
        return f"stopped with no allocation; {known}"
    gap = "" if bound is None else f", so it is at most {result.cost - bound:,} too dear"
    return f"not proved optimal: {known}{gap}"


def _allocation(result: Result, verbose: bool) -> Iterator[str]:
    limit = None if verbose else _MOST_NAMES
    if result.spilled:
        yield from listed(f"spilled ({len(result.spilled):,})", result.spilled, limit)
    else:
        yield "  nothing is spilled"
    if figures := [f"{name} {value:,}" for name, value in result.figures.items() if value]:
        yield from wrapped(", ".join(figures).replace("_", " "))
    notes = result.notes if verbose else result.notes[:_MOST_NOTES]
    for note in notes:
        yield plain(f"  {note.location}: {note.text}" if note.location else f"  {note.text}")
    if len(notes) < len(result.notes):
        yield f"  ... and {len(result.notes) - len(notes):,} more; -v shows them"
    if result.assignment and (verbose or len(result.assignment) <= _MOST_NAMES):
        places = [f"{name}={place}" for name, place in result.assignment.items()]
        yield from listed("in one place throughout", places, None)


def _overview(results: Sequence[Result]) -> Iterator[str]:
    """All that are unproved, and the dearest of the rest, in the order of the input."""
    ranked = sorted(
        range(len(results)), key=lambda n: (results[n].status == "optimal", -(results[n].cost or 0))
    )
    shown = [results[position] for position in sorted(ranked[:_MOST_ROWS])]
    header = ["name", "size", "status", "cost", "bound", "spilled", "proof", "seconds", "input"]
    yield from table(header, map(_row, shown))
    if hidden := [results[position] for position in ranked[_MOST_ROWS:]]:
        free = sum(result.status == "optimal" and not result.cost for result in hidden)
        yield f"... and {len(hidden):,} more, {free:,} of them at no cost; -v shows all"


def _row(result: Result) -> list[str]:
    return [
        result.name,
        number(result.instructions or None),
        result.status,
        number(result.cost),
        number(result.lower_bound),
        number(None if result.cost is None else len(result.spilled)),
        result.proof,
        duration(result.seconds),
        result.input,
    ]


def totals(results: Sequence[Result]) -> str:
    statuses = Counter(result.status for result in results)
    proofs = Counter(result.proof for result in results if result.status == "optimal")
    how = ", ".join(f"{count:,} by {proof}" for proof, count in sorted(proofs.items()))
    parts = [
        f"{statuses[status]:,} {coloured(status)}" + (f" ({how})" if status == "optimal" else "")
        for status in ("optimal", "feasible", "infeasible", "unknown")
        if statuses[status]
    ]
    cost = sum(result.cost or 0 for result in results)
    spilling = sum(bool(result.spilled) for result in results)
    return f"{len(results):,} problems: {', '.join(parts)}; {spilling:,} spill; total cost {cost:,}"
