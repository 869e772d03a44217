"""An ordering as numbers and bit sets. Bit k of a set stands for the k-th operation as given."""

from collections.abc import Iterable, Iterator

from minspill.ir.ordering.problem import Ordering


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class Dependences:
    def __init__(self, problem: Ordering) -> None:
        operations = problem.operations
        self.count = len(operations)
        self.elements = sorted({op.element for op in operations if op.element})
        number = {op.name: position for position, op in enumerate(operations)}

        def bits(names: Iterable[str]) -> int:
            return sum({1 << number[name] for name in names})

        # The index in `elements` of each result that needs a buffer.
        self.stored = {
            k: self.elements.index(op.element) for k, op in enumerate(operations) if op.element
        }
        self.of_type = [
            bits(op.name for op in operations if op.element == element) for element in self.elements
        ]
        self.reads = [bits(op.reads) for op in operations]
        self.overwrites = [bits(op.overwrites) for op in operations]
        self.readers = [0] * self.count
        for reader, reads in enumerate(self.reads):
            for operand in members(reads):
                self.readers[operand] |= 1 << reader
        # What must directly precede each operation.
        self.after = (
            [(1 << k) >> 1 for k in range(self.count)] if problem.keep_order else self.reads
        )
        self.ancestors: list[int] = []
        for after in self.after:
            self.ancestors.append(union(self.ancestors, after) | after)


def union(sets: list[int], chosen: int) -> int:
    total = 0
    for member in members(chosen):
        total |= sets[member]
    return total
