"""What LLVM's greedy allocator did to a function, priced as minspill's own answers are.

Greedy keeps the blocks and the order of instructions, so each block is aligned with the input's.
Whatever it added is a copy, a spill or a recomputation. Deleting a definition earns nothing, as
for minspill.
"""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from minspill.frontends.mir import opcodes, riscv
from minspill.frontends.mir.lowering import Lowered, lower
from minspill.frontends.mir.statement import Reg, Statement
from minspill.frontends.mir.syntax import MirBlock, MirFunction
from minspill.frontends.target import Incumbent
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.program.function import Function
from minspill.ir.program.liveness import liveness

NAME = "llvm-greedy"

# A file that has been read and printed again numbers these afresh.
_NUMBERED = re.compile(r"(%(?:bb|stack|fixed-stack))\.[\w.$-]+")


def counted(
    lowered: Lowered, function: Function, greedy: MirFunction, options: Options
) -> Incumbent:
    """Raises `InputError` unless `greedy` was made from the same function."""
    prices = options.weights or riscv.PRICES
    tally = Counter({"loads": 0, "stores": 0, "recomputations": 0})
    cost = 0
    for block, kind, statement in _additions(lowered.source, greedy):
        if kind == "stores":
            price = prices.store
        else:
            price = prices.load if statement.opcode in opcodes.LOADS else opcodes.length(statement)
        if block in function.block_named:
            cost += function.block_named[block].frequency * price
            tally[kind] += 1
    detail = ", ".join(f"{number} {kind}" for kind, number in tally.items())

    if any(r.virtual for b in greedy.blocks for s in b.statements for r in s.registers):
        saved = _fewest_saved(lower(greedy, lowered.subtarget, prices.load).function)
        detail += f", at least {saved} callee-saved registers"
        detail += " (a file stopped after virtregrewriter,1 shows how many)"
    else:
        saved = _saved(lowered, greedy)
        detail += f", {saved} callee-saved registers"
    cost += function.blocks[0].frequency * saved * (prices.load + prices.store)

    if options.move_cost:
        detail += "; its moves are not priced"
    if options.registers is not None or not (options.split and options.remat and options.spill):
        detail += "; it had every register, and was free to split and recompute"
    slots = len(greedy.spill_slots)
    return Incumbent(
        NAME, cost=slots if options.minimize == "values" else cost, spills=slots, detail=detail
    )


def _additions(source: MirFunction, greedy: MirFunction) -> Iterator[tuple[str, str, Statement]]:
    """Each load, store and recomputation, with its block's name in the input."""

    def mismatch(line: int) -> InputError:
        cause = f"this {greedy.name} differs from the input's, so it was made from another input"
        return InputError(Location(greedy.start.file, line), cause)

    if len(source.blocks) != len(greedy.blocks):
        raise mismatch(greedy.location.line)
    slots = greedy.spill_slots
    known = {_outline(each) for block in source.blocks for each in block.statements}
    for before, after in zip(source.blocks, greedy.blocks, strict=True):
        for each in after.statements:
            if each.opcode not in opcodes.MARKERS and not slots.isdisjoint(each.operands):
                yield before.name, "loads" if each.results else "stores", each
        # Only a block's last run has an empty end, so a difference in length shows too.
        runs = zip(_runs(before, slots), _runs(after, slots), strict=False)
        for (old, old_end), (new, new_end) in runs:
            if old_end != new_end:
                raise mismatch(after.line)
            for each in _inserted(old, new):
                if _outline(each) not in known:
                    raise mismatch(each.line)
                yield before.name, "recomputations", each


def _runs(block: MirBlock, slots: frozenset[str]) -> Iterator[tuple[list[Statement], str]]:
    """Runs of instructions that an allocator may move, each with the fixed one that ends it."""
    run: list[Statement] = []
    for each in block.statements:
        is_move = each.opcode == "COPY" and all(r.name != "$x0" for r in each.registers)
        is_idle = each.opcode in opcodes.MARKERS or each.opcode in ("KILL", opcodes.UNDEFINED)
        if is_move or is_idle or not slots.isdisjoint(each.operands):
            continue
        if each.opcode in opcodes.PURE or each.opcode in opcodes.LOADS:
            run.append(each)
        else:
            yield run, _outline(each)
            run = []
    yield run, ""


def _inserted(old: list[Statement], new: list[Statement]) -> list[Statement]:
    before, after = ([_outline(each) for each in run] for run in (old, new))
    if before == after:
        return []
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [each for tag, _, _, start, end in changes if tag != "equal" for each in new[start:end]]


def _outline(statement: Statement) -> str:
    """What allocation leaves unchanged."""
    inputs = (
        ("$x0" if each.name == "$x0" else "_") if isinstance(each, Reg) else each
        for each in statement.inputs
    )
    return _NUMBERED.sub(r"\1", " ".join([statement.opcode, *inputs]))


def _saved(lowered: Lowered, rewritten: MirFunction) -> int:
    names = {
        r.name for b in rewritten.blocks for s in b.statements for r in s.registers if r.writes
    }
    written = {riscv.bare(name) for name in names if lowered.subtarget.allocatable(name)}
    return sum(r.first_use > 0 and r.name in written for r in lowered.function.machine.registers)


def _fewest_saved(function: Function) -> int:
    """Before rewriting, registers are unknown. Count those that its pressure forces it to save."""
    machine, live = function.machine, liveness(function)
    total = 0
    for file in {each.registers for each in machine.classes if each.name in riscv.FILES}:
        ours = {v.name for v in function.values if machine.allowed(v.register_class) == file}
        free = {name for name in file if not machine.register_named[name].first_use}
        needed = 0
        for block in function.blocks:
            for instruction, after in live.backwards(block):
                held = after & ours
                needed = max(needed, len(held) - len(free))
                if instruction.clobbers:
                    held.difference_update(o.value for o in instruction.operands if o.writes)
                    needed = max(needed, len(held) - len(free.difference(instruction.clobbers)))
        total += needed
    return total
