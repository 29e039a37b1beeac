"""A comparison's two passes, over the batches of a folder or a Dask data frame."""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import pandas as pd

from residlens.comparison.regimes import Regimes
from residlens.comparison.tally import Outline, Part, Question, Tally
from residlens.partitions.batches import Batch, opened
from residlens.partitions.output import RowFolder, rows_note, writing


def tally_partitions(
    table: Any, question: Question, regimes: Regimes, output: Any, scheduler: Any, seed: int
) -> tuple[Part, Outline, Tally]:
    """A sample of the sites, and the outline and tally of all. The sample settles whether sites count alike."""
    with writing(output, table) as folder, opened(table, scheduler, **question.roles) as whole:
        sampled = whole.sampled(seed)
        sample = Part.of(whole.read(sampled), question, regimes.at(sampled))
        question = replace(question, settled=(sample.simulations.amount, sample.simulations.relative))
        batches = [replace(batch, extra=regimes.at(batch.sites)) for batch in whole.batches()]
        outline = Outline.of(whole.map("Pairing", _outline, question, batches), regimes)
        tally = reduce(operator.add, whole.map("Comparing", _tally, (question, outline, folder), batches))
    notes = [*whole.notes, *outline.notes]
    if len(sampled) < len(whole.sites):
        notes.append(
            f"Every score and verdict covers all {len(outline.sites):,} sites. The table rows, and the figures of "
            f"series, hold a random sample of {len(sampled):,}. {rows_note(folder)}"
        )
    return sample, replace(outline, notes=notes), tally


def _outline(question: Question, table: pd.DataFrame, batch: Batch) -> Outline:
    return Part.of(table, question, batch.extra).outline()


def _tally(shared: tuple[Question, Outline, RowFolder | None], table: pd.DataFrame, batch: Batch) -> Tally:
    question, outline, folder = shared
    part = Part.of(table, question, batch.extra)
    if folder:
        folder.write(part.rows(), batch.number)
    return part.tally(outline)
