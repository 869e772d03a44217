"""The files that a run looked at, kept so that a later run can tell whether any has changed."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from minspill.ir.errors import InputError
from minspill.ir.files import read_text

HEADER = Path("gen", "auto_reg.h")
ABSENT = "absent"
PRESENT = "present"


def native_path(spelled: str | Path) -> Path:
    """An absolute path, from one that may have been written for Windows."""
    return Path(os.path.normpath(Path(str(spelled).replace("\\", "/")).absolute()))


def shown(path: Path) -> str:
    """An absolute path as messages give it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Inputs:
    """Every look at the file system goes through here."""

    def __init__(self) -> None:
        self.seen: dict[str, str] = {}  # by path: ABSENT, PRESENT, or a digest of the text

    def exists(self, path: Path) -> bool:
        found = os.path.exists(path)  # noqa: PTH110 (Path.exists raises on some names)
        self.seen.setdefault(str(path), PRESENT if found else ABSENT)
        return found

    def text(self, path: Path) -> str:
        text = read_text(Path(shown(path)))
        self.note(path, text)
        return text

    def note(self, path: Path, text: str) -> None:
        self.seen[str(path)] = _digest(text)


def unchanged(seen: Mapping[str, str]) -> bool:
    """Whether looking at the same files again gives what an earlier `Inputs` saw."""
    now = Inputs()
    try:
        for path, state in seen.items():
            (now.exists if state in (ABSENT, PRESENT) else now.text)(Path(path))
    except InputError:
        return False
    return now.seen == seen
