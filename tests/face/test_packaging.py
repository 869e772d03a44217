import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from minspill.cli import COMMANDS
from tests.face.running import run
from tests.support import ROOT

FOLDERS = ("minspill", "frontends", "ir", "models", "solver")


def test_the_wheel_holds_every_source_file_under_one_package():
    tree = Path("tree")
    for folder in FOLDERS:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, tree / folder, symlinks=True, ignore=ignore)
    files = (file.relative_to(tree) for file in tree.rglob("*") if file.is_file())
    expected = {"minspill/" + file.as_posix().removeprefix("minspill/") for file in files}
    for file in (ROOT / "pyproject.toml", ROOT / "README.md", *ROOT.glob("LICENSE*")):
        shutil.copy(file, tree)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tree, check=True, capture_output=True)
    with zipfile.ZipFile(next(tree.glob("dist/*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    links = {f"minspill/{folder}" for folder in FOLDERS}  # plain files in a checkout on Windows
    assert packed == expected - links


def test_every_command_is_listed_and_has_help():
    modules = {file.stem for file in (ROOT / "minspill" / "commands").glob("[!_]*.py")}
    assert modules == set(COMMANDS)
    for name in COMMANDS:
        assert f"  {name} " in run("--help").out
        assert run(name, "--help").code == 0
