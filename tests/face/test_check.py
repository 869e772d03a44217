import json
import shutil
from pathlib import Path

import pytest

from minspill.saved import read_results
from tests.face import samples
from tests.face.running import run

CLIQUE = ("clique.col", "--registers", 2)
TIGHT = ("program.spill", "--function", "tight")
ODD_CYCLE = ("pentagon.col", "--registers", 2, "--no-spill")


def saved(*arguments, change=lambda _: None):
    document = json.loads(run("solve", *arguments, "--json").out)
    change(document["results"][0])
    Path("saved.json").write_text(json.dumps(document))
    return "saved.json"


def checked(arguments, *options, change=lambda _: None):
    return run("check", arguments[0], saved(*arguments, change=change), *options)


def setting(**fields):
    return lambda result: result.update(fields)


def shifting(**fields):
    return lambda result: result.update({key: result[key] + by for key, by in fields.items()})


def scaling_multipliers(factor):
    def change(result):
        multipliers = result["certificate"]["multipliers"]
        multipliers.update({row: y * factor for row, y in multipliers.items()})

    return change


def nudging_a_multiplier(result):
    """By too little to change the bound."""
    multipliers = result["certificate"]["multipliers"]
    multipliers[min(multipliers)] += 1


def one_register_for_all(result):
    result["allocation"] = json.loads(json.dumps(result["allocation"]).replace("r1", "r0"))


@pytest.mark.parametrize("arguments", [CLIQUE, TIGHT, (*TIGHT, "--weights", "3,4", "--no-remat")])
def test_a_true_result_is_verified(arguments):
    done = checked(arguments, "--strict")
    assert done.code == 0
    assert "is valid" in done.out and "the certificate proves" in done.out


@pytest.mark.parametrize("arguments", [CLIQUE, TIGHT])
@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (one_register_for_all, "fault:"),
        (setting(allocation={"no": "sense"}), "fault:"),
        (setting(allocation=None), "wrong status"),
        (shifting(cost=-1, lower_bound=-1), "wrong cost"),
        (shifting(cost=1, lower_bound=1), "wrong cost"),
        (shifting(lower_bound=1), "wrong bound"),
        (shifting(lower_bound=-1), "wrong status"),
        (shifting(instructions=1), "wrong instruction count"),
        (setting(status="feasible"), "wrong status"),
        (setting(status="feasible", proof="none", lower_bound=0), "wrong bound"),
        (setting(status="infeasible", cost=None, allocation=None), "wrong spilled list"),
        (setting(proof="none"), "wrong proof"),
        (setting(certificate=None), "wrong proof"),
        (setting(spilled=[]), "wrong spilled list"),
        (setting(assignment={"a": "r9"}), "wrong assignment"),
        (setting(figures={"loads": 99}), "wrong figure"),
        (setting(problem_hash="0"), "wrong input"),
        (setting(name="other"), "wrong input"),
        (scaling_multipliers(0), "wrong bound"),
        (nudging_a_multiplier, "altered certificate"),
        (scaling_multipliers(-1), "negative"),
        (lambda result: result["certificate"]["multipliers"].update(made_up=1), "bad certificate"),
        (lambda result: result["options"].update(registers=1), "wrong input"),
    ],
)
def test_tampering_is_rejected(arguments, change, fault):
    done = checked(arguments, change=change)
    assert done.code == 1
    assert fault in done.out


# Whole values: each pair of a, b and c meets a third value, so the relaxation spills half of each.
TRIANGLE = """spill 1
machine m
  class gpr = r0 r1
function f
  a = op
  b = op
  t = op
  use t
  use a
  c = op
  u = op
  use u
  use b
  use b
  use b
  a = op
  w = op
  use w
  use c
  use c
  use c
  use a
"""


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda cases: cases.pop(), "is missing"),
        (lambda cases: cases.clear(), "wrong bound"),
        (lambda cases: cases[0][1].update(dict.fromkeys(cases[0][1], 0)), "wrong bound"),
        (lambda cases: cases[0][0][0].__setitem__(1, 7), "bad certificate"),
    ],
)
def test_a_certificate_needs_all_its_cases(change, fault):
    Path("triangle.spill").write_text(TRIANGLE)
    arguments = ("triangle.spill", "--no-split", "--weights", "2,2")
    assert checked(arguments, "--strict", "--prove", "z3").code == 0
    done = checked(arguments, change=lambda result: change(result["certificate"]["cases"]))
    assert done.code == 1 and fault in done.out


