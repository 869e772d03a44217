import gzip
import random

import pytest

import minspill
from minspill.frontends.mir import TARGET
from minspill.ir.errors import InputError
from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare
from tests.face.running import run
from tests.mir.samples import CALL, EXAMPLES, RETURN, function, read, saved, text

ACROSS_A_CALL = f"""
    bb.0:
      liveins: $x10
      %0:gpr = COPY $x10
      {CALL}
      $x10 = COPY %0
      PseudoRET implicit $x10
"""


def instructions(problem):
    return [each for block in problem.blocks for each in block.instructions]


def test_a_value_across_a_call_costs_one_store_and_one_load(tmp_path):
    result = minspill.solve(saved(tmp_path, ACROSS_A_CALL))[0]
    assert (result.status, result.cost) == ("optimal", 4)


def test_a_spilled_value_has_the_users_name(tmp_path):
    # The first nine registers are lost in a call.
    assert minspill.solve(saved(tmp_path, ACROSS_A_CALL), registers=9)[0].spilled == ("%0",)


@pytest.mark.parametrize(
    ("definition", "price"),
    [
        ("IMPLICIT_DEF", 0),
        ("COPY undef %1:gpr", 0),
        ("COPY $x0", 1),
        ("LUI 7", 1),
        ("nuw ADDI %stack.0, 8", 1),
        ("PseudoMovAddr target-flags(riscv-hi) @f, target-flags(riscv-lo) @f", 2),
        ("LD %fixed-stack.0, 0 :: (load (s64) from %fixed-stack.0)", 2),
        ("LD %fixed-stack.1, 0 :: (load (s64) from %fixed-stack.1)", None),
        ("LD %fixed-stack.0, 0 :: (volatile load (s64) from %fixed-stack.0)", None),
        ("LD %stack.0, 0 :: (load (s64) from %stack.0)", None),
        ("COPY $x2", None),
        ("CSRRS 3072, $x0", None),
        ("AUIPC target-flags(riscv-pcrel-hi) @f, pre-instr-symbol <mcsymbol .Lhi0>", None),
    ],
)
def test_what_is_recomputable(tmp_path, definition, price):
    header = "fixedStack:\n  - { id: 0, isImmutable: true }\n  - { id: 1, isImmutable: false }"
    problem = function(tmp_path, f"bb.0:\n  %0:gpr = {definition}\n  PseudoRET", header=header)
    recipe = instructions(problem)[0].recipe
    assert (recipe and recipe.cost) == price


SIZED = "stack:\n  - { id: 0, type: variable-sized, alignment: 1 }"


@pytest.mark.parametrize(
    ("fields", "missing"),
    [
        ({}, set()),
        ({"attributes": '"frame-pointer"="all"'}, {8}),
        ({"attributes": '"frame-pointer"="non-leaf"'}, set()),
        (
            {"attributes": '"frame-pointer"="non-leaf"', "header": "frameInfo:\n  hasCalls: true"},
            {8},
        ),
        ({"header": SIZED}, {8}),
        ({"header": "frameInfo:\n  maxAlignment: 64"}, {8}),
        ({"header": f"frameInfo:\n  maxAlignment: 64\n{SIZED}"}, {8, 9}),
        ({"attributes": '"target-features"="+reserve-x20,-reserve-x21"'}, {20}),
        ({"attributes": '"target-features"="+e"', "abi": "lp64e"}, set(range(16, 32))),
    ],
)
def test_reserved_registers(tmp_path, fields, missing):
    registers = function(tmp_path, RETURN, **fields).machine.allowed("gpr")
    assert set(registers) == {f"x{n}" for n in {1, *range(5, 32)} - missing}


def test_the_return_address_is_free_only_where_it_is_saved_anyway(tmp_path):
    assert function(tmp_path, RETURN).machine.register_named["x1"].first_use == 4
    assert function(tmp_path, ACROSS_A_CALL).machine.register_named["x1"].first_use == 0


def test_a_narrow_class_binds_only_the_instruction_that_needs_it(tmp_path):
    body = "bb.0:\n  %0:gprtc = LD $x2, 0\n  PseudoTAILIndirect %0, csr_ilp32d_lp64d"
    load, call = instructions(function(tmp_path, body))
    assert (load.operands[0].within, call.operands[0].within) == (None, "gprtc")


def test_one_name_on_both_sides_is_a_tie_unless_the_opcode_is_known(tmp_path):
    body = "bb.0:\n  %0:gpr = LUI 1\n  %0 = ADDI %0, 1\n  %0 = TH_MULA %0, %0, %0\n  PseudoRET"
    _, add, unknown, _ = instructions(function(tmp_path, body))
    assert (add.operands[1].tied, unknown.operands[1].tied) == (None, 0)


