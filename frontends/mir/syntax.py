"""A MIR file: YAML documents, of which the first may be LLVM IR and the rest are functions.

The few fields that matter are picked out by pattern, since the rest is written back untouched
and a YAML parser would take longer over a large file than allocating it does.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from minspill.frontends.mir.statement import Statement, parse_statement, uncommented
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text

BLOCK_REFERENCE = re.compile(r"%bb\.(\d+)(?:\.[\w.$-]+)?")

_SEPARATOR = re.compile(r"^(?=---)", re.M)
_KEY = re.compile(r"^(?=[A-Za-z_]\w*:|\.\.\.)", re.M)
_FIELD = re.compile(r"([\w-]+):[ \t]*('(?:[^']|'')*'|\[[^]]*\]|[^,\n}]*)")
_LABEL = re.compile(r"(bb\.\d+)\b.*:")
_SUCCESSOR = re.compile(BLOCK_REFERENCE.pattern + r"(?:\((0x[0-9a-fA-F]{1,8}|\d{1,10})\))?")


@dataclass
class MirBlock:
    name: str  # "bb.3"
    label: str  # its whole first line
    line: int
    successors: dict[str, int | None] | None = None  # probabilities out of 2**31; None: not listed
    live_ins: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)

    @property
    def phis(self) -> Iterator[Statement]:
        return takewhile(lambda statement: statement.opcode == "PHI", self.statements)

    def has(self, attribute: str) -> bool:
        return attribute in self.label.partition(" ")[2]


@dataclass(frozen=True)
class MirFunction:
    text: str
    start: Location

    @cached_property
    def sections(self) -> dict[str, str]:
        """The text of each top-level key, in order. Joined, they are the document."""
        sections: dict[str, str] = {}
        for text in _KEY.split(self.text):
            key = text.partition("\n")[0].partition(":")[0].strip()
            if key in sections:
                raise InputError(self.start, f"`{key}` appears twice; is a `---` line missing?")
            sections[key] = text
        return sections

    @cached_property
    def name(self) -> str:
        name = self.scalar("name")
        if not name:
            raise InputError(self.start, "expected a machine function, which starts with `name:`")
        return name

    @property
    def location(self) -> Location:
        return self._location_of("name")

    def scalar(self, key: str) -> str:
        value = self.sections.get(key, "").partition("\n")[0].partition(":")[2].strip()
        if value[:1] in ("'", '"'):
            return value[1 : value.rfind(value[0])].replace("''", "'")
        return value.partition(" #")[0].strip()

    def items(self, key: str) -> list[str]:
        """The text of each item of the list in a section."""
        _, *items = re.split(r"^[ \t]*-[ \t]+", self.sections.get(key, ""), flags=re.M)
        return [item.strip() for item in items]

    def records(self, key: str) -> list[dict[str, str]]:
        return [fields(item) for item in self.items(key)]

    @cached_property
    def frame_info(self) -> dict[str, str]:
        return fields(self.sections.get("frameInfo", ""))

    @cached_property
    def spill_slots(self) -> frozenset[str]:
        objects = self.records("stack")
        return frozenset(f"%stack.{o.get('id')}" for o in objects if o.get("type") == "spill-slot")

    @cached_property
    def blocks(self) -> list[MirBlock]:
        blocks: dict[str, MirBlock] = {}
        block = None
        for text, location in self._body():
            if label := _LABEL.fullmatch(text):
                if label[1] in blocks:
                    raise InputError(location, f"{label[1]} is defined twice")
                block = blocks[label[1]] = MirBlock(label[1], text, location.line)
            elif block is None:
                raise InputError(location, "expected a block label such as `bb.0:`")
            elif text.startswith("successors:"):
                block.successors = block.successors or {}
                for index, chance in _SUCCESSOR.findall(text):
                    _add_successor(block.successors, f"bb.{index}", chance)
            elif text.startswith("liveins:"):
                block.live_ins += re.findall(r"\$\w+", text)
            elif text[-1] in "{}":
                raise InputError(location, "bundles of instructions are not modelled")
            else:
                block.statements.append(parse_statement(text, location))
        if not blocks:
            raise InputError(self.location, f"{self.name} has no body; is the file cut short?")
        return list(blocks.values())

    def _body(self) -> Iterator[tuple[str, Location]]:
        file, first = self._location_of("body")
        for line, raw in enumerate(self.sections.get("body", "").split("\n")[1:], first + 1):
            text = uncommented(raw.strip())
            if text and text[0] != "#":
                yield text, Location(file, line)

    def _location_of(self, key: str) -> Location:
        before = self.text.count("\n", 0, max(0, self.text.find(f"\n{key}:") + 1))
        return Location(self.start.file, self.start.line + before)


@dataclass(frozen=True)
class MirFile:
    preamble: str  # comments and the LLVM IR
    functions: tuple[MirFunction, ...]


def read_mir(path: Path) -> MirFile:
    preamble = ""
    functions: dict[str, MirFunction] = {}
    line = 1
    for text in _SEPARATOR.split(read_text(path)):
        if re.match(r"---\s*\|", text) or not re.search(r"^\s*(?!---|\.\.\.)[^\s#]", text, re.M):
            preamble += "" if functions else text
        else:
            function = MirFunction(text, Location(str(path), line))
            if functions.setdefault(function.name, function) is not function:
                raise InputError(function.location, f"{function.name} is defined twice")
        line += text.count("\n")
    if not functions:
        cause = "no machine functions; make the file with `llc -stop-before=greedy,1`"
        raise InputError(Location(str(path)), cause)
    return MirFile(preamble, tuple(functions.values()))


def fields(mapping: str) -> dict[str, str]:
    return {key: value.strip("' \t") for key, value in _FIELD.findall(mapping)}


def number(record: dict[str, str], key: str) -> int:
    """An integer field. As for LLVM, one that is absent is 0."""
    text = record.get(key, "")
    return int(text) if re.fullmatch(r"-?[0-9]{1,20}", text) else 0


def referenced_blocks(text: str) -> list[str]:
    return [f"bb.{index}" for index in BLOCK_REFERENCE.findall(text)]


def _add_successor(successors: dict[str, int | None], name: str, chance: str) -> None:
    earlier = successors.get(name) or 0
    base = 16 if chance.startswith("0x") else 10
    successors[name] = earlier + int(chance, base) if chance else None
