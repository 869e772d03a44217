"""Blocks of allocated code, and which physical registers are live in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from minspill.frontends.mir import opcodes, riscv
from minspill.frontends.mir.moves import Copy
from minspill.frontends.mir.statement import Statement

Item = Statement | tuple[Copy, ...]  # the copies of a tuple are made in parallel


@dataclass
class CodeBlock:
    name: str
    label: str
    items: list[Item] = field(default_factory=list)
    successors: dict[str, int | None] = field(default_factory=dict)
    arrivals: tuple[str, ...] = ()  # live-ins that are not ours to work out
    live_in: set[str] = field(default_factory=set)  # spelled, as `$f10_d`

    @property
    def first_terminator(self) -> int:
        for position, item in enumerate(self.items):
            if isinstance(item, Statement) and opcodes.is_terminator(item):
                return position
        return len(self.items)

    def __str__(self) -> str:
        lines = [f"  {self.label}"]
        edges = (
            f"%{name}" + ("" if chance is None else f"({chance:#010x})")
            for name, chance in self.successors.items()
        )
        lines.append(f"    successors: {', '.join(edges)}".rstrip())
        if live := sorted({*self.live_in, *self.arrivals}, key=lambda name: (len(name), name)):
            lines.append(f"    liveins: {', '.join(live)}")
        return "\n".join([*lines, *(f"    {item}" for item in self.items)]) + "\n"


@dataclass
class Code:
    """A function's blocks, in the order of their layout."""

    subtarget: riscv.Subtarget
    blocks: dict[str, CodeBlock]

    def find_live_ins(self) -> None:
        effects = {name: self._effect(block.items) for name, block in self.blocks.items()}
        for block in self.blocks.values():
            block.live_in = set()
        changed = True
        while changed:
            changed = False
            for name, block in reversed(self.blocks.items()):
                read, written = effects[name]
                live = (self.live_out(block) - written) | read
                changed = changed or live != block.live_in
                block.live_in = live

    def live_out(self, block: CodeBlock) -> set[str]:
        return set().union(*(self.blocks[name].live_in for name in block.successors))

    def backwards(self, block: CodeBlock) -> Iterator[tuple[Item, set[str]]]:
        """Each item, last first, with the registers that are live after it."""
        live = self.live_out(block)
        for item in reversed(block.items):
            yield item, live
            read, written = self.touched(item)
            live = (live - written) | read

    def touched(self, item: Item) -> tuple[set[str], set[str]]:
        """The allocatable registers that an item reads, and those that it writes."""
        if isinstance(item, tuple):
            return (
                {riscv.spelled(copy.source, copy.register_class) for copy in item},
                {riscv.spelled(copy.target, copy.register_class) for copy in item},
            )
        if item.opcode in opcodes.MARKERS:
            return set(), set()
        ours = [each for each in item.registers if self.subtarget.allocatable(each.name)]
        return {r.name for r in ours if r.reads}, {r.name for r in ours if r.writes}

    def _effect(self, items: list[Item]) -> tuple[set[str], set[str]]:
        exposed: set[str] = set()
        killed: set[str] = set()
        for item in items:
            read, written = self.touched(item)
            exposed |= read - killed
            killed |= written
        return exposed, killed
