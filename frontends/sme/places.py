"""The four things that can be done to a slice, for a tile in ZA and for a tile in its slot."""

from dataclasses import dataclass
from typing import NamedTuple

from minspill.frontends.sme.code import POINTER, Carried, Code, generic_op, times
from minspill.frontends.sme.tiles import GRANULES, TileType, granules

BYTES = TileType(GRANULES, "i8")
_ACCESS_SUFFIXES = {16: "b", 8: "h", 4: "w", 2: "d", 1: "q"}


class Slice(NamedTuple):
    """The number is in two parts, because an instruction can add a small constant itself."""

    base: str
    plus: int = 0
    vertical: bool = False


@dataclass(frozen=True)
class InZa:
    code: Code
    tile: TileType
    number: int

    def intrinsic(self, name: str, operands: list[tuple[str, str]], result: str = "()") -> str:
        properties = f" <{{tile_id = {self.number} : i32}}>"
        return generic_op(f"arm_sme.intr.{name}", operands, properties, result)

    def zero(self) -> None:
        code = self.code
        if self.tile.lanes > 1:
            mask = sum(1 << g for g in granules(self.tile.lanes, self.number) if g < GRANULES // 2)
            code.emit(generic_op("arm_sme.intr.zero", [], f" <{{tile_mask = {mask} : i32}}>"))
            return
        # The mask of `zero` is too coarse for one granule. A load of no lanes zeroes a slice.
        nowhere = code.invariant(f"llvm.mlir.zero : {POINTER}")
        with code.loop(code.scaled(1)) as number:
            self.load(Slice(number), nowhere, code.all_lanes(self.tile.predicate, active=False))

    def load(self, part: Slice, pointer: str, mask: str | None = None) -> None:
        self._access("ld1", part, pointer, mask)

    def store(self, part: Slice, pointer: str, mask: str | None = None) -> None:
        self._access("st1", part, pointer, mask)

    def read(self, part: Slice) -> str:
        vector = self.tile.vector
        operands = [(self.code.zeros(self.tile), vector), self._mask(None), self._number(part)]
        return self.code.let(self.intrinsic(f"read.{_way(part)}", operands, vector))

    def write(self, part: Slice, vector: str) -> None:
        operands = [self._number(part), self._mask(None), (vector, self.tile.vector)]
        self.code.emit(self.intrinsic(f"write.{_way(part)}", operands))

    def _access(self, verb: str, part: Slice, pointer: str, mask: str | None) -> None:
        name = f"{verb}{_ACCESS_SUFFIXES[self.tile.lanes]}.{_way(part)}"
        operands = [self._mask(mask), (pointer, POINTER), self._number(part)]
        self.code.emit(self.intrinsic(name, operands))

    def _mask(self, mask: str | None) -> tuple[str, str]:
        return mask or self.code.all_lanes(self.tile.predicate), self.tile.predicate

    def _number(self, part: Slice) -> tuple[str, str]:
        number = self.code.pure(f"arith.trunci {part.base} : i64 to i32")
        if part.plus:
            plus = self.code.constant(part.plus, "i32")
            number = self.code.pure(f"arith.addi {number}, {plus} : i32")
        return number, "i32"


@dataclass(frozen=True)
class InSlot:
    code: Code
    tile: TileType
    start: str
    transposed: bool

    def load(self, part: Slice, pointer: str, mask: str | None = None) -> None:
        if self.tile.has_vectors:
            self.write(part, load_vector(self.code, self.tile, pointer, mask))
        else:
            self._copy_through_za(pointer, mask, self._line(part), None)

    def store(self, part: Slice, pointer: str, mask: str | None = None) -> None:
        if self.tile.has_vectors:
            _store_vector(self.code, self.tile, self.read(part), pointer, mask)
        else:
            self._copy_through_za(self._line(part), None, pointer, mask)

    def read(self, part: Slice) -> str:
        code, tile = self.code, self.tile
        if part.vertical == self.transposed:
            return load_vector(code, tile, self._line(part))
        vector = Carried(code.zeros(tile), tile.vector)
        with code.loop(code.scaled(tile.lanes), carried=vector) as lane:
            pointer = self._crossing(lane, part)
            element = code.let(f"llvm.load {pointer} : {POINTER} -> {tile.element}")
            insert = f"llvm.insertelement {element}, {vector.value}[{lane} : i64] : {tile.vector}"
            vector.value = code.let(insert)
        return vector.value

    def write(self, part: Slice, vector: str) -> None:
        code, tile = self.code, self.tile
        if part.vertical == self.transposed:
            _store_vector(code, tile, vector, self._line(part))
            return
        with code.loop(code.scaled(tile.lanes)) as lane:
            element = code.let(f"llvm.extractelement {vector}[{lane} : i64] : {tile.vector}")
            pointer = self._crossing(lane, part)
            code.emit(f"llvm.store {element}, {pointer} : {tile.element}, {POINTER}")

    def _line(self, part: Slice) -> str:
        first = self.code.advance(self.start, part.base, BYTES.vector)
        return self.code.advance(self.code.frozen(first), part.plus, BYTES.vector)

    def _crossing(self, line: str, part: Slice) -> str:
        number = self.code.add(part.base, part.plus)
        return self.code.advance(self._line(Slice(line)), number, self.tile.element)

    def _copy_through_za(
        self, source: str, source_mask: str | None, target: str, target_mask: str | None
    ) -> None:
        """Only ZA can mask 128-bit elements, so borrow its first row and give it back."""
        row = Slice(self.code.constant(0))
        owner, borrower = InZa(self.code, BYTES, 0), InZa(self.code, self.tile, 0)
        saved = owner.read(row)
        borrower.load(row, source, source_mask)
        borrower.store(row, target, target_mask)
        owner.write(row, saved)


class Lines:
    """The addresses of the lines of a matrix, for a loop that takes `lanes` of them on each trip.

    With base and offset frozen, a slice is one `ld1w {za0h.s[w12, 1]}, p0/z, [x0, x1, lsl #2]`.
    """

    def __init__(self, code: Code, tile: TileType, start: str, stride: str | None = None) -> None:
        """The stride counts elements. Without one, the lines are adjacent, as in a slot."""
        self.code, self.element, self.start = code, tile.element, start
        self.stride = stride or code.scaled(tile.lanes)
        once = code.pure if stride else code.invariant
        offsets = (once(times(self.stride, code.constant(n))) for n in range(1, tile.lanes))
        self.offsets = [once(f"llvm.freeze {offset} : i64") for offset in offsets]

    def address(self, part: Slice) -> str:
        code = self.code
        first = code.advance(self.start, code.pure(times(part.base, self.stride)), self.element)
        offset = self.offsets[part.plus - 1] if part.plus else 0
        return code.advance(code.frozen(first), offset, self.element)


def load_vector(
    code: Code, tile: TileType, pointer: str, mask: str | None = None, padding: str | None = None
) -> str:
    if not mask:
        return code.let(
            generic_op("llvm.load", [(pointer, POINTER)], _aligned(tile, mask), tile.vector)
        )
    padding = padding or code.zeros(tile)
    operands = [(pointer, POINTER), (mask, tile.predicate), (padding, tile.vector)]
    return code.let(
        generic_op("llvm.intr.masked.load", operands, _aligned(tile, mask), tile.vector)
    )


def _store_vector(
    code: Code, tile: TileType, vector: str, pointer: str, mask: str | None = None
) -> None:
    operands = [(vector, tile.vector), (pointer, POINTER)]
    if mask:
        operands.append((mask, tile.predicate))
    code.emit(
        generic_op(
            "llvm.intr.masked.store" if mask else "llvm.store", operands, _aligned(tile, mask)
        )
    )


def _aligned(tile: TileType, mask: str | None) -> str:
    return f" <{{alignment = {tile.element_bytes} : {'i32' if mask else 'i64'}}}>"


def _way(part: Slice) -> str:
    return "vert" if part.vertical else "horiz"
