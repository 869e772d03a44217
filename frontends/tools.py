"""Finding and running the user's own LLVM tools."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options

# The only options that may name a program. `check` never takes them from a saved result.
PROGRAM_OPTIONS = ("llc", "mlir_opt")

_PACKAGED = re.compile(r"/llvm-(\d+)/")


def find_tool(name: str, options: Options) -> str | None:
    """The program given by the option `--NAME`, else the newest of NAME and NAME-VERSION on PATH.

    A plain NAME counts as the newest, unless it is a link into an `llvm-VERSION` folder.
    """
    option = name.replace("-", "_")
    if option in PROGRAM_OPTIONS and (given := options.settings.get(option)):
        if found := shutil.which(str(given)):
            return found
        raise InputError(Location(f"--{name}"), f"{given} is not a program that can be run")
    suffixes = {
        path.stem.removeprefix(f"{name}-")
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-*")
    }
    versions = {f"{name}-{suffix}": float(suffix) for suffix in suffixes if suffix.isdecimal()}
    if plain := shutil.which(name):
        packaged = _PACKAGED.search(Path(plain).resolve().as_posix())
        versions[name] = float(packaged[1]) if packaged else math.inf
    newest_first = sorted(versions, key=versions.__getitem__, reverse=True)
    return next(filter(None, map(shutil.which, newest_first)), None)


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
