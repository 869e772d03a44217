"""Builds the text of a function body: values, blocks and counted loops."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from minspill.frontends.sme.tiles import TileType

POINTER = "!llvm.ptr"


class Code:
    """Every integer made here is an i64."""

    def __init__(self, taken: str) -> None:
        """No new name occurs in the text `taken`."""
        self.prefix = "za"
        while f"%{self.prefix}" in taken or f"^{self.prefix}" in taken:
            self.prefix += "_"
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self._numbers = count()
        self._invariants: dict[str, str] = {}
        self._in_block: dict[str, str] = {}

    def fresh(self, sigil: str) -> str:
        return f"{sigil}{self.prefix}{next(self._numbers)}"

    def emit(self, op: str) -> None:
        self.lines.append(f"  {op}")

    def label(self, label: str, arguments: Sequence[tuple[str, str]] = ()) -> None:
        self.lines.append(block_header(label, arguments))
        self._in_block = {}

    def let(self, op: str) -> str:
        name = self.fresh("%")
        self.emit(f"{name} = {op}")
        return name

    def pure(self, op: str) -> str:
        """The result of an op without effects, which one block need not repeat."""
        if op not in self._in_block:
            self._in_block[op] = self.let(op)
        return self._in_block[op]

    def invariant(self, op: str) -> str:
        """The result of an op that runs once, on entry."""
        if op not in self._invariants:
            self._invariants[op] = self.fresh("%")
            self.prologue.append(f"  {self._invariants[op]} = {op}")
        return self._invariants[op]

    def constant(self, value: int, kind: str = "i64") -> str:
        return self.invariant(f"arith.constant {value} : {kind}")

    def all_lanes(self, predicate: str, active: bool = True) -> str:
        return self.invariant(f"arith.constant dense<{str(active).lower()}> : {predicate}")

    def lanes_between(self, start: str, end: str, tile: TileType) -> str:
        """Not by `vector.create_mask`, which LLVM 22 miscompiles for 128-bit elements."""
        ends = [(start, "i64"), (end, "i64")]
        return self.let(generic_op("llvm.intr.get.active.lane.mask", ends, "", tile.predicate))

    def zeros(self, tile: TileType) -> str:
        zero = "0" if tile.element.startswith("i") else "0.0"
        return self.invariant(f"arith.constant dense<{zero}> : {tile.vector}")

    def scaled(self, factor: int) -> str:
        """`factor` times the number of 128-bit parts in a vector."""
        vscale = self.invariant(
            f"arith.index_cast {self.invariant('vector.vscale')} : index to i64"
        )
        return vscale if factor == 1 else self.invariant(times(vscale, self.constant(factor)))

    def integer(self, index: str) -> str:
        return self.pure(f"arith.index_cast {index} : index to i64")

    def add(self, one: str, other: str | int) -> str:
        if not other:
            return one
        other = self.constant(other) if isinstance(other, int) else other
        return self.pure(f"arith.addi {one}, {other} : i64")

    def advance(self, pointer: str, steps: str | int, element: str) -> str:
        if not steps:
            return pointer
        steps = self.constant(steps) if isinstance(steps, int) else steps
        return self.pure(element_pointer(pointer, steps, element))

    def frozen(self, pointer: str) -> str:
        """Hidden from loop strength reduction, which spends an instruction on each offset."""
        return self.pure(f"llvm.freeze {pointer} : {POINTER}")

    @contextmanager
    def loop(self, end: str, step: int = 1, carried: "Carried | None" = None) -> Iterator[str]:
        """Count from 0 to `end`, a positive multiple of the step."""
        head, after, counter = self.fresh("^"), self.fresh("^"), self.fresh("%")

        def state(count: str) -> list[tuple[str, str]]:
            return [(count, "i64"), *([(carried.value, carried.type)] if carried else [])]

        self.emit(f"cf.br {successor(head, state(self.constant(0)))}")
        if carried:
            carried.value = self.fresh("%")
        self.label(head, state(counter))
        yield counter
        following = self.add(counter, step)
        again = self.let(f"arith.cmpi ne, {following}, {end} : i64")
        self.emit(f"cf.cond_br {again}, {successor(head, state(following))}, {after}")
        self.label(after)


class Carried:
    """A value that a loop's body replaces on each trip."""

    def __init__(self, value: str, type: str) -> None:
        self.value = value
        self.type = type


def times(one: str, other: str) -> str:
    return f"arith.muli {one}, {other} : i64"


def element_pointer(pointer: str, steps: str, element: str) -> str:
    return f"llvm.getelementptr {pointer}[{steps}] : ({POINTER}, i64) -> {POINTER}, {element}"


def block_header(label: str, arguments: Sequence[tuple[str, str]]) -> str:
    listed = ", ".join(f"{name}: {kind}" for name, kind in arguments)
    return f"{label}({listed}):" if arguments else f"{label}:"


def successor(label: str, arguments: Sequence[tuple[str, str]]) -> str:
    if not arguments:
        return label
    names, kinds = zip(*arguments, strict=True)
    return f"{label}({', '.join(names)} : {', '.join(kinds)})"


def generic_op(
    name: str, operands: Sequence[tuple[str, str]], details: str = "", result: str = "()"
) -> str:
    names, kinds = ", ".join(n for n, _ in operands), ", ".join(k for _, k in operands)
    return f'"{name}"({names}){details} : ({kinds}) -> {result}'
