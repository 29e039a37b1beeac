import os
from pathlib import Path

import matplotlib as mpl
import pytest
from hypothesis import HealthCheck, settings

mpl.use("agg")
settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real public data."""
    folder = os.environ.get("RESIDLENS_DATA")
    if not folder:
        pytest.skip("RESIDLENS_DATA does not name the folder of real public data")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `status, out, err = cli("diagnose", path)`."""
    from residlens.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


def pytest_sessionfinish(session):
    """With RESIDLENS_NO_SKIPS set, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("RESIDLENS_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
