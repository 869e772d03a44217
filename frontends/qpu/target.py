"""The target for VideoCore IV kernels, as VC4C logs them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from minspill.frontends.qpu.assembly import assembly
from minspill.frontends.qpu.log import read_log
from minspill.frontends.qpu.lowering import Kernel, lower
from minspill.frontends.qpu.machine import QPUS, Room
from minspill.frontends.qpu.outcome import outcome
from minspill.frontends.qpu.repairs import repairs
from minspill.frontends.qpu.setups import ROWS
from minspill.frontends.qpu.writer import Writer
from minspill.frontends.target import (
    Change,
    Diagnostic,
    Incumbent,
    MemoryRow,
    Solved,
    Source,
    Target,
)
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.ir.program.function import Function

_LIVENESS = (
    "liveness, rule `covered`: a conditional write ends a life only if, with those after it "
    "under the same flags, it writes every lane that is later read",
    "liveness, rule `unwritten`: a local is not live where no write can have reached it",
    "liveness, rule `work-group`: only locals written before the first work-group pass to the next",
)


class Qpu(Target[Kernel]):
    def read(self, path: Path, options: Options) -> Source[Kernel]:
        log = read_log(str(path), read_text(path))
        kernel = lower(log, log.kernel or path.name.split(".")[0], options)
        assumptions = (*_LIVENESS, *_assumptions(kernel.room))
        return Source((kernel.function,), kernel, (), tuple(_warnings(kernel)), assumptions)

    def write(self, source: Source[Kernel], solved: Sequence[Solved], options: Options) -> str:
        if cause := _overdrawn(source.syntax):
            raise InputError(Location("--vpm-rows"), cause)
        return assembly(_writer(source, solved[0]))

    def figures(
        self, source: Source[Kernel], solved: Solved, options: Options
    ) -> Mapping[str, int]:
        writer = _writer(source, solved)
        used = Counter(slot.tier for slot in solved.answer.slots())
        return {
            **{f"{tier}_slots": used[tier] for tier in ("lanes", "vpm", "ram")},
            "added_instructions": writer.size - source.syntax.size,
            "fits_without_ram": int(not writer.buffer_bytes),
            "ram_buffer_bytes": writer.buffer_bytes,
        }

    def memory_maps(
        self, source: Source[Kernel], solved: Solved, options: Options
    ) -> Mapping[str, Sequence[MemoryRow]]:
        room = source.syntax.room
        free = range(room.row(0), room.row(0) + room.free_rows)
        rows = {row: MemoryRow("" if row in free else "kernel") for row in range(ROWS)}
        for slot in solved.answer.slots():
            for qpu in range(room.qpus) if slot.tier == "vpm" else ():
                rows[room.row(slot.number) + qpu] = MemoryRow(f"QPU {qpu}", slot)
            if slot.tier == "ram" and room.has_spare_row:
                rows[room.row(room.slots)] = MemoryRow("staging for RAM")
        return {"VPM": [rows[row] for row in range(ROWS)]}

    def baselines(
        self, source: Source[Kernel], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        functions = (each for each in problems if isinstance(each, Function))
        return {each.name: outcome(source.syntax, each, options.minimize) for each in functions}

    def repairs(
        self, source: Source[Kernel], problem: Problem, options: Options
    ) -> Iterable[Change]:
        return repairs(source.syntax, options.registers)


def _writer(source: Source[Kernel], solved: Solved) -> Writer:
    return Writer(source.syntax, solved.problem, solved.answer)


def _assumptions(room: Room) -> Iterator[str]:
    yield (
        f"tiers: {', '.join(room.tiers) or 'none'}; {room.free_rows} free VPM rows "
        f"give {room.slots} slots for each of {room.qpus} QPUs"
    )
    if 1 < room.qpus < QPUS:
        yield f"the kernel runs on the QPUs numbered 0 to {room.qpus - 1}"
    yield (
        f"prices count instructions; taking the mutex adds 2 and a wait of {room.mutex_wait}, "
        f"and a DMA a wait of {room.dma_wait}"
    )
    yield "a local may be parked in a lane if all its lanes are equal, or only lane 0 is needed"
    yield "spill code uses r5, the flags and the VPM's set-up only where the kernel does not"
    yield "nops, jumps to an edge's code and finding the RAM buffer have no price"


def _overdrawn(kernel: Kernel) -> str | None:
    if kernel.room.free_rows <= kernel.log.free_rows:
        return None
    return f"the kernel leaves only {kernel.log.free_rows} rows free, so this code would not run"


def _warnings(kernel: Kernel) -> Iterator[Diagnostic]:
    file, doubts = kernel.log.file, kernel.doubts
    for doubt in dict.fromkeys(doubts.values()):
        numbers = [number for number in doubts if doubts[number] == doubt]
        lines = f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
        cause = f"{doubt} on {lines}: the allocation holds, but its assembly is not runnable as is"
        yield Diagnostic(Location(file, numbers[0]), cause)
    if excess := _overdrawn(kernel):
        yield Diagnostic(Location("--vpm-rows"), excess)
    if "ram" in kernel.room.tiers and "ram" not in kernel.function.machine.tier_named:
        lack = "no VPM row to pass through" if kernel.room.has_parameters else "no parameters"
        yield Diagnostic(Location(file), f"RAM cannot be used, as the kernel has {lack}")
