"""What surrounds every command's work: Ctrl-C, progress, printing and the exit code."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

from minspill.batch.runner import Control
from minspill.exit_code import ExitCode
from minspill.result_json import to_json
from minspill.results import Report, Result
from minspill.terminal.progress import Progress
from minspill.terminal.text import plain


@contextmanager
def supervised(
    *,
    jobs: int = 1,
    cluster: str | None = None,
    resume: Path | None = None,
    encode: bool = False,
    keep_answers: bool = False,
) -> Iterator[Control]:
    """The first Ctrl-C winds the work up with its best answers; a second does not wait for that."""
    stop = threading.Event()

    def on_interrupt(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        with Progress() as progress:
            yield Control(
                jobs=jobs,
                cluster=cluster,
                resume=resume,
                keep_going=True,
                interrupted=stop.is_set,
                progress=progress.update,
                keep_answers=keep_answers,
                encode=encode,
            )
    finally:
        signal.signal(signal.SIGINT, previous)


def finish(report: Report[Any], lines: Iterable[str], code: ExitCode, *, as_json: bool) -> NoReturn:
    """Print the report, as JSON or as these lines, and exit. Failures outrank `code`."""
    for warning in report.warnings:
        click.echo(plain(warning), err=True)
    if as_json:
        click.echo(to_json(report), nl=False)
    elif text := "\n".join(lines).rstrip():
        click.echo(text)
    for result in report:
        for text in result.warnings if isinstance(result, Result) else ():
            if not (report.interrupted and result.status == "unknown"):
                click.echo(plain(f"{result.input}: warning: {result.name}: {text}"), err=True)
    for failure in report.failures:
        click.echo(plain(failure), err=True)
    if resumed := sum(isinstance(result, Result) and result.resumed for result in report):
        click.echo(f"minspill: {resumed:,} of {len(report):,} results were resumed", err=True)
    if report.interrupted:
        click.echo("minspill: interrupted; these are the best answers so far", err=True)
        code = ExitCode.INTERRUPTED
    elif report.failures:
        internal = any(failure.internal for failure in report.failures)
        code = ExitCode.INTERNAL_ERROR if internal else ExitCode.BAD_INPUT
    elif not report.results:
        click.echo("minspill: the input has nothing to allocate", err=True)
    raise click.exceptions.Exit(code)


def code_for(results: Iterable[Result]) -> ExitCode:
    statuses = {result.status for result in results}
    if "infeasible" in statuses:
        return ExitCode.REFUTED
    return ExitCode.OUT_OF_TIME if "unknown" in statuses else ExitCode.SUCCESS
