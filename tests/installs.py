"""`make installs`: the last commit, installed elsewhere from a wheel and from a git URL.

It downloads the dependencies, and so is no part of `make test`.
"""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.examples import EXAMPLES
from tests.support import ROOT


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def solve_examples(programs, folder):
    minspill = programs / "minspill"
    home = run(programs / "python", "-c", "import minspill; print(minspill.__file__)", cwd=folder)
    assert Path(home.strip()).resolve().is_relative_to(folder.resolve()), home
    for example in EXAMPLES.values():
        saved = run(minspill, "solve", example.path, *example.arguments, "--json", cwd=folder)
        found = {(each["target"], each["status"]) for each in json.loads(saved)["results"]}
        assert found == {(example.target, "optimal")}, (example, found)
        (folder / "saved.json").write_text(saved, encoding="utf-8")
        run(minspill, "check", example.path, "saved.json", cwd=folder)
    run(minspill, "report", EXAMPLES["spill"].path, "-o", "page.html", cwd=folder)


def main():
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        venv.create(folder / "venv", with_pip=True)
        programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        pip = (programs / "python", "-m", "pip")
        run("git", "clone", ROOT, "clone", cwd=folder)
        run(*pip, "wheel", "--no-deps", "./clone", cwd=folder)
        for source in (next(folder.glob("minspill-*.whl")).name, f"git+{ROOT.as_uri()}"):
            run(*pip, "install", "--no-compile", source, cwd=folder)
            solve_examples(programs, folder)
            run(*pip, "uninstall", "--yes", "minspill", cwd=folder)
            print(f"{source}: solved and checked an example of each target")


if __name__ == "__main__":
    main()
