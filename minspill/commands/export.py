"""`minspill export`."""

from pathlib import Path
from typing import Any

import click

import minspill
from minspill.commands import _options as shared
from minspill.exit_code import ExitCode
from minspill.solver.budget import OutOfTime
from minspill.verbs.export import FORMS
from minspill.verbs.write import refuse_overwriting, save


@click.command("export")
@click.argument("source", type=shared.PATH, metavar="INPUT")
@click.option(
    "--as",
    "form",
    type=click.Choice(FORMS),
    required=True,
    help="The exact model (mps, lp, smt2), the conflict graph (col), or the problem (spill).",
)
@click.option(
    "--relaxed", is_flag=True, help="The small model that gives the lower bound, not the exact one."
)
@click.option("-o", "--output", type=shared.PATH, metavar="FILE", help="Write here, not to stdout.")
@shared.together(shared.registers, shared.problem, shared.target_options())
def command(source: Path, form: str, relaxed: bool, output: Path | None, **values: Any) -> None:
    """Write the model or the problem for another tool."""
    if output:
        refuse_overwriting(source, output)
    try:
        text = minspill.export(source, form, shared.options_from(values), relaxed=relaxed)
    except OutOfTime:
        click.echo("minspill: time ran out while the model was built; raise --time-limit", err=True)
        raise click.exceptions.Exit(ExitCode.OUT_OF_TIME) from None
    if output:
        save(output, text)
    else:
        click.echo(text, nl=False)
