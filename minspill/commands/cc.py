"""`minspill cc`: from C or C++ to a RISC-V program whose registers minspill allocated."""

import os
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from minspill.batch.runner import Batch, Control
from minspill.batch.tasks import Request
from minspill.commands import _options as shared
from minspill.commands._running import code_for, finish, supervised
from minspill.exit_code import ExitCode
from minspill.frontends.mir import toolchain
from minspill.frontends.mir.toolchain import Toolchain
from minspill.frontends.target import Diagnostic, Solved
from minspill.inputs import validate
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text, write_atomically
from minspill.ir.options import Options
from minspill.results import Report, Result
from minspill.terminal import summary
from minspill.verbs.solve import Solve
from minspill.verbs.write import refuse_overwriting

_CPP = (".cc", ".cpp", ".cxx")
_COMPILED = (".c", ".ll", *_CPP)


@click.command("cc")
@click.argument("arguments", nargs=-1, required=True, metavar="FILE... [-- CLANG_FLAG...]")
@click.option("-o", "--output", type=shared.PATH, required=True, help="The program to write.")
@click.option("-c", "only_compile", is_flag=True, help="Write one source's object file instead.")
@click.option("--keep", type=shared.PATH, metavar="FOLDER", help="Keep the MIR and assembly here.")
@shared.together(shared.registers, shared.problem, shared.jobs, shared.verbose)
def command(
    arguments: tuple[str, ...],
    output: Path,
    only_compile: bool,
    keep: Path | None,
    jobs: int,
    verbose: bool,
    **values: Any,
) -> None:
    """Build a static RISC-V program with LLVM 22 and minspill's allocation.

    C, C++ and LLVM IR files are compiled; others go to the linker. A function that minspill
    cannot model is left to LLVM's allocator, with a warning.
    """
    files = [Path(each) for each in takewhile(lambda each: not each.startswith("-"), arguments)]
    if not files or (only_compile and len(files) > 1):
        raise click.UsageError("give the files first, and only one with -c")
    for file in files:
        refuse_overwriting(file, output)
    options = shared.options_from(values)
    validate(options)
    language = ("--driver-mode=g++",) if any(file.suffix in _CPP for file in files) else ()
    compiler = Toolchain((*language, *arguments[len(files) :]))
    whole: Report[Result] = Report()
    with TemporaryDirectory() as scratch, supervised(jobs=jobs, keep_answers=True) as control:
        for index, file in enumerate(files):
            if file.suffix in _COMPILED:
                folder = _made((keep or Path(scratch)) / f"{index + 1}-{file.stem}")
                report, files[index] = _compile(compiler, file, folder, options, control)
                whole = replace(
                    report,
                    results=whole.results + report.results,
                    warnings=whole.warnings + report.warnings,
                )
                if _failed(report):
                    break
        else:
            draft = Path(scratch) / "output"
            if only_compile:
                compiler.clang("-c", files[0], "-o", draft)
            else:
                compiler.link(files, draft)
            write_atomically(output, draft.read_bytes())
            if output.is_file():
                output.chmod(draft.stat().st_mode)
        lines = _without_scratch(list(summary.summary(whole, verbose=verbose)), scratch)
    finish(whole, lines, code_for(whole), as_json=False)


def _without_scratch(lines: list[str], scratch: str) -> list[str]:
    """Name the files as `--keep` would, since that folder is about to go."""
    shortened = [line.replace(scratch + os.sep, "") for line in lines]
    hint = ["", "`--keep FOLDER` keeps the MIR that these lines refer to"]
    return lines if shortened == lines else shortened + hint


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(Location(str(folder)), f"cannot write: {error.strerror}") from None
    return folder


def _failed(report: Report[Result]) -> bool:
    return bool(report.failures) or report.interrupted or code_for(report) != ExitCode.SUCCESS


def _compile(
    compiler: Toolchain, source: Path, folder: Path, options: Options, control: Control
) -> tuple[Report[Result], Path]:
    """The results for one source, and its assembly, which exists unless they `_failed`."""
    llvm_ir = source if source.suffix == ".ll" else compiler.llvm_ir(source, folder / "input.ll")
    mir = toolchain.machine_ir(llvm_ir, folder / "input.mir")
    assembly = folder / "allocated.s"
    text = read_text(mir)
    if not toolchain.has_functions(text):
        return Report(), toolchain.llc(llvm_ir, assembly)
    if lost := toolchain.beyond_mir(text):
        cause = f"the file is left to LLVM: MIR cannot carry {lost}"
        warning = Diagnostic(Location(str(source)), cause)
        return Report(warnings=(warning,)), toolchain.llc(llvm_ir, assembly)
    batch = Batch(Solve(keep_answers=True, encode=False), [Request(mir, options)], control)
    report, origin = batch.run(), batch.only_origin
    if origin is None or origin.target is None:
        return report, assembly
    refused = {refusal.name: refusal.error.cause for refusal in origin.source.refusals}
    report = replace(
        report,
        results=tuple(replace(result, input=str(source)) for result in report),
        failures=tuple(failure for failure in report.failures if failure.name not in refused),
        warnings=tuple(
            Diagnostic(Location(str(source)), f"{name} is left to LLVM: {cause}")
            for name, cause in refused.items()
        ),
    )
    if not _failed(report):
        solved = [Solved(result.problem, result.answer) for result in report]
        write_atomically(
            folder / "allocated.mir", origin.target.write(origin.source, solved, options)
        )
        toolchain.finish(folder / "allocated.mir", assembly)
    return report, assembly
