import pytest

from tests.face import samples


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """Every test runs in a new directory that holds the samples."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clique.col").write_text(samples.CLIQUE)
    (tmp_path / "pentagon.col").write_text(samples.PENTAGON)
    (tmp_path / "hard.col").write_text(samples.HARD)
    (tmp_path / "program.spill").write_text(samples.PROGRAM)
