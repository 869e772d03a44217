"""Which files the user means, which target reads each, and whether the options suit it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from minspill.frontends.registry import TARGETS, Entry
from minspill.frontends.target import Source
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options

_KNOWN_BY_CONTENT = (".log", ".txt")
_TARGET_NAMES = ", ".join(entry.name for entry in TARGETS)


def files_in(path: Path, options: Options) -> list[Path]:
    """The file itself, or the files under a directory that some target claims."""
    if not path.is_dir():
        return [path]
    entries = (entry_named(options.target),) if options.target else TARGETS
    files = sorted(_claimed_under(path, entries), key=lambda file: file.parts)
    if not files:
        suffixes = ", ".join(suffix for entry in entries for suffix in entry.suffixes)
        raise InputError(Location(str(path)), f"no input in this directory; looked for {suffixes}")
    return files


def _claimed_under(directory: Path, entries: tuple[Entry, ...]) -> Iterator[Path]:
    for file in directory.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(directory).parts)
        try:
            entry = None if hidden or not file.is_file() else _claimant(file, entries)
        except InputError:
            continue  # an unreadable log is not an input
        if entry and (len(entries) == 1 or _is_marked(file, entry)):
            yield file


def _is_marked(file: Path, entry: Entry) -> bool:
    if entry.mark is None or _suffix(file) not in entry.suffixes:
        return True
    try:
        return bool(re.search(entry.mark, read_text(file)))
    except InputError:
        return True  # reading it will say what is wrong


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _claimant(path: Path, entries: tuple[Entry, ...]) -> Entry | None:
    suffix = _suffix(path)
    if suffix in _KNOWN_BY_CONTENT:
        text = read_text(path)
        claims = (e for e in entries if e.signature and re.search(e.signature, text, re.MULTILINE))
    else:
        claims = (entry for entry in entries if suffix in entry.suffixes)
    return next(claims, None)


def entry_named(name: str) -> Entry:
    for entry in TARGETS:
        if entry.name == name:
            return entry
    raise InputError(Location("--target"), f"no target {name!r}; there are {_TARGET_NAMES}")


def entry_for(path: Path, options: Options) -> Entry:
    where = Location(str(path))
    if not path.exists():
        raise InputError(where, "no such file or directory")
    entry = entry_named(options.target) if options.target else _claimant(path, TARGETS)
    if entry is None:
        raise InputError(where, f"cannot tell what this is; give --target ({_TARGET_NAMES})")
    for name in options.settings:
        if all(option.name != name for option in entry.options):
            raise InputError(where, f"the {entry.name} target has no option {flag(name)}")
    return entry


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read(entry: Entry, path: Path, options: Options) -> Source[Any]:
    """The file's problems, or the one that `options.function` names."""
    source = entry.load().read(path, options)
    if options.function is None:
        return source
    return replace(
        source,
        problems=tuple(each for each in source.problems if each.name == options.function),
        refusals=tuple(each for each in source.refusals if each.name == options.function),
    )


def no_such_function(where: str, name: str) -> InputError:
    return InputError(Location(where), f"nothing here is named {name!r} (--function)")


def validate(options: Options) -> None:
    """Refuse values that no target could use."""
    prices = [price for price in options.weights or () if price is not None]
    rules = {
        "minimize": (options.minimize in ("traffic", "values"), "traffic or values"),
        "method": (options.method in ("staged", "direct"), "staged or direct"),
        "prove": (options.prove in (None, "z3"), "z3"),
        "time_limit": (0 <= options.time_limit <= 10**9, "from 0 to 10^9 seconds"),
        "registers": (0 <= (options.registers or 0) <= 10**6, "from 0 to 10^6"),
        "move_cost": (0 <= (options.move_cost or 0) <= 10**6, "from 0 to 10^6"),
        "weights": (all(0 <= price <= 10**6 for price in prices), "from 0 to 10^6"),
    }
    for name, (holds, expected) in rules.items():
        if not holds:
            raise InputError(Location(flag(name)), f"must be {expected}")
