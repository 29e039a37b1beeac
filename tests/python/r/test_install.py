import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
FILES = ["DESCRIPTION", "NAMESPACE", "LICENSE", ".Rbuildignore", "configure", "pyproject.toml"]

INSTALL_AND_DIAGNOSE = """
given <- commandArgs(TRUE)
options(repos = character())
.libPaths(c("library", .libPaths()))
remotes::install_git(given[1], git = "external", dependencies = FALSE, upgrade = "never", quiet = TRUE)
d <- residlens::diagnose(residlens::read_table(given[2]), lags = 0, trials = 1)
cat(d$structured, nrow(d$contributions), reticulate::import("residlens")$`__file__`, sep = "\\n")
"""


@pytest.mark.r
def test_the_r_package_installs_from_git_and_diagnoses_a_real_run_with_its_own_engine(data, tmp_path):
    """R CMD check does the same from the tarball."""
    repository = tmp_path / "repository"
    for folder in ("R", "man", "python"):
        shutil.copytree(ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, repository)
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm copy"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True)
    (tmp_path / "library").mkdir()
    (tmp_path / "use.R").write_text(INSTALL_AND_DIAGNOSE)

    # Reading the output to its end would hang if a process outlived Rscript.
    command = ["Rscript", "use.R", repository.as_uri(), (data / "runs" / "hflux_outlet.csv").resolve()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    engine = tmp_path.resolve() / "library" / "residlens" / "python" / "residlens" / "__init__.py"
    assert done.stdout.splitlines() == ["TRUE", "1409", str(engine)], done.stderr
