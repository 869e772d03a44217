"""Solve one file and write it back, allocated, in its own language."""

import gzip
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from minspill.batch.runner import Batch, Control
from minspill.batch.tasks import Request, Verb
from minspill.frontends.target import Diagnostic, Solved
from minspill.ir.errors import InputError, Location
from minspill.ir.files import write_atomically
from minspill.results import Failure, Report, Result


def run_and_write(
    verb: Verb[Result], requests: Sequence[Request], control: Control, output: Path
) -> Report[Result]:
    if len(requests) != 1 or not isinstance(requests[0].subject, Path):
        raise InputError(Location(str(output)), "an output needs exactly one input file")
    refuse_overwriting(requests[0].subject, output)
    batch = Batch(verb, requests, control)
    report = batch.run()
    origin = batch.only_origin
    if not origin or report.failures or any(result.answer is None for result in report):
        warning = Diagnostic(Location(str(output)), "not written: something has no allocation")
        return replace(report, warnings=(*report.warnings, warning))
    assert origin.target
    solved = [Solved(result.problem, result.answer) for result in report]
    try:
        save(output, origin.target.write(origin.source, solved, origin.options))
    except Exception as error:
        if not control.keep_going:
            raise
        return replace(report, failures=(Failure(origin.label, None, error),))
    return report


def refuse_overwriting(source: Path, output: Path) -> None:
    if output.is_file() and source.is_file() and output.samefile(source):
        raise InputError(Location(str(output)), "the output would overwrite the input")


def save(output: Path, text: str) -> None:
    compressed = output.suffix.lower() == ".gz"
    write_atomically(output, gzip.compress(text.encode(), mtime=0) if compressed else text)
