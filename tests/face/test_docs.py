"""The examples in the manual are run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.face.running import run
from tests.support import ROOT


def blocks(page, language):
    Path("examples").mkdir()
    shutil.copy(ROOT / "examples" / "demo.spill", "examples")
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return "".join(found)


@pytest.mark.parametrize("page", ["cli.md", "proofs.md"])
def test_the_commands_succeed(page):
    for line in blocks(page, "sh").splitlines():
        command, _, output = line.partition(" > ")
        done = run(*shlex.split(command)[1:])
        assert done.code == 0, done.err
        if output:
            Path(output).write_text(done.out)


def test_the_python_examples_hold(capsys):
    exec(blocks("api.md", "python"), {})
    assert "fir optimal" in capsys.readouterr().out
