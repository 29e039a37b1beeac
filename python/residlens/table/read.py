"""Read a table from a file."""

import pandas as pd

from residlens.storage.atomic import PathLike


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a CSV file."""
    return pd.read_csv(path)
