"""The work of `minspill atoms`: solve, write or check the headers, and say what was found."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

import click

from minspill import inputs
from minspill.batch.runner import Batch
from minspill.batch.tasks import Request
from minspill.commands._atoms_cache import Transcript
from minspill.commands._running import code_for, finish, supervised
from minspill.exit_code import ExitCode
from minspill.frontends.atoms import headers
from minspill.frontends.atoms.audit import audited
from minspill.frontends.atoms.conflicts import NAME
from minspill.frontends.atoms.inputs import shown
from minspill.frontends.atoms.program import RegUse
from minspill.frontends.atoms.project import Project
from minspill.ir.options import Options
from minspill.results import Report, Result
from minspill.terminal.diagnostics import diagnostic, explanation
from minspill.terminal.text import counted, listed, plain
from minspill.verbs.solve import Solve


def _exhaustion(result: Result, verbose: bool) -> Iterator[str]:
    if result.conflict:
        message = f"phase_register_pool_exhausted: {result.conflict.message}"
        result = replace(result, conflict=replace(result.conflict, message=message))
    return explanation(result, verbose=verbose)


def _least(result: Result) -> str:
    return "proved minimal" if result.status == "optimal" else "not proved minimal"


def _allocation(project: Project, result: Result, verbose: bool) -> Iterator[str]:
    pinned = {pin.register for pin in project.program.pins}.intersection(project.pool)
    yield f"pool of {len(project.pool)} ({project.pool_reason}), {len(pinned)} of them pinned"
    if result.cost is not None:
        atoms = counted(len(project.program.atoms), "atom")
        symbols = counted(len(result.assignment), "auto symbol")
        yield f"{atoms}; {symbols} in {counted(result.cost, 'register')}, {_least(result)}"
    if verbose and result.assignment:
        yield from listed("assignment", [f"{k}={v}" for k, v in result.assignment.items()], None)


def _audit(reg_use: RegUse, result: Result, verbose: bool) -> Iterator[str]:
    slots = counted(len(reg_use.slots), "slot")
    yield plain(f"{result.name}: {slots}, needs {result.cost} ({_least(result)})")
    sharing = defaultdict(list)
    for slot in reg_use.slots:
        sharing[result.assignment.get(slot.cell)].append(slot.cell)
    if unused := sharing.pop(None, None):
        yield from listed("unused", unused, None)
    if verbose or len(sharing) < len(reg_use.slots):
        yield from listed("packing", [" + ".join(cells) for cells in sharing.values()], None)


def _deliver(
    project: Project, report: Report[Result], check: bool, verbose: bool
) -> tuple[list[str], list[str], ExitCode]:
    """Write or check the headers. Gives the lines to print, the errors, and the exit code."""
    result = report[NAME]
    lines, code = list(_allocation(project, result, verbose)), code_for([result])
    if code is ExitCode.REFUTED:
        return lines, list(_exhaustion(result, verbose)), code
    if code is ExitCode.OUT_OF_TIME:
        return lines, ["minspill: time ran out with no allocation; no header was written"], code
    errors: list[str] = []
    if check:
        for location, message in headers.faults(project, result.problem, result.answer):
            errors += diagnostic(location, "error", message)
        lines += [] if errors else ["the headers are up to date"]
    else:
        lines += (f"  -> {plain(shown(path))}" for path in headers.write(project, result.answer))
    for name, reg_use in audited(project.program).items():
        if report[name].cost is not None:
            lines += _audit(reg_use, report[name], verbose)
    return lines, errors, ExitCode.REFUTED if errors else code


def _transcript(
    report: Report[Result], lines: list[str], errors: list[str], code: ExitCode, as_json: bool
) -> Transcript:
    context = click.get_current_context()
    colour, context.color = context.color, True  # styles are dropped, if need be, on replay
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            finish(report, lines, code, as_json=as_json)
        except click.exceptions.Exit as ending:
            status = int(ending.exit_code)
    context.color = colour
    return Transcript(out.getvalue(), err.getvalue() + "".join(f"{it}\n" for it in errors), status)


def run_pass(
    root: Path, options: Options, *, check: bool, as_json: bool, verbose: bool
) -> tuple[Transcript, Mapping[str, str] | None]:
    """What to print, and the state of the files that decide it, if the same files always would."""
    inputs.validate(options)
    with supervised(encode=as_json, keep_answers=True) as control:
        batch = Batch(Solve(), [Request(root, options)], control)
        report = batch.run()
    if batch.only_origin is None or report.failures or report.interrupted:
        return _transcript(report, [], [], ExitCode.BAD_INPUT, as_json), None
    project: Project = batch.only_origin.source.syntax
    transcript = _transcript(report, *_deliver(project, report, check, verbose), as_json)
    # An explanation shares out the time limit, so any slow run may have been cut short.
    settled = all(
        result.status in ("optimal", "infeasible") and result.seconds < options.time_limit / 10
        for result in report
    )
    return transcript, project.inputs.seen if settled else None
