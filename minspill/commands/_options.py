"""The options that commands share, and their translation into `Options`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from minspill.frontends.registry import TARGETS
from minspill.frontends.target import TargetOption
from minspill.inputs import flag
from minspill.ir.options import Options, Setting, Weights

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)  # the reader gives the better message
_LONGEST_SWEEP = 1024
_SETTING = "setting_"


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _weights(text: str) -> Weights:
    if not re.fullmatch(r" *[0-9]+( *, *[0-9]+){1,2} *", text):
        raise ValueError(f"{text!r} is not LOAD,STORE or LOAD,STORE,CONFIG in whole numbers")
    return Weights(*map(int, text.split(",")))


def counts(text: str) -> int | range:
    match = re.fullmatch(r"([0-9]+)(?:\.\.([0-9]+))?", text)
    if not match:
        raise ValueError(f"{text!r} is not a number, or a range such as 8..32")
    if match[2] is None:
        return int(text)
    low, high = int(match[1]), int(match[2])
    if not 0 <= high - low < _LONGEST_SWEEP:
        raise ValueError(f"a range must rise, and hold at most {_LONGEST_SWEEP} counts")
    return range(low, high + 1)


def _target_option(declarations: Mapping[str, TargetOption]) -> Decorator:
    """One option, with the help of every target that declares it."""
    first = next(iter(declarations.values()))
    forms: dict[str, dict[str, Any]] = {
        "flag": {"is_flag": True, "default": None},
        "int": {"type": int, "metavar": "N"},
        "text": {},
        "list": {"multiple": True},
    }
    return click.option(
        *filter(None, [first.short, flag(first.name), _SETTING + first.name]),
        help=" ".join(f"[{target}] {option.help}" for target, option in declarations.items()),
        **forms[first.kind],
    )


def target_options(*names: str) -> Decorator:
    """The options of these targets, or of all."""
    by_name: dict[str, dict[str, TargetOption]] = {}
    for entry in TARGETS:
        for option in entry.options if not names or entry.name in names else ():
            by_name.setdefault(option.name, {})[entry.name] = option
    return together(*map(_target_option, by_name.values()))


inputs = click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT...")
function = click.option("--function", metavar="NAME", help="Only this function, kernel or phase.")
registers = click.option(
    "--registers", type=int, metavar="N", help="Use only N registers. Required for graphs."
)
register_counts = click.option(
    "--registers",
    type=counts,
    metavar="N|N..M",
    help="Use only N registers, or each number from N to M. Required for graphs.",
)
time_limit = click.option(
    "--time-limit",
    type=float,
    default=Options.time_limit,
    metavar="SECONDS",
    help=f"For each function, reading included.  [default: {Options.time_limit:g}]",
)
prove = click.option(
    "--prove", type=click.Choice(["z3"]), help="Have z3 show that nothing cheaper exists."
)
method = click.option(
    "--method",
    type=click.Choice(["staged", "direct"]),
    default=Options.method,
    help="Bound, then assign (default), or go straight to the exact model.",
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON on stdout, and nothing else there."
)
as_csv = click.option(
    "--csv", "as_csv", is_flag=True, help="Print CSV on stdout, and nothing else there."
)
verbose = click.option("-v", "--verbose", is_flag=True, help="Show every result and every note.")
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 1024),
    default=1,
    metavar="N",
    help="Work on N functions or files at once.",
)
cluster = click.option(
    "--cluster", metavar="ADDRESS", help="Use the workers of this Dask scheduler, not --jobs."
)
resume = click.option(
    "--resume",
    type=PATH,
    metavar="FILE",
    help="Keep each result in FILE as it comes, and do not redo those that it has.",
)
batch = together(jobs, cluster, resume)
problem = together(
    click.option(
        "--target",
        type=click.Choice([entry.name for entry in TARGETS]),
        help="What the input is. By default its name, or for a log its content, decides.",
    ),
    function,
    click.option(
        "--minimize",
        type=click.Choice(["traffic", "values"]),
        default=Options.minimize,
        help="Weighted spill cost (default), or the number of spilled values.",
    ),
    click.option(
        "--no-split", "split", flag_value=False, default=True, help="Keep each value in one place."
    ),
    click.option(
        "--no-remat", "remat", flag_value=False, default=True, help="Never recompute a value."
    ),
    click.option(
        "--no-spill", "spill", flag_value=False, default=True, help="Ask whether it fits as it is."
    ),
    click.option(
        "--frequencies",
        default=Options.frequencies,
        metavar="estimate|uniform|FILE",
        help="From weights, trip counts and loops (default); all 1; or a profile.",
    ),
    click.option(
        "--weights",
        type=_weights,
        metavar="LOAD,STORE[,CONFIG]",
        help="Override the target's prices.",
    ),
    click.option("--move-cost", type=int, metavar="N", help="Price each register move."),
    time_limit,
)


def settings_from(values: Mapping[str, Any]) -> dict[str, Setting]:
    """The target options that the user gave."""
    return {
        name.removeprefix(_SETTING): value
        for name, value in sorted(values.items())
        if name.startswith(_SETTING) and value not in (None, ())
    }


def options_from(values: Mapping[str, Any]) -> Options:
    given = {field.name: values[field.name] for field in fields(Options) if field.name in values}
    return Options(**given, settings=settings_from(values))


def batch_from(values: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `supervised` that say where the work is done and kept."""
    return {name: values[name] for name in ("jobs", "cluster", "resume") if name in values}


def require_one_format(json_wanted: bool, csv_wanted: bool) -> None:
    if json_wanted and csv_wanted:
        raise click.UsageError("give --json or --csv, not both")
