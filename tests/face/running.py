"""Runs the command line, in this process or in a new one."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

from click.testing import CliRunner

from minspill.cli import cli

PROGRAM = (sys.executable, "-m", "minspill")


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]


def run(*arguments):
    done = CliRunner().invoke(cli, [str(each) for each in arguments], catch_exceptions=False)
    return Run(done.exit_code, done.stdout, done.stderr)


def spawn(*arguments, program=PROGRAM, **environment):
    done = subprocess.run(
        [*program, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=300,
    )
    return Run(done.returncode, done.stdout, done.stderr)
