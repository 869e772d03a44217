"""Each arm_sme op as code on the place that its tile was given."""

import re
from collections.abc import Sequence

from minspill.frontends.sme.code import POINTER, Code, times
from minspill.frontends.sme.flow import Body
from minspill.frontends.sme.generic import Op
from minspill.frontends.sme.ops import TileOp, Usage
from minspill.frontends.sme.places import InSlot, InZa, Lines, Slice, load_vector
from minspill.frontends.sme.text import Malformed, split_list
from minspill.frontends.sme.tiles import TileType

_SHAPED_ELEMENT = re.compile(r"(?:\s*(?:\d+|\?)\s*x)*\s*(.*)", re.DOTALL)
_LAYOUT = re.compile(r"(strided|affine_map)\s*<")
_ZERO = re.compile(r"0(\.0*(e[+-]?0+)?)?\s*:.*")


def lower(known: TileOp, place: InZa | InSlot, body: Body) -> None:
    """Raises `Malformed` for what LLVM could not compile."""
    match known.usage:
        case Usage.WRITE_ALL | Usage.READ_ALL:
            _whole_tile(known, place, body)
        case Usage.WRITE_SLICE | Usage.READ_SLICE:
            _one_slice(known, place)
        case _:
            assert isinstance(place, InZa)
            if not known.source:
                place.zero()
            if known.usage is Usage.ACCUMULATE:
                _outer_product(known, place)


def _outer_product(known: TileOp, place: InZa) -> None:
    operands = list(zip(known.op.operands, known.op.operand_types, strict=True))
    vectors, masks = operands[:2], operands[2:4]
    if "sub" in known.op.attributes.get("kind", ""):  # MLIR's conversion rejects `intr.mops`
        left, kind = vectors[0]
        vectors[0] = place.code.let(f"arith.negf {left} : {kind}"), kind
    if len(masks) < 2:
        predicate = f"{vectors[0][1].rpartition('x')[0]}xi1>"
        masks = [(place.code.all_lanes(predicate), predicate)] * 2
    place.code.emit(place.intrinsic(known.product_intrinsic, masks + vectors))


def _one_slice(known: TileOp, place: InZa | InSlot) -> None:
    code, op = place.code, known.op

    def part(index: str) -> Slice:
        number = code.integer(index)
        if isinstance(place, InSlot):  # slice numbers wrap around in ZA, so they must here
            last = code.add(code.scaled(known.tile.lanes), -1)
            number = code.pure(f"arith.andi {number}, {last} : i64")
        return Slice(number, vertical=known.vertical)

    match op.name.removeprefix("arm_sme."), op.operands:
        case "load_tile_slice", [_, mask, _, *indices, index]:
            place.load(part(index), _address(code, op, 0, indices)[0], mask)
        case "store_tile_slice", [_, index, mask, _, *indices]:
            place.store(part(index), _address(code, op, 3, indices)[0], mask)
        case "insert_tile_slice", [vector, _, index]:
            _need_vectors(known)
            place.write(part(index), vector)
        case "extract_tile_slice", [_, index] if op.results:
            _need_vectors(known)
            vector, kind = place.read(part(index)), known.tile.vector
            code.emit(f"{op.results[0]} = llvm.bitcast {vector} : {kind} to {kind}")


def _whole_tile(known: TileOp, place: InZa | InSlot, body: Body) -> None:
    """Line i of the memory is slice i of the tile. The mask is on the memory's lines."""
    code, op, tile = place.code, known.op, known.tile
    memref = 1 if known.source else 0
    start, strides = _address(code, op, memref, op.operands[memref + 1 : memref + 3])
    lines = Lines(code, tile, start, strides[0])
    sizes = padding = None
    if len(op.operands) == 5:
        sizes = _mask_sizes(code, op, body)
        if known.result and not _reads_as_zero(body.definitions.get(op.operands[3])):
            _need_vectors(known)
            broadcast = f"vector.broadcast {op.operands[3]} : {tile.element} to {tile.vector}"
            padding = code.let(broadcast)
        elif known.result and known.vertical and isinstance(place, InZa):
            place.zero()  # qemu leaves the last inactive lanes of a vertical load as they were
    with code.loop(code.scaled(tile.lanes), tile.lanes) as first:
        for plus in range(tile.lanes):
            part = Slice(first, plus, known.vertical)
            mask = _line_mask(code, tile, code.add(first, plus), *sizes) if sizes else None
            if padding:
                place.write(part, load_vector(code, tile, lines.address(part), mask, padding))
            elif known.result:
                place.load(part, lines.address(part), mask)
            else:
                place.store(part, lines.address(part), mask)


def _mask_sizes(code: Code, op: Op, body: Body) -> tuple[str, str]:
    maker = body.definitions.get(op.operands[-1])
    if not maker or maker.name != "vector.create_mask" or len(maker.operands) != 2:
        raise Malformed(op.at, f"the mask of {op.name} must come from vector.create_mask")
    rows, columns = map(code.integer, maker.operands)
    return rows, code.pure(f"arith.maxsi {columns}, {code.constant(0)} : i64")


def _line_mask(code: Code, tile: TileType, line: str, rows: str, columns: str) -> str:
    zero = code.constant(0)
    inside = code.let(f"arith.cmpi slt, {line}, {rows} : i64")
    count = code.let(f"arith.select {inside}, {columns}, {zero} : i64")
    return code.lanes_between(zero, count, tile)


def _reads_as_zero(padding: Op | None) -> bool:
    if padding and padding.name == "arith.constant":
        return bool(_ZERO.fullmatch(padding.attributes.get("value", "")))
    return bool(padding and padding.name == "ub.poison")


def _need_vectors(known: TileOp) -> None:
    if not known.tile.has_vectors:
        cause = f"{known.op.name} needs a {known.tile.vector} here, which LLVM cannot compile"
        raise Malformed(known.op.at, cause)


def _address(code: Code, op: Op, position: int, indices: Sequence[str]) -> tuple[str, list[str]]:
    """A pointer to an element of the op's memref operand, and the memref's strides."""
    memref, kind = op.operands[position], op.operand_types[position]
    shaped, *details = split_list(kind[kind.index("<") + 1 : -1]) or ("",)
    element = _SHAPED_ELEMENT.sub(r"\1", shaped, count=1)
    buffer = ", ".join([element, *(each for each in details if not _LAYOUT.match(each))])
    rank, metadata = len(indices), code.fresh("%")
    results = ", ".join([f"memref<{buffer}>", *["index"] * (1 + 2 * rank)])
    extract = f"memref.extract_strided_metadata {memref} : {kind} -> {results}"
    code.emit(f"{metadata}:{2 + 2 * rank} = {extract}")
    strides = [code.integer(f"{metadata}#{2 + rank + each}") for each in range(rank)]
    offset = code.integer(f"{metadata}#1")
    for index, stride in zip(indices, strides, strict=True):
        offset = code.add(offset, code.pure(times(code.integer(index), stride)))
    aligned = code.pure(f"memref.extract_aligned_pointer_as_index {memref} : {kind} -> index")
    base = code.pure(f"llvm.inttoptr {code.integer(aligned)} : i64 to {POINTER}")
    return code.advance(base, offset, element), strides
