"""The constraints that a conflict can blame, and a function without some of them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from minspill.ir.program.function import Block, Function, Instruction, Operand
from minspill.ir.program.machine import Machine, RegisterClass


class Cause(Enum):
    """Each has the words that state it, and those that advise doing without it, if one can."""

    CLOBBER = ("{opcode} destroys {registers}", "have {opcode} {at} preserve registers")
    FIXED = ("{subject} must be in {registers} here", "free {subject} from {registers} {at}")
    TIED = ("{subject} must overwrite an operand's register", "untie {subject} {at}")
    EARLY = ("{subject} is written before the operands are read", "write {subject} late {at}")
    MEMORY = ("{subject} must be in memory here", "take {subject} in a register {at}")
    DISTINCT = ("{opcode} may not read one register twice", "let {opcode} {at} share registers")
    UNCONFIGURE = ("{opcode} undoes the configuration of shapes", "move {opcode} {at} elsewhere")
    GLUED = ("no code may go next to {opcode}", "allow code next to {opcode} {at}")
    EDGE = ("no code may go on the edge to {subject}", "split the edge to {subject} {at}")
    UNSPLIT = ("{subject} must keep one place all its life", "let {subject} be split")
    UNSPILLABLE = ("{subject} may not be spilled", "let {subject} be spilled")
    CAPACITY = ("tier {subject} has room for only {registers}", "")
    STATE = ("a load or store of tier {subject} destroys {registers}", "")
    SLOW = ("a register of {subject} cannot be read right after it is written", "")
    SETTLED = ("{subject} must not be written right before this", "")
    PORT = ("an instruction can read and write only one register of {subject}", "")
    NO_MOVES = ("values of class {subject} cannot be moved between registers", "")
    SHAPES = ("a register holds only values of its shape, and reconfiguring loses them all", "")

    def __init__(self, statement: str, advice: str) -> None:
        self.statement = statement
        self.advice = advice


class Rule(NamedTuple):
    cause: Cause
    subject: str = ""
    block: str = ""
    position: int = -1  # of an instruction, or for EDGE of an edge
    within: str | None = None  # for FIXED


def rules_of(function: Function, *, spilling: bool) -> list[Rule]:
    """Unless `spilling` is in question, that nothing may be spilled is no rule but a given."""
    machine, values = function.machine, function.values
    classes = dict.fromkeys(value.register_class for value in values)
    rules = [Rule(Cause.SHAPES)] * any(value.shape for value in values)
    rules += [Rule(Cause.PORT, port) for port in machine.ports]
    rules += [Rule(Cause.SLOW, machine.slow)] if machine.slow else []
    rules += [Rule(Cause.NO_MOVES, n) for n in classes if not machine.class_named[n].moves]
    rules += [Rule(Cause.UNSPLIT, value.name) for value in values if not value.splittable]
    if spilling:
        rules += [Rule(Cause.UNSPILLABLE, value.name) for value in values if not value.spillable]
        rules += [Rule(Cause.CAPACITY, t.name) for t in machine.tiers if t.slots is not None]
        rules += [Rule(Cause.STATE, t.name) for t in machine.tiers if lost_states(machine, t.name)]
    for block in function.blocks:
        for position, instruction in enumerate(block.instructions):
            rules += dict.fromkeys(_rules_at(instruction, block.name, position))
        closed = [(at, edge) for at, edge in enumerate(block.edges) if not edge.splittable]
        rules += [Rule(Cause.EDGE, edge.target, block.name, at) for at, edge in closed]
    return rules


def lost_states(machine: Machine, tier: str) -> list[str]:
    transfers = filter(None, (each.transfer(tier) for each in machine.classes))
    return list(dict.fromkeys(name for each in transfers for name in each.clobbers))


def _rules_at(instruction: Instruction, block: str, position: int) -> Iterator[Rule]:
    for cause, holds in (
        (Cause.CLOBBER, instruction.clobbers),
        (Cause.DISTINCT, instruction.distinct),
        (Cause.UNCONFIGURE, instruction.unconfigures or instruction.forgets),
        (Cause.GLUED, instruction.glued or instruction.terminator),
    ):
        if holds:
            yield Rule(cause, "", block, position)
    for operand in instruction.operands:
        if operand.within:
            yield Rule(Cause.FIXED, operand.value, block, position, operand.within)
        if operand.tied is not None:
            yield Rule(Cause.TIED, operand.value, block, position)
        if operand.early:
            yield Rule(Cause.EARLY, operand.value, block, position)
        if operand.settled:
            yield Rule(Cause.SETTLED, operand.value, block, position)
        if operand.memory and operand.memory.only:
            yield Rule(Cause.MEMORY, operand.value, block, position)


def without(function: Function, dropped: Collection[Rule]) -> Function:
    """Instructions keep their positions."""
    if not dropped:
        return function
    gone, machine = set(dropped), function.machine
    values = (
        replace(
            value,
            splittable=value.splittable or Rule(Cause.UNSPLIT, value.name) in gone,
            spillable=value.spillable or Rule(Cause.UNSPILLABLE, value.name) in gone,
            shape=None if Rule(Cause.SHAPES) in gone else value.shape,
        )
        for value in function.values
    )
    machine = replace(
        machine,
        ports=tuple(port for port in machine.ports if Rule(Cause.PORT, port) not in gone),
        slow=None if Rule(Cause.SLOW, machine.slow or "") in gone else machine.slow,
        classes=tuple(_class_without(each, gone) for each in machine.classes),
        tiers=tuple(
            replace(tier, capacity=None, hosts=(), per_host=None)
            if Rule(Cause.CAPACITY, tier.name) in gone
            else tier
            for tier in machine.tiers
        ),
    )
    by_block: dict[str, list[Rule]] = {}
    for rule in dropped:
        by_block.setdefault(rule.block, []).append(rule)
    blocks = (_block_without(block, by_block.get(block.name, [])) for block in function.blocks)
    return replace(function, machine=machine, values=tuple(values), blocks=tuple(blocks))


def _class_without(register_class: RegisterClass, gone: set[Rule]) -> RegisterClass:
    transfers = (
        replace(each, load_clobbers=(), store_clobbers=())
        if Rule(Cause.STATE, each.tier) in gone
        else each
        for each in register_class.transfers
    )
    moves = register_class.moves or Rule(Cause.NO_MOVES, register_class.name) in gone
    return replace(register_class, transfers=tuple(transfers), moves=moves)


def _block_without(block: Block, dropped: list[Rule]) -> Block:
    instructions, edges = list(block.instructions), list(block.edges)
    for rule in dropped:
        if rule.cause is Cause.EDGE:
            edges[rule.position] = replace(edges[rule.position], splittable=True)
        elif rule.position >= 0:
            instructions[rule.position] = _instruction_without(instructions[rule.position], rule)
    return replace(block, instructions=tuple(instructions), edges=tuple(edges))


def _instruction_without(instruction: Instruction, rule: Rule) -> Instruction:
    match rule.cause:
        case Cause.CLOBBER:
            return replace(instruction, clobbers=())
        case Cause.DISTINCT:
            return replace(instruction, distinct=False)
        case Cause.UNCONFIGURE:
            return replace(instruction, unconfigures=False, forgets=())
        case Cause.GLUED:
            return replace(instruction, glued=False, terminator=False)
    operands = (_operand_without(operand, rule) for operand in instruction.operands)
    return replace(instruction, operands=tuple(operands))


def _operand_without(operand: Operand, rule: Rule) -> Operand:
    match rule.cause if operand.value == rule.subject else None:
        case Cause.FIXED if operand.within == rule.within:
            return replace(operand, within=None)
        case Cause.TIED:
            return replace(operand, tied=None)
        case Cause.EARLY:
            return replace(operand, early=False)
        case Cause.SETTLED:
            return replace(operand, settled=False)
        case Cause.MEMORY if operand.memory:
            return replace(operand, memory=replace(operand.memory, only=False))
    return operand
