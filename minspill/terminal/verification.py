"""What `check` verified, what it could not, and what it found wrong."""

from collections import Counter
from collections.abc import Iterator

import click

from minspill.results import Report, Verification
from minspill.terminal.text import MOST_IN_DETAIL, coloured, counted, plain


def verdicts(report: Report[Verification], *, verbose: bool) -> Iterator[str]:
    in_detail = verbose or len(report) <= MOST_IN_DETAIL
    for each in report:
        if in_detail or each.status != "verified":
            name = click.style(plain(each.name), bold=True)
            yield f"{name}: {coloured(each.status)}  ({plain(each.input)})"
            yield from (plain(f"  confirmed: {claim}") for claim in each.verified if in_detail)
            yield from (plain(f"  not confirmed: {claim}") for claim in each.unverified)
            yield from (plain(f"  fault: {fault}") for fault in each.faults)
    for options in dict.fromkeys(each.options for each in report if each.options):
        yield plain(f"as solved with {options}")
    if len(report) > 1:
        statuses = Counter(each.status for each in report)
        parts = (f"{count:,} {coloured(status)}" for status, count in statuses.most_common())
        yield f"{counted(len(report), 'result')}: {', '.join(parts)}"
