"""Every command on every target.

Each target has one generated input of a usual size, and one from the same generator that is ten
times as long (benchmarks/speed_inputs.py). Figures are wall seconds of one run. The command line is
a whole process, start-up included; the API is a call in a process that has made that call before on
the smaller input. Memory is the peak of the `solve` process.

`solve` also writes the input back, and prints the JSON that `check` reads. `export` writes the
relaxed model as LP. `report` includes a comparison, an explanation and a sweep. The time limit is
10 s unless the command below says otherwise, so a figure near it shows a search that was cut off.
`atoms` and `cc` are `solve` within a build: atoms.md times the one, and executed.md uses the other.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import minspill
from benchmarks.harness import Unavailable, bar_chart, table, timed
from benchmarks.riscv import commands
from benchmarks.speed_inputs import FAMILIES

VERBS = ("solve", "check", "explain", "compare", "export", "report")
SCALES = (1, 10)


@dataclass
class Case:
    target: str
    scale: int
    path: Path
    options: minspill.Options
    result: dict = field(default_factory=dict)
    megabytes: float | None = None
    cli: dict[str, float] = field(default_factory=dict)  # without the commands that failed
    api: dict[str, float] = field(default_factory=dict)

    def beside(self, name: str) -> Path:
        return self.path.with_name(name)


def run(limit: float = 10) -> str:
    with TemporaryDirectory() as scratch:
        cases, absent = [], []
        for target in FAMILIES:
            try:
                cases += [_case(target, scale, Path(scratch), limit) for scale in SCALES]
            except Unavailable as reason:
                absent.append(f"`{target}` was not measured: {reason}.\n")
        for case in cases:  # first, since a child's peak memory starts from its parent's
            _time_commands(case)
        for case in cases:
            _time_calls(case)
    largest = {case.target: case.cli.get("solve") for case in cases if case.scale == SCALES[-1]}
    header = ("Target", "Scale", *VERBS)
    sections = [
        *absent,
        bar_chart("speed", "Seconds for minspill solve, at ten times the usual size", largest),
        "## Inputs and answers\n",
        table(("Target", "Scale", "kB", "Size", "Status", "Proof", "Peak MB"), map(_facts, cases)),
        "## The command line\n",
        table(header, (_row(case, case.cli) for case in cases)),
        "## The API\n",
        table(header, (_row(case, case.api) for case in cases)),
        "## Growth: the API's time at ten times the size, over its time at the usual size\n",
        table(("Target", *VERBS), map(_growth, cases[::2], cases[1::2])),
    ]
    return "\n".join(sections)


def _case(target: str, scale: int, scratch: Path, limit: float) -> Case:
    family, folder = FAMILIES[target], scratch / f"{target}{scale}"
    folder.mkdir()
    options = minspill.Options(registers=family.registers, time_limit=limit)
    case = Case(target, scale, family.make(folder, scale), options)
    case.result["kilobytes"] = case.path.stat().st_size / 1000
    return case


def _time_commands(case: Case) -> None:
    limit, registers = f"--time-limit={case.options.time_limit}", case.options.registers
    shared = [limit] if registers is None else [limit, f"--registers={registers}"]
    arguments = {
        "solve": [*shared, "--json", "-o", case.beside("allocated")],
        "check": [case.beside("saved.json"), limit],
        "export": [*shared, "--as=lp", "--relaxed", "-o", case.beside("model.lp")],
        "report": [*shared, "-o", case.beside("page.html")],
    }
    for verb in VERBS:
        with suppress(RuntimeError):  # it is shown as failed
            finished = commands.minspill(verb, case.path, *arguments.get(verb, shared))
            case.cli[verb] = finished.seconds
            if verb == "solve":
                case.beside("saved.json").write_text(finished.output, encoding="utf-8")
                case.result |= finished.results[0]
                case.megabytes = finished.megabytes


def _time_calls(case: Case) -> None:
    path, options = case.path, case.options
    calls: dict[str, Callable[[], object]] = {
        "solve": lambda: minspill.solve(path, options, output=case.beside("allocated")),
        "check": lambda: minspill.check(path, case.beside("saved.json")),
        "explain": lambda: minspill.explain(path, options),
        "compare": lambda: minspill.compare(path, options),
        "export": lambda: minspill.export(path, "lp", options, relaxed=True),
        "report": lambda: minspill.report(path, options, output=case.beside("page.html")),
    }
    for verb in case.cli:
        if case.scale == SCALES[0]:
            calls[verb]()
        case.api[verb] = timed(calls[verb])[1]


def _facts(case: Case) -> list[object]:
    result = case.result
    values = len(result.get("assignment", ())) + len(result.get("spilled", ()))
    instructions = result.get("instructions")
    size = f"{instructions:,} instructions" if instructions else f"{values:,} values"
    answer = [result.get("status", "failed"), result.get("proof"), case.megabytes]
    return [case.target, case.scale, result["kilobytes"], size, *answer]


def _row(case: Case, seconds: dict[str, float]) -> list[object]:
    return [case.target, case.scale, *(seconds.get(verb, "failed") for verb in VERBS)]


def _growth(small: Case, large: Case) -> list[object]:
    both = small.api.keys() & large.api.keys()
    return [small.target, *(large.api[v] / small.api[v] if v in both else None for v in VERBS)]
