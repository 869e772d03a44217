import platform

import pytest

from tests.amx.emulator import CLANG, LLC, Emulator
from tests.support import need_tool


@pytest.fixture(scope="session")
def llvm():
    for name in (CLANG, LLC, "opt-22"):
        need_tool(name)


@pytest.fixture(scope="session")
def emulator(llvm, tmp_path_factory):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("the AMX emulator needs x86-64 Linux")
    return Emulator(tmp_path_factory.mktemp("emulator"))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="kernel.ll"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save
