"""Reads results back from JSON, trusting nothing about their form."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from minspill import inputs
from minspill.frontends.tools import PROGRAM_OPTIONS
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options, Weights
from minspill.models.certificate import Branch, Case, Certificate
from minspill.result_json import FORMAT
from minspill.results import Encoding, Result
from minspill.solver.kind import Json, Proof, Status

_MULTIPLIER_BITS = 256
_NULL = type(None)
_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    _NULL: "null",
}
_SETTING_TYPES = {"flag": bool, "int": int, "text": str, "list": list}


def parse_json(text: str, file: str) -> Json:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(Location(file, error.lineno), f"not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(Location(file), "nested too deeply, or a number is too long") from None


@dataclass(frozen=True)
class Node:
    """A JSON value that knows its path, for complaints."""

    value: Json
    file: str
    path: str = ""

    def error(self, cause: str) -> InputError:
        return InputError(Location(self.file), f"{self.path or 'the top level'} {cause}")

    def of(self, *types: type) -> Any:
        if type(self.value) not in types:
            raise self.error(f"must be {' or '.join(_TYPE_NAMES[each] for each in types)}")
        return self.value

    def among(self, choices: tuple[Any, ...]) -> Any:
        if self.value not in choices:
            raise self.error(f"must be one of {', '.join(map(json.dumps, choices))}")
        return self.value

    def __getitem__(self, key: str) -> "Node":
        return Node(self.of(dict).get(key), self.file, f"{self.path}.{key}".lstrip("."))

    def elements(self) -> list["Node"]:
        return [Node(each, self.file, f"{self.path}[{n}]") for n, each in enumerate(self.of(list))]

    def fields(self, count: int) -> list["Node"]:
        if len(self.of(list)) != count:
            raise self.error(f"must have {count} elements")
        return self.elements()

    def strings(self) -> tuple[str, ...]:
        return tuple(element.of(str) for element in self.elements())

    def mapping(self, *types: type) -> Mapping[str, Any]:
        entries: dict[str, Any] = self.of(dict)
        for key, value in entries.items():
            if type(value) not in types:
                self[key].of(*types)
        return entries


def read_results(path: Path) -> list[Result]:
    return parse_results(read_text(path), str(path))


def parse_results(text: str, file: str) -> list[Result]:
    """Each has its claims and its `encoding`, but no problem or answer."""
    document = Node(parse_json(text, file), file)
    if document["format"].value != FORMAT:
        raise InputError(Location(file), f"not a minspill result of format {FORMAT}")
    return [_result(record) for record in document["results"].elements()]


def _result(record: Node) -> Result:
    problem_hash = record["problem_hash"].of(str, _NULL)
    target = record["target"].of(str, _NULL)
    return Result(
        input=record["input"].of(str),
        name=record["name"].of(str),
        target=target,
        options=_options(record["options"], target),
        instructions=record["instructions"].of(int),
        status=record["status"].among(get_args(Status)),
        cost=record["cost"].of(int, _NULL),
        lower_bound=record["lower_bound"].of(int, _NULL),
        proof=record["proof"].among(get_args(Proof)),
        spilled=record["spilled"].strings(),
        assignment=record["assignment"].mapping(str, int),
        figures=record["figures"].mapping(int),
        certificate=_certificate(record["certificate"]),
        encoding=Encoding(
            problem_hash or "",
            record["allocation"].value,
            record["certificate_hash"].of(str, _NULL),
        ),
    )


def _certificate(node: Node) -> Certificate | None:
    if node.value is None:
        return None
    witness = tuple(element.strings() for element in node["witness"].elements())
    cases = tuple(map(_case, node["cases"].elements()))
    return Certificate(node["model"].of(str), _multipliers(node["multipliers"]), witness, cases)


def _case(node: Node) -> Case:
    path, changes = node.fields(2)
    branches = (branch.fields(3) for branch in path.elements())
    steps = (Branch(a.of(int), b.of(int), above.of(bool)) for a, b, above in branches)
    return Case(tuple(steps), _multipliers(changes))


def _multipliers(node: Node) -> Mapping[str, int]:
    multipliers = node.mapping(int)
    if max(map(int.bit_length, multipliers.values()), default=0) > _MULTIPLIER_BITS:
        raise node.error(f"must each fit in {_MULTIPLIER_BITS} bits")
    return multipliers


def _options(node: Node, target: str | None) -> Options:
    options = Options(
        target=node["target"].of(str, _NULL),
        function=node["function"].of(str, _NULL),
        minimize=node["minimize"].of(str),
        split=node["split"].of(bool),
        remat=node["remat"].of(bool),
        spill=node["spill"].of(bool),
        frequencies=node["frequencies"].of(str),
        weights=_weights(node["weights"]),
        move_cost=node["move_cost"].of(int, _NULL),
        registers=node["registers"].of(int, _NULL),
        method=node["method"].of(str),
        settings=_settings(node["settings"], target),
    )
    try:
        inputs.validate(options)
    except InputError as error:
        raise node.error(f"has a {error.location} that {error.cause}") from None
    return options


def _weights(node: Node) -> Weights | None:
    if node.value is None:
        return None
    if len(node.elements()) != len(Weights._fields):
        raise node.error("must have three entries")
    load, store, configure = node.elements()
    return Weights(load.of(int), store.of(int), configure.of(int, _NULL))


def _settings(node: Node, target: str | None) -> dict[str, Any]:
    known = {each.name: each for each in inputs.entry_named(target).options} if target else {}
    settings = {}
    for name in node.of(dict):
        if name not in known:
            raise node[name].error("is not an option of this target")
        if name in PROGRAM_OPTIONS:
            continue  # the result may be a stranger's
        value = node[name].of(_SETTING_TYPES[known[name].kind])
        settings[name] = node[name].strings() if isinstance(value, list) else value
    return settings
