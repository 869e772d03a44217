"""The answers of a user's own allocator: spill lists, value-to-place maps and whole allocations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options
from minspill.saved import Node, parse_json
from minspill.solver.budget import Budget
from minspill.solver.kind import Json, Kind


@dataclass(frozen=True)
class Encoded:
    """A whole allocation, as a result's JSON holds it."""

    allocation: Json


@dataclass(frozen=True)
class AnswerFile:
    path: Path
    only: Any = None  # an answer that does not say which function it is for
    by_name: tuple[tuple[str, str | None, Any], ...] = ()  # (function, input, answer)

    def answer_for(self, name: str, label: str) -> Any:
        """Where several inputs have a function of this name, the file's name decides."""
        named = [(file, answer) for function, file, answer in self.by_name if function == name]
        if len(named) > 1:
            named = [each for each in named if each[0] and Path(each[0]).name == Path(label).name]
        return named[0][1] if len(named) == 1 else self.only


def whole_answer(
    kind: Kind[Any, Any], problem: Any, given: Any, options: Options, budget: Budget
) -> Any:
    """Complete or decode what the user gave. Raises `Rejected`."""
    if isinstance(given, Encoded):
        return kind.decode(problem, given.allocation)
    if isinstance(given, Mapping):
        places = {str(name): place for name, place in given.items() if place is not None}
        return kind.complete(problem, options, budget, assignment=places)
    if isinstance(given, list | tuple | set | frozenset):
        return kind.complete(problem, options, budget, spilled=tuple(sorted(set(map(str, given)))))
    return given


def read_answers(path: Path) -> AnswerFile:
    text = read_text(path)
    if not text.lstrip().startswith(("[", "{")):
        return AnswerFile(path, _from_lines(text, str(path)))
    node = Node(parse_json(text, str(path)), str(path))
    if isinstance(node.value, list) or "results" not in node.value:
        return AnswerFile(path, _from_json(node))
    records = node["results"].elements()
    return AnswerFile(
        path,
        by_name=tuple(
            (each["name"].of(str), each["input"].of(str, type(None)), _from_record(each))
            for each in records
        ),
    )


def _from_record(record: Node) -> Any:
    if record["allocation"].value is not None:
        return Encoded(record["allocation"].value)
    if record["status"].value in ("infeasible", "unknown"):
        return None
    if record["assignment"].value:
        return record["assignment"].mapping(str, int, type(None))
    return _names(record["spilled"])


def _from_json(node: Node) -> Any:
    if isinstance(node.value, list):
        return _names(node)
    if node.value.keys() & {"allocation", "assignment", "spilled"} and not _is_flat(node.value):
        return _from_record(node)
    return node.value if _is_flat(node.value) else Encoded(node.value)


def _is_flat(entries: Mapping[str, Json]) -> bool:
    return all(type(place) in (str, int, type(None)) for place in entries.values())


def _names(node: Node) -> list[str]:
    return [str(element.of(str, int)) for element in node.elements()]


def _from_lines(text: str, file: str) -> list[str] | dict[str, str | int]:
    """Names of spilled values, or lines of `value = place`."""
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(n, line) for n, raw in lines if (line := re.sub(r"(^|\s)#.*", "", raw))]
    for number, line in lines:
        if line.startswith(("[", "{")):
            raise InputError(Location(file, number), "JSON must be the first thing in the file")
    if not any("=" in line for _, line in lines):
        return [name for _, line in lines for name in re.findall(r"[^\s,;]+", line)]
    places: dict[str, str | int] = {}
    for number, line in lines:
        match = re.fullmatch(r"([^\s=]+)\s*=\s*([^\s=]+)\s*", line)
        if not match:
            raise InputError(Location(file, number), "expected `value = place`, as on other lines")
        name, place = match.groups()
        if name in places:
            raise InputError(Location(file, number), f"{name} is placed twice")
        places[name] = int(place) if re.fullmatch(r"[0-9]{1,30}", place) else place
    return places
