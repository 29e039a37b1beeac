import pytest

import planted
import residlens as rl


@pytest.fixture(scope="session")
def faulty():
    """A generated run with steps on two drivers."""
    return planted.two_faults(planted.weather(3, 900), 3)


@pytest.fixture(scope="session")
def diagnosis(faulty):
    return rl.diagnose(faulty.table)
