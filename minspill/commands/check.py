"""`minspill check`."""

from pathlib import Path
from typing import Any

import click

import minspill
from minspill.commands import _options as shared
from minspill.commands._running import finish, supervised
from minspill.exit_code import ExitCode
from minspill.terminal.verification import verdicts


@click.command("check")
@shared.inputs
@click.argument("saved", type=shared.PATH, metavar="RESULT.json")
@click.option("--strict", is_flag=True, help="Also fail if a claim could not be verified.")
@shared.together(shared.function, shared.prove, shared.time_limit)
@shared.together(
    shared.jobs, shared.cluster, shared.as_json, shared.verbose, shared.target_options()
)
def command(
    inputs: tuple[Path, ...],
    saved: Path,
    strict: bool,
    as_json: bool,
    verbose: bool,
    **values: Any,
) -> None:
    """Re-verify a saved --json result, without OR-Tools.

    The result carries the options that it was solved with.
    """
    asked = shared.options_from(values)
    with supervised(**shared.batch_from(values)) as control:
        report = minspill.check(
            inputs,
            saved,
            function=asked.function,
            prove=asked.prove,
            time_limit=asked.time_limit,
            settings=asked.settings,
            control=control,
        )
    faulty = any(each.faults or (strict and each.unverified) for each in report)
    code = ExitCode.REFUTED if faulty else ExitCode.SUCCESS
    finish(report, verdicts(report, verbose=verbose), code, as_json=as_json)
