"""The file behind `--resume`: a line of JSON for each result, written as soon as it is known."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.result_json import FORMAT, record_of
from minspill.results import Baseline, Result
from minspill.saved import Node, parse_json, parse_results
from minspill.solver.kind import Conflict, Note, Repair

_OPENING = b'{"journal_key": "'
_KEY_LENGTH = 64
_NULL = type(None)


class Journal:
    """Only ever appended to, so a kill can spoil no more than its last line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, bytes] = {}
        with self._reporting_errors(), path.open("a+b") as stream:
            stream.seek(0)
            if not _OPENING.startswith(stream.readline(len(_OPENING)).rstrip(b"\n")):
                raise InputError(
                    Location(str(path)), "not a file that --resume wrote; name a new one"
                )
            stream.seek(0)
            line = b"\n"
            for line in stream:
                self._lines[line[len(_OPENING) :][:_KEY_LENGTH].decode("latin-1")] = line
            if not line.endswith(b"\n"):
                stream.write(b"\n")

    def take(self, key: str) -> bytes | None:
        return self._lines.pop(key, None)

    def append(self, key: str, result: Result) -> None:
        if result.resumed:
            return
        line = json.dumps({"journal_key": key, "format": FORMAT, "results": [record_of(result)]})
        with self._reporting_errors(), self._path.open("ab") as stream:
            stream.write(f"{line}\n".encode())

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"cannot write: {error.strerror or error}"
            raise InputError(Location(str(self._path)), cause) from None


def circumstances(label: str, options: Options, *others: object) -> str:
    """A digest of all but the problem and the time limit that a result depends on."""
    named = [label, options.frequencies, *options.settings.values()]
    files = [_file_digest(Path(name)) for name in named if isinstance(name, str)]
    settled = replace(options, time_limit=0, settings=dict(sorted(options.settings.items())))
    return digest(version("minspill"), label, settled, files, others)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _file_digest(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def reusable(line: bytes, options: Options) -> Result | None:
    """The saved result, unless a longer time limit could improve it. Raises `InputError`."""
    text = line.decode("latin-1")
    (claims,) = parse_results(text, "journal")
    (record,) = Node(parse_json(text, "journal"), "journal")["results"].elements()
    baselines, repairs, conflict = record["baselines"], record["repairs"], record["conflict"]
    result = replace(
        claims,
        options=options,
        resumed=True,
        seconds=record["seconds"].of(float, int),
        notes=_notes(record["notes"]),
        assumptions=record["assumptions"].strings(),
        warnings=record["warnings"].strings(),
        baselines=None if baselines.value is None else tuple(map(_baseline, baselines.elements())),
        repairs=None if repairs.value is None else tuple(map(_repair, repairs.elements())),
        fits=record["fits"].of(bool, _NULL),
        conflict=_conflict(conflict) if conflict.value and conflict["message"].value else None,
    )
    limit = record["options"]["time_limit"].of(float, int)
    settled = result.proof != "none" and not result.warnings and result.seconds < limit
    return result if settled or options.time_limit <= limit else None


def _notes(node: Node) -> tuple[Note, ...]:
    return tuple(
        Note(each["text"].of(str), _location(each["location"].of(str, _NULL)))
        for each in node.elements()
    )


def _location(text: str | None) -> Location | None:
    if text is None:
        return None
    file, _, line = text.rpartition(":")
    return Location(file, int(line)) if file and line.isdecimal() else Location(text)


def _conflict(node: Node) -> Conflict:
    message, values = node["message"].of(str), node["values"].strings()
    return Conflict(message, values, _notes(node["notes"]), node["minimal"].of(bool))


def _repair(node: Node) -> Repair:
    return Repair(node["action"].of(str), node["subjects"].strings(), node["message"].of(str))


def _baseline(node: Node) -> Baseline:
    return Baseline(
        node["name"].of(str),
        node["status"].among(("feasible", "failed")),
        node["cost"].of(int, _NULL),
        node["spills"].of(int, _NULL),
        node["gap"].of(int, _NULL),
        node["seconds"].of(float, int, _NULL),
        node["checked"].of(bool),
        node["detail"].of(str),
    )
