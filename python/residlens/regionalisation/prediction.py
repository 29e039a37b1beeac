"""Predict every reach of a table or a file, a chunk at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.dispatch import connect
from residlens.errors import ResidlensError
from residlens.progress import progress
from residlens.regionalisation.screening import Attribute, screen, transformed
from residlens.regionalisation.surface import Adopted
from residlens.storage.atomic import PathLike, replacing
from residlens.storage.export import write_csv
from residlens.storage.stored import Stored
from residlens.table.columns import as_frame, matching
from residlens.table.ids import id_text

CHUNK = 50_000


@dataclass(frozen=True, eq=False)
class Transfer(Stored):
    """All that prediction needs, and so all that a cluster is sent."""

    id: str | None
    target: Attribute
    predictors: list[Attribute]
    surface: Any  # None in a result that was saved without its model

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row for each row: its id, its value or the reason that it has none, and whether it is like the gauges."""
        if self.surface is None:
            raise ResidlensError(
                "This result was saved without its model, which has no form but code. Run regionalise again, with "
                "the reaches to predict as its attributes."
            )
        values, fault = screen(self.predictors, table)
        sound, predicted = pd.isna(fault), np.full(len(table), np.nan)
        if sound.any():
            predicted[sound] = self.target.back(self.surface.predict(transformed(self.predictors, values[sound])))
        reason = pd.Series(fault).astype("string").mask(sound & ~np.isfinite(predicted), "the model gives no value")
        sound = reason.isna().to_numpy()
        outside = [~values[one.name].between(one.low, one.high).to_numpy() for one in self.predictors if one.numeric]
        columns = {name: id_text(table[name]).array for name in (matching(table.columns, self.id) if self.id else [])}
        columns[self.target.name] = np.where(sound, predicted, np.nan)
        columns["reason"] = reason.array
        if not isinstance(self.surface, Adopted) or any(np.isfinite(one.low) for one in self.predictors):
            columns["out_of_range"] = sound & np.any(outside, axis=0)
        return pd.DataFrame(columns, index=table.index)

    def stream(self, chunks: Iterable[pd.DataFrame], scheduler: Any) -> Iterator[pd.DataFrame]:
        """``apply`` for each chunk, in order."""
        names = [*filter(None, [self.id]), *(one.name for one in self.predictors)]

        def needed(chunk: pd.DataFrame) -> pd.DataFrame:
            found = [matching(chunk.columns, name) for name in names]
            # With a column absent, the rest are kept for the error to suggest one.
            return chunk[list(dict.fromkeys(chain(*found)))] if all(found[bool(self.id) :]) else chunk

        with connect(scheduler) as workers:
            yield from workers.map(Transfer.apply, self, map(needed, chunks))

    def table(self, reaches: Any, scheduler: Any) -> pd.DataFrame:
        """``apply`` for a table of any length."""
        if isinstance(reaches, pd.DataFrame) and not len(reaches):
            return self.apply(reaches)
        table, parts = as_frame(reaches), []
        with progress("Predicting", len(table)) as advance:
            for part in self.stream((table.iloc[at : at + CHUNK] for at in range(0, len(table), CHUNK)), scheduler):
                parts.append(part)
                advance(len(part))
        return pd.concat(parts)

    def write(self, chunks: Iterable[pd.DataFrame], output: PathLike, scheduler: Any) -> pd.Series:
        """Write the predictions as CSV, or as Parquet if ``output`` ends so. Returns the rows, counted by outcome.

        The counts' ``attrs["notes"]`` say how many are out of range, and what the reader had to say of the file.
        """
        import pyarrow as pa
        import pyarrow.parquet

        counts: Counter[str] = Counter(predicted=0)
        outside, notes = 0, list[str]()

        def noted(chunk: pd.DataFrame) -> pd.DataFrame:
            notes[:] = chunk.attrs.get("notes", [])
            return chunk

        with replacing(output) as scratch, ExitStack() as opened:
            writer = names = None
            for number, part in enumerate(self.stream(map(noted, chunks), scheduler)):
                names = names or list(part)
                if list(part) != names:
                    raise ResidlensError(f"Only some of the files have the ids, {self.id!r}. Predict each by itself.")
                counts.update(part["reason"].fillna("predicted").value_counts().to_dict())
                outside += int(np.sum(part.get("out_of_range", 0)))
                if Path(output).suffix.lower() != ".parquet":
                    write_csv(part, scratch, append=number > 0)
                    continue
                batch = pa.Table.from_pandas(part, preserve_index=False)
                writer = writer or opened.enter_context(pyarrow.parquet.ParquetWriter(scratch, batch.schema))
                writer.write_table(batch)
        outcomes = pd.Series(counts, name="reaches")
        beyond = f"Predictions from attributes beyond those of the gauges, marked out_of_range: {outside:,}."
        outcomes.attrs["notes"] = [beyond] * bool(outside) + notes
        return outcomes
