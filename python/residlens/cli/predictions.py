"""Reading the files that a saved result is applied to."""

from pathlib import Path
from typing import Any

import pandas as pd

from residlens.cli.inputs import read_files


def read_attributes(file: Path | None, site: str | None) -> pd.DataFrame | None:
    """A table by site. The options for reading the run's own files do not apply to it."""
    from residlens.table.read import read_table

    return None if file is None else read_table(file, time=False, site=site)


def read_new_rows(files: list[Path], result: Any) -> pd.DataFrame:
    """The files that a saved result is applied to."""
    roles = getattr(result, "roles", None)
    # A table that was read for training has its times in a column of the default name, whatever the file called it.
    time = None if roles is None or roles.time == "time" else roles.time
    return read_files(files, time=time, site=roles and roles.site)
