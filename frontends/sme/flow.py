"""A function's body as a control-flow graph."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from minspill.frontends.sme.generic import Block, Op
from minspill.frontends.sme.text import Malformed

# How many operands of each branch choose the successor; the rest are passed on.
BRANCHES = {"cf.br": 0, "cf.cond_br": 1, "cf.switch": 1}


class Jump(NamedTuple):
    target: Block
    arguments: tuple[str, ...]


@dataclass
class Body:
    """The reachable blocks, each after those that dominate it."""

    blocks: list[Block] = field(default_factory=list)
    jumps: dict[Block, list[Jump]] = field(default_factory=dict)

    @cached_property
    def incoming(self) -> dict[Block, list[tuple[Block, Jump]]]:
        incoming: dict[Block, list[tuple[Block, Jump]]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for jump in self.jumps[block]:
                incoming[jump.target].append((block, jump))
        return incoming

    @cached_property
    def definitions(self) -> dict[str, Op]:
        return {name: op for block in self.blocks for op in block.ops for name in op.results}

    def split(self, block: Block, index: int) -> None:
        """Give a jump a block of its own."""
        jump, branch = self.jumps[block][index], block.ops[-1]
        onward = replace(branch, name="cf.br", properties="", discardable="")
        middle = Block(f"{jump.target.label}.via.{len(self.blocks)}", branch.at, [], [onward])
        self.blocks.append(middle)
        self.jumps[middle] = [jump]
        self.jumps[block][index] = Jump(middle, ())


def body_of(function: Op) -> Body:
    region = function.regions[0]
    labelled: dict[str, Block] = {}
    for block in region:
        if labelled.setdefault(block.label, block) is not block:
            raise Malformed(block.at, f"block {block.label} is defined twice")
    body = Body()
    pending = [region[0]]
    while pending:
        if (block := pending.pop()) not in body.jumps:
            body.blocks.append(block)
            body.jumps[block] = _jumps(block, labelled)
            pending += [jump.target for jump in reversed(body.jumps[block])]
    return body


def _jumps(block: Block, labelled: dict[str, Block]) -> list[Jump]:
    if not block.ops:
        raise Malformed(block.at, f"block {block.label} has no terminator")
    *others, last = block.ops
    for op in others:
        if op.successors:
            raise Malformed(op.at, f"{op.name} must end its block")
    if not last.successors:
        return []
    if last.name not in BRANCHES:
        cause = f"{last.name} is not a known branch; tiles need those of the cf dialect"
        raise Malformed(last.at, cause)
    for label in last.successors:
        if label not in labelled:
            raise Malformed(last.at, f"there is no block {label}")
    targets = [labelled[label] for label in last.successors]
    passed = last.operands[BRANCHES[last.name] :]
    if len(last.operands) != BRANCHES[last.name] + sum(len(each.arguments) for each in targets):
        raise Malformed(last.at, f"the operands of {last.name} do not match its successors")
    remaining = iter(passed)
    return [Jump(each, tuple(islice(remaining, len(each.arguments)))) for each in targets]
