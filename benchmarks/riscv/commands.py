"""Running minspill as its users do, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple


class Finished(NamedTuple):
    output: str
    seconds: float
    megabytes: float  # the peak resident memory of its largest process

    @property
    def results(self) -> list[dict[str, Any]]:
        return json.loads(self.output)["results"]


def minspill(*arguments: object) -> Finished:
    """Raises `RuntimeError` unless the command succeeds."""
    command = [sys.executable, "-m", "minspill", *map(str, arguments)]
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"minspill exited with {process.returncode}: {errors.read()}")
        return Finished(output.read(), seconds, usage.ru_maxrss / 1024)


def allocated(mir: Path, *options: object) -> tuple[Path, Finished]:
    output = mir.with_suffix(".allocated")
    return output, minspill("solve", mir, "-o", output, "--json", *options)
