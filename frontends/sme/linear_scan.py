"""What MLIR's own allocator does with the file, priced as our allocations are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from minspill.frontends.sme import reader
from minspill.frontends.sme.lift import Kernel, block_name
from minspill.frontends.sme.ops import Usage
from minspill.frontends.sme.text import SourceText
from minspill.frontends.sme.tiles import assumed_svl
from minspill.frontends.target import Incumbent
from minspill.frontends.tools import run_tool
from minspill.ir.options import Options
from minspill.ir.program.function import Function

NAME = "mlir-linear-scan"

_ALLOCATOR = "convert-arm-sme-to-llvm"
_WRAPPED = re.compile(r"^(.*?)warning: (failed to allocate SME virtual tile)", re.MULTILINE)
_SLOT = re.compile(r"^(?=.*in_memory_tile_id.*( loc\(.*))(.)", re.MULTILINE)
_FINISHED = re.compile(r"^\}\).*( loc\(.*)()", re.MULTILINE)


def incumbents(
    mlir_opt: str,
    source: SourceText,
    kernels: Sequence[tuple[Kernel, Function]],
    options: Options,
) -> Mapping[str, Incumbent]:
    """Each kernel comes with its prepared problem, which has the prices and frequencies."""
    passes = ["convert-arm-sme-to-scf", *reader.lowering_passes(source), _ALLOCATOR]
    pipeline = each_function = f"func.func({','.join(passes)})"
    for _ in range(2):
        pipeline = f"{each_function},builtin.module({pipeline})"
    flags = [f"--pass-pipeline=builtin.module({pipeline})", f"--mlir-print-ir-after={_ALLOCATOR}"]
    flags += ["--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false"]
    flags += [*reader.READ_FLAGS, *reader.PRINT_FLAGS]
    log = run_tool(mlir_opt, flags, reader.tool_input(source)).stderr
    errors = list(reader.errors(log, source))
    wrapped, slots, finished = (
        Counter(at for at, _ in reader.diagnostics(pattern, log, source))
        for pattern in (_WRAPPED, _SLOT, _FINISHED)
    )
    found = {}
    for kernel, problem in kernels:
        span = range(kernel.op.at, source.function_end(kernel.op.at))
        failure = next((f"{source.location(at)}: {why}" for at, why in errors if at in span), None)
        if failure or kernel.op.at not in finished:
            detail = failure or "mlir-opt stopped before it reached this function"
            found[problem.name] = Incumbent(NAME, detail=detail)
            continue
        spills = sum(count for at, count in slots.items() if at in span)
        traffic = _traffic(kernel, problem, wrapped, assumed_svl(options))
        cost = spills if options.minimize == "values" else traffic
        detail = f"counted from the ops that {_ALLOCATOR} wraps in tile swaps"
        found[problem.name] = Incumbent(NAME, cost=cost, spills=spills, detail=detail)
    return found


def _traffic(kernel: Kernel, problem: Function, wrapped: Counter[int], svl: int) -> int:
    """An op on a spilled tile runs between two swaps, each a load and a store of a whole tile."""
    total = 0
    for block in kernel.body.blocks:
        for known in filter(None, map(kernel.tile_ops.get, block.ops)):
            if not (runs := wrapped[known.op.at]):
                continue
            if known.usage in (Usage.WRITE_ALL, Usage.READ_ALL):  # MLIR makes it a loop of slices
                runs += known.tile.slices(svl) - 1
            (transfer,) = problem.machine.class_named[known.tile.register_class].transfers
            frequency = problem.block_named[block_name(block)].frequency
            total += frequency * runs * 2 * (transfer.load + transfer.store)
    return total
