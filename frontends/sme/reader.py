"""From a file to its functions in flat generic form, through mlir-opt only where that is needed."""

import re
from collections.abc import Iterator

from minspill.frontends.sme.generic import PRINTED_POSITION, CustomForm, Op, parse, parse_printed
from minspill.frontends.sme.ops import has_tiles, holds_tiles
from minspill.frontends.sme.text import Malformed, SourceText, without_locations
from minspill.frontends.tools import find_tool, run_tool
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options

FUNCTION = "func.func"
READ_FLAGS = ("--split-input-file", "--allow-unregistered-dialect")
PRINT_FLAGS = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope")

_ERROR = re.compile(r"^(.*?)error: (.*)", re.MULTILINE)


def read_chunks(source: SourceText, options: Options) -> list[list[Op]]:
    """The top-level ops of each chunk."""
    try:
        chunks = parse(source)
    except CustomForm as custom:
        need = Malformed(custom.at, f"{custom.cause} is not in the generic form")
    except Malformed as fault:
        raise source.error(fault.at, fault.cause) from None
    else:
        ops = (op for chunk in chunks for top in chunk for op in top.walk())
        loops = (op for op in ops if op.name.startswith(("scf.", "affine.")) and op.regions)
        if not (loop := next((op for op in loops if has_tiles(op) or holds_tiles(op)), None)):
            return chunks
        need = Malformed(loop.at, f"{loop.name} must be lowered to branches")
    if not (mlir_opt := find_tool("mlir-opt", options)):
        advice = (
            "install it, name it with --mlir-opt, or give the output of"
            " `mlir-opt -convert-scf-to-cf -mlir-print-op-generic`"
        )
        raise source.error(
            need.at, f"{need.cause}, which needs mlir-opt; none is on PATH: {advice}"
        )
    try:
        return parse_printed(_flattened(source, mlir_opt), source)
    except Malformed as fault:
        cause = f"cannot read what {mlir_opt} printed: {fault.cause}"
        raise InputError(Location(source.file), cause) from None


def tool_input(source: SourceText) -> str:
    """Without its own locations, mlir-opt locates everything by the file's lines and columns."""
    try:
        return without_locations(source.code)
    except Malformed as fault:
        raise source.error(fault.at, fault.cause) from None


def lowering_passes(source: SourceText) -> list[str]:
    affine = re.search(r"\baffine\.(for|if)\b", source.code)
    return [*(["lower-affine"] if affine else []), "convert-scf-to-cf"]


def diagnostics(
    pattern: re.Pattern[str], log: str, source: SourceText
) -> Iterator[tuple[int, str]]:
    """The offset and text of each message. The pattern's groups are its location and its text."""
    for match in pattern.finditer(log):
        position = PRINTED_POSITION.search(match[1])
        yield source.offset(int(position[1]), int(position[2])) if position else -1, match[2]


def errors(log: str, source: SourceText) -> Iterator[tuple[int, str]]:
    return diagnostics(_ERROR, log, source)


def _flattened(source: SourceText, mlir_opt: str) -> str:
    passes = [f"--{name}" for name in lowering_passes(source)]
    done = run_tool(mlir_opt, [*READ_FLAGS, *PRINT_FLAGS, *passes], tool_input(source))
    if done.returncode:
        last_words = done.stderr.strip().partition("\n")[0]
        failure = f"{mlir_opt} failed with exit code {done.returncode} {last_words}".rstrip()
        raise source.error(*next(errors(done.stderr, source), (-1, failure)))
    return done.stdout
