"""Random C programs on minspill's allocation.

Each program comes from csmith (seeds from 1, `--max-funcs 4 --max-block-depth 3 --max-array-dim 2`)
and is compiled by clang at `-O1`, `-O2`, `-O3` or `-Os` by turns. It is allocated by `minspill
solve -o`, once with every register and once with few, finished by `llc -verify-machineinstrs`, and
run under qemu. The checksum that it prints must be that of LLVM's own build, or the benchmark
fails. A seed is passed over if LLVM's build has not ended in half a second. The time limit for each
function is in the table.
"""

from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import minspill
from benchmarks.harness import need_tool, table
from benchmarks.riscv.random_programs import programs, round_trip

PROGRAMS = 200
REGISTERS = (None, 8)
_COLUMNS = ("Programs", "Same checksum", "Functions", "Proved optimal", "Functions that spill")


def run(limit: float = 10.0) -> str:
    need_tool("llc-22")
    need_tool("csmith")
    tally = _tally(limit)
    rows = (
        (count or "all", limit, *(tally[count, column] for column in _COLUMNS))
        for count in REGISTERS
    )
    return table(("Registers", "Time limit, s", *_COLUMNS), rows)


def _tally(limit: float) -> Counter[tuple[int | None, str]]:
    tally: Counter[tuple[int | None, str]] = Counter()
    with TemporaryDirectory() as scratch:
        for program in islice(programs(Path(scratch)), PROGRAMS):
            for count in REGISTERS:
                options = minspill.Options(registers=count, time_limit=limit)
                printed, report = round_trip(program.mir, options)
                if printed != program.expected:
                    raise RuntimeError(f"seed {program.seed} with {count} registers: {printed!r}")
                proved = sum(result.status == "optimal" for result in report)
                figures = (1, 1, len(report), proved, sum(bool(r.spilled) for r in report))
                tally.update({(count, c): n for c, n in zip(_COLUMNS, figures, strict=True)})
    return tally
