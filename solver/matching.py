"""Counting that sees through register classes: Hall's condition."""

from collections.abc import Sequence

from minspill.models.graph.instance import lowest, members_of


def crowd(domains: Sequence[int]) -> list[int]:
    """Positions that have one register too few between them; empty if all can have their own.

    Each domain has a bit for each register that will do. Without any one member, the rest fit.
    """
    holder: dict[int, int] = {}
    held: dict[int, int] = {}
    taken = 0
    for newcomer in range(len(domains)):
        reached, wanted_by, seen = [newcomer], {}, 0
        for member in reached:
            if vacant := domains[member] & ~taken:
                break
            for register in members_of(domains[member] & ~seen):
                wanted_by[register] = member
                reached.append(holder[register])
            seen |= domains[member]
        else:
            return sorted(reached)
        register = lowest(vacant)
        taken |= 1 << register
        while member != newcomer:  # each on the path hands its register to the one before
            holder[register] = member
            held[member], register = register, held[member]
            member = wanted_by[register]
        holder[register], held[member] = member, register
    return []
