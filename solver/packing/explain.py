"""Why buffers do not fit, and what would make them."""

from collections.abc import Iterator
from dataclasses import replace

from minspill.ir.packing.checker import check
from minspill.ir.packing.cost import evicted
from minspill.ir.packing.problem import Buffer, Goal, Packing
from minspill.models.packing.load import greatest_need
from minspill.models.packing.occupancy import horizon
from minspill.solver.budget import Budget
from minspill.solver.cores import Needed
from minspill.solver.kind import Conflict, Explanation, Note, Repair
from minspill.solver.packing.conflict import counted_conflict, searched_conflict
from minspill.solver.packing.counting import fixed_fault, overfull
from minspill.solver.packing.search import Packer
from minspill.solver.packing.stages import solve
from minspill.solver.wording import counted, listed, repair

_REPAIR_SECONDS = 5.0  # a repair that is not proved the smallest by then says so


def explain(problem: Packing, budget: Budget) -> Explanation:
    problem = replace(problem, goal=Goal.HEIGHT)
    needed: Needed[int] | None
    if overfull(problem):
        needed = counted_conflict(problem, budget)
    elif problem.capacity is None:
        return Explanation(fits=True)
    else:
        packer = Packer(problem, budget)
        packer.run()
        if packer.done and not packer.misfit:
            check(problem, packer.layout)
            return Explanation(fits=True)
        needed = searched_conflict(problem, packer.misfit, budget) if packer.misfit else None
    if needed is None:
        return Explanation(fits=None)
    return Explanation(False, _conflict(problem, needed), tuple(_repairs(problem, budget)))


def _conflict(problem: Packing, needed: Needed[int]) -> Conflict:
    part = problem.restricted(sorted(needed.members))
    notes = tuple(Note(_described(part, buffer), buffer.location) for buffer in part.buffers)
    return Conflict(_cause(part), tuple(b.name for b in part.buffers), notes, needed.minimal)


def _cause(part: Packing) -> str:
    if fault := fixed_fault(part):
        return f"fixed offsets cannot be kept: {fault.detail}"
    need, capacity = greatest_need(part), part.capacity or 0
    subject = counted(len(part.buffers), "buffer")
    if need.height <= capacity:
        return (
            f"{subject} cannot be arranged in {capacity:,} bytes, "
            f"though no more than {need.height:,} are live at once"
        )
    if len(part.buffers) == 1:
        subject = f"{part.buffers[0].name} alone needs"
    else:
        subject += f" are live at time {need.tag[1]} and need"
    return f"{subject} {need.height:,} bytes, but the capacity is {capacity:,}"


def _described(part: Packing, buffer: Buffer) -> str:
    facts = [f"{part.extent(buffer):,} bytes", f"live in [{buffer.lower}, {buffer.upper})"]
    facts += [counted(len(buffer.gaps), "gap")] * bool(buffer.gaps)
    facts += [f"aligned to {buffer.alignment}"] * (buffer.alignment > 1)
    facts += [f"fixed at {buffer.offset}"] * (buffer.offset is not None)
    return f"{buffer.name}: {', '.join(facts)}"


def _repairs(problem: Packing, budget: Budget) -> Iterator[Repair]:
    def allowance(fraction: float) -> Budget:
        return budget.share(min(fraction, _REPAIR_SECONDS / max(budget.remaining, 1)))

    evicting = replace(problem, goal=Goal.EVICTED_BYTES, capacity=horizon(problem))
    outcome = solve(evicting, allowance(0.5))
    if outcome.answer is not None:
        names = [buffer.name for buffer in evicted(evicting, outcome.answer)]
        advice = f"leave out {listed(names)}: {outcome.cost:,} bytes"
        yield repair("evict", names, advice, smallest=outcome.status == "optimal")
    outcome = solve(replace(problem, capacity=None), allowance(1))
    if outcome.cost is not None and problem.capacity is not None:
        advice = f"add {outcome.cost - problem.capacity:,} bytes: --capacity {outcome.cost}"
        yield repair("add-capacity", (), advice, smallest=outcome.status == "optimal")
