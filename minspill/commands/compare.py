"""`minspill compare`."""

from pathlib import Path
from typing import Any

import click

import minspill
from minspill.commands import _options as shared
from minspill.commands._running import code_for, finish, supervised
from minspill.terminal.comparison import comparison, csv_lines


@click.command("compare")
@shared.inputs
@click.option(
    "--answer",
    type=shared.PATH,
    metavar="FILE",
    help="Also score your own spill list, value-to-register map or full allocation.",
)
@shared.together(shared.registers, shared.problem, shared.method, shared.prove)
@shared.together(
    shared.batch, shared.as_json, shared.as_csv, shared.verbose, shared.target_options()
)
def command(
    inputs: tuple[Path, ...],
    answer: Path | None,
    as_json: bool,
    as_csv: bool,
    verbose: bool,
    **values: Any,
) -> None:
    """Set the optimum beside heuristics and real allocators."""
    shared.require_one_format(as_json, as_csv)
    options = shared.options_from(values)
    with supervised(**shared.batch_from(values), encode=as_json) as control:
        report = minspill.compare(inputs, options, answer=answer, control=control)
    lines = csv_lines(report) if as_csv else comparison(report, verbose=verbose)
    finish(report, lines, code_for(report), as_json=as_json)
