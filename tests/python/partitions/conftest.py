import pytest

from residlens.partitions import batches, in_memory


@pytest.fixture
def little_memory(monkeypatch):
    """A sample holds four sites of 500 rows, and a batch two."""
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(batches, "BATCH_ROWS", 1000)
    monkeypatch.setattr(in_memory, "WHOLE_ROWS", 2000)
    monkeypatch.setattr(in_memory.InMemory, "fewest_sampled", 3)
