import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes text, byte for byte, and gives its path."""

    def save(text, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode())
        return path

    return save
