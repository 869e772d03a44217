"""Treats a loop that only moves the slices of one tile as a single op.

Spill code inside such a loop would do as well once before it and once after it, so the optimum is
unchanged, and the model is as small as for the `tile_load` or `tile_store` that the loop came from.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from minspill.ir.program.allocation import Allocation, Gap
from minspill.ir.program.function import Access, Block, Function, Instruction, Operand
from minspill.ir.program.validate import MAX_PRICE


class SliceLoop(NamedTuple):
    """The problem has the body in place of the loop, and runs it once."""

    header: str
    way_out: int  # which of the header's edges
    position: int  # of the op in the body
    trips: int


def folded(blocks: list[Block]) -> tuple[list[Block], dict[str, SliceLoop]]:
    """The new blocks, and each folded loop by the name of its body."""
    named = {block.name: block for block in blocks}
    arrivals = Counter(edge.target for block in blocks for edge in block.edges)
    loops = {}
    for header in blocks:
        for way_in, edge in enumerate(header.edges if len(header.edges) == 2 else ()):
            body, leaving = named[edge.target], header.edges[1 - way_in]
            if not (edge.weight and leaving.weight and arrivals[body.name] == 1):
                continue
            trips, remainder = divmod(edge.weight, leaving.weight)
            if not remainder and (once := _run_once(header, body, int(trips))):
                position = len(body.instructions) - 1
                loops[body.name] = SliceLoop(header.name, 1 - way_in, position, int(trips))
                edges = (replace(leaving, weight=None),)
                named[body.name] = Block(
                    body.name, once, edges, header.parameters, 0, body.location
                )
                break
    bodies = {loop.header: name for name, loop in loops.items()}
    return [
        replace(b, edges=tuple(replace(e, target=bodies.get(e.target, e.target)) for e in b.edges))
        for b in named.values()
        if b.name not in bodies
    ], loops


def _run_once(header: Block, body: Block, trips: int) -> tuple[Instruction, ...]:
    """The instructions that stand for the whole loop; none if it is not a slice loop."""
    if header.instructions or body.parameters or [e.target for e in body.edges] != [header.name]:
        return ()
    match body.instructions, header.parameters, body.edges[0].arguments:
        case [Instruction(operands=[Operand(access=Access.USE)], clobbers=()) as op], (), ():
            return _repeated(op, trips)
        case [Instruction(copy=True) as copy, op], [tile], [passed]:
            result, source = copy.operands
            written = [(each.value, each.access) for each in op.operands]
            is_carried = (source.value, result.value) == (tile, passed)
            if (
                is_carried
                and written == [(passed, Access.MODIFY)]
                and (once := _repeated(op, trips))
            ):
                back = replace(copy, operands=(Operand(tile, Access.DEF), Operand(passed)))
                return (copy, *once, back)
    return ()


def _repeated(op: Instruction, trips: int) -> tuple[Instruction, ...]:
    (operand,) = op.operands
    if operand.memory is None or operand.memory.cost * trips > MAX_PRICE:
        return ()
    memory = replace(operand.memory, cost=operand.memory.cost * trips)
    return (replace(op, operands=(replace(operand, memory=memory),)),)


def unfolded(problem: Function, loops: dict[str, SliceLoop], allocation: Allocation) -> Allocation:
    """With the code of each folded body on the edges into and out of its loop."""
    edits = dict(allocation.edits)
    before = {
        name: [edit for at in range(loop.position + 1) for edit in edits.pop(Gap(name, at), ())]
        for name, loop in loops.items()
    }
    for block in problem.blocks:
        for index, edge in enumerate(block.edges):
            gap = Gap(block.name, index, on_edge=True)
            edits[gap] = (*edits.get(gap, ()), *before.get(edge.target, ()))
    for name, loop in loops.items():
        positions = range(loop.position + 1, len(problem.block_named[name].instructions) + 1)
        gaps = [*(Gap(name, at) for at in positions), Gap(name, 0, on_edge=True)]
        after = tuple(edit for gap in gaps for edit in edits.pop(gap, ()))
        edits[Gap(loop.header, loop.way_out, on_edge=True)] = after
    return replace(allocation, edits=edits)
