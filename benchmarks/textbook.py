"""Time to a proof, against the textbook model.

The functions are those of the [stb set](stb.md) whose optimum spills under `--no-split
--no-remat`, and both sides solve that same problem, from the parsed function. Building the model
counts; starting the process and importing the solver do not. minspill uses one core, and its time
includes checking the answer.

The textbook model, in `benchmarks/riscv/textbook_model.py`, has a Boolean for each value and
register, pairwise interference, a temporary for each operand, and the cost of callee-saved
registers. CP-SAT solves it with its defaults, on every core.

Each side has 30 seconds for a function, and a run without a proof counts as that. `--limit` stops
the textbook model sooner, which makes each ratio a lower bound. The benchmark fails if the two
sides' bounds and answers contradict each other.
"""

import gc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ortools.sat.python import cp_model

import minspill
from benchmarks.harness import geometric_mean, need_tool, table, timed
from benchmarks.riscv import stb_set
from benchmarks.riscv.textbook_model import TextbookModel
from minspill.collector import rare_collections
from minspill.frontends.mir import TARGET
from minspill.ir.program.function import Function
from minspill.ir.program.prepare import prepare
from minspill.solver.budget import Budget, OutOfTime

OPTIONS = minspill.Options(split=False, remat=False, time_limit=30)
LARGE = 200


class Race(NamedTuple):
    function: str
    instructions: int
    cost: int | None
    proved: bool
    seconds: float
    textbook_cost: int | None
    textbook_proved: bool
    textbook_seconds: float

    @property
    def ratio(self) -> float:
        return self.textbook_seconds / self.seconds


def run(limit: float = 30.0) -> str:
    need_tool("llc-22")
    with TemporaryDirectory() as scratch:
        files = stb_set.machine_ir(Path(scratch))
        functions = [each for file in files for each in TARGET.read(file, OPTIONS).problems]
    next(_races(functions, limit))  # so that every lazy import is done
    gc.freeze()  # or a collection on either side would walk every parsed function
    races = list(_races(functions, limit))
    large = [each for each in races if each.instructions >= LARGE]
    both = [each for each in races if each.proved and each.textbook_proved]
    summary = [
        ("The textbook model's limit, in seconds", limit),
        ("Functions that spill", len(races)),
        ("Proved by minspill", sum(each.proved for each in races)),
        ("Proved by the textbook model", sum(each.textbook_proved for each in races)),
        ("Proved by both, with equal optima", sum(r.cost == r.textbook_cost for r in both)),
        ("Times faster, geometric mean", _mean(races)),
        (f"The same, on the {len(large)} of {LARGE} instructions or more", _mean(large)),
        ("Times faster, least", min(each.ratio for each in races)),
    ]
    header = [name.replace("_", " ").capitalize() for name in (*Race._fields, "ratio")]
    largest = sorted(races, key=lambda each: -each.instructions)
    rows = table(header, ((*each, each.ratio) for each in largest))
    return f"{table(('', 'Figure'), summary)}\n## By function\n\n{rows}"


def _races(functions: list[Function], limit: float) -> Iterator[Race]:
    return filter(None, (race(function, limit) for function in functions))


def _mean(races: list[Race]) -> float:
    return geometric_mean(each.ratio for each in races)


def race(function: Function, limit: float) -> Race | None:
    """None for a function that does not spill."""
    gc.collect()  # so that neither side pays for the other's garbage
    ours, seconds = timed(lambda: minspill.solve(function, OPTIONS)[0])
    if ours.cost is not None and not ours.spilled:
        return None
    proved = ours.status == "optimal"
    gc.collect()
    (cost, bound), elapsed = timed(lambda: _textbook(function, Budget.of(limit)))
    too_cheap = cost is not None and cost < (ours.lower_bound or 0)
    if too_cheap or (ours.cost is not None and bound > ours.cost):
        raise RuntimeError(f"{function.name}: minspill says {ours.cost}, the textbook model {cost}")
    return Race(
        function.name,
        function.size,
        ours.cost,
        proved,
        seconds if proved else OPTIONS.time_limit,
        cost,
        cost == bound,
        min(elapsed, limit) if cost == bound else limit,
    )


@rare_collections()  # as in minspill's own calls
def _textbook(function: Function, budget: Budget) -> tuple[int | None, int]:
    """The cost of its best answer, and its lower bound."""
    try:
        model = TextbookModel(prepare(function, OPTIONS), budget.require_time).model
    except OutOfTime:
        return None, 0
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = budget.remaining
    status = solver.solve(model)
    if status == cp_model.UNKNOWN:
        return None, 0
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        raise RuntimeError(f"{function.name}: the textbook model is {solver.status_name(status)}")
    return round(solver.objective_value), round(solver.best_objective_bound)
