import shutil

import pytest

from tests.examples import FOLDER


@pytest.fixture
def copied(tmp_path):
    """Gives the path of an example's copy, which has its neighbours around it."""
    shutil.copytree(FOLDER, tmp_path / "examples")
    return lambda path: tmp_path / "examples" / path.relative_to(FOLDER)
