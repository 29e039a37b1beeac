import pytest

import residlens as rl


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="run.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(saved):
    """Read text as a file."""
    return lambda content, **options: rl.read_table(saved(content), **options)
