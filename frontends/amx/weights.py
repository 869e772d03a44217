"""How often each branch goes each way, where the IR says so."""

import operator
import re
from bisect import bisect_left
from typing import NamedTuple

from minspill.frontends.amx.flow import Flow
from minspill.frontends.amx.syntax import BasicBlock, Module, Statement, integer, value_of

_MOST_TRIPS = 2**24
_ORDERINGS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


class _Counter(NamedTuple):
    """A value that is `start + step * i` in iteration `i` of the loop at `header`."""

    header: str
    start: int
    step: int


def branch_weights(module: Module, flow: Flow, block: BasicBlock) -> dict[str, float]:
    """A weight for each successor, or for none."""
    branch = block.terminator
    return _annotated(module, branch) or _counted(flow, block) or _exceptional(flow, branch)


def _annotated(module: Module, branch: Statement) -> dict[str, float]:
    node = module.numbered.get(branch.attachment("prof") or "", "")
    counts = [int(each) % 2**64 for each in re.findall(r"\bi(?:32|64) (-?\d{1,20})", node)]
    if "branch_weights" not in node or len(counts) != len(branch.targets):
        return {}
    weights = dict.fromkeys(branch.targets, 0.0)
    for target, count in zip(branch.targets, counts, strict=True):
        weights[target] += count % 2**32
    return weights


def _exceptional(flow: Flow, branch: Statement) -> dict[str, float]:
    """Unwinding and aborting are rare."""

    def is_rare(target: str) -> bool:
        block = flow.blocks[target]
        unwinds = branch.opcode == "invoke" and target != branch.targets[0]
        return unwinds or block.terminator.opcode == "unreachable"

    weights = {target: 0.001 if is_rare(target) else 1.0 for target in branch.targets}
    return weights if len(set(weights.values())) > 1 else {}


def _counted(flow: Flow, block: BasicBlock) -> dict[str, float]:
    """The weights of a branch that leaves a loop when a counter reaches a constant."""
    branch = block.terminator
    if branch.opcode != "br" or len(set(branch.targets)) != 2:
        return {}
    test = flow.producer(value_of(branch.fields[0]))
    if test is None or test.opcode != "icmp" or len(test.fields) != 2:
        return {}
    counter, limit = _counter(flow, value_of(test.fields[0])), integer(test.fields[1])
    if counter is None or limit is None:
        return {}
    loop = flow.loop(counter.header)
    if_true, if_false = (target in loop for target in branch.targets)
    if block.label not in loop or if_true == if_false:
        return {}
    predicate = test.rest.removeprefix("samesign").split()[0]
    repeats = _repeats(counter, predicate, limit, leaves_if=if_false)
    if repeats is None:
        return {}
    return {target: repeats if target in loop else 1.0 for target in branch.targets}


def _repeats(counter: _Counter, predicate: str, limit: int, leaves_if: bool) -> int | None:
    """How often the test stays in the loop. None if only overflow could end it."""
    if predicate in ("eq", "ne"):
        count, rest = divmod(limit - counter.start, counter.step)
        return count if (predicate == "eq") == leaves_if and count >= 0 and not rest else None
    holds = _ORDERINGS.get(predicate[1:])
    if holds is None or (predicate[0] == "u" and min(limit, counter.start) < 0):
        return None

    def leaves(iteration: int) -> bool:
        return bool(holds(counter.start + counter.step * iteration, limit)) == leaves_if

    count = bisect_left(range(_MOST_TRIPS), True, key=leaves)
    return count if count < _MOST_TRIPS else None


def _counter(flow: Flow, value: str) -> _Counter | None:
    base, offset = _base_and_offset(flow, value)
    phi = flow.producer(base)
    if phi is None or phi.opcode != "phi":
        return None
    sources = {_base_and_offset(flow, each) for each in phi.incoming.values()}
    steps = [step for name, step in sources if name == base]
    starts = [integer(name) for name, _ in sources if name != base]
    if len(steps) != 1 or len(starts) != 1 or starts[0] is None or not steps[0]:
        return None
    return _Counter(flow.home[phi].label, starts[0] + offset, steps[0])


def _base_and_offset(flow: Flow, value: str) -> tuple[str, int]:
    """Look through casts and the addition of constants."""
    offset = 0
    for _ in range(32):
        statement = flow.producer(value)
        if statement is None or not statement.locals:
            break
        if statement.opcode == "add" or statement.rest.startswith("disjoint"):
            if (addend := integer(statement.fields[-1])) is None:
                break
            offset += addend
        elif statement.opcode not in ("trunc", "zext", "sext"):
            break
        value = statement.locals[0]
    return value, offset
