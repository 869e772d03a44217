"""Spill slots, and the code that moves whole tiles to and from them."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from minspill.frontends.sme.code import POINTER, Code, element_pointer
from minspill.frontends.sme.lift import Storage
from minspill.frontends.sme.places import BYTES, InSlot, InZa, Lines, Slice
from minspill.frontends.sme.tiles import TileType, tile_id
from minspill.ir.program.allocation import Edit, Load, Place, Recompute, Slot, Store


class Spills:
    """All slots lie in one stack allocation, whose size follows the vector length."""

    def __init__(self, code: Code, storage: Mapping[str, Storage]) -> None:
        self.code = code
        self.storage = storage
        self.frame = code.fresh("%")
        self.starts: dict[tuple[Slot, int], str] = {}
        self.lines = 0  # at 128 bits

    def place(self, value: str, place: Place) -> InZa | InSlot:
        tile, transposed = self.storage[value].tile, self.storage[value].transposed
        if isinstance(place, Slot):
            return InSlot(self.code, tile, self._start(place, tile), transposed)
        return InZa(self.code, tile, tile_id(place))

    def allocation(self) -> list[str]:
        """The ops that must come before all others."""
        if not self.starts:
            return []
        vscale, lines, total, size = (self.code.fresh("%") for _ in range(4))
        return [
            f"  {vscale} = vector.vscale",
            f"  {lines} = arith.constant {self.lines} : index",
            f"  {total} = arith.muli {vscale}, {lines} : index",
            f"  {size} = arith.index_cast {total} : index to i64",
            f"  {self.frame} = llvm.alloca {size} x {BYTES.vector} : (i64) -> {POINTER}",
        ]

    def emit(self, edits: Iterable[Edit]) -> None:
        for _, run in groupby(edits, self._loop_kind):
            transfers = []
            for edit in run:
                if isinstance(edit, Recompute):
                    tile = self.storage[edit.value].tile
                    InZa(self.code, tile, tile_id(edit.register)).zero()
                else:
                    assert isinstance(edit, Load | Store), "ZA has no moves and no shapes"
                    transfers.append(edit)
            if transfers:
                self._transfer(transfers)

    def _loop_kind(self, edit: Edit) -> tuple[int, bool] | None:
        """Transfers of one kind share a loop.

        Each trip takes the same slices of every tile, which no other trip touches, so the order
        of the transfers holds.
        """
        if isinstance(edit, Load | Store):
            storage = self.storage[edit.value]
            return storage.tile.lanes, storage.transposed
        return None

    def _transfer(self, transfers: list[Load | Store]) -> None:
        code, storage = self.code, self.storage[transfers[0].value]
        tile = storage.tile
        with code.loop(code.scaled(tile.lanes), tile.lanes) as first:
            # All lanes. LLVM would hoist a constant, and spill one of the program's masks for it.
            mask = code.lanes_between(first, code.scaled(2 * tile.lanes), tile)
            for edit in transfers:
                register = InZa(code, tile, tile_id(edit.register))
                move = register.load if isinstance(edit, Load) else register.store
                slot = Lines(code, tile, self._start(edit.slot, tile))
                for plus in range(tile.lanes):
                    part = Slice(first, plus, storage.transposed)
                    move(part, slot.address(part), mask)

    def _start(self, slot: Slot, tile: TileType) -> str:
        if (slot, tile.lanes) not in self.starts:
            start = element_pointer(self.frame, self.code.scaled(self.lines), BYTES.vector)
            self.starts[slot, tile.lanes] = self.code.invariant(start)
            self.lines += tile.lanes
        return self.starts[slot, tile.lanes]
