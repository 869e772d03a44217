"""The stack objects that hold spilled values."""

from collections.abc import Hashable

from minspill.frontends.mir import riscv
from minspill.frontends.mir.moves import Copy, free_register
from minspill.frontends.mir.statement import Statement
from minspill.frontends.mir.syntax import MirFunction, fields, number

_SMALL_FRAME = 1024  # bytes; the stack pointer reaches all of it


class Frame:
    def __init__(self, function: MirFunction, subtarget: riscv.Subtarget) -> None:
        self.function = function
        self.subtarget = subtarget
        self.first_id = 1 + max((number(o, "id") for o in function.records("stack")), default=-1)
        self.ids: dict[Hashable, int] = {}
        self.sizes: dict[int, int] = {}

    def load(self, slot: Hashable, register: str, register_class: str) -> Statement:
        opcode, _, size = self.subtarget.spill_code(register_class)
        place = self._object(slot, size)
        operands = (free_register(register, register_class, writes=True), place, "0")
        return Statement(opcode, operands, 1, memory=f":: (load (s{size * 8}) from {place})")

    def store(self, slot: Hashable, register: str, register_class: str) -> Statement:
        _, opcode, size = self.subtarget.spill_code(register_class)
        place = self._object(slot, size)
        operands = (free_register(register, register_class), place, "0")
        return Statement(opcode, operands, memory=f":: (store (s{size * 8}) into {place})")

    def detour(self, copy: Copy) -> tuple[Statement, Statement]:
        return (
            self.store("detour", copy.source, copy.register_class),
            self.load("detour", copy.target, copy.register_class),
        )

    def section(self) -> str:
        """The function's `stack:` list, with the slots added."""
        items = self._locals()
        items += [
            f"{{ id: {index}, type: spill-slot, size: {size}, alignment: {size} }}"
            for index, size in self.sizes.items()
        ]
        return "stack:\n" + "".join(f"  - {item}\n" for item in items) if items else "stack: []\n"

    def _locals(self) -> list[str]:
        """The function's own objects, listed so that they keep their distances.

        In a large frame LLVM reaches several objects from one base register, by their
        `local-offset`. MIR does not record that it did, and llc lays them out afresh in the order
        of this list. That gives the same distances if it starts from an aligned address.
        """
        items = self.function.items("stack")
        items.sort(key=lambda item: -number(fields(item), "local-offset"))
        placed = [each for each in map(fields, items) if "local-offset" in each]
        if not placed or -number(placed[-1], "local-offset") < _SMALL_FRAME:
            return items
        alignment = max(number(each, "alignment") for each in placed)
        padding = [(alignment, alignment)]
        if self.function.frame_info.get("stackProtector"):  # it is laid out before the list
            padding.append((number(placed[0], "size"), 1))
        return [
            f"{{ id: {self.first_id + len(self.ids) + index}, size: {size}, alignment: {aligned} }}"
            for index, (size, aligned) in enumerate(padding)
        ] + items

    def _object(self, slot: Hashable, size: int) -> str:
        index = self.ids.setdefault(slot, self.first_id + len(self.ids))
        self.sizes[index] = max(size, self.sizes.get(index, 0))
        return f"%stack.{index}"
