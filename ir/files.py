"""Reading and writing the user's files."""

import codecs
import gzip
import io
import os
import shutil
import zlib
from pathlib import Path

from minspill.ir.errors import InputError, Location

MAX_BYTES = 256 * 2**20
MAX_EXPANSION = 300  # of a gzipped file, beyond its first 16 MiB; real text stays far below
_BITCODE = b"BC\xc0\xde"


def read_text(path: Path) -> str:
    """A text file, gunzipped if its name says so, with every line ending made `\\n`."""
    packed = path.suffix.lower() == ".gz"
    try:
        size = path.stat().st_size
        most = min(MAX_BYTES, 2**24 + MAX_EXPANSION * size) if packed else MAX_BYTES
        with gzip.GzipFile(path) if packed else path.open("rb") as raw:
            encoding = _encoding(raw.peek(len(_BITCODE)), path)
            text = io.TextIOWrapper(raw, encoding).read(most + 1) if size <= MAX_BYTES else ""
    except UnicodeError:
        raise InputError(Location(str(path)), "not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(Location(str(path)), f"cannot read: {cause}") from None
    if max(size, len(text)) > MAX_BYTES:
        raise InputError(Location(str(path)), f"larger than the limit of {MAX_BYTES >> 20} MiB")
    if len(text) > most:
        raise InputError(Location(str(path)), f"expands past the limit of {MAX_EXPANSION} times")
    return text


def _encoding(start: bytes, path: Path) -> str:
    """UTF-16 is what `>` writes in Windows PowerShell."""
    if start.startswith(_BITCODE):
        raise InputError(Location(str(path)), "this is LLVM bitcode; llvm-dis gives its text")
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_wide and not start.startswith(codecs.BOM_UTF32_LE) else "utf-8-sig"


def write_atomically(path: Path, content: str | bytes) -> None:
    """Leave `path` either as it was or with all of `content`."""
    data = content.encode() if isinstance(content, str) else content
    real = Path(os.path.realpath(path))
    draft = real.parent / f".{real.name}.{os.getpid()}.tmp"
    try:
        if path.exists() and not path.is_file():  # a pipe or device must not be replaced
            path.write_bytes(data)
            return
        try:
            draft.write_bytes(data)
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(Location(str(path)), f"cannot write: {error.strerror}") from None
