"""The written MLIR, lowered by the stock tools and run under qemu."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import minspill
from benchmarks import sme_emulator as emulator
from tests.sme.random_programs import Program
from tests.sme.support import (
    EXAMPLES,
    S,
    allocated,
    assert_same_memory,
    built,
    kernel,
    saved,
    store,
)
from tests.support import ROOT, need_tool, shared_path

CORPUS = shared_path("targets/sme/corpus")
PROGRAMS = sorted(path.stem for path in CORPUS.glob("*.mlir") if ".cf" not in path.suffixes)
TRIPS = 32

need_tool("mlir-opt-22")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, so that the driver is compiled once."""
    return tmp_path_factory.mktemp("builds")


def shared_bias(a, b, bias, n):
    return [bias + a.T @ b[:, :n], bias + a.T @ b[:, n:]]


def select_tile(a, b, bias, n):
    return [2 * a.T @ b[:, :n]]


def ping_pong(a, b, bias, n):
    tiles = [np.zeros_like(bias), bias]
    for k in range(TRIPS):
        tiles = [tiles[1], tiles[0] + np.outer(a[k], b[k, :n])]
    return tiles


REFERENCES = {
    "move_shared_bias": shared_bias,
    "move_select_tile": select_tile,
    "move_ping_pong": ping_pong,
}


def referenced(name, arguments, svl):
    (a, b, c, _), n = arguments, svl // 32
    bias = c[3 * n : 4 * n, 3 * n : 4 * n]
    tiles = REFERENCES[name](a[:TRIPS, :n], b[:TRIPS, : 2 * n], bias, n)
    result = c.copy()
    result[:n, : len(tiles) * n] = np.hstack(tiles)
    return [a, b, result]


def test_the_corpus_is_whole():
    assert len(PROGRAMS) == 43


@pytest.mark.parametrize("name", PROGRAMS)
def test_corpus_programs_give_mlirs_results_with_no_more_traffic(folder, name):
    path, output = CORPUS / f"{name}.mlir", folder / "allocated.mlir"
    assert minspill.solve(path, output=output)[0].status == "optimal"
    original = path.read_text("utf-8")
    arguments = emulator.declared_arguments(original)
    ours = built(output.read_text("utf-8"), folder / "ours", count=True)
    if name not in REFERENCES:
        theirs = built(original, folder / "theirs", count=True, enable_streaming=True)
    for svl in (128, 512):
        actual = emulator.execute(ours, arguments, svl)
        if name in REFERENCES:
            assert_same_memory(actual.buffers, referenced(name, arguments, svl))
        else:
            expected = emulator.execute(theirs, arguments, svl)
            assert_same_memory(actual.buffers, expected.buffers)
            assert actual.stack_bytes <= expected.stack_bytes


@pytest.mark.parametrize("name", ["transpose_f32_x6", "gemm_f32_2x3_accumulate", "gemm_f64_4x4"])
def test_slice_loops_cost_what_the_whole_tile_ops_do(folder, name):
    structured, flat = CORPUS / f"{name}.mlir", CORPUS / f"{name}.cf.mlir"
    results = [minspill.compare(path)[0] for path in (structured, flat)]
    costs = [
        (each.cost, *(b.cost for b in each.baselines if b.name == "mlir-linear-scan"))
        for each in results
    ]
    assert costs[0] == costs[1]
    arguments = emulator.declared_arguments(flat.read_text("utf-8"))
    builds = (built(allocated(path, folder), folder / "ours") for path in (structured, flat))
    assert_same_memory(*(emulator.execute(each, arguments, 256).buffers for each in builds))


def assert_computes(program, folder, passes=(), **options):
    text = emulator.tool("mlir-opt-22", *passes, text=program.text) if passes else program.text
    executable = built(allocated(saved(folder, text), folder, **options), folder / "ours")
    for svl in (128, 512, 2048):
        actual = emulator.execute(executable, program.arguments(svl), svl)
        assert_same_memory(actual.buffers, program.expected(svl))


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_match_numpy_at_every_length(folder, seed):
    assert_computes(Program(seed), folder, time_limit=1)


# Without masked loads of columns or of i128, whose slice loops qemu 7.2 and LLVM 22 get wrong.
@pytest.mark.parametrize("seed", [14, 19, 20, 21])
def test_random_programs_match_numpy_as_slice_loops(folder, seed):
    assert_computes(Program(seed, statements=8), folder, ["-convert-arm-sme-to-scf"], time_limit=1)


