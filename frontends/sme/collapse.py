"""Leaves out the control flow that has nothing to do with tiles.

Code in a block that has no tiles and only one way on costs the same on the edges into it, so the
optimum is unchanged. A block that stays keeps all its edges in order, or else a single one.
"""

from dataclasses import replace

from minspill.ir.program.function import Block, Edge


def collapsed(blocks: list[Block]) -> list[Block]:
    kept = {block.name: block for block in blocks}
    bypasses: dict[str, Edge] = {}

    def onward(edge: Edge) -> Edge:
        while edge.target in bypasses:
            edge = replace(bypasses[edge.target], weight=edge.weight)
        return edge

    changed = True
    while changed:
        changed = False
        for block in reversed(list(kept.values())):
            edges = tuple(map(onward, block.edges))
            idle = not block.instructions and not block.parameters and block.name != blocks[0].name
            ways = {(e.target, e.arguments) for e in edges if not idle or e.target != block.name}
            if len(ways) == 1:
                edges = (Edge(*ways.pop()),)
                if idle:
                    bypasses[block.name] = edges[0]
                    del kept[block.name]
                    changed = True
                    continue
            kept[block.name] = replace(block, edges=edges)
    return list(kept.values())
