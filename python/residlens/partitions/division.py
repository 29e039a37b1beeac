"""Any table, divided into a sample of whole sites that fits in memory, and batches of the other sites."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from residlens.dispatch import connect
from residlens.partitions.batches import Batch, Partitions, opened
from residlens.partitions.in_memory import InMemory, is_large
from residlens.partitions.output import RowFolder, refuse_for_a_frame, writing
from residlens.partitions.sources import is_partitioned
from residlens.partitions.survey import NO_SITE
from residlens.table.columns import as_frame


@dataclass(frozen=True, eq=False)
class Division:
    """A small table is its own sample, and has no batches."""

    sample: Any
    scheduler: Any
    sampled: list[str] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    whole: Partitions | None = None
    folder: RowFolder | None = None

    @property
    def others(self) -> list[str]:
        """The sites that are not in the sample."""
        return [site for batch in self.batches for site in batch.sites if site != NO_SITE]


@contextmanager
def divided(
    table: Any, scheduler: Any, output: Any, seed: int, *, keep_whole: bool, send: bool, **roles: Any
) -> Iterator[Division]:
    """A frame in memory is divided only if it is large and not to be kept whole. It stays here unless ``send``."""
    if is_partitioned(table):
        with writing(output, table) as folder, opened(table, scheduler, **roles) as whole:
            yield _division(whole, whole.workers.client, seed, folder)
        return
    refuse_for_a_frame(table, output=output)
    if keep_whole or not is_large(table):
        yield Division(table, scheduler)
        return
    with connect(scheduler) as workers:
        whole = InMemory.of(as_frame(table), roles["site"], roles["observed"])
        yield _division(replace(whole, workers=workers) if send else whole, workers.client, seed, None)


def _division(whole: Partitions, scheduler: Any, seed: int, folder: RowFolder | None) -> Division:
    sampled = whole.sampled(seed)
    return Division(
        whole.read(sampled), scheduler, sampled, whole.batches(whole.sites.index.difference(sampled)), whole, folder
    )
