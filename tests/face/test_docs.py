"""The manual is run, and its links lead somewhere. What cannot be run is marked as `text`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, need_tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# `minspill` may report an infeasible example. `make` is what runs these tests.
PRELUDE = """\
set -euo pipefail
minspill() { command minspill "$@" || [[ $? == 1 && $1 != check ]]; }
make() { command make --dry-run --directory "$CLONE" "$@"; }
"""
TOOLS = re.compile(r"\b(?:[a-z-]+-22|qemu-[a-z0-9]+|glpsol|cbc)\b")


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    """One script, which starts in the root of a clone."""
    scripts = (
        "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", body, re.M)) if kind == "console" else body
        for kind, body in blocks(page, "(sh|console)")
    )
    return "".join(scripts)


@pytest.fixture(autouse=True)
def examples():
    shutil.copytree(ROOT / "examples", "examples")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_succeed(page):
    script = commands(page)
    for tool in TOOLS.findall(script):
        need_tool(tool)
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    environment = os.environ | {"PATH": path, "CLONE": str(ROOT), "MINSPILL_CACHE": str(Path.cwd())}
    command = [need_tool("bash"), "-xc", PRELUDE + script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_runs(page):
    exec(compile("".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("results/*.md"))], ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