def test_frequencies_follow_the_branch_probabilities(tmp_path):
    body = """
        bb.0:
          successors: %bb.1(0x10000000), %bb.2(0x70000000)
          BEQ $x2, $x0, %bb.2
        bb.1:
        bb.2:
          PseudoRET
        bb.3:
          PseudoRET
    """
    blocks = prepare(function(tmp_path, body), Options()).blocks
    assert [block.frequency for block in blocks] == [8, 1, 8]


@pytest.mark.parametrize(
    ("body", "fields", "named"),
    [
        ("bb.0:\n  %0:vr = IMPLICIT_DEF", {}, "vector register class vr"),
        ("bb.0:\n  $v8m2 = IMPLICIT_DEF", {}, "vector register $v8m2"),
        ("bb.0:\n  undef %0.sub_gpr_even:gprpair = LUI 1", {}, "sub-register"),
        ("bb.0:\n  %0:gprf32 = IMPLICIT_DEF", {}, "gprf32"),
        ("bb.0:\n  %0 = LUI 1", {}, "%0 has no register class"),
        ("bb.0:\n  PseudoRET implicit $x10", {}, "$x10 is read"),
        ("bb.0:\n  PseudoBR %bb.7", {}, "no block bb.7"),
        ("bb.0:\n  STACKMAP 1, 0", {}, "STACKMAP"),
        ("bb.0:\n  PseudoCALL @f, csr_noregs", {}, "csr_noregs"),
        ("bb.0:\n  what is this", {}, "not a machine instruction"),
        (RETURN, {"triple": "x86_64-linux-gnu"}, "x86_64"),
        (RETURN, {"attributes": '"interrupt"="machine"'}, "interrupt"),
        (RETURN, {"header": "exposesReturnsTwice: true"}, "setjmp"),
        (RETURN, {"header": "noVRegs: true"}, "already allocated"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(tmp_path, body, fields, named):
    (refusal,) = read(tmp_path, body, **fields).refusals
    assert named in refusal.error.cause
    assert refusal.error.location.line > 8


def test_a_refusal_leaves_the_other_functions_solved(tmp_path):
    path = tmp_path / "two.mir"
    path.write_text(text(RETURN) + "---\nname: g\nbody: |\n  bb.0:\n    $v8 = IMPLICIT_DEF\n...\n")
    done = run("solve", path, "--json")
    assert (done.code, [each["name"] for each in done.results]) == (2, ["f"])
    assert "two.mir:20: error: the vector register $v8" in done.err


@pytest.mark.parametrize("content", ["", "int main() {}", "--- |\n  ; only IR\n...\n"])
def test_a_file_without_functions_is_an_error(tmp_path, content):
    (tmp_path / "x.mir").write_text(content)
    with pytest.raises(InputError, match="machine function"):
        TARGET.read(tmp_path / "x.mir", Options())


@pytest.mark.parametrize(
    "resaved",
    [
        lambda mir: "\ufeff" + mir.replace("\n", "\r\n"),
        lambda mir: mir.replace("\n", "  \n\n"),
        lambda mir: "# RUN: llc %s\n" + mir.replace("\n    %", "\n    ; CHECK: %1 = x\n    %"),
        lambda mir: mir.replace("\n    ", "\n\t"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_problems(tmp_path, resaved):
    original, path = EXAMPLES / "mix.mir", tmp_path / "mix.mir.gz"
    path.write_bytes(gzip.compress(resaved(original.read_text()).encode()))
    assert TARGET.read(path, Options()).problems == TARGET.read(original, Options()).problems


def test_damaged_files_give_input_errors_only(tmp_path):
    chance, path = random.Random(1), tmp_path / "damaged.mir"
    lines = (EXAMPLES / "mix.mir").read_text().split("\n")
    lines = [line for line in lines[lines.index("---") :] if "preferred-register" not in line]
    refused = 0
    for _ in range(100):
        damaged = list(lines)
        for index in chance.sample(range(len(lines)), 3):
            cut = chance.randrange(len(lines[index]) + 1)
            damaged[index] = lines[index][:cut] + chance.choice(lines)[chance.randrange(30) :]
        path.write_text("\n".join(damaged))
        try:
            source = TARGET.read(path, Options())
            refused += bool(source.refusals)
            for problem in source.problems:
                prepare(problem, Options())
        except InputError:
            refused += 1
    assert refused > 20