@pytest.mark.parametrize("seed", [5, 7, 39])
def test_there_is_an_answer_when_no_time_is_left(folder, seed):
    assert_computes(Program(seed), folder, time_limit=0.001)


@pytest.mark.parametrize(
    "options",
    [{"registers": 1}, {"split": False}, {"minimize": "values"}, {"frequencies": "uniform"}],
    ids=str,
)
def test_random_programs_match_numpy_under_other_options(folder, options):
    assert_computes(Program(13, statements=8), folder, time_limit=1, **options)


def test_costs_are_the_traffic_that_runs(folder):
    path = EXAMPLES / "block.mlir"
    (result,) = minspill.compare(path)
    (linear_scan,) = (each for each in result.baselines if each.name == "mlir-linear-scan")
    original = path.read_text("utf-8")
    for cost, text in ((result.cost, allocated(path, folder)), (linear_scan.cost, original)):
        executable = built(text, folder / "ours", count=True, enable_streaming=True)
        counted = emulator.execute(executable, emulator.declared_arguments(original), 512)
        assert counted.stack_bytes == cost * 64


def test_a_transfer_takes_under_two_instructions_for_each_slice(folder):
    path = EXAMPLES / "block.mlir"
    arguments = emulator.declared_arguments(path.read_text("utf-8"))
    executable = built(allocated(path, folder), folder / "ours")
    instructions = emulator.executed_instructions(executable, arguments, 512)
    assert instructions < 2.2 * minspill.solve(path)[0].cost  # the product's own code included


def test_a_switch_passes_tiles(folder):
    memref = "memref<?x?xf32>"
    text = f"""
    func.func @kernel(%m: {memref}, %way: index) {{
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %flag = arith.index_cast %way : index to i32
      %a = arm_sme.tile_load %m[%c0, %c0] : {memref}, {S}
      %b = arm_sme.tile_load %m[%c4, %c0] : {memref}, {S}
      cf.switch %flag : i32, [default: ^out, 1: ^put(%a, %c0, %b : {S}, index, {S}),
                              2: ^put(%b, %c4, %a : {S}, index, {S})]
    ^put(%x: {S}, %at: index, %y: {S}):
      arm_sme.tile_store %x, %m[%c0, %at] : {memref}, {S}
      arm_sme.tile_store %y, %m[%c4, %c4] : {memref}, {S}
      cf.br ^out
    ^out:
      return
    }}"""
    executable = built(allocated(saved(folder, text), folder), folder / "ours")
    a, b, c, d = np.arange(64, dtype=np.float32).reshape(4, 4, 4)
    before = np.block([[a, c], [b, d]])
    for way, after in enumerate([before, np.block([[a, c], [b, b]]), np.block([[a, b], [b, a]])]):
        assert_same_memory(emulator.execute(executable, [before, way], 128).buffers, [after])


def test_every_product_becomes_the_intrinsic_that_mlir_chooses(folder):
    kinds = [(f"{s}mop{{}}_4way", 16, "i8", "i32") for s in ("s", "u", "su", "us")]
    kinds += [(f"{s}mop{{}}_2way", 8, "i16", "i32") for s in "su"] + [
        ("fmop{}_2way", 8, "f16", "f32")
    ]
    body = "".join(
        f"%{op.format(sign)} = arm_sme.{op.format(sign)} %v{e}, %v{e} : vector<[{n}]x{e}>,"
        f" vector<[{n}]x{e}> into vector<[4]x[4]x{wide}>\n{store('%' + op.format(sign), wide)}"
        for op, n, e, wide in kinds
        for sign in "as"
    )
    path = saved(folder, kernel(body))
    ours, theirs = (
        re.findall(r"call .*(@llvm\.aarch64\.sme\.\w*mop[\w.]*)", emulator.llvm_ir(text))
        for text in (allocated(path, folder), path.read_text("utf-8"))
    )
    assert (len(ours), ours) == (14, theirs)


def test_the_manuals_path_from_linalg_runs(tmp_path):
    manual = (ROOT / "docs/sme.md").read_text("utf-8")
    (script,) = (each for each in re.findall(r"```sh\n(.*?)```", manual, re.S) if "qemu" in each)
    shutil.copytree(EXAMPLES, tmp_path / "examples/sme")
    command = f'minspill() {{ "{sys.executable}" -m minspill "$@"; }}\n{script}'
    done = subprocess.run(
        [need_tool("sh"), "-ec", command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("0 of 2590 elements are wrong") == 2
