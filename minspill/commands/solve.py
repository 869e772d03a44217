"""`minspill solve`."""

from pathlib import Path
from typing import Any

import click

import minspill
from minspill.commands import _options as shared
from minspill.commands._running import code_for, finish, supervised
from minspill.terminal import comparison, summary, sweep


@click.command("solve")
@shared.inputs
@click.option(
    "-o", "--output", type=shared.PATH, metavar="FILE", help="Write the input back, allocated."
)
@shared.together(shared.register_counts, shared.problem, shared.method, shared.prove)
@shared.together(
    shared.batch, shared.as_json, shared.as_csv, shared.verbose, shared.target_options()
)
def command(
    inputs: tuple[Path, ...],
    output: Path | None,
    as_json: bool,
    as_csv: bool,
    verbose: bool,
    **values: Any,
) -> None:
    """Find the best allocation, and prove it.

    Each INPUT is a file, or a directory to search for them.
    """
    shared.require_one_format(as_json, as_csv)
    counts = values.pop("registers") if isinstance(values["registers"], range) else None
    if counts and output:
        raise click.UsageError("-o needs one number of registers, not a range")
    options = shared.options_from(values)
    with supervised(**shared.batch_from(values), encode=as_json) as control:
        if counts:
            report = minspill.sweep(inputs, counts, options, control=control)
        else:
            report = minspill.solve(inputs, options, output=output, control=control)
    lines = (sweep.curves if counts else summary.summary)(report, verbose=verbose)
    # That too few registers do not suffice is part of a sweep's answer.
    decisive = (each for each in report if not counts or each.options.registers == counts[-1])
    finish(
        report,
        comparison.csv_lines(report) if as_csv else lines,
        code_for(decisive),
        as_json=as_json,
    )
