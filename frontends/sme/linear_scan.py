"""What MLIR's own allocator does with the file, priced as our allocations are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from minspill.frontends.sme import reader
from minspill.frontends.sme.lift import Kernel, block_name
from minspill.frontends.sme.ops import Usage
from minspill.frontends.sme.text import SourceText
from minspill.frontends.sme.tiles import assumed_svl, granules
from minspill.frontends.target import Incumbent
from minspill.frontends.tools import run_tool
from minspill.ir.options import Options
from minspill.ir.program.function import Function
from minspill.ir.program.liveness import liveness

NAME = "mlir-linear-scan"

_ALLOCATOR = "convert-arm-sme-to-llvm"
_WRAPPED = re.compile(r"^(.*?)warning: (failed to allocate SME virtual tile)", re.MULTILINE)
_NUMBERED = re.compile(r"^(?=.*arm_sme\.intr.*( loc\(.*)).*?tile_id = (\d+)", re.MULTILINE)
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
    wrapped, finished = (
        Counter(at for at, _ in reader.diagnostics(pattern, log, source))
        for pattern in (_WRAPPED, _FINISHED)
    )
    numbers = {at: int(number) for at, number in reader.diagnostics(_NUMBERED, log, source)}
    found = {}
    for kernel, problem in kernels:
        span = range(kernel.op.at, source.function_end(kernel.op.at))
        failure = next((f"{source.location(at)}: {why}" for at, why in errors if at in span), None)
        if failure or kernel.op.at not in finished:
            detail = failure or "mlir-opt stopped before it reached this function"
            found[problem.name] = Incumbent(NAME, detail=detail)
            continue
        spills = len(_spilled(kernel, problem, wrapped, numbers))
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
            if loop := kernel.slice_loops.get(block_name(block)):
                runs *= loop.trips
            frequency = problem.block_named[block_name(block)].frequency
            total += frequency * runs * 2 * (transfer.load + transfer.store)
    return total


def _spilled(
    kernel: Kernel, problem: Function, wrapped: Counter[int], numbers: Mapping[int, int]
) -> set[str]:
    """The slot groups of wrapped ops, and those that leave tile 0 while such an op borrows it."""
    named, live = problem.value_named, liveness(problem)
    spilled: set[str] = set()
    owned: dict[str, range] = {}
    swaps: list[tuple[set[str], range]] = []
    for block in kernel.body.blocks:
        if not (modelled := problem.block_named.get(block_name(block))):
            continue
        later = [{named[name].group for name in after} for _, after in live.backwards(modelled)]
        for known in (kernel.tile_ops[op] for op in block.ops if op in kernel.tile_ops):
            for position in kernel.positions[known.op][-1:]:
                groups = {
                    named[each.value].group for each in modelled.instructions[position].operands
                }
                if wrapped[known.op.at]:
                    spilled |= groups
                    swaps.append((later[-1 - position], granules(known.tile.lanes, 0)))
                elif (number := numbers.get(known.op.at)) is not None:
                    owned |= dict.fromkeys(groups, granules(known.tile.lanes, number))
    for across, borrowed in swaps:
        spilled.update(group for group in across if set(borrowed) & set(owned.get(group, ())))
    return spilled
