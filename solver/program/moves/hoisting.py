"""Making an edge's moves before the branch, where that is cheaper than splitting the edge."""

from collections.abc import Set
from dataclasses import replace

from minspill.ir.program.allocation import Gap
from minspill.solver.program.moves.pieces import MOVE, Link, Pieces


def hoist_moves(pieces: Pieces, usable: Set[str]) -> bool:
    """A swap cannot do this where the other edges need the content in its old register."""
    on_edges: dict[Gap, list[Link]] = {}
    for link in pieces.links:
        if link.is_move and pieces.listing.is_split_by_moves(link.joint.gap):
            on_edges.setdefault(link.joint.gap, []).append(link)
    changed = False
    for gap, moves in sorted(on_edges.items(), key=lambda each: -each[1][0].weight):
        pairs = [(way, move) for move in moves if (way := _way_in(move, usable))]
        now = pieces.listing.edge(gap).frequency * (MOVE * len(moves) + pieces.jump)
        then = sum(way.weight for way, move in pairs if way.source.register != move.target.register)
        if len(pairs) == len(moves) and then < now:
            for way, move in pairs:
                move.source.links.remove(move)
                move.source = replace(move.source, register=move.target.register, links=[move])
                pieces.links.append(replace(way, target=move.source))
            changed = True
    return changed


def _way_in(move: Link, usable: Set[str]) -> Link | None:
    """The link that its content takes at the block's last joint, if its target is free since."""
    piece, register = move.source, move.target.register
    is_free = register in usable and register in piece.allowed and not piece.rivals_in(register)
    if not (is_free and piece.shares):
        return None
    ways = (each for each in piece.links if each.target is piece and not each.joint.gap.on_edge)
    return next(ways, None)
