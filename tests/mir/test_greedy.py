import pytest

import minspill
from minspill.frontends.mir import TARGET
from minspill.ir.errors import InputError
from minspill.ir.options import Options, Weights
from minspill.ir.program.prepare import prepare
from tests.mir.samples import CALL, EXAMPLES, saved, text

# The loop runs four times for each call.
LOOP = """
    bb.0:
      liveins: $x10
      {before}
    bb.1:
      successors: %bb.1(0x60000000), %bb.2(0x20000000)
      {call}
      {inside}
    bb.2:
      PseudoRET
"""
SLOT = "stack:\n  - { id: 0, type: spill-slot, size: 8 }"


def loop(before, inside):
    before, inside = (each.replace("; ", "\n      ") for each in (before, inside))
    return LOOP.format(before=before, inside=inside, call=CALL)


INPUT = loop("%0:gpr = COPY $x10; %1:gpr = LUI 5", "BEQ %0, %1, %bb.1")


def greedy(folder, body, header="", **fields):
    baseline = folder / "greedy.mir"
    baseline.write_text(text(body, header=header))
    options = Options(settings={"baseline": str(baseline)}, **fields)
    source = TARGET.read(saved(folder, INPUT), options)
    return TARGET.baselines(source, [prepare(source.problems[0], options)], options)["f"][0]


SPILLED = loop("SD $x10, %stack.0, 0", "%2:gpr = LD %stack.0, 0; %3:gpr = LUI 5; BEQ %2, %3, %bb.1")


def test_spills_and_recomputations_are_weighted_and_a_deletion_earns_nothing(tmp_path):
    assert greedy(tmp_path, SPILLED, SLOT).cost == 2 + 4 * (2 + 1)
    assert greedy(tmp_path, SPILLED, SLOT, weights=Weights(10, 7)).cost == 7 + 4 * (10 + 1)
    assert greedy(tmp_path, SPILLED, SLOT, minimize="values").cost == 1


def test_callee_saved_registers_count_before_and_after_rewriting(tmp_path):
    before = greedy(tmp_path, INPUT)
    assert before.cost == 8
    assert "at least 2 callee-saved" in before.detail
    assert greedy(tmp_path, loop("$x8 = COPY $x10; $x9 = LUI 5", "BEQ $x8, $x9, %bb.1")).cost == 8


@pytest.mark.parametrize(
    ("old", "new"), [("LUI 5", "LUI 6"), ("BEQ", "BNE"), ("bb.2:", "bb.3:\n    bb.2:")]
)
def test_a_baseline_of_another_input_is_an_error(tmp_path, old, new):
    with pytest.raises(InputError, match="another input"):
        greedy(tmp_path, INPUT.replace(old, new))


def test_the_example_beats_greedy():
    settings = {"baseline": str(EXAMPLES / "mix.greedy")}
    result = minspill.compare(EXAMPLES / "mix.mir", function="mix", settings=settings)[0]
    (incumbent,) = (each for each in result.baselines if each.name == "llvm-greedy")
    assert result.status == "optimal"
    assert result.cost < incumbent.cost
