import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def saved(content, name="a file"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved
