"""Reads `.spill` text. docs/spill.md gives the grammar."""

from dataclasses import replace
from functools import partial
from typing import Any

from minspill.frontends.generic.lexer import MAX_REGISTERS, VERSION, Attributes, Line, unknown
from minspill.ir.errors import NOWHERE, InputError, Location
from minspill.ir.program.builder import ENTRY, FunctionBuilder, MachineBuilder
from minspill.ir.program.function import Access, Function, InMemory, Instruction, Operand, Recipe
from minspill.ir.program.machine import Machine

MAX_LINES = 2_000_000

_register_list = partial(Line.register_group, classes={})

_TRANSFER: Attributes = {
    "load": ("load", Line.integer),
    "store": ("store", Line.integer),
    "load-clobbers": ("load_clobbers", _register_list),
    "store-clobbers": ("store_clobbers", _register_list),
    "other-store": ("other_store", Line.integer),
    "other-store-clobbers": ("other_store_clobbers", _register_list),
}
_MACHINE: Attributes = {
    "move-cost": ("move_cost", Line.integer),
    "configure-cost": ("configure_cost", Line.integer),
    "ports": ("ports", Line.group),
    "slow": ("slow", Line.name),
    "no-memory": ("memory", False),
}
_REGISTER: Attributes = {
    "units": ("units", _register_list),
    "first-use": ("first_use", Line.integer),
}
_CLASS: Attributes = {
    "no-moves": ("moves", False),
    "no-memory": ("memory", False),
    "size": ("size", Line.integer),
}
_TIER: Attributes = {
    "capacity": ("capacity", Line.integer),
    "lock": ("lock", Line.name),
    "lock-cost": ("lock_cost", Line.integer),
    "hosts": ("hosts", _register_list),
    "per-host": ("per_host", Line.integer),
    "last-resort": ("last_resort", True),
    **_TRANSFER,
}
_FUNCTION: Attributes = {"runtime-shapes": ("runtime_shapes", Line.group)}
_VALUE: Attributes = {
    "class": ("register_class", Line.name),
    "unsplittable": ("splittable", False),
    "unspillable": ("spillable", False),
    "shape": ("shape", Line.name),
    "slot": ("slot", Line.name),
}
_BLOCK: Attributes = {"frequency": ("frequency", Line.integer)}
_EDGE: Attributes = {
    "weight": ("weight", Line.real),
    "unsplittable": ("splittable", False),
    "stands-for": ("stands_for", Line.name),
    **_BLOCK,
}
_OPERAND: Attributes = {
    "def": ("def", True),
    "modify": ("modify", True),
    "early": ("early", True),
    "settled": ("settled", True),
    "blind": ("blind", True),
    "tied": ("tied", lambda line: line.integer() if line.peek().isdecimal() else line.name()),
    "memory": ("tier", Line.name),
    "cost": ("cost", Line.integer),
    "only": ("only", True),
}
_INSTRUCTION: Attributes = {
    **{flag: (flag, True) for flag in ("copy", "glued", "terminator", "distinct", "unconfigures")},
    **{key: (key, Line.group) for key in ("spoils", "forgets", "allows")},
    "recipe": ("key", Line.name),
    "cost": ("cost", Line.integer),
    "credit": ("credit", True),
}


def parse(text: str, file: str = NOWHERE.file) -> tuple[Function, ...]:
    """The functions of a file, not yet validated. Raises `InputError`."""
    if text.count("\n") > MAX_LINES:
        raise InputError(Location(file), f"more than the limit of {MAX_LINES:,} lines")
    every_line = (Line(each, Location(file, n)) for n, each in enumerate(text.split("\n"), 1))
    lines = (line for line in every_line if line.peek())
    _version(next(lines, Line("", Location(file))))
    reader = _FileReader()
    for line in lines:
        reader.read(line)
        line.finish()
    reader.close_function()
    if not reader.functions:
        raise InputError(Location(file), "there is no function")
    return tuple(reader.functions.values())


def _version(line: Line) -> None:
    if not line.accept("spill"):
        line.fail(f"a .spill file starts with `spill {VERSION}`; put # before a title")
    if (version := line.integer()) != VERSION:
        line.fail(f"this is version {version} of the format; this minspill reads version {VERSION}")
    line.finish()


def _statement(line: Line, keyword: str) -> bool:
    """Takes the keyword, unless it is the name of a result or a block."""
    return line.peek(1) not in ("=", "@", "{", ":", "(") and line.accept(keyword)


class _FileReader:
    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}
        self.machine: _MachineReader | None = None
        self.function: _FunctionReader | None = None

    def read(self, line: Line) -> None:
        if _statement(line, "machine"):
            self.close_function()
            self.machine = _MachineReader(line)
        elif self.machine is None:
            line.expected("`machine NAME`")
        elif _statement(line, "function"):
            self.close_function()
            self.function = _FunctionReader(line, self.machine)
        elif self.function is None:
            self.machine.read(line)
        else:
            self.function.read(line)

    def close_function(self) -> None:
        if self.function:
            function = self.function.build()
            if self.functions.setdefault(function.name, function) is not function:
                raise InputError(function.location, f"function {function.name} is declared twice")
        self.function = None


class _MachineReader:
    def __init__(self, line: Line) -> None:
        self.builder = MachineBuilder(line.name("the machine's name"), **line.attributes(_MACHINE))
        self.classes: dict[str, tuple[str, ...]] = {}
        self.registers: set[str] = set()
        self.built: Machine | None = None

    def read(self, line: Line) -> None:
        builder = self.builder
        match line.name("a statement").lower():
            case "register":
                builder.register(self.members(line), **line.attributes(_REGISTER))
            case "class":
                name = line.name("the class's name")
                if name in self.classes:
                    line.fail(f"class {name} is declared twice")
                line.require("=")
                self.classes[name] = self.members(line)
                builder.register_class(name, self.classes[name], **line.attributes(_CLASS))
            case "tier":
                builder.tier(line.name("the tier's name"), **line.attributes(_TIER))
            case "transfer":
                if (name := line.name("a class")) not in self.classes:
                    line.fail(f"there is no class {name} above this line")
                builder.transfer(name, line.name("a tier"), **line.attributes(_TRANSFER))
            case word:
                known = ["register", "class", "tier", "transfer", "function"]
                line.fail(unknown("statement", word, known))

    def members(self, line: Line) -> tuple[str, ...]:
        registers = line.registers(self.classes)
        self.registers.update(registers)
        if len(self.registers) > MAX_REGISTERS:
            line.fail(f"more than the limit of {MAX_REGISTERS} registers")
        return registers

    def build(self) -> Machine:
        self.built = self.built or self.builder.build()
        return self.built


class _FunctionReader:
    def __init__(self, line: Line, machine: _MachineReader) -> None:
        name, attributes = line.name("the function's name"), line.attributes(_FUNCTION)
        self.builder = FunctionBuilder(name, machine.build(), location=line.location, **attributes)
        clobbers = partial(Line.register_group, classes=machine.classes)
        self.instruction_attributes = {**_INSTRUCTION, "clobbers": ("clobbers", clobbers)}
        self.started = False  # whether there is a block yet
        self.ended = False  # whether the latest block has had its `->`
        self.counted: bool | None = None  # whether frequencies are given

    def read(self, line: Line) -> None:
        if line.peek(1) in (":", "("):
            self.label(line)
        elif _statement(line, "value"):
            names = (line.name("a value's name"), *line.names())
            self.builder.value(names, location=line.location, **line.attributes(_VALUE))
        else:
            if not self.started:
                self.builder.block(ENTRY, location=line.location)
                self.started, self.counted = True, False
            if line.accept("->"):
                self.edges(line)
            elif self.ended:
                line.fail("a block ends at its `->` lines; start a new one with a label")
            else:
                self.builder.append(self.instruction(line))

    def label(self, line: Line) -> None:
        name, parameters = line.name("a label"), line.arguments()
        if not line.accept(":"):
            line.expected("':' after a label (operands take no parentheses)")
        if self.started and not self.ended:
            line.fail(f"the block before {name} must end with `-> BLOCK` or `-> return`")
        self.builder.block(name, parameters, location=line.location, **self.counts(line, _BLOCK))
        self.started, self.ended = True, False

    def edges(self, line: Line) -> None:
        self.ended = True
        while not line.accept("return"):
            target, arguments = line.name("a block or `return`"), line.arguments()
            self.builder.edge(target, arguments, **self.counts(line, _EDGE))
            if not line.peek():
                return

    def counts(self, line: Line, known: Attributes) -> dict[str, Any]:
        """A missing frequency would make code free there, so it is all or none."""
        attributes = line.attributes(known)
        if self.counted is None:
            self.counted = "frequency" in attributes
        if self.counted != ("frequency" in attributes):
            line.fail("give a frequency for every block and edge, or for none (see `weight`)")
        return attributes

    def instruction(self, line: Line) -> Instruction:
        ties: dict[int, int | str] = {}
        operands: list[Operand] = []
        if _has_results(line):
            while not line.accept("="):
                operands.append(_operand(line, Access.DEF, len(operands), ties))
        is_copy = line.peek().lower() == "copy"
        opcode = line.name("an opcode")
        while line.at_name():
            operands.append(_operand(line, Access.USE, len(operands), ties))
        for index, tie in ties.items():
            operands[index] = replace(operands[index], tied=_tied_index(line, operands, tie))
        rules = line.attributes(self.instruction_attributes)
        if recipe := {key: rules.pop(key) for key in ("key", "cost", "credit") if key in rules}:
            if "key" not in recipe:
                line.fail("cost and credit belong to a recipe=KEY")
            rules["recipe"] = Recipe(**recipe)
        if is_copy:
            rules["copy"] = True
        return Instruction(opcode, tuple(operands), location=line.location, **rules)

    def build(self) -> Function:
        return self.builder.build()


def _has_results(line: Line) -> bool:
    in_braces = False
    for token in reversed(line.rest):
        if token in ("{", "}"):
            in_braces = token == "{"
        elif token in ("=", "[") and not in_braces:
            return token == "="
    return False


def _operand(line: Line, access: Access, index: int, ties: dict[int, int | str]) -> Operand:
    value = line.name("a value")
    within = line.name("a register or class") if line.accept("@") else None
    attributes = line.attributes(_OPERAND, "{}")
    if not attributes:
        return Operand(value, access, within)
    if "def" in attributes and "modify" in attributes:
        line.fail(f"{value} cannot be both def and modify")
    access = next((each for each in Access if each in attributes), access)
    if "tied" in attributes:
        ties[index] = attributes["tied"]
    memory = {key: attributes[key] for key in ("tier", "cost", "only") if key in attributes}
    if memory and "tier" not in memory:
        line.fail("cost and only belong to a memory=TIER")
    in_memory = InMemory(**memory) if memory else None
    flags = {flag: attributes.get(flag, False) for flag in ("early", "settled", "blind")}
    return Operand(value, access, within, memory=in_memory, **flags)


def _tied_index(line: Line, operands: list[Operand], tie: int | str) -> int:
    if isinstance(tie, int):
        return tie
    for index, operand in enumerate(operands):
        if operand.value == tie and operand.access is Access.USE:
            return index
    raise InputError(line.location, f"tied={tie}, but this instruction does not read {tie}")
