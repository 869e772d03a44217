"""Conflicts and repairs, laid out as a compiler lays out an error."""

from collections.abc import Iterator, Sequence

import click

from minspill.ir.errors import Location
from minspill.results import Report, Result
from minspill.solver.kind import Note
from minspill.terminal.excerpts import Excerpts
from minspill.terminal.text import listed, plain

_MOST_NOTES = 40


def explanations(report: Report[Result], *, verbose: bool) -> Iterator[str]:
    """Every problem that needs explaining in full, and a line for each that does not."""
    fitting = [result for result in report if result.fits and not result.conflict]
    brief = len(fitting) > 8 and not verbose
    for result in report:
        if result.conflict or result.fits is False:
            yield from explanation(
                result, severity="note" if result.fits else "error", verbose=verbose
            )
            yield ""
        elif result.fits is None:
            yield plain(f"{result.input}: {result.name}: time ran out before it was known to fit")
        elif not brief:
            yield plain(f"{result.input}: {result.name} fits without spilling")
    if brief:
        yield f"{len(fitting):,} of {len(report):,} fit without spilling; -v lists them"


def explanation(result: Result, *, severity: str = "error", verbose: bool = False) -> Iterator[str]:
    conflict = result.conflict
    if conflict is None:
        message = f"{result.name} does not fit; time ran out before the cause was found"
        yield from diagnostic(Location(result.input), severity, message)
    else:
        located = (note.location for note in conflict.notes if note.location)
        where = next(located, Location(result.input))
        notes = conflict.notes if verbose else conflict.notes[:_MOST_NOTES]
        yield from diagnostic(where, severity, f"in {result.name}: {conflict.message}", notes)
        if len(notes) < len(conflict.notes):
            yield f"  ... and {len(conflict.notes) - len(notes):,} more notes; -v shows them"
        if conflict.values:
            label = "minimal conflict" if conflict.minimal else "conflict (perhaps not minimal)"
            yield from listed(label, conflict.values, None)
    for repair in result.repairs or ():
        yield f"  {click.style('help:', fg='cyan', bold=True)} {plain(repair.message)}"


def diagnostic(
    location: Location, severity: str, message: str, notes: Sequence[Note] = ()
) -> Iterator[str]:
    """A headline, then each source line that the notes point at, with its notes beneath it."""
    label = click.style(f"{severity}:", fg="red" if severity == "error" else "magenta", bold=True)
    yield f"{plain(location)}: {label} {plain(message)}"
    by_place: dict[Location, list[str]] = {}
    for note in notes:
        if note.location and note.location.line:
            by_place.setdefault(note.location, []).append(note.text)
    files = list(dict.fromkeys([location.file, *(place.file for place in by_place)]))
    gutter = max((len(str(place.line)) for place in by_place), default=0) + 2
    file, excerpts = location.file, Excerpts()
    for place in sorted(by_place, key=lambda place: (files.index(place.file), place.line)):
        if place.file != file:
            file = place.file
            yield f"{'':{gutter}}--> {plain(place)}"
        yield f"{place.line:{gutter}} | {excerpts.line(place)}".rstrip()
        for text in by_place[place]:
            yield f"{'':{gutter}} | {click.style('^ ' + plain(text), fg='cyan')}"
    for note in notes:
        if note.location not in by_place:
            yield f"  note: {plain(note.text)}"
