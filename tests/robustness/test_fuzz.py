"""Every reader gives a checked result or an error that names a file, whatever it is fed."""

import difflib
import json

import pytest
from hypothesis import given, note
from hypothesis import strategies as st

import minspill
from minspill.frontends.registry import TARGETS
from minspill.ir.errors import Location
from tests.examples import EXAMPLES, FOLDER
from tests.robustness.damage import damaged, fuzzing

DEMO = FOLDER / "demo.spill"
# With no time, the reader, the first heuristic, the checker and the writer still run.
HURRIED = {"time_limit": 0}


def fuzz(path, use, examples=60):
    """Damages the file again and again. The damage must be refused at times, and at others not."""
    original, refusals = path.read_text(encoding="utf-8"), []

    @fuzzing(examples)
    @given(st.randoms(use_true_random=True))
    def survives(random):
        text = damaged(original, random)
        difference = difflib.unified_diff(original.split("\n"), text.split("\n"), n=0, lineterm="")
        note("\n".join(line[:200] for line in list(difference)[2:14]))
        path.write_text(text, encoding="utf-8")
        try:
            use()
        except minspill.InputError as error:
            assert error.cause and error.location.file != "<problem>"
            if error.location.file == str(path):
                assert 0 <= error.location.line <= text.count("\n") + 1
            refusals.append(True)
        else:
            refusals.append(False)

    survives()
    assert set(refusals) == {True, False}


def test_every_target_has_an_example():
    assert {each.target for each in EXAMPLES.values()} == {entry.name for entry in TARGETS}


@pytest.mark.parametrize("name", EXAMPLES)
def test_damaged_inputs(name, copied, tmp_path):
    target, path, registers = EXAMPLES[name]
    path, output = copied(path), tmp_path / "output"
    options = minspill.Options(target=target, registers=registers, **HURRIED)
    fuzz(path, lambda: minspill.solve(path, options, output=output))


def test_damaged_headers(copied):
    root = copied(EXAMPLES["atoms"].path)
    fuzz(copied(FOLDER / "atoms/code/kit/kit.h"), lambda: minspill.solve(root, **HURRIED))


def test_damaged_baselines(copied):
    path = copied(FOLDER / "mir/mix.greedy")
    settings = {"baseline": str(path)}
    fuzz(path, lambda: minspill.compare(EXAMPLES["mir"].path, settings=settings, **HURRIED), 15)


def test_damaged_profiles(tmp_path):
    path = tmp_path / "profile.txt"
    path.write_text("fir,sample,overflow,3\nfir,sample,write,97\nfir,write,sample,99\n")
    fuzz(path, lambda: minspill.solve(DEMO, frequencies=str(path), **HURRIED))


@pytest.mark.parametrize("name", ["spill", "spill-shapes", "col", "csv", "listing"])
def test_damaged_results(name, tmp_path):
    _, source, registers = EXAMPLES[name]
    path = tmp_path / "result.json"
    path.write_text(minspill.to_json(minspill.solve(source, registers=registers)))
    fuzz(path, lambda: minspill.check(source, path))


@pytest.mark.parametrize(
    "answer", ["1, 3 # two", "1 = r0\n2 = r1\n", json.dumps({"1": "r0", "2": "r1"})]
)
def test_damaged_answers(answer, tmp_path):
    path = tmp_path / "answer.txt"
    path.write_text(answer)

    def score():
        (result,) = minspill.compare(EXAMPLES["col"].path, registers=2, answer=path)
        if result.baselines[-1].status == "failed":
            raise minspill.InputError(Location(str(path)), result.baselines[-1].detail)

    fuzz(path, score)


def test_damaged_journals(tmp_path):
    source, control = EXAMPLES["col"].path, minspill.Control(resume=tmp_path / "run.jsonl")
    (fresh,) = minspill.compare(source, registers=2, control=control)

    def resume():
        assert minspill.compare(source, registers=2, control=control)[0].cost == fresh.cost

    fuzz(control.resume, resume, 300)
