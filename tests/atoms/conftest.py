import shutil

import pytest

from tests.atoms.support import EXAMPLES


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MINSPILL_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def code(tmp_path):
    """A copy of the examples, as in a clean checkout."""
    folder = tmp_path / "my project" / "code"
    return shutil.copytree(EXAMPLES, folder, ignore=shutil.ignore_patterns("gen"))


@pytest.fixture
def unit(code):
    """Writes a unity root that has the kit, keeping the line numbers of `text`."""

    def write(text):
        (code / "app").mkdir(exist_ok=True)
        (code / "app/atoms.c").write_text(text)
        root = code / "app/main.c"
        root.write_text('#include "kit/kit.h"\n#include "gen/auto_reg.h"\n#include "atoms.c"\n')
        return root

    return write
