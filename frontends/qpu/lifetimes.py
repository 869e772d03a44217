"""Which conditional writes must keep the old value, and where a local has none yet.

A *need* is a set of (flags, lane) pairs, as bits: the lanes that will be read, for each of the
eight settings of a lane's Z, N and C flags. A write removes the pairs it is sure to write.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from minspill.frontends.qpu.code import LANES, Line
from minspill.frontends.qpu.flow import Piece
from minspill.frontends.qpu.lanes import ALL, FIRST, Write

_SETTINGS = range(8)
_EACH_SETTING = sum(1 << LANES * setting for setting in _SETTINGS)
EVERYTHING = ALL * _EACH_SETTING
WHERE: dict[str | None, int] = {None: EVERYTHING, "never": 0}
for _bit, _flag in enumerate("znc"):
    WHERE[_flag] = sum(ALL << LANES * setting for setting in _SETTINGS if setting >> _bit & 1)
    WHERE[f"{_flag}c"] = EVERYTHING & ~WHERE[_flag]

Needs = dict[str, int]


@dataclass(slots=True)
class Step:
    """A line, or with none, the point where a name comes to life with no value."""

    line: Line | None
    reads: Needs = field(default_factory=dict)
    writes: Needs = field(default_factory=dict)  # what each is sure to overwrite
    sets_flags: bool = False
    keeps: frozenset[str] = frozenset()  # the written names whose old value lives on


def step_of(line: Line, writes: tuple[Write, ...]) -> Step:
    step = Step(line)
    for half, write in zip(line.halves, writes, strict=True):
        where = WHERE[half.condition] if write.known is None else write.known * _EACH_SETTING
        wanted = (write.read or FIRST) * _EACH_SETTING
        if isinstance(half.result, str):
            sure = 0 if half.keeps_bits else where
            step.writes[half.result] = step.writes.get(half.result, 0) | sure
            if half.rotation is None and not half.sets_flags:
                wanted = wanted & where or wanted
        for name in half.inputs:
            if isinstance(name, str):
                step.reads[name] = step.reads.get(name, 0) | wanted
        step.sets_flags |= half.sets_flags
    if line.branch and isinstance(line.branch.target, str):
        step.reads[line.branch.target] = EVERYTHING
    return step


def settle(pieces: list[Piece], steps: dict[str, list[Step]]) -> None:
    """Fill in `Step.keeps`, and give a step of its own to each start of a life with no value."""
    written_in, written_out = _written(pieces, steps)
    needed_in = _needed(pieces, steps, written_in)
    for piece in pieces:
        written = set(written_in[piece.name])
        settled: list[Step] = []
        for step in steps[piece.name]:
            if not written.issuperset(step.reads):
                settled += _undefined(step.reads.keys() - written)
                written.update(step.reads)
            step.keeps &= written
            written.update(step.writes)
            settled.append(step)
        missing = {name for after in piece.successors for name in needed_in[after]}
        end = len(settled) - bool(piece.branch)
        settled[end:end] = _undefined(missing - written_out[piece.name] - written)
        steps[piece.name] = settled


def _undefined(names: set[str]) -> Iterator[Step]:
    return (Step(None, writes={name: EVERYTHING}) for name in sorted(names))


def _written(
    pieces: list[Piece], steps: Mapping[str, list[Step]]
) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """The names that some write may have reached, since the work-group began or before the first.

    Only names that pass from one block to another are followed.
    """
    own = {}
    crossing: set[str] = set()
    for piece in pieces:
        names: set[str] = set()
        for step in steps[piece.name]:
            crossing.update(name for name in step.reads if name not in names)
            crossing.update(name for name, sure in step.writes.items() if sure != EVERYTHING)
            names.update(name for name, sure in step.writes.items() if sure == EVERYTHING)
        own[piece.name] = {name for step in steps[piece.name] for name in step.writes}
    into: dict[str, set[str]] = {piece.name: set() for piece in pieces}
    out = {name: names & crossing for name, names in own.items()}
    changed = True
    while changed:
        changed = False
        for piece in pieces:
            repeats = piece.branch and piece.branch.next_group
            for after in filter(None, [piece.following]) if repeats else piece.successors:
                if fresh := out[piece.name] - into[after]:
                    into[after] |= fresh
                    out[after] |= fresh
                    changed = True
    return into, out


def _needed(
    pieces: list[Piece], steps: Mapping[str, list[Step]], written_in: Mapping[str, set[str]]
) -> dict[str, Needs]:
    """What each piece needs, of the names that may have a value there, under any flags."""
    before: dict[str, list[str]] = {piece.name: [] for piece in pieces}
    for piece in pieces:
        for after in piece.successors:
            before[after].append(piece.name)
    needed_in: dict[str, Needs] = {piece.name: {} for piece in pieces}
    pending = set(before)
    while pending:
        for piece in reversed(pieces):
            if piece.name not in pending:
                continue
            pending.remove(piece.name)
            needs: Needs = {}
            for after in piece.successors:
                for name, need in needed_in[after].items():
                    needs[name] = needs.get(name, 0) | need
            _back_through(steps[piece.name], needs)
            needs = {name: need for name, need in needs.items() if name in written_in[piece.name]}
            if needs != needed_in[piece.name]:
                needed_in[piece.name] = needs
                pending.update(before[piece.name])
    return needed_in


def _back_through(steps: list[Step], needs: Needs) -> None:
    narrow: set[str] = set()  # the names whose need may depend on the flags
    for step in reversed(steps):
        if step.sets_flags:
            _widen(needs, narrow)
        for name, sure in step.writes.items():
            if rest := needs.pop(name, 0) & ~sure:
                needs[name] = rest
                narrow.add(name)
                step.keeps |= {name}
        for name, need in step.reads.items():
            needs[name] = needs.get(name, 0) | need
        narrow.update(step.reads)
    _widen(needs, narrow)


def _widen(needs: Needs, narrow: set[str]) -> None:
    for name in narrow & needs.keys():
        need = needs[name]
        for half in (4 * LANES, 2 * LANES, LANES):
            need |= need >> half
        needs[name] = (need & ALL) * _EACH_SETTING
    narrow.clear()
