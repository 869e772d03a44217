"""The `minspill` program: finds the command, and turns whatever escapes it into an exit code."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from minspill.collector import rare_collections
from minspill.exit_code import ExitCode, one_line
from minspill.ir.errors import InputError
from minspill.terminal.text import plain

# Each is a module in minspill.commands. It is summarised here so that `--help` imports none.
COMMANDS = {
    "solve": "Find the best allocation, and prove it.",
    "explain": "Say why it does not fit without spilling, and what to change.",
    "compare": "Set the optimum beside heuristics and real allocators.",
    "check": "Re-verify a saved --json result, without OR-Tools.",
    "export": "Write the model or the problem for another tool.",
    "report": "Draw the answer on one page that needs no network.",
    "atoms": "Write each gen/auto_reg.h of a PlayStation atom project.",
    "cc": "Compile C to a RISC-V program on minspill's allocation.",
    "link": "Put assembled QPU code into a VC4C module.",
}


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"minspill.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except InputError as error:
            _fail(str(error), ExitCode.BAD_INPUT)
        except KeyboardInterrupt:
            _fail("minspill: interrupted", ExitCode.INTERRUPTED)
        except Exception as error:
            _fail(f"minspill: internal error: {one_line(error)}", ExitCode.INTERNAL_ERROR)


def _fail(message: str, code: ExitCode) -> NoReturn:
    click.echo(plain(message), err=True)
    raise click.exceptions.Exit(code)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="minspill", message="minspill %(version)s")
def cli() -> None:
    """An optimal register allocator: the least spilling, with a proof.

    \b
    Exit codes: 0 allocated, 1 infeasible or faulty, 2 bad input, 3 out of time,
    4 internal error, 130 interrupted.
    """


@rare_collections()
def main() -> None:
    # OR-Tools loads NumPy, whose BLAS would start a busy thread for each core, and is never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="minspill")
    finally:
        gc.freeze()  # spares the last collection, which would walk all that is about to be freed
