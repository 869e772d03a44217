"""Runs mypy, and fails unless it read every source file.

mypy reaches ir/, models/, solver/ and frontends/ only through the links in minspill/. Without them
it would pass while checking almost nothing.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDERS = ("minspill", "frontends", "ir", "models", "solver")


def module_name(file: Path) -> str:
    parts = [part for part in file.with_suffix("").parts if part not in ("minspill", "__init__")]
    return ".".join(["minspill", *parts])


with TemporaryDirectory() as scratch:
    if subprocess.run([sys.executable, "-m", "mypy", "--linecount-report", scratch]).returncode:
        sys.exit(1)
    report = Path(scratch, "linecount.txt").read_text(encoding="utf-8")
checked = {line.split()[-1] for line in report.splitlines()}
sources = {module_name(file) for folder in FOLDERS for file in Path(folder).rglob("*.py")}
if unchecked := sorted(sources - checked):
    sys.exit(f"mypy did not check {', '.join(unchecked)}")
print(f"mypy covered all {len(sources)} modules")
