"""The VPM's set-up words: as the listing spells them, and as spill code needs them."""

import re
from enum import Enum

from minspill.frontends.qpu.code import Unreadable

ROWS = 64
ROW_BYTES = 64

_N = r"(\d{1,5})"
_SIZES = ("bytes", "half-words", "words")
_SIZE = "(bytes|half-words|words)"
_DMA_MODES = {"words": 0, "half-words": 2, "bytes": 4}
_VECTORS = re.compile(
    rf"vpm_setup\((?:num: {_N}, )?size: 16 {_SIZE}, stride: {_N} (rows|bytes|half-words), "
    rf"address: ([hv])(?:32|16|8)([pl]?)\({_N}(?:,{_N})?\)\)"
)
_BLOCK = (
    rf"\((?:rows|columns): {_N}, (?:rows|columns): {_N} {_SIZE}, address: ([hv])32\({_N},{_N}\)"
)
_DMA_OUT = re.compile(rf"vdw_setup{_BLOCK}\)")
_DMA_IN = re.compile(rf"vdr_setup{_BLOCK}, vpitch: (?:{_N}|\({_N}, {_N}\))\)")
_STRIDE = re.compile(rf"vd([rw])_setup\(memory (?:stride|pitch): {_N} bytes\)")


class Purpose(Enum):
    VECTORS = "the QPU's own reads or writes"
    DMA = "a transfer to or from RAM"
    STRIDE = "the distance between that transfer's rows"


def purpose(word: int, *, reading: bool) -> Purpose:
    if not word >> 31:
        return Purpose.VECTORS
    is_stride = word >> 28 == 9 if reading else word >> 30 == 3
    return Purpose.STRIDE if is_stride else Purpose.DMA


def write_row(row: int) -> int:
    return 0x1A00 + row


def read_row(row: int) -> int:
    return 0x101A00 + row


def row_to_ram(row: int) -> int:
    return 0x8090_4000 + (row << 7)


def row_from_ram(row: int) -> int:
    return 0x8001_1000 + (row << 4)


def first_row(word: int) -> int | None:
    """Where successive whole rows are written, if that is what the word sets up."""
    return word % ROWS if word - word % ROWS == write_row(0) else None


def columns_stored(word: int) -> int | None:
    """How many leading words of each row a DMA store takes, if that is what it does."""
    by_rows_from_the_left = word & 0xC07F == 0x4000
    return (word >> 16 & 0x7F or 128) if by_rows_from_the_left else None


def encode(text: str) -> int:
    if found := _VECTORS.fullmatch(text):
        count, size_name, stride, unit, way, laned, y, x = found.groups()
        size = _SIZES.index(size_name)
        per_row = 4 >> size
        step = int(stride) * per_row if unit == "rows" else int(stride) // 16
        address = int(y) * per_row + int(x or 0)
        mode = (way == "h") << 3 | (laned == "l") << 2 | size
        return int(count or 0) % 16 << 20 | step % 64 << 12 | mode << 8 | address % 256
    if found := _DMA_OUT.fullmatch(text):
        units, depth, size_name, way, y, x = found.groups()
        shape = int(units) % 128 << 23 | int(depth) % 128 << 16 | (way == "h") << 14
        return 1 << 31 | shape | _corner(y, x) << 3 | _DMA_MODES[size_name]
    if found := _DMA_IN.fullmatch(text):
        rows, length, size_name, way, y, x, pitch, whole, part = found.groups()
        mode = _DMA_MODES[size_name]
        step = int(pitch) if pitch else int(whole) * mode + int(part)
        shape = int(length) % 16 << 20 | int(rows) % 16 << 16 | step % 16 << 12
        return 1 << 31 | mode << 28 | shape | (way == "v") << 11 | _corner(y, x)
    if found := _STRIDE.fullmatch(text):
        # VC4C always sets a store's block mode, bit 16, and does not print it.
        return (0x9000_0000 if found[1] == "r" else 0xC001_0000) | int(found[2]) % 2**16
    raise Unreadable(f"cannot read the set-up word {text}")


def _corner(y: str, x: str) -> int:
    return int(y) % ROWS << 4 | int(x) % 16
