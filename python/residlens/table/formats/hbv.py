"""HBV-light's Results.txt and its input, PTQ.txt. Fluxes are millimetres in each step (Seibert and Vis 2012)."""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared

TITLE = "an HBV-light table"
_FLUXES = re.compile(r"(?i)q\w*|p|prec\w*\.?|[ap]et|recharge")
_TEMPERATURE = re.compile(r"(?i)t|temp\w*\.?")


def recognises(source: Source) -> bool:
    results = re.match(r"Date[\s;,]+Qsim[\s;,]+Qobs[\s;,]+Precipitation[\s;,]+Temperature", source.head[0].strip())
    forcing = source.path.name.lower() in ("ptq.txt", "ptq.dat") and re.match(r"\d{6}", source.head[2].strip())
    return bool(results or forcing)


def read(source: Source) -> Iterator[pd.DataFrame]:
    for table in source.general():
        fluxes = [name for name in table.columns if _FLUXES.fullmatch(name)]
        units = dict.fromkeys(fluxes, "mm") | dict.fromkeys(filter(_TEMPERATURE.fullmatch, table.columns), "°C")
        shape = {"observed": "Qobs", "simulated": "Qsim"} if "Qsim" in table else {"observed": table.columns[-1]}
        yield declared(table, units=units | table.attrs["units"], meaning=dict.fromkeys(fluxes, "total"), shape=shape)
