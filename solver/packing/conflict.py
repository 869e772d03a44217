"""A set of buffers that cannot fit, in which each is needed."""

from collections.abc import Sequence

from minspill.ir.packing.problem import Packing
from minspill.models.packing.load import greatest_need
from minspill.models.packing.occupancy import Piece, pieces_of
from minspill.solver.budget import Budget, OutOfTime
from minspill.solver.cores import Needed, shrink
from minspill.solver.packing.counting import fixed_fault, fixed_members, overfull
from minspill.solver.packing.exact import z3_refutes
from minspill.solver.packing.search import Packer


def live_at(problem: Packing, time: int) -> list[Piece]:
    return [piece for piece in pieces_of(problem) if piece.lower <= time < piece.upper]


def counted_conflict(problem: Packing, budget: Budget) -> Needed[int]:
    """For an overfull problem."""
    if fixed_fault(problem):
        return shrink(
            fixed_members(problem),
            lambda members: members if fixed_fault(problem.restricted(members)) else None,
        )
    rule, where = greatest_need(problem).tag
    if rule == "top":
        return Needed((int(where),), minimal=True)
    live = sorted(live_at(problem, int(where)), key=lambda piece: -piece.length)
    members = [piece.buffer for piece in live]
    load = 0
    for taken, piece in enumerate(live, 1):
        load += piece.length
        if load > (problem.capacity or 0):
            members = members[:taken]
            break
    if _simply_stack(problem.restricted(members)):
        return Needed(tuple(members), minimal=True)  # they would fit without even the smallest
    return _confirmed(problem, members, budget) or Needed(tuple(members), minimal=False)


def _simply_stack(problem: Packing) -> bool:
    return all(
        buffer.offset is None and not buffer.gaps and problem.granule % buffer.alignment == 0
        for buffer in problem.buffers
    )


def searched_conflict(problem: Packing, misfit: list[int], budget: Budget) -> Needed[int] | None:
    """For buffers that CP-SAT could not fit. None if z3 has no time to confirm that."""
    return _confirmed(problem, sorted(misfit, key=lambda n: -problem.buffers[n].size), budget)


def _confirmed(problem: Packing, members: list[int], budget: Budget) -> Needed[int] | None:
    shrinking = budget.share(0.5)

    def cannot_fit(some: list[int]) -> Sequence[int] | None:
        shrinking.require_time()
        if overfull(part := problem.restricted(some)):
            return some
        packer = Packer(part, shrinking)
        packer.run()
        if not packer.done:
            raise OutOfTime
        return packer.misfit and [some[number] for number in packer.misfit]

    needed = shrink(members, cannot_fit)
    part = problem.restricted(needed.members)
    try:
        return needed if overfull(part) or z3_refutes(part, budget) else None
    except OutOfTime:
        return None
