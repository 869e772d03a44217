"""Time to a proof, against the textbook model.

The functions are those of the [stb set](stb.md) whose optimum spills under `--no-split
--no-remat`, and both sides solve that same problem, from the parsed function. Building the model
counts; starting the process and importing the solver do not. minspill uses one core, and its time
includes checking the answer.

The textbook model, in `benchmarks/riscv/textbook_model.py`, has a Boolean for each value and
register, pairwise interference, a temporary for each operand, and the cost of callee-saved
registers. CP-SAT solves it with its defaults, on every core. On either side, a run that ends
without a proof counts as the time limit, so a shorter limit can only understate the textbook
model's time. The benchmark fails if the two sides' bounds and answers contradict each other.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ortools.sat.python import cp_model

import minspill
from benchmarks.harness import geometric_mean, need_tool, table, timed
from benchmarks.riscv import stb_set
from benchmarks.riscv.textbook_model import TextbookModel
from minspill.frontends.mir import TARGET
from minspill.ir.program.function import Function
from minspill.ir.program.prepare import prepare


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
    options = minspill.Options(split=False, remat=False, time_limit=limit)
    with TemporaryDirectory() as scratch:
        files = stb_set.machine_ir(Path(scratch))
        functions = [each for file in files for each in TARGET.read(file, options).problems]
    races = [found for function in functions if (found := race(function, options))]
    both = [each for each in races if each.proved and each.textbook_proved]
    summary = [
        ("Time limit, in seconds", limit),
        ("Functions that spill", len(races)),
        ("Proved by minspill", sum(each.proved for each in races)),
        ("Proved by the textbook model", sum(each.textbook_proved for each in races)),
        ("Proved by both, with equal optima", sum(r.cost == r.textbook_cost for r in both)),
        ("Times faster, geometric mean", geometric_mean(each.ratio for each in races)),
        ("Times faster, least", min(each.ratio for each in races)),
    ]
    header = [name.replace("_", " ").capitalize() for name in (*Race._fields, "ratio")]
    largest = sorted(races, key=lambda each: -each.instructions)
    rows = table(header, ((*each, each.ratio) for each in largest))
    return f"{table(('', 'Figure'), summary)}\n## By function\n\n{rows}"


def race(function: Function, options: minspill.Options) -> Race | None:
    """None for a function that does not spill."""
    limit = options.time_limit
    ours, seconds = timed(lambda: minspill.solve(function, options)[0])
    proved = ours.status == "optimal"
    if proved and not ours.spilled:
        return None

    start = time.perf_counter()
    model = TextbookModel(prepare(function, options)).model
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = max(0.0, limit - (time.perf_counter() - start))
    status = solver.solve(model)
    elapsed = time.perf_counter() - start
    optimal = status == cp_model.OPTIMAL
    cost = round(solver.objective_value) if optimal or status == cp_model.FEASIBLE else None

    too_cheap = cost is not None and cost < (ours.lower_bound or 0)
    too_dear = None not in (cost, ours.cost) and solver.best_objective_bound > ours.cost + 0.5
    if too_cheap or too_dear or status in (cp_model.INFEASIBLE, cp_model.MODEL_INVALID):
        raise RuntimeError(f"{function.name}: minspill says {ours.cost}, the textbook model {cost}")
    return Race(
        function.name,
        function.size,
        ours.cost,
        proved,
        seconds if proved else limit,
        cost,
        optimal,
        min(elapsed, limit) if optimal else limit,
    )
