"""Named formats. Each module has ``recognises(source)``, which looks for its signature, and ``read(source)``."""

from collections.abc import Iterator

import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.table.columns import how_to_give
from residlens.table.files.source import Source
from residlens.table.formats import (
    ameriflux,
    cequalw2,
    gleon,
    glm,
    hbv,
    hype,
    lisflood,
    mhm,
    netcdf,
    prms,
    raven,
    rdb,
    simstrat,
    swat,
    swatplus,
    toa5,
    wqp,
    zrxp,
)

# By the name that ``format=`` takes, in the order in which they are tried.
_READERS = (
    glm,
    netcdf,
    toa5,
    zrxp,
    rdb,
    wqp,
    ameriflux,
    swat,
    swatplus,
    hype,
    raven,
    mhm,
    hbv,
    prms,
    lisflood,
    simstrat,
    cequalw2,
    gleon,
)
FORMATS = {module.__name__.rpartition(".")[2]: module for module in _READERS}


def read(source: Source) -> Iterator[pd.DataFrame]:
    """Tables by the reader that was named, or whose signature the file has; or else by the general reader."""
    name = source.options.format and one_of("format", source.options.format, [*FORMATS, "table"])
    laid_out = source.options.header is not None or source.options.time == [] or name == "table"
    if name in (None, "table") and (source.container == "netcdf" or not laid_out):
        name = next((name for name, module in FORMATS.items() if module.recognises(source)), None)
    if name not in FORMATS:
        yield from source.general()
        return
    module = FORMATS[name]
    try:
        for table in module.read(source):
            table.attrs["notes"] = [f"It is read as {module.TITLE}.", *table.attrs["notes"]]
            yield table
    except ResidlensError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError) as error:  # The layout is not the one that is documented.
        raise ResidlensError(
            f"It does not have the layout of {module.TITLE} ({error}). Check that it is whole, "
            f"or read it as a plain table with {how_to_give('format', 'table')}."
        ) from None
