"""What the last run of `minspill atoms` printed, to be replayed while nothing has changed."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from minspill.frontends.atoms.inputs import native_path, unchanged
from minspill.ir.errors import InputError
from minspill.ir.files import read_text, write_atomically

_PACKAGES = ("minspill", *(f"minspill.{name}" for name in ("frontends", "ir", "models", "solver")))


class Transcript(NamedTuple):
    out: str
    err: str
    code: int


def _digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()


@cache
def _installation() -> str:
    """Changes with any edit or upgrade of minspill, which a version number need not."""
    specs = filter(None, map(find_spec, _PACKAGES))
    folders = (folder for spec in specs for folder in spec.submodule_search_locations or ())
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return _digest([(str(file), (it := file.stat()).st_size, it.st_mtime_ns) for file in files])


def _folder(out_root: str | None) -> Path:
    if chosen := out_root or os.environ.get("MINSPILL_CACHE"):
        return native_path(chosen)
    base = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME")
    return Path(base or os.path.expanduser("~/.cache"), "minspill")  # noqa: PTH111 (never raises)


class Cache:
    """One record for each request. A record that is damaged or cannot be written is no error."""

    def __init__(self, request: str, out_root: str | None) -> None:
        self._file = (
            _folder(out_root) / f"minspill-atoms-{_digest((request, Path.cwd()))[:32]}.json"
        )

    def recall(self) -> Transcript | None:
        with suppress(InputError, ValueError, TypeError):
            seal, transcript, seen = json.loads(read_text(self._file))
            if seal == _digest([_installation(), transcript, seen]) and unchanged(seen):
                return Transcript(*transcript)
        return None

    def keep(self, transcript: Transcript, seen: Mapping[str, str]) -> None:
        record = [list(transcript), dict(seen)]
        with suppress(InputError, OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, json.dumps([_digest([_installation(), *record]), *record]))
