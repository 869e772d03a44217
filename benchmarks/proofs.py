"""Certificates, and the time to check them.

The functions are those of the stb set (see stb.md). One spills if its optimum stores a value.
`solve --json` and `check` are timed as whole commands with one job. `check --prove z3` then gets
2 seconds for each function that spills.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import need_tool, table
from benchmarks.riscv import stb_set
from benchmarks.riscv.commands import minspill

_Z3_SECONDS = 2
_COUNTS = ("Functions", "Spill", "With a certificate", "Verified", "Also by z3")


def run() -> str:
    need_tool("llc-22")
    with TemporaryDirectory() as scratch:
        rows = {path.stem: _measured(path) for path in stb_set.machine_ir(Path(scratch))}
    rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    _, spilling, certified, *_ = rows["All"]
    header = ("Library", *_COUNTS, "`solve`, seconds", "`check`, seconds", "Ratio")
    share = f"{certified / spilling:.1%} of the functions that spill have a certificate.\n\n"
    return share + table(header, ([name, *row, row[-1] / row[-2]] for name, row in rows.items()))


def _measured(mir: Path) -> list[float]:
    saved = mir.with_suffix(".json")
    solved = minspill("solve", mir, "--jobs", 1, "--json")
    saved.write_text(solved.output)
    checked = minspill("check", mir, saved, "--jobs", 1, "--json")
    spilling = {each["name"]: each for each in solved.results if each["spilled"]}
    saved.write_text(json.dumps(json.loads(solved.output) | {"results": [*spilling.values()]}))
    second = minspill("check", mir, saved, "--prove", "z3", "--time-limit", _Z3_SECONDS, "--json")

    def verified(verdicts: list[dict[str, str]]) -> int:
        return sum(each["status"] == "verified" and each["name"] in spilling for each in verdicts)

    return [
        len(solved.results),
        len(spilling),
        sum(each["proof"] == "certificate" for each in spilling.values()),
        verified(checked.results),
        verified(second.results),
        solved.seconds,
        checked.seconds,
    ]
