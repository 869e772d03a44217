"""Pairs saved results with the inputs that they are to be checked against."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from minspill.batch.runner import Batch, Control
from minspill.batch.tasks import Request
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.results import Report, Result, Verification
from minspill.verbs.check import Check


def check_all(
    subjects: Sequence[Path | Problem], saved: Sequence[Result], asked: Options, control: Control
) -> Report[Verification]:
    """Of `asked`, only `function`, `prove`, `time_limit` and `settings` count."""
    several = len(subjects) > 1 or len({result.input for result in saved}) > 1
    requests: dict[tuple[int, str], Request] = {}
    left_over: list[Verification] = []
    owner = {name: _owner(name, subjects) if several else 0 for name in {r.input for r in saved}}
    for result in saved:
        if asked.function not in (None, result.name):
            continue
        number = owner[result.input]
        if number is None:
            left_over.append(_remark(result, unverified="anything: its input was not given"))
            continue
        options = replace(
            result.options,
            function=asked.function or result.options.function,
            prove=asked.prove,
            time_limit=asked.time_limit,
            settings={**result.options.settings, **asked.settings},
        )
        key = (number, repr(options))
        request = requests.setdefault(key, Request(subjects[number], options, {}))
        if request.given.setdefault(result.name, result) is not result:
            left_over.append(_remark(result, fault="wrong input: it has two results"))
    if not requests:
        label = Request(subjects[0], asked).label
        fault = "wrong input: none of the saved results is for it"
        return Report((Verification(input=label, name=asked.function or "*", faults=(fault,)),))
    report = Batch(Check(), list(requests.values()), control).run()
    if not report.interrupted:
        left_over += _absent(list(requests.values()), report)
    return replace(report, results=(*report.results, *left_over))


def _owner(recorded: str, subjects: Sequence[Path | Problem]) -> int | None:
    """The file whose path ends most like the recorded one, since a tree may have moved."""
    wanted = recorded.replace("\\", "/").split("/")[::-1]

    def likeness(subject: Path | Problem) -> int:
        parts = subject.absolute().parts[::-1] if isinstance(subject, Path) else ()
        same = [ours == theirs for ours, theirs in zip(parts, wanted, strict=False)]
        return [*same, False].index(False)

    scores = [likeness(subject) for subject in subjects]
    return scores.index(max(scores)) if max(scores) else None


def _absent(requests: Sequence[Request], report: Report[Verification]) -> list[Verification]:
    """Faults for the saved results that name a function which their input lacks."""
    seen = {(each.input, each.name) for each in report.results}
    failed = {(failure.input, failure.name) for failure in report.failures}
    return [
        _remark(result, fault=f"wrong input: {request.label} has nothing of this name")
        for request in requests
        for name, result in request.given.items()
        if (request.label, name) not in seen
        and failed.isdisjoint([(request.label, name), (request.label, None)])
    ]


def _remark(result: Result, *, unverified: str = "", fault: str = "") -> Verification:
    return Verification(
        input=result.input,
        name=result.name,
        unverified=(unverified,) if unverified else (),
        faults=(fault,) if fault else (),
    )
