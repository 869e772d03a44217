"""Atoms: the fourteen test projects.

The projects were written to show the faults of the Lua pass, so they say what can go wrong and not
how often it does. `first-fit` is a reimplementation of that pass, judged by minspill's checker.
"Known" is the fewest registers found by exhaustive search. Times are for the whole `minspill atoms`
process, the least of three runs: once doing all the work, and once with nothing changed.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import minspill
from benchmarks.harness import ROOT, Unavailable, table, timed
from minspill.results import Baseline

DATA = ROOT.parent / "shared/targets/atoms"
HEADER = (
    "project",
    "symbols",
    "known",
    "minspill",
    "first-fit",
    "full (s)",
    "unchanged (s)",
    "ratio",
)
RUNS = 3


def _seconds(root: Path, *flags: str) -> float:
    command = [sys.executable, "-m", "minspill", "atoms", "--unity-root", str(root), *flags]
    done, seconds = timed(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    return seconds


def _outcome(first_fit: Baseline) -> int | str:
    if first_fit.cost is not None:
        return first_fit.cost
    return "gives up" if "gives up" in first_fit.detail else "wrong"


def _row(known: dict[str, str], scratch: Path) -> list[object]:
    project = shutil.copytree(DATA / "corpus" / known["project"], scratch / known["project"])
    for path in (project, *project.rglob("*")):
        path.chmod(0o755)
    root = project / "code/app/main.c"
    result = minspill.compare(root)[0]
    [first_fit] = (each for each in result.baselines or () if each.name == "first-fit")
    full = min(_seconds(root, "--no-cache") for _ in range(RUNS))
    unchanged = min(_seconds(root, "--out-root", str(scratch)) for _ in range(1 + RUNS))
    return [
        known["project"],
        len(result.problem.nodes),
        known["min_registers"] if known["right_answer"] == "fits" else "infeasible",
        result.status if result.cost is None else f"{result.cost} ({result.status})",
        _outcome(first_fit),
        full,
        unchanged,
        full / unchanged,
    ]


def run() -> str:
    if not DATA.exists():
        raise Unavailable("the atom test projects are not beside the repository")
    with tempfile.TemporaryDirectory() as scratch:
        rows = csv.DictReader((DATA / "baselines.csv").read_text("utf-8").splitlines())
        return table(HEADER, [_row(known, Path(scratch)) for known in rows])
