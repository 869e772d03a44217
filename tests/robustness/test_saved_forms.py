"""Files as editors and other systems save them give the clean result, or say what is wrong."""

import gzip
import re
from functools import cache

import pytest

import minspill
from tests.examples import EXAMPLES

SAME = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "trailing spaces": lambda text: re.sub(r"(?<!\\)\n", "  \n", text).encode(),
}
REFUSED = {
    "utf-32": (lambda text: text.encode("utf-32"), "save it as UTF-8"),
    "bitcode": (lambda text: b"BC\xc0\xde" + text.encode(), "llvm-dis"),
    "gzip by another name": (lambda text: gzip.compress(text.encode()), "not UTF-8"),
}


def essence(path, example):
    """A problem's repr ignores where things stand in the file, and nothing else."""
    report = minspill.solve(path, registers=example.registers, time_limit=0)
    return [(result.name, repr(result.problem)) for result in report]


@cache
def clean(example):
    return essence(example.path, example)


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_saved_forms(example, copied):
    path, text = copied(example.path), example.path.read_text(encoding="utf-8")
    assert clean(example)
    for name, save in SAME.items():
        path.write_bytes(save(text))
        assert essence(path, example) == clean(example), name
    for save, advice in REFUSED.values():
        path.write_bytes(save(text))
        with pytest.raises(minspill.InputError, match=advice):
            essence(path, example)


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_gzip_and_capitals(example, copied):
    path = copied(example.path).with_suffix(f"{example.path.suffix.upper()}.gz")
    packed = gzip.compress(example.path.read_bytes())
    path.write_bytes(packed)
    assert essence(path, example) == clean(example)
    path.write_bytes(packed[:-20])
    with pytest.raises(minspill.InputError, match="cannot read"):
        essence(path, example)
