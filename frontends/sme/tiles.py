"""The ZA array: its five widths of tile, how they overlap, and what moving one costs."""

import re
from functools import lru_cache
from typing import NamedTuple

from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.program.machine import Machine, Register, RegisterClass, Tier, Transfer

STACK = "stack"
GRANULES = 16  # a granule is the rows of ZA that are equal modulo 16
LEAST_SVL = 128
DEFAULT_SVL = 512
VECTOR_LENGTHS = (128, 256, 512, 1024, 2048)

_SUFFIXES = {16: "b", 8: "h", 4: "s", 2: "d", 1: "q"}  # by lanes
_SCALABLE_MATRIX = re.compile(r"vector<\[(\d{1,9})\]x\[(\d{1,9})\]x(?!i1>)(\w+)>")
_ELEMENT = re.compile(r"(?:i|f|bf)(\d{1,3})")


class TileType(NamedTuple):
    lanes: int  # elements of a slice, slices of a tile and granules of a tile, all at 128 bits
    element: str

    @property
    def register_class(self) -> str:
        return f"za.{_SUFFIXES[self.lanes]}"

    @property
    def element_bytes(self) -> int:
        return GRANULES // self.lanes

    @property
    def vector(self) -> str:
        return f"vector<[{self.lanes}]x{self.element}>"

    @property
    def predicate(self) -> str:
        return f"vector<[{self.lanes}]xi1>"

    @property
    def has_vectors(self) -> bool:
        """LLVM cannot compile a scalable vector of 128-bit elements."""
        return self.lanes > 1

    def slices(self, svl: int) -> int:
        return self.lanes * svl // LEAST_SVL


@lru_cache(maxsize=1024)
def tile_type(text: str) -> TileType | None:
    if matrix := _SCALABLE_MATRIX.fullmatch("".join(text.split())):
        lanes, element = int(matrix[1]), _ELEMENT.fullmatch(matrix[3])
        square = lanes in _SUFFIXES and lanes == int(matrix[2])
        if square and element and lanes * int(element[1]) == LEAST_SVL:
            return TileType(lanes, element[0])
    return None


@lru_cache(maxsize=1024)
def needs_legalizing(text: str) -> bool:
    """Whether this is a scalable matrix that MLIR has yet to split into tiles."""
    return not tile_type(text) and bool(_SCALABLE_MATRIX.fullmatch("".join(text.split())))


def tile_id(register: str) -> int:
    return int(register.removeprefix("za").partition(".")[0])


def granules(lanes: int, tile: int) -> range:
    return range(tile, GRANULES, GRANULES // lanes)


def assumed_svl(options: Options) -> int:
    svl = options.settings.get("svl", DEFAULT_SVL)
    if not isinstance(svl, int) or svl not in VECTOR_LENGTHS:
        lengths = ", ".join(map(str, VECTOR_LENGTHS))
        raise InputError(Location("--svl"), f"the streaming vector length is one of {lengths} bits")
    return svl


def machine(svl: int) -> Machine:
    """Prices count slices, which are one vector long at every width."""
    registers, classes = [], []
    for lanes, suffix in _SUFFIXES.items():
        tiles = [
            Register(f"za{tile}.{suffix}", tuple(f"granule{g}" for g in granules(lanes, tile)))
            for tile in range(GRANULES // lanes)
        ]
        width = TileType(lanes, "")
        slices = width.slices(svl)
        names = tuple(tile.name for tile in tiles)
        transfer = Transfer(STACK, slices, slices)
        classes.append(RegisterClass(width.register_class, names, (transfer,), False, slices))
        registers += tiles
    return Machine("sme", tuple(registers), tuple(classes), (Tier(STACK),))
