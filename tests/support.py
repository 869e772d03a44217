"""Things outside the repository that some tests need. Their absence is a failure only in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def _missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is required in CI")
    pytest.skip(f"{what} is not on this machine", allow_module_level=True)


def need_tool(name):
    return shutil.which(name) or _missing(name)


def need_path(path):
    return path if path.exists() else _missing(path)


def shared_path(relative):
    return need_path(ROOT.parent / "shared" / relative)
