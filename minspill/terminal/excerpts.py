"""Lines of the user's sources, to quote beside a message."""

from pathlib import Path

from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.terminal.text import plain

_LONGEST = 140


class Excerpts:
    """Reads each file once."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def line(self, location: Location) -> str:
        """Empty for a source that is not at hand, such as one named by debug information."""
        if location.file not in self._files:
            self._files[location.file] = _lines_of(Path(location.file))
        lines = self._files[location.file]
        if not 0 < location.line <= len(lines):
            return ""
        text = " ".join(lines[location.line - 1].split())
        return plain(text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "...")


def _lines_of(file: Path) -> list[str]:
    try:
        return read_text(file).split("\n") if file.is_file() else []
    except (InputError, OSError):
        return []
