"""Both forms of MLIR, the search for mlir-opt, and what is refused."""

import os
import re

import pytest

from benchmarks.sme_emulator import tool
from minspill import InputError, Options
from minspill.frontends.sme import TARGET
from minspill.frontends.tools import find_tool
from tests.face.running import run
from tests.sme.support import EXAMPLES, S, allocated, kernel, load, product, saved, store
from tests.support import need_tool

GENERIC = (EXAMPLES / "aliasing.mlir").read_text("utf-8")
BLOCK = EXAMPLES / "block.mlir"


@pytest.fixture
def no_mlir(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))


def problems(path):
    source = TARGET.read(path, Options())
    assert not source.refusals
    return source.problems


def generic_form(path, *flags):
    return tool(need_tool("mlir-opt-22"), path, "-mlir-print-op-generic", *flags)


def test_the_generic_form_needs_no_mlir(no_mlir, tmp_path):
    assert "arm_sme.intr.ld1b.horiz" in allocated(EXAMPLES / "aliasing.mlir", tmp_path)


def test_the_custom_form_says_what_it_needs(no_mlir):
    done = run("solve", BLOCK)
    assert done.code == 2
    assert re.search(r"block.mlir:6: error: func.func .* needs mlir-opt.*--mlir-opt", done.err)


def test_generic_scf_is_lowered_by_mlir_opt(tmp_path, monkeypatch):
    path = saved(tmp_path, generic_form(BLOCK))
    assert problems(path)[0].size == problems(BLOCK)[0].size
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"scf\.for must be lowered"):
        problems(path)


def test_mlir_opt_is_found_by_version_or_by_option(tmp_path, monkeypatch):
    real = need_tool("mlir-opt-22")
    (tmp_path / "mlir-opt-22").symlink_to(real)
    saved(tmp_path, "not a program", "mlir-opt-9").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert len(problems(BLOCK)) == 1
    monkeypatch.setenv("PATH", os.devnull)
    assert run("solve", BLOCK, "--mlir-opt", real).code == 0
    missing = run("solve", BLOCK, "--mlir-opt", tmp_path / "nowhere")
    assert (missing.code, "nowhere is not a program" in missing.err) == (2, True)


@pytest.mark.parametrize(("folder", "chosen"), [("llvm-14", "tool-22"), ("own-build", "tool")])
def test_a_plain_name_gives_way_only_if_it_is_older(tmp_path, monkeypatch, folder, chosen):
    (tmp_path / folder).mkdir()
    for name in (f"{folder}/tool", "tool-22"):
        saved(tmp_path, "", name).chmod(0o755)
    (tmp_path / "tool").symlink_to(tmp_path / folder / "tool")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_tool("tool", Options()) == str(tmp_path / chosen)


def test_names_and_lines_are_the_users():
    need_tool("mlir-opt-22")
    values = problems(BLOCK)[0].value_named
    assert [values[name].location.line for name in ("%zero", "%c12", "%d01")] == [12, 14, 22]


def test_the_files_own_locations_do_not_mislead(tmp_path):
    text = kernel(product("%t").rstrip() + ' loc("model.py":70:1)\n' + store("%t"))
    (problem,) = problems(saved(tmp_path, text))
    assert [(v.name, v.location.line) for v in problem.values] == [("%t", 2)]


def test_generic_locations_and_aliases_are_kept(tmp_path):
    path = saved(tmp_path, generic_form(BLOCK, "-convert-scf-to-cf", "-mlir-print-debuginfo"))
    written = allocated(path, tmp_path)
    assert re.search(r'"vector.load".* loc\(#loc\d+\)', written)
    tool("mlir-opt-22", text=written)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t").replace("\n", ' // é " {\n\n'),
        lambda text: text.replace("x[4]x", " x [4] x "),
    ],
)
@pytest.mark.parametrize("name", ["aliasing.mlir", "block.mlir"])
def test_spacing_and_comments_change_nothing(tmp_path, name, save):
    need_tool("mlir-opt-22")
    path = tmp_path / name
    path.write_bytes(save((EXAMPLES / name).read_text("utf-8")).encode())
    assert problems(path) == problems(EXAMPLES / name)


def test_chunks_and_functions_are_separate_and_the_rest_passes_through(tmp_path):
    tiles = kernel(load("%t") + store("%t"))
    plain = "// Kept.\nfunc.func @plain(%n: index) {\n  scf.forall (%i) in (%n) {}\n  return\n}\n"
    nested = f"module @inner {{\n{tiles}}}\n"
    path = saved(tmp_path, f"{tiles}{plain}// -----\n{nested}// -----\n{plain}")
    assert [each.name for each in problems(path)] == ["kernel", "plain", "kernel#2", "plain#2"]
    written = allocated(path, tmp_path)
    assert (written.count(plain), written.count("arm_new_za"), S in written) == (2, 2, False)
    tool("mlir-opt-22", "-split-input-file", text=written)


