"""LLVM IR for physical tiles: the instructions, the configurations and what they need declared."""

from collections.abc import Mapping
from itertools import count

from minspill.frontends.amx.intrinsics import DOTS, LOADS, STORE, ZERO
from minspill.frontends.amx.lower import REGISTERS
from minspill.frontends.amx.shapes import MOST_BYTES, MOST_ROWS, Bit, Extent, Shape
from minspill.frontends.amx.syntax import Module
from minspill.ir.program.allocation import Slot

_PARAMETERS = (
    {ZERO: "i8", "ldtilecfg": "ptr", "tilerelease": ""}
    | dict.fromkeys((*LOADS, STORE), "i8, ptr, i64")
    | dict.fromkeys(DOTS, "i8, i8, i8")
)
# Offsets in the 64-byte configuration, whose first byte selects palette 1.
_ROW_BYTES_AT, _ROWS_AT = 16, 48


class Preamble:
    """What the rewritten functions of one module share."""

    def __init__(self, module: Module) -> None:
        self.module = module
        text = "\n".join(module.lines)
        candidates = (f"tile{number or ''}." for number in count())
        self.prefix = next(p for p in candidates if f"%{p}" not in text and f"@{p}" not in text)
        self.intrinsics: set[str] = set()
        self.configurations: dict[bytes, str] = {}

    def constant(self, content: bytes) -> str:
        name = f"@{self.prefix}config.{len(self.configurations)}"
        return self.configurations.setdefault(content, name)

    def lines(self) -> list[str]:
        lines = []
        for content, name in self.configurations.items():
            escaped = "".join(f"\\{byte:02X}" for byte in content)
            lines.append(f'{name} = private unnamed_addr constant [64 x i8] c"{escaped}", align 64')
        for name in sorted(self.intrinsics):
            if f"@llvm.x86.{name}" not in self.module.signatures:
                lines.append(f"declare void @llvm.x86.{name}({_PARAMETERS[name]})")
        return lines


class Emitter:
    """Appends the code of one function to `lines`."""

    def __init__(self, preamble: Preamble) -> None:
        self.preamble = preamble
        self.lines: list[str] = []
        self.debug_location: str | None = None
        self.allocas: dict[str, int] = {}  # with their sizes
        self._numbers = count()

    def fresh(self, kind: str) -> str:
        return f"%{self.preamble.prefix}{kind}.{next(self._numbers)}"

    def statement(self, text: str) -> None:
        self.lines.append(f"{text}, !dbg {self.debug_location}" if self.debug_location else text)

    def compute(self, expression: str) -> str:
        name = self.fresh("t")
        self.statement(f"{name} = {expression}")
        return name

    def call(self, intrinsic: str, *arguments: str) -> None:
        """A register among the arguments becomes its number."""
        self.preamble.intrinsics.add(intrinsic)
        typed = (f"i8 {REGISTERS.index(a)}" if a in REGISTERS else a for a in arguments)
        self.statement(f"call void @llvm.x86.{intrinsic}({', '.join(typed)})")

    def pointer(self, slot: Slot) -> str:
        return self._alloca(f"slot.{slot.number}", MOST_ROWS * MOST_BYTES)

    def load(self, register: str, slot: Slot) -> None:
        self.call(LOADS[0], register, self.pointer(slot), f"i64 {MOST_BYTES}")

    def store(self, register: str, slot: Slot) -> None:
        self.call(STORE, register, self.pointer(slot), f"i64 {MOST_BYTES}")

    def configure(self, shapes: Mapping[str, Shape]) -> None:
        content = bytearray([1] + [0] * 63)
        varying: dict[Shape, list[int]] = {}
        for register, shape in shapes.items():
            number = REGISTERS.index(register)
            if shape.inputs:
                varying.setdefault(shape, []).append(number)
            else:
                content[_ROWS_AT + number] = shape.rows.fixed_part
                content[_ROW_BYTES_AT + 2 * number] = shape.row_bytes.fixed_part
        block = f"ptr {self.preamble.constant(bytes(content))}"
        if varying:
            template = self.compute(f"load <64 x i8>, {block}, align 64")
            block = self._alloca("config", len(content))
            self.statement(f"store <64 x i8> {template}, {block}, align 64")
        for shape, numbers in varying.items():
            rows, row_bytes = self._guarded(shape)
            for number in numbers:
                self._store_byte(rows, block, _ROWS_AT + number)
                self._store_byte(row_bytes, block, _ROW_BYTES_AT + 2 * number)
        self.call("ldtilecfg", block)

    def _alloca(self, kind: str, size: int) -> str:
        name = f"%{self.preamble.prefix}{kind}"
        self.allocas[name] = size
        return f"ptr {name}"

    def _store_byte(self, value: str, block: str, offset: int) -> None:
        field = self.compute(f"getelementptr inbounds i8, {block}, i64 {offset}")
        self.statement(f"store i8 {value}, ptr {field}, align 1")

    def _guarded(self, shape: Shape) -> list[str]:
        """The shape's two bytes, or 0 x 0, "unused", if it is not legal at this moment.

        A guarded tail of 0 columns can thus be configured ahead of its guard without a fault.
        """
        values, tests = [], []
        for extent, most in zip(shape, (MOST_ROWS, MOST_BYTES), strict=True):
            values.append(self._evaluate(extent))
            if extent.inputs:
                less_one = self.compute(f"add i8 {values[-1]}, -1")
                tests.append(self.compute(f"icmp ult i8 {less_one}, {most}"))
        legal = tests[0] if len(tests) == 1 else self.compute(f"and i1 {tests[0]}, {tests[1]}")
        return [self.compute(f"select i1 {legal}, i8 {value}, i8 0") for value in values]

    def _evaluate(self, extent: Extent) -> str:
        """Gather the extent's bits into an i8, taking together those that move alike."""
        masks: dict[Bit, int] = {}  # `position` here is the distance to shift right
        for index, bit in enumerate(extent.bits):
            if bit.value:
                moved = bit._replace(position=bit.position - index)
                masks[moved] = masks.get(moved, 0) | 1 << index
        total = str(extent.fixed_part)
        for (value, width, distance, inverted), mask in masks.items():
            part = self.compute(f"freeze i{width} {value}")  # it may be poison where it is unused
            if distance > 0:
                part = self.compute(f"lshr i{width} {part}, {distance}")
            if width != 8:
                part = self.compute(f"{'trunc' if width > 8 else 'zext'} i{width} {part} to i8")
            if distance < 0:
                part = self.compute(f"shl i8 {part}, {-distance}")
            if inverted:
                part = self.compute(f"xor i8 {part}, -1")
            part = self.compute(f"and i8 {part}, {mask}")
            total = part if total == "0" else self.compute(f"or i8 {part}, {total}")
        return total
