"""Short ways to write SME programs, to solve them and to run them."""

import numpy as np

import minspill
from benchmarks import sme_emulator as emulator
from tests.sme.random_programs import LANES, Tile, memref, vector
from tests.support import ROOT, need_tool

EXAMPLES = ROOT / "examples/sme"
S = Tile("", "f32").type
LINE = vector("f32")


def saved(folder, text, name="kernel.mlir"):
    path = folder / name
    path.write_text(text, "utf-8")
    return path


def kernel(body, attributes=""):
    """The body starts on line 2. It has %c0, %c1, %n, %flag, a memref %f32 and a vector %vf32."""
    need_tool("mlir-opt-22")
    buffers = "".join(f"%{e}: {memref(e)}, %v{e}: {vector(e)}, " for e in LANES)
    constants = "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index"
    signature = f"func.func @kernel({buffers}%n: index, %flag: i1) {attributes}"
    return f"{signature} {{ {constants}\n{body}\nreturn\n}}\n"


def load(name, element="f32", layout=""):
    types = f"{memref(element)}, {Tile(name, element).type}"
    return f"{name} = arm_sme.tile_load %{element}[%c0, %c0] {layout} : {types}\n"


def store(name, element="f32", layout=""):
    types = f"{memref(element)}, {Tile(name, element).type}"
    return f"arm_sme.tile_store {name}, %{element}[%c0, %c0] {layout} : {types}\n"


def product(name, accumulator=None):
    accumulate = f"acc({accumulator})" if accumulator else ""
    return f"{name} = arm_sme.outerproduct %vf32, %vf32 {accumulate} : {LINE}, {LINE}\n"


def all_four_busy():
    """Four f32 tiles that must be in ZA together, or else cost far more than any other spill."""
    tiles = ", ".join(f"%busy#{n}" for n in range(4))
    types = ", ".join([S] * 4)
    return f'%busy:4 = "other.make"() : () -> ({types})\n"other.use"({tiles}) : ({types}) -> ()\n'


def solved(folder, text, **options):
    (result,) = minspill.solve(saved(folder, text), **options)
    assert result.status == "optimal"
    return result


def allocated(path, folder, **options):
    output = folder / "allocated.mlir"
    minspill.solve(path, output=output, **options)
    return output.read_text("utf-8")


def built(mlir, executable, count=False, enable_streaming=False):
    for name in emulator.TOOLS:
        need_tool(name)
    ir = emulator.llvm_ir(mlir, enable_streaming)
    return emulator.link(emulator.with_stack_counter(ir) if count else ir, executable)


def assert_same_memory(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(one, other)
