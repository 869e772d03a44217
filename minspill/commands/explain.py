"""`minspill explain`."""

from pathlib import Path
from typing import Any

import click

import minspill
from minspill.commands import _options as shared
from minspill.commands._running import finish, supervised
from minspill.exit_code import ExitCode
from minspill.terminal.diagnostics import explanations


@click.command("explain")
@shared.together(shared.inputs, shared.registers, shared.problem, shared.prove)
@shared.together(shared.batch, shared.as_json, shared.verbose, shared.target_options())
def command(inputs: tuple[Path, ...], as_json: bool, verbose: bool, **values: Any) -> None:
    """Say why it does not fit without spilling, and what to change."""
    with supervised(**shared.batch_from(values), encode=as_json) as control:
        report = minspill.explain(inputs, shared.options_from(values), control=control)
    answered = all(result.fits is not None for result in report)
    code = ExitCode.SUCCESS if answered else ExitCode.OUT_OF_TIME
    finish(report, explanations(report, verbose=verbose), code, as_json=as_json)
