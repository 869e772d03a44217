"""Writes functions as `.spill` text, from which the parser gets equal functions back."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from minspill.frontends.generic.lexer import VERSION, expand_range, spell
from minspill.ir.program.builder import ENTRY, mentions
from minspill.ir.program.function import Access, Block, Function, Instruction, Operand, Value
from minspill.ir.program.machine import Machine, Register, Tier, Transfer

Comments = Mapping[tuple[str, int], str]  # by block and position of an instruction

_NAMES_ON_A_LINE = 12
_COMMENT_COLUMN = 44


def format_functions(functions: Iterable[Function]) -> str:
    return format_commented((function, "", {}) for function in functions)


def format_commented(functions: Iterable[tuple[Function, str, Comments]]) -> str:
    """Each function comes with a comment for its heading, and some for its instructions."""
    lines = [f"spill {VERSION}"]
    machine = None
    for function, heading, comments in functions:
        if function.machine != machine:
            machine = function.machine
            lines += ["", *_machine(machine)]
        shapes = _attributes(runtime_shapes=_group(function.runtime_shapes))
        lines += ["", _commented(f"function {spell(function.name)}{shapes}", heading)]
        lines += _values(function)
        lines += _blocks(function, comments)
    return "\n".join(lines) + "\n"


def _commented(line: str, comment: str | None) -> str:
    return f"{line:{_COMMENT_COLUMN}}  # {comment}" if comment else line


def _attributes(brackets: str = " []", /, **attributes: str | float | None) -> str:
    """True is a flag. False and None are left out."""
    items = [
        key.replace("_", "-").rstrip("-") + ("" if value is True else f"={value}")
        for key, value in attributes.items()
        if value is not None and value is not False
    ]
    return f"{brackets[:-1]}{', '.join(items)}{brackets[-1]}" if items else ""


def _optional(name: str | None) -> str | None:
    return None if name is None else spell(name)


def _unless_one(number: int) -> int | None:
    return None if number == 1 else number


def _arguments(names: Sequence[str]) -> str:
    return f"({', '.join(map(spell, names))})" if names else ""


def _group(names: Sequence[str]) -> str | None:
    return spell(names[0]) if len(names) == 1 else _arguments(names) or None


def _ranges(registers: Sequence[str]) -> list[str]:
    words: list[str] = []
    start = 0
    while start < len(registers):
        end = start + 1
        while end < len(registers) and registers[end] == _successor(registers[end - 1]):
            end += 1
        run = list(registers[start:end])
        word = f"{spell(run[0])}..{spell(run[-1])}"
        words += [word] if len(run) > 2 and expand_range(word) == run else map(spell, run)
        start = end
    return words


def _successor(name: str) -> str | None:
    found = re.fullmatch(r"([\w$%.]*?)(\d{1,8})([A-Za-z_.]*)", name, re.ASCII)
    return f"{found[1]}{int(found[2]) + 1}{found[3]}" if found else None


@lru_cache(maxsize=64)
def _register_group(registers: tuple[str, ...]) -> str | None:
    words = _ranges(registers)
    return f"({', '.join(words)})" if len(words) > 1 else next(iter(words), None)


def _declared(names: Sequence[str], plain: Sequence[bool], mentioned: Iterable[str]) -> int:
    """How many must be declared. The rest are plain, and first mentioned in their own order."""
    rank = {name: index for index, name in enumerate(dict.fromkeys(mentioned))}
    count, following = len(names), len(rank)
    while count and plain[count - 1] and rank.get(names[count - 1], following) < following:
        count -= 1
        following = rank[names[count]]
    return count


def _machine(machine: Machine) -> Iterator[str]:
    yield f"machine {spell(machine.name)}" + _attributes(
        move_cost=machine.move_cost or None,
        configure_cost=machine.configure_cost or None,
        ports=_group(machine.ports),
        slow=_optional(machine.slow),
        no_memory=not machine.tiers,
    )
    yield from _registers(machine)
    transfers = [transfer for each in machine.classes for transfer in each.transfers]
    usual = tuple(
        next((each for each in transfers if each.tier == tier.name), Transfer(tier.name))
        for tier in machine.tiers
    )
    for tier, transfer in zip(machine.tiers, usual, strict=True):
        yield f"  tier {spell(tier.name)}" + _attributes(**_tier(tier), **_terms(transfer))
    for each in machine.classes:
        yield " ".join(["  class", spell(each.name), "=", *_ranges(each.registers)]) + _attributes(
            no_moves=not each.moves,
            no_memory=bool(usual) and not each.transfers,
            size=_unless_one(each.size),
        )
        for transfer in each.transfers if each.transfers != usual else ():
            terms = _attributes(**_terms(transfer))
            yield f"  transfer {spell(each.name)} {spell(transfer.tier)}{terms}"


def _tier(tier: Tier) -> dict[str, str | int | None]:
    return {
        "capacity": tier.capacity,
        "lock": _optional(tier.lock),
        "lock_cost": tier.lock_cost or None,
        "hosts": _register_group(tier.hosts),
        "per_host": tier.per_host,
        "last_resort": tier.last_resort,
    }


def _terms(transfer: Transfer) -> dict[str, str | int | None]:
    return {
        "load": _unless_one(transfer.load),
        "store": _unless_one(transfer.store),
        "load_clobbers": _register_group(transfer.load_clobbers),
        "store_clobbers": _register_group(transfer.store_clobbers),
        "other_store": transfer.other_store,
        "other_store_clobbers": _register_group(transfer.other_store_clobbers),
    }


def _registers(machine: Machine) -> Iterator[str]:
    count = _declared(
        [each.name for each in machine.registers],
        [each == Register(each.name) for each in machine.registers],
        (name for each in machine.classes for name in each.registers),
    )
    for like, run in groupby(machine.registers[:count], key=lambda each: replace(each, name="")):
        attributes = _attributes(
            units=_register_group(like.units), first_use=like.first_use or None
        )
        yield f"  register {' '.join(_ranges([each.name for each in run]))}{attributes}"


def _values(function: Function) -> Iterator[str]:
    default = next((each.name for each in function.machine.classes), None)

    def attributes_of(value: Value) -> str:
        return _attributes(
            class_=value.register_class != default and spell(value.register_class),
            unsplittable=not value.splittable,
            unspillable=not value.spillable,
            shape=_optional(value.shape),
            slot=_optional(value.slot),
        )

    names = [value.name for value in function.values]
    attributes = [attributes_of(value) for value in function.values]
    mentioned = (name for name, _ in mentions(function.blocks))
    count = _declared(names, [not each for each in attributes], mentioned)
    for shared, run in groupby(range(count), key=attributes.__getitem__):
        words = [spell(names[index]) for index in run]
        for start in range(0, len(words), _NAMES_ON_A_LINE):
            yield f"  value {' '.join(words[start : start + _NAMES_ON_A_LINE])}{shared}"


def _blocks(function: Function, comments: Comments) -> Iterator[str]:
    counted = any(b.frequency or any(e.frequency for e in b.edges) for b in function.blocks)
    for block in function.blocks:
        if counted or block is not function.blocks[0] or not _needs_no_label(block):
            frequency = _attributes(frequency=counted and block.frequency)
            yield f"{spell(block.name)}{_arguments(block.parameters)}:{frequency}"
        for position, instruction in enumerate(block.instructions):
            yield _commented(f"  {_instruction(instruction)}", comments.get((block.name, position)))
        for edge in block.edges:
            target = spell(edge.target, unlike="return") + _arguments(edge.arguments)
            yield f"  -> {target}" + _attributes(
                weight=edge.weight,
                frequency=counted and edge.frequency,
                unsplittable=not edge.splittable,
                stands_for=_optional(edge.stands_for),
            )
        if not block.edges and block is not function.blocks[-1]:
            yield "  -> return"


def _needs_no_label(entry: Block) -> bool:
    return entry.name == ENTRY and not entry.parameters


def _instruction(instruction: Instruction) -> str:
    operands = instruction.operands
    results = next((i for i, o in enumerate(operands) if o.access is not Access.DEF), len(operands))
    left = ", ".join(_operand(each, operands, Access.DEF) for each in operands[:results])
    right = ", ".join(_operand(each, operands, Access.USE) for each in operands[results:])
    opcode = spell(instruction.opcode, unlike="" if instruction.copy else "copy")
    recipe = instruction.recipe
    return f"{left and left + ' = '}{opcode}{right and ' ' + right}" + _attributes(
        copy=instruction.copy and opcode.lower() != "copy",
        recipe=spell(recipe.key) if recipe else None,
        cost=_unless_one(recipe.cost) if recipe else None,
        credit=recipe.credit if recipe else None,
        clobbers=_register_group(instruction.clobbers),
        spoils=_group(instruction.spoils),
        glued=instruction.glued,
        terminator=instruction.terminator,
        distinct=instruction.distinct,
        unconfigures=instruction.unconfigures,
        forgets=_group(instruction.forgets),
        allows=_group(instruction.allows),
    )


def _operand(operand: Operand, operands: Sequence[Operand], implied: Access) -> str:
    text = spell(operand.value) + ("" if operand.within is None else f"@{spell(operand.within)}")
    memory = operand.memory
    flagged = operand.early or operand.settled or operand.blind
    if operand.access is implied and operand.tied is None and not (flagged or memory):
        return text
    return text + _attributes(
        "{}",
        **{operand.access.value: operand.access is not implied},
        tied=None if operand.tied is None else _tie(operand.tied, operands),
        early=operand.early,
        settled=operand.settled,
        blind=operand.blind,
        memory=spell(memory.tier) if memory else None,
        cost=memory.cost if memory and memory.cost else None,
        only=memory.only if memory else None,
    )


def _tie(index: int, operands: Sequence[Operand]) -> str | int:
    """The use's name, where that says which operand is meant."""
    first_uses: dict[str, int] = {}
    for position, operand in enumerate(operands):
        if operand.access is Access.USE and not operand.value.isdecimal():
            first_uses.setdefault(operand.value, position)
    return next((spell(name) for name, its in first_uses.items() if its == index), index)