def test_a_file_without_tiles_is_written_unchanged(tmp_path):
    text = kernel("%m = vector.create_mask %n, %n : vector<[4]x[4]xi1> // a mask is no tile")
    assert allocated(saved(tmp_path, text), tmp_path) == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "(%total, %sums",
            "(%lost, %sums",
            "15: error: arm_sme.tile_store reads %lost, which is not",
        ),
        (
            "(%total, %sums",
            "(%pixels, %sums",
            "15: error: arm_sme.tile_store reads %pixels as another",
        ),
        ("%pixels =", "%total =", "10: error: %total is defined twice"),
        ("(%image, %c0, %c0)", "(%image, %c0)", "10: error: the operands and results of"),
        ("index) -> !bytes", "f32) -> !bytes", "10: error: arm_sme.tile_load does not take these"),
        ('"func.return"()', '"cf.br"()[^gone]', "18: error: there is no block ^gone"),
        ('"func.return"()', '"other.jump"()[^bb0]', "18: error: other.jump is not a known branch"),
        ("}) : () -> ()", "", "error: expected an operation, but found the end of the file"),
        (GENERIC, "// nothing\n", "error: there is no MLIR in this file"),
        (GENERIC, '"a.b"() ({' * 500, "1: error: regions are nested more than"),
    ],
    ids=lambda text: text[:24],
)
def test_faults_in_the_generic_form_are_located(no_mlir, tmp_path, old, new, message):
    done = run("solve", saved(tmp_path, GENERIC.replace(old, new)))
    assert done.code == 2
    assert message in done.err


def test_no_truncation_gives_anything_but_an_input_error(no_mlir, tmp_path):
    for end in range(GENERIC.index('"func.func"') + 1, len(GENERIC.rstrip()), 7):
        with pytest.raises(InputError):
            TARGET.read(saved(tmp_path, GENERIC[:end]), Options())


def test_mlir_opts_errors_point_into_a_later_chunk(tmp_path):
    first = kernel(product("%t"))
    done = run("solve", saved(tmp_path, f"{first}// -----\n{kernel(store('%missing'))}"))
    line = first.count("\n") + 3
    assert (done.code, f"kernel.mlir:{line}: error: use of undeclared" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("body", "attributes", "message"),
    [
        ("func.call @shares() : () -> ()", "", "3: error: @shares shares ZA (arm_inout_za)"),
        ("", "attributes {arm_preserves_za}", "1: error: a function that is arm_preserves_za"),
        (f'"other.region"() ({{ {store("%t")} }}) : () -> ()', "", "3: error: other.region uses"),
        ('"arm_sme.intr.zero"() <{tile_mask = 1 : i32}> : () -> ()', "", "uses ZA directly"),
        ("%w = arith.constant dense<0.0> : vector<[8]x[8]xf32>", "", "is not one tile"),
    ],
)
def test_what_cannot_be_kept_safe_is_refused(tmp_path, body, attributes, message):
    callee = "func.func private @shares() attributes {arm_inout_za}"
    done = run("solve", saved(tmp_path, kernel(product("%t") + body, attributes) + callee))
    assert done.code == 2
    assert message in done.err


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (f'() {{\n%t = "other.make"() : () -> {S}\nreturn }}', "other.make on a tile"),
        (f"(\n%t: {S}) {{ return }}", "it has a tile argument"),
        (f"() -> {S} {{ %t = arm_sme.zero : {S}\nreturn %t : {S} }}", "func.return passes a tile"),
    ],
)
def test_what_is_analysed_but_cannot_be_written(tmp_path, function, message):
    need_tool("mlir-opt-22")
    path, output = saved(tmp_path, f"func.func @f{function}"), saved(tmp_path, "old", "out.mlir")
    assert run("solve", path, "--json").results[0]["status"] == "optimal"
    done = run("solve", path, "-o", output)
    assert (done.code, output.read_text()) == (2, "old")
    assert f"kernel.mlir:2: error: cannot write f: {message}" in done.err


def test_a_vector_length_that_sme_lacks_is_refused():
    done = run("solve", EXAMPLES / "aliasing.mlir", "--svl", 384)
    assert (done.code, "128, 256, 512, 1024, 2048" in done.err) == (2, True)
