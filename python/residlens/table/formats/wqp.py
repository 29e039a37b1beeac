"""Results from the Water Quality Portal and USGS samples, under the names of WQX 2 or WQX 3.

A row is one result. One that was not detected has no value, but a condition and a limit in other columns.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.censoring import remark_name, remarks, without_marks
from residlens.table.columns import how_to_give, matching
from residlens.table.files.source import Source, declared
from residlens.table.shapes import in_one_unit, rows_where

TITLE = "Water Quality Portal results"
_COLUMNS = {
    "date": ("ActivityStartDate", "Activity_StartDate"),
    "clock": ("ActivityStartTime/Time", "Activity_StartTime"),
    "zone": ("ActivityStartTime/TimeZoneCode", "Activity_StartTimeZone"),
    "site": ("MonitoringLocationIdentifier", "Location_Identifier"),
    "depth": ("ActivityDepthHeightMeasure/MeasureValue", "Activity_DepthHeightMeasure"),
    "quantity": ("CharacteristicName", "Result_Characteristic"),
    "fraction": ("ResultSampleFractionText", "Result_SampleFraction"),
    "speciation": ("MethodSpeciationName", "Result_MethodSpeciation"),
    "medium": ("ActivityMediaName", "Activity_Media"),
    "activity": ("ActivityTypeCode", "Activity_TypeCode"),
    "result": ("ResultMeasureValue", "Result_Measure"),
    "unit": ("ResultMeasure/MeasureUnitCode", "Result_MeasureUnit"),
    "condition": ("ResultDetectionConditionText", "Result_ResultDetectionCondition"),
    "limit": ("DetectionQuantitationLimitMeasure/MeasureValue", "DetectionLimit_MeasureA"),
    "limit_unit": ("DetectionQuantitationLimitMeasure/MeasureUnitCode", "DetectionLimit_MeasureUnitA"),
}


def _header(source: Source) -> tuple[int, str] | None:
    needed = ("|".join(_COLUMNS[part]) for part in ("date", "clock", "zone", "quantity", "result"))
    return source.header("".join(rf"(?=(?:.*,)?(?:{names})(?:,|$))" for names in needed), 5)


def recognises(source: Source) -> bool:
    return _header(source) is not None


def read(source: Source) -> Iterator[pd.DataFrame]:
    if not (header := _header(source)):
        raise ValueError("it lacks the columns of dates, zones, characteristics or results")
    cells, notes = source.cells(*header), []
    column = {part: found for part, names in _COLUMNS.items() for name in names for found in matching(cells, name)}
    if clockless := cells[column["clock"]].isna().sum():
        notes.append(f"{clockless:,} results have no time of day, and are put at noon.")
    zones = cells.pop(column["zone"]).ffill().bfill().fillna("")
    time = (cells.pop(column["date"]) + " " + cells.pop(column["clock"]).fillna("12:00") + " " + zones).rename("time")
    short = {part: cells[column[part]] for part in ("quantity", "fraction") if part in column}
    cells = pd.concat([time, pd.DataFrame(short), cells], axis=1).copy()
    cells = cells[rows_where(cells, source.options)[0]].copy() if source.options.where else cells
    result, one_quantity = column["result"], cells["quantity"].nunique() == 1
    asked = [found for name in source.options.where for found in matching(cells.columns, name)]
    cells = _one_series(cells, column, asked, notes) if one_quantity else cells
    values, sides = _results(cells, column, notes)
    if one_quantity:  # The other columns describe the sampling and the laboratory, and would pass for drivers.
        core = [column[part] for part in ("site", "depth", "result", "unit") if part in column]
        cells = cells[list(dict.fromkeys(["time", "quantity", *asked, *core]))].dropna(how="all", axis=1)
    worded = [name for name in cells if _has_words(cells[name])]
    frame = source.typed(cells, text=worded).copy()
    frame = frame.assign(**{result: values} | ({remark_name(result): remarks(sides)} if sides.any() else {}))
    frame.attrs = {"notes": notes}
    table = source.finish(frame, time=["time"])
    if one_quantity and column.get("unit") in table:
        table = in_one_unit(table, result, column["unit"])
    site = column["site"] if column.get("site") in table and table[column["site"]].nunique() > 1 else None
    yield declared(table, site_from=site, shape={"observed": result} if one_quantity else None)


def _has_words(cells: pd.Series) -> bool:
    return bool(pd.to_numeric(cells.drop_duplicates().dropna(), errors="coerce").hasnans)


def _one_series(cells: pd.DataFrame, column: dict[str, str], asked: list[str], notes: list[str]) -> pd.DataFrame:
    """One quantity's results without the laboratory's blanks and spikes. Dissolved and total are not mixed unasked."""
    if "activity" in column and column["activity"] not in asked:
        checks = cells[column["activity"]].str.contains("blank|spike|reference", case=False, na=False)
        notes += [f"{checks.sum():,} results are of blanks, spikes or references, and are left out."] * bool(
            checks.any()
        )
        cells = cells[~checks].copy()
    for part in ("medium", "fraction", "speciation"):
        name = part if part in cells else column.get(part)
        if name and not {name, column[part]} & set(asked) and len(kinds := cells[name].dropna().unique()) > 1:
            raise ResidlensError(
                f"Its results differ in their {part}: {listing(kinds)}. "
                f"Keep those that your model gives, as in {how_to_give('where', f'{name}={kinds[0]}')}."
            )
    return cells


def _results(cells: pd.DataFrame, column: dict[str, str], notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each result or its limit, and its side of that limit. ``cells`` gains the unit of each limit that is used."""
    written, sides = without_marks(cells[column["result"]])
    values = pd.to_numeric(written, errors="coerce")
    if "condition" in column:
        condition = cells[column["condition"]].fillna("").str.lower()
        stated = condition.str.contains("above").astype(int) - condition.str.contains("not detected|below|non-detect")
        sides = np.where(sides, sides, stated)
    if "limit" in column:
        from_limit = values.isna() & (sides != 0)
        values = values.mask(from_limit, pd.to_numeric(cells[column["limit"]], errors="coerce"))
        if "unit" in column and "limit_unit" in column:
            cells.loc[from_limit, column["unit"]] = cells[column["limit_unit"]][from_limit]
    if worded := (values.isna() & written.notna()).sum():
        notes.append(f"{worded:,} results are words, and count as missing.")
    return values.to_numpy(dtype=float), sides
