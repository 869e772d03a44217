"""The one cost function of a layout."""

from minspill.ir.packing.problem import Buffer, Goal, Layout, Packing


def cost(problem: Packing, layout: Layout) -> int:
    if problem.evicts:
        return sum(eviction_price(problem, buffer) for buffer in evicted(problem, layout))
    return height(problem, layout)


def height(problem: Packing, layout: Layout) -> int:
    placed = zip(problem.buffers, layout, strict=True)
    return max((at + problem.extent(buffer) for buffer, at in placed if at is not None), default=0)


def evicted(problem: Packing, layout: Layout) -> list[Buffer]:
    return [buffer for buffer, at in zip(problem.buffers, layout, strict=True) if at is None]


def eviction_price(problem: Packing, buffer: Buffer) -> int:
    return 1 if problem.goal is Goal.EVICTED_BUFFERS else buffer.size