def test_a_result_for_another_input_is_rejected_but_a_file_may_move():
    result = saved(*CLIQUE)
    assert run("check", "pentagon.col", result).code == 1
    assert run("check", "program.spill", result).code == 1
    Path("moved").mkdir()
    shutil.copy("clique.col", "moved")
    assert run("check", "moved/clique.col", result).code == 0
    Path("clique.col").write_text(samples.CLIQUE.replace("n 4 7", "n 4 8"))
    assert "wrong input" in run("check", "clique.col", result).out


def test_a_result_for_a_function_that_is_gone_is_rejected():
    result = saved(*TIGHT)
    Path("program.spill").write_text(samples.PROGRAM.replace("tight", "renamed"))
    done = run("check", "program.spill", result)
    assert done.code == 1 and "nothing of this name" in done.out


def test_a_program_named_in_a_result_is_not_taken_from_it():
    def name_a_program(result):
        result["target"] = "sme"
        result["options"]["settings"] = {"mlir_opt": "./anything", "svl": 256}

    (result,) = read_results(Path(saved(*TIGHT, change=name_a_program)))
    assert result.options.settings == {"svl": 256}


def test_results_find_their_files_among_several():
    result = saved("program.spill", "clique.col", "--registers", "2..3")
    everything = run("check", ".", result, "--json")
    assert [each["status"] for each in everything.results] == ["verified"] * 6
    one = run("check", "clique.col", result)
    assert one.code == 0 and "its input was not given" in one.out
    assert run("check", "pentagon.col", result).code == 1


def test_an_unknown_model_leaves_only_the_bound_unverified():
    def age(result):
        result["certificate"]["model"] = "cliques/0"

    (verdict,) = checked(CLIQUE, "--json", change=age).results
    assert verdict["status"] == "partial"
    assert verdict["verified"] == ["the allocation is valid", "it costs 5"]
    assert "cliques/0" in verdict["unverified"][0]
    assert checked(CLIQUE, "--strict", change=age).code == 1
    assert checked(CLIQUE, "--strict", "--prove", "z3", change=age).code == 0


def test_infeasibility_by_counting_is_counted_again():
    assert checked((*CLIQUE, "--no-spill"), "--strict").code == 0
    assert checked((*TIGHT, "--no-spill"), "--strict").code == 0
    assert checked(ODD_CYCLE, change=setting(proof="certificate")).code == 1


def test_infeasibility_beyond_counting_needs_z3():
    assert "not confirmed: infeasibility" in checked(ODD_CYCLE).out
    assert checked(ODD_CYCLE, "--strict", "--prove", "z3").code == 0
    late = checked(ODD_CYCLE, "--prove", "z3", "--time-limit", 0)
    assert late.code == 0 and "z3 ran out of time" in late.out


def test_z3_refutes_false_claims_that_have_no_certificate():
    dearer = setting(
        allocation={"registers": {"1": "r0", "2": "r1"}},
        assignment={"1": "r0", "2": "r1"},
        spilled=["3", "4"],
        cost=12,
        lower_bound=12,
        proof="solver",
        certificate=None,
    )
    impossible = setting(
        status="infeasible",
        proof="z3",
        cost=None,
        allocation=None,
        spilled=[],
        assignment={},
        figures={},
    )
    for lie in (dearer, impossible):
        assert "partial" in checked(CLIQUE, change=lie).out
        refuted = checked(CLIQUE, "--prove", "z3", change=lie)
        assert refuted.code == 1 and "z3 found an allocation" in refuted.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 1,\n "results": [}', "saved.json:2: error: not JSON"),
        ("[]", "the top level must be an object"),
        ('{"format": 2, "results": []}', "not a minspill result of format 1"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["syntax", "list", "format", "nesting"],
)
def test_malformed_json_is_a_located_error(text, message):
    Path("saved.json").write_text(text)
    done = run("check", "clique.col", "saved.json")
    assert done.code == 2 and message in done.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (setting(cost="5"), "results[0].cost must be an integer"),
        (setting(cost=True), "results[0].cost must be an integer"),
        (setting(status="perfect"), "results[0].status must be one of"),
        (scaling_multipliers(10**4000), "must each fit in"),
        (scaling_multipliers(0.5), "results[0].certificate.multipliers."),
        (lambda result: result["options"].update(minimize="x"), "results[0].options has"),
        (lambda result: result["options"].update(settings={"x": 1}), "not an option"),
    ],
)
def test_a_field_of_the_wrong_type_is_named(change, message):
    done = checked(CLIQUE, change=change)
    assert done.code == 2 and message in done.err


def test_the_options_that_a_result_chose_are_shown():
    done = checked((*TIGHT, "--weights", "0,0", "--no-remat"))
    assert done.code == 0 and "as solved with --weights 0,0 --no-remat\n" in done.out
    assert "as solved with" not in checked(TIGHT).out
