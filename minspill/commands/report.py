"""`minspill report`."""

from pathlib import Path
from typing import Any

import click

import minspill
from minspill.commands import _options as shared
from minspill.commands._running import code_for, finish, supervised
from minspill.terminal.text import counted, plain


@click.command("report")
@shared.inputs
@click.option(
    "-o", "--output", type=shared.PATH, required=True, metavar="FILE.html", help="Write here."
)
@click.option(
    "--sweep",
    type=shared.counts,
    metavar="N..M",
    help="Chart the cost at each of these numbers of registers, not at a few chosen ones.",
)
@click.option("--no-sweep", is_flag=True, help="Leave that chart out.")
@shared.together(shared.registers, shared.problem, shared.method, shared.prove)
@shared.together(shared.jobs, shared.cluster, shared.as_json, shared.target_options())
def command(
    inputs: tuple[Path, ...],
    output: Path,
    sweep: int | range | None,
    no_sweep: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Draw the answer on one page that needs no network."""
    counts = () if no_sweep else [sweep] if isinstance(sweep, int) else sweep
    options = shared.options_from(values)
    with supervised(**shared.batch_from(values), encode=as_json) as control:
        report = minspill.report(inputs, options, output=output, counts=counts, control=control)
    lines = [plain(f"{output}: {counted(len(report), 'problem')}")] if report.results else []
    finish(report, lines, code_for(report), as_json=as_json)
