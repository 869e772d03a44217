"""The arm_sme ops, by what each does to ZA."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from minspill.frontends.sme.generic import Op
from minspill.frontends.sme.text import Malformed
from minspill.frontends.sme.tiles import TileType, tile_type


class Usage(Enum):
    UNDEFINED = auto()
    ZERO = auto()
    COPY = auto()
    WRITE_ALL = auto()
    READ_ALL = auto()
    WRITE_SLICE = auto()
    READ_SLICE = auto()
    ACCUMULATE = auto()


# A signature has a letter for each operand and result: a Tile, Memref, Index, Predicate, 2-D masK,
# other Vector or Scalar.
_OUTER_PRODUCT = (Usage.ACCUMULATE, "VV(PP)?T?>T")
_WIDENING = {
    **{f"fmop{sign}_2way": f"mop{sign}.wide" for sign in "as"},
    **{f"{s}mop{sign}_2way": f"{s}mop{sign}.za32" for s in "su" for sign in "as"},
    **{f"{s}mop{sign}_4way": f"{s}mop{sign}.wide" for s in ("s", "u", "su", "us") for sign in "as"},
}
_OPS = {
    "ub.poison": (Usage.UNDEFINED, ">T"),
    "arm_sme.get_tile": (Usage.UNDEFINED, ">T"),
    "arm_sme.zero": (Usage.ZERO, ">T"),
    "arm_sme.copy_tile": (Usage.COPY, "T>T"),
    "arm_sme.tile_load": (Usage.WRITE_ALL, "MII(SK)?>T"),
    "arm_sme.tile_store": (Usage.READ_ALL, "TMIIK?>"),
    "arm_sme.load_tile_slice": (Usage.WRITE_SLICE, "MPTI*I>T"),
    "arm_sme.insert_tile_slice": (Usage.WRITE_SLICE, "VTI>T"),
    "arm_sme.store_tile_slice": (Usage.READ_SLICE, "TIPMI*>"),
    "arm_sme.extract_tile_slice": (Usage.READ_SLICE, "TI>V"),
    "arm_sme.outerproduct": _OUTER_PRODUCT,
    **{f"arm_sme.{name}": _OUTER_PRODUCT for name in _WIDENING},
}
_LETTERS = {
    "I": re.compile("index"),
    "M": re.compile("memref<.*>"),
    "P": re.compile(r"vector<\[\d+\]xi1>"),
    "K": re.compile("vector<.*xi1>"),
    "V": re.compile(r"vector<\[\d+\]x\w+>"),
}
_CALLS = ("func.call", "func.call_indirect", "llvm.call", "llvm.invoke")
_SHARED_ZA = re.compile(r"\b(?:arm|aarch64)_(?:in|out|inout|preserves)_za\b")


@dataclass(frozen=True)
class TileOp:
    op: Op
    usage: Usage
    tile: TileType
    source: str | None  # its tile operand
    result: str | None  # its tile result

    @property
    def vertical(self) -> bool:
        return "vertical" in self.op.attributes.get("layout", "")

    @property
    def touches_slices(self) -> bool:
        """Whether it works slice by slice, which a slot allows too."""
        return self.usage in (Usage.WRITE_ALL, Usage.READ_ALL, Usage.WRITE_SLICE, Usage.READ_SLICE)

    @property
    def product_intrinsic(self) -> str:
        return _WIDENING.get(self.op.name.removeprefix("arm_sme."), "mopa")


def tile_operands(op: Op) -> list[tuple[str, TileType]]:
    pairs = zip(op.operands, map(tile_type, op.operand_types), strict=True)
    return [(name, tile) for name, tile in pairs if tile]


def result_name(op: Op, index: int) -> str:
    """The generic form may leave unused results unnamed."""
    return op.results[index] if op.results else f"%unnamed.{op.at}.{index}"


def value_types(op: Op) -> list[str]:
    """The types that an op reads, gives, and gives to its own blocks."""
    inner = (a.type for region in op.regions for block in region for a in block.arguments)
    return [*op.operand_types, *op.result_types, *inner]


def has_tiles(op: Op) -> bool:
    return any(map(tile_type, value_types(op)))


def holds_tiles(op: Op) -> bool:
    """Whether its regions use tiles."""
    return any(has_tiles(inner) for child in op.children() for inner in child.walk())


def is_call(op: Op) -> bool:
    return op.name in _CALLS


def shared_za(function: Op) -> str | None:
    """The attribute by which a function shares ZA with its callers."""
    match = _SHARED_ZA.search(f"{function.properties} {function.discardable}")
    return match[0] if match else None


def decode(op: Op) -> TileOp | None:
    """None for an op that is not known. The generic form comes unverified, so this checks it."""
    if op.name not in _OPS or (op.name == "ub.poison" and not has_tiles(op)):
        return None
    usage, signature = _OPS[op.name]
    letters = ">".join(
        "".join(map(_letter, types)) for types in (op.operand_types, op.result_types)
    )
    tiles = {tile for tile in map(tile_type, value_types(op)) if tile}
    if len(tiles) != 1 or op.regions or op.successors or not re.fullmatch(signature, letters):
        raise Malformed(op.at, f"{op.name} does not take these operand and result types")
    source = next((name for name, _ in tile_operands(op)), None)
    result = result_name(op, 0) if letters.endswith("T") else None
    return TileOp(op, usage, tiles.pop(), source, result)


def _letter(text: str) -> str:
    if tile_type(text):
        return "T"
    compact = "".join(text.split())
    return next((letter for letter, form in _LETTERS.items() if form.fullmatch(compact)), "S")
