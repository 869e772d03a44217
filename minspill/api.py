"""The verbs of the command line, for Python. docs/api.md is the guide."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from minspill import inputs
from minspill.answers import read_answers
from minspill.batch.runner import Batch, Control
from minspill.batch.tasks import Request
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options, Setting, Weights
from minspill.ir.problem import Problem
from minspill.result_json import to_json
from minspill.results import Report, Result, Verification
from minspill.saved import parse_results, read_results
from minspill.verbs.compare import Allocator, Compare
from minspill.verbs.export import exported
from minspill.verbs.saved_pairs import check_all
from minspill.verbs.solve import Explain, Solve
from minspill.verbs.write import run_and_write

File = str | os.PathLike[str]
Input = File | Problem
Inputs = Input | Sequence[Input]

_DEFAULTS = Options()
_PLAIN = Control()


class Keywords(TypedDict, total=False):
    """The fields of `Options`, which every verb also takes one by one."""

    target: str | None
    function: str | None
    minimize: Literal["traffic", "values"]
    split: bool
    remat: bool
    spill: bool
    frequencies: str
    weights: Weights | None
    move_cost: int | None
    registers: int | None
    method: Literal["staged", "direct"]
    prove: Literal["z3"] | None
    time_limit: float
    settings: Mapping[str, Setting]


def solve(
    what: Inputs,
    options: Options = _DEFAULTS,
    *,
    output: File | None = None,
    control: Control = _PLAIN,
    **keywords: Unpack[Keywords],
) -> Report[Result]:
    """The best allocation of each problem. One that is infeasible is explained.

    `output` receives the input in its own language, but only if every problem has an allocation.
    """
    requests = _requests(what, [_merged(options, keywords)])
    verb = Solve(keep_answers=control.keep_answers or output is not None, encode=control.encode)
    if output is None:
        return Batch(verb, requests, control).run()
    return run_and_write(verb, requests, control, Path(output))


def explain(
    what: Inputs,
    options: Options = _DEFAULTS,
    *,
    control: Control = _PLAIN,
    **keywords: Unpack[Keywords],
) -> Report[Result]:
    """Whether each problem fits without spilling, and if not, a minimal conflict and repairs."""
    requests = _requests(what, [replace(_merged(options, keywords), spill=False)])
    verb = Explain(keep_answers=control.keep_answers, encode=control.encode)
    return Batch(verb, requests, control).run()


def sweep(
    what: Inputs,
    counts: Iterable[int],
    options: Options = _DEFAULTS,
    *,
    control: Control = _PLAIN,
    **keywords: Unpack[Keywords],
) -> Report[Result]:
    """A result for each problem at each number of registers, which is in `Result.options`."""
    variants = [_merged(options, {**keywords, "registers": count}) for count in counts]
    verb = Solve(keep_answers=control.keep_answers, encode=control.encode, explain_infeasible=False)
    return Batch(verb, _requests(what, variants), control).run()


def compare(
    what: Inputs,
    options: Options = _DEFAULTS,
    *,
    answer: File | None = None,
    allocators: Mapping[str, Allocator] | None = None,
    control: Control = _PLAIN,
    **keywords: Unpack[Keywords],
) -> Report[Result]:
    """As `solve`, with `Result.baselines`: the heuristics, the incumbents, and your own.

    An allocator takes the prepared problem. It returns the values to spill, a mapping from values
    to places, a whole answer, or None if it gives up.
    """
    if allocators and control.resume is not None:
        raise InputError(Location("resume"), "cannot tell whether your allocators have changed")
    answers = None if answer is None else read_answers(Path(answer))
    requests = _requests(what, [_merged(options, keywords)])
    verb = Compare(
        keep_answers=control.keep_answers,
        encode=control.encode,
        allocators=allocators or {},
        has_answers=answers is not None,
    )
    return Batch(verb, [replace(each, given=answers) for each in requests], control).run()


def check(
    what: Inputs,
    saved: File | Report[Result],
    *,
    function: str | None = None,
    prove: Literal["z3"] | None = None,
    time_limit: float = _DEFAULTS.time_limit,
    settings: Mapping[str, Setting] | None = None,
    control: Control = _PLAIN,
) -> Report[Verification]:
    """Re-verify saved results against their input, under the options that they record."""
    asked = Options(function=function, prove=prove, time_limit=time_limit, settings=settings or {})
    inputs.validate(asked)
    if isinstance(saved, Report):
        results = parse_results(to_json(saved), "<report>")
    else:
        results = read_results(Path(saved))
    return check_all(_subjects(what, asked), results, asked, control)


def export(
    what: Input,
    form: str,
    options: Options = _DEFAULTS,
    *,
    relaxed: bool = False,
    **keywords: Unpack[Keywords],
) -> str:
    """The exact model as `mps`, `lp` or `smt2`, the conflict graph as `col`, or `spill` text.

    `relaxed` asks for the small model that gives the lower bound instead.
    """
    options = _merged(options, keywords)
    subject = Path(what) if isinstance(what, str | os.PathLike) else what
    return exported(Request(subject, options), form, relaxed=relaxed)


def report(
    what: Inputs,
    options: Options = _DEFAULTS,
    *,
    output: File,
    counts: Iterable[int] | None = None,
    control: Control = _PLAIN,
    **keywords: Unpack[Keywords],
) -> Report[Result]:
    """As `compare`, and draws the answers in the HTML file `output`.

    `counts` are the numbers of registers to chart the cost at. By default a few are chosen.
    """
    from minspill.verbs.report import Illustrate, write_report  # the other verbs need no pictures

    requests = _requests(what, [_merged(options, keywords)])
    comparing = Compare(keep_answers=control.keep_answers, encode=control.encode)
    verb = Illustrate(comparing, None if counts is None else tuple(counts))
    return write_report(verb, requests, control, Path(output))


def _merged(options: Options, keywords: Keywords) -> Options:
    options = replace(options, **keywords)
    if options.weights is not None:
        options = replace(options, weights=Weights(*options.weights))
    inputs.validate(options)
    return options


def _subjects(what: Inputs, options: Options) -> list[Path | Problem]:
    subjects: list[Path | Problem] = []
    for each in what if isinstance(what, Sequence) and not isinstance(what, str) else [what]:
        if isinstance(each, str | os.PathLike):
            subjects += inputs.files_in(Path(each), options)
        else:
            subjects.append(each)
    return subjects


def _requests(what: Inputs, variants: Sequence[Options]) -> list[Request]:
    subjects = _subjects(what, variants[0]) if variants else []
    return [Request(subject, options) for subject in subjects for options in variants]
