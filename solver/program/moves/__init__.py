"""The second objective: fewer frequency-weighted moves, at no more spill cost.

It is a local search that only renames registers, among those already in use. Every load, store
and recomputation stays where it is.
"""

from minspill.ir.program.allocation import Allocation, Shuffle
from minspill.ir.program.function import Function
from minspill.solver.budget import Budget
from minspill.solver.program.moves.hoisting import hoist_moves
from minspill.solver.program.moves.listing import Listing
from minspill.solver.program.moves.pieces import MOVE, Pieces
from minspill.solver.program.moves.swaps import swap_regions

_SIDEWAYS = (True, True, False)  # by round; on compiled C, more rounds save next to nothing
_JUMP = MOVE + 1  # a tie goes to the form without a new block


def with_fewer_moves(function: Function, allocation: Allocation, budget: Budget) -> Allocation:
    """A split edge counts as one more move, unless moves have a price and so are in the cost."""
    edits = (edit for code in allocation.edits.values() for edit in code)
    has_moves = any(isinstance(edit, Shuffle) for edit in edits)
    if not (has_moves and budget.remaining and _can_rename(function)):
        return allocation
    listing = Listing(function, allocation)
    pieces = Pieces(listing, jump=0 if function.machine.move_cost else _JUMP)
    usable = {name for name, others in function.machine.overlapping.items() if len(others) == 1}
    for sideways in _SIDEWAYS:
        swapped = swap_regions(pieces.links, usable, budget, sideways=sideways)
        if not (hoist_moves(pieces, usable) or swapped):
            break
    pieces.write_back()
    return listing.allocation_now()


def _can_rename(function: Function) -> bool:
    """Pieces know nothing of homes, shapes, ports, hazards, state registers or hosts."""
    machine = function.machine
    return not (
        machine.ports
        or machine.slow
        or machine.state_registers
        or any(tier.hosts for tier in machine.tiers)
        or any(value.shape or not value.splittable for value in function.values)
        or any(o.settled for b in function.blocks for i in b.instructions for o in i.operands)
    )
