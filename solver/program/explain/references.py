"""Where values are written, and where they are next read."""

from collections.abc import Iterator, Sequence
from itertools import islice

from minspill.ir.program.function import Function
from minspill.ir.program.liveness import passed_on
from minspill.ir.walks import reachable
from minspill.solver.kind import Note

_ByBlock = dict[str, list[tuple[int, Note]]]  # ascending positions; a parameter's is -1


class References:
    def __init__(self, function: Function, names: Sequence[str]) -> None:
        self._writes: dict[str, _ByBlock] = {name: {} for name in names}
        self._reads: dict[str, _ByBlock] = {name: {} for name in names}
        self._successors = {b.name: [edge.target for edge in b.edges] for b in function.blocks}
        self._predecessors: dict[str, list[str]] = {name: [] for name in self._successors}
        for block in function.blocks:
            for name in filter(self._writes.__contains__, block.parameters):
                note = Note(f"{name} arrives here", block.location)
                self._writes[name][block.name] = [(-1, note)]
            for position, each in enumerate(block.instructions):
                for operand in each.operands:
                    if (name := operand.value) in self._writes and operand.writes:
                        note = Note(f"{name} is written here", each.location)
                        self._writes[name].setdefault(block.name, []).append((position, note))
                    if name in self._reads and operand.reads:
                        note = Note(f"{name} is next read here", each.location)
                        self._reads[name].setdefault(block.name, []).append((position, note))
            for edge in block.edges:
                self._predecessors[edge.target].append(block.name)
                for parameter, name in passed_on(function, edge).items():
                    if name in self._reads:
                        where = function.block_named[edge.target].location
                        passed = (
                            len(block.instructions),
                            Note(f"{name} becomes {parameter} here", where),
                        )
                        self._reads[name].setdefault(block.name, []).append(passed)

    def around(self, name: str, block: str, position: int) -> Iterator[Note]:
        """The nearest write before this position, and the nearest read from it on."""
        yield from islice(self._earlier_writes(name, block, position), 1)
        yield from islice(self._later_reads(name, block, position), 1)

    def lives(self, name: str, most: int) -> Iterator[Note]:
        """Its first writes, each with the read that follows."""
        writes = ((b, *write) for b, each in self._writes[name].items() for write in each)
        for block, position, note in islice(writes, most):
            yield note
            yield from islice(self._later_reads(name, block, position + 1), 1)

    def _earlier_writes(self, name: str, block: str, position: int) -> Iterator[Note]:
        writes = self._writes[name]
        yield from (note for at, note in reversed(writes.get(block, ())) if at < position)
        # An early result takes its register before its own instruction is done.
        yield from (
            note for at, note in writes.get(block, ()) if at == position and len(writes) == 1
        )
        for other in _beyond(self._predecessors, block):
            yield from (note for _, note in reversed(writes.get(other, ())))

    def _later_reads(self, name: str, block: str, position: int) -> Iterator[Note]:
        reads = self._reads[name]
        yield from (note for at, note in reads.get(block, ()) if at >= position)
        for other in _beyond(self._successors, block):
            yield from (note for _, note in reads.get(other, ()))


def _beyond(adjacent: dict[str, list[str]], start: str) -> Iterator[str]:
    """Nearest first; the start itself only if a cycle leads back to it."""
    return reachable(adjacent[start], adjacent.__getitem__)
