"""Finding and running the user's own LLVM tools."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options

# The only options that may name a program. `check` never takes them from a saved result.
PROGRAM_OPTIONS = ("llc", "mlir_opt")


def find_tool(name: str, options: Options) -> str | None:
    """The program given by the option `--NAME`, else NAME on PATH, else the newest NAME-VERSION."""
    option = name.replace("-", "_")
    if option in PROGRAM_OPTIONS and (given := options.settings.get(option)):
        if found := shutil.which(str(given)):
            return found
        raise InputError(Location(f"--{name}"), f"{given} is not a program that can be run")
    if found := shutil.which(name):
        return found
    suffixes = {
        path.stem.removeprefix(f"{name}-")
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-*")
    }
    versions = sorted(filter(str.isdecimal, suffixes), key=int, reverse=True)
    return next(filter(None, (shutil.which(f"{name}-{version}") for version in versions)), None)


def run_tool(
    tool: str, arguments: Sequence[str], text: str, seconds: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a tool with `text` as its input. The caller judges its exit code, and any timeout."""
    try:
        return subprocess.run(
            [tool, *arguments],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except OSError as error:
        raise InputError(Location(tool), f"cannot be run: {error.strerror}") from None
