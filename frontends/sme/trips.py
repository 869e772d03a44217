"""How often each way of a branch is taken, where the program tells."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from minspill.frontends.sme.flow import Body
from minspill.frontends.sme.generic import Block, Op
from minspill.frontends.sme.tiles import LEAST_SVL

_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = dict(enumerate((operator.eq, operator.ne, *_ORDERS, *_ORDERS)))  # of arith.cmpi
_SIZE_BITS = {"byte": 8, "half": 16, "word": 32, "double": 64}
_CASTS = ("index_cast", "index_castui", "extsi", "extui", "trunci")
_MINIMA = ("minsi", "minui")
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "muli": operator.mul,
    **dict.fromkeys(_MINIMA, min),
    **dict.fromkeys(("maxsi", "maxui"), max),
    **dict.fromkeys(("divsi", "divui", "floordivsi"), lambda a, b: a // (b or 1)),
    **dict.fromkeys(("ceildivsi", "ceildivui"), lambda a, b: -(-a // (b or 1))),
}


class _Term(NamedTuple):
    """A value that is not known, or nothing, plus a constant."""

    base: str | None
    offset: int


def branch_weights(body: Body, svl: int) -> dict[Block, list[int]]:
    """For the blocks where they are known, the relative weights of the jumps."""
    analysis = _Analysis(body, svl)
    return {block: weights for block in body.blocks if (weights := analysis.weights(block))}


class _Analysis:
    def __init__(self, body: Body, svl: int) -> None:
        self.body = body
        self.svl = svl
        self.terms: dict[str, _Term] = {}
        self.parameters: dict[str | None, tuple[Block, int]] = {}
        for block in body.blocks:
            self.parameters |= {a.name: (block, index) for index, a in enumerate(block.arguments)}
            for op in block.ops:
                if op.results and (term := self.evaluate(op)) and abs(term.offset) < 2**63:
                    self.terms[op.results[0]] = term

    def term(self, name: str) -> _Term:
        return self.terms.get(name, _Term(name, 0))

    def evaluate(self, op: Op) -> _Term | None:
        name = op.name.removeprefix("arith.")
        match name, [self.term(operand) for operand in op.operands]:
            case "constant", [] if re.fullmatch(r"index|i\d+", op.result_types[0]):
                return next((_Term(None, value) for value in op.integers("value")), None)
            case "vector.vscale", []:
                return _Term(None, self.svl // LEAST_SVL)
            case "arm_sme.streaming_vl", []:
                size = op.attributes.get("type_size", "")
                bits = (bits for word, bits in _SIZE_BITS.items() if word in size)
                return _Term(None, self.svl // next(bits, 8))
            case "memref.dim", [_, (None, dimension)]:
                sizes = op.operand_types[0].partition("<")[2].split("x")
                known = 0 <= dimension < len(sizes) and re.fullmatch(r"\d{1,18}", sizes[dimension])
                return _Term(None, int(sizes[dimension])) if known else None
            case _, [only] if name in _CASTS:
                return only
            case ("addi", [(base, a), (None, b)]) | ("addi", [(None, a), (base, b)]):
                return _Term(base, a + b)
            case "subi", [(base, a), (None, b)]:
                return _Term(base, a - b)
            case _, [(None, a), (None, b)] if name in _ARITHMETIC:
                return _Term(None, _ARITHMETIC[name](a, b))
            case _, [(None, limit), _] | [_, (None, limit)] if name in _MINIMA:
                return _Term(None, limit)  # a clamp, which only a last partial tile falls short of
        return None

    def weights(self, block: Block) -> list[int] | None:
        branch = block.ops[-1]
        if branch.name != "cf.cond_br" or len(self.body.jumps[block]) != 2:
            return None
        if len(given := branch.integers("branch_weights")) == 2:
            return given
        test = self.body.definitions.get(branch.operands[0])
        if not test or test.name != "arith.cmpi" or len(test.operands) != 2:
            return None
        holds = _PREDICATES.get(next(iter(test.integers("predicate")), -1))
        if not holds:
            return None
        left, right = map(self.term, test.operands)
        return (
            self.counted(block, left, right, holds)
            or self.counted(block, right, left, lambda a, b: holds(b, a))
            or self.periodic(test.operands[0], holds)
        )

    def counted(
        self, block: Block, counter: _Term, bound: _Term, holds: Callable[[int, int], bool]
    ) -> list[int] | None:
        """The weights of a branch that leaves a loop when its counter passes a bound."""
        if counter.base not in self.parameters:
            return None
        header, index = self.parameters[counter.base]
        passed = [(b, self.term(jump.arguments[index])) for b, jump in self.body.incoming[header]]
        steps = {term.offset for _, term in passed if term.base == counter.base}
        starts = {term for _, term in passed if term.base != counter.base}
        if len(steps) != 1 or len(starts) != 1:
            return None
        step, start = steps.pop(), starts.pop()
        loop = self.loop(header, [b for b, term in passed if term.base == counter.base])
        stays = [jump.target in loop for jump in self.body.jumps[block]]
        if not step or start.base != bound.base or block not in loop or stays[0] == stays[1]:
            return None
        first = start.offset + counter.offset
        nearest = max((bound.offset - first) // step, 0)
        for trips in (0, nearest, nearest + 1):
            if holds(first + trips * step, bound.offset) != stays[0]:
                return [trips if stay else 1 for stay in stays]
        return None

    def loop(self, header: Block, latches: list[Block]) -> set[Block]:
        blocks = {header}
        while latches:
            if (block := latches.pop()) not in blocks:
                blocks.add(block)
                latches += [source for source, _ in self.body.incoming[block]]
        return blocks

    def periodic(self, tested: str, holds: Callable[[int, int], bool]) -> list[int] | None:
        """A remainder by n equals any one value once in n times."""
        op = self.body.definitions.get(tested)
        if op and op.name in ("arith.remui", "arith.remsi") and len(op.operands) == 2:
            base, period = self.term(op.operands[1])
            if base is None and period > 1 and holds in (operator.eq, operator.ne):
                return [1, period - 1] if holds is operator.eq else [period - 1, 1]
        return None
