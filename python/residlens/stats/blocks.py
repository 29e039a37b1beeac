"""Blocks of time, and the jackknife that leaves one out. Every site at one time falls in the same block."""

from dataclasses import dataclass

import numpy as np

from residlens.table.times import DAY, YEAR

FEWEST_TIMES = 6  # that can give an interval
_MOST_BLOCKS = 32
_CYCLES_FOR_BLOCKS = 12
_HARMONICS = 2
_FEWEST_CYCLES = {YEAR: 1.5, DAY: 2.5}  # that show a cycle's shape


@dataclass(frozen=True, eq=False)
class Blocks:
    """At most 32 consecutive spans that hold equally many times.

    A daily or yearly cycle repeats, and so is no source of doubt. Either a block spans whole cycles, or ``waves``
    holds the cycle's shape, to be regressed out.
    """

    starts: np.ndarray  # the first tick of each block
    waves: np.ndarray  # blocks x terms, each with a mean of zero
    cycle: float = 0.0  # the length in ticks of a cycle that is seen often enough to be called steady
    days: int = 0  # with too few days for a block to span whole ones, how many; each is a whole number of blocks

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, tick: np.ndarray) -> np.ndarray:
        """The block of each time."""
        return np.searchsorted(self.starts[1:], tick, side="right")

    def sums(self, values: np.ndarray, tick: np.ndarray) -> np.ndarray:
        """From rows x columns to columns x blocks. The sums of separate sites or files can be added."""
        block = self.of(tick)
        return np.array([np.bincount(block, column, len(self)) for column in values.T])

    def suit(self, tick: np.ndarray) -> bool:
        """Whether one site's sorted times are spread evenly enough over these blocks to need none of their own."""
        counts = np.diff(np.searchsorted(tick, self.starts[1:]), prepend=0, append=len(tick))
        return bool(counts.min() > counts.mean() / 2)


def time_blocks(tick: np.ndarray, *, dated: bool) -> Blocks:
    """The blocks of a record. Only its distinct times matter."""
    times = np.unique(tick)
    cycles = {period: _cycles(times, period) for period in (_FEWEST_CYCLES if dated and len(times) else ())}
    for period, seen in cycles.items():
        if round(seen) >= _CYCLES_FOR_BLOCKS and not (period == DAY and cycles[YEAR] >= _FEWEST_CYCLES[YEAR]):
            first = _first_times(len(times), _even_count(round(seen), _MOST_BLOCKS))
            return Blocks(times[first], np.empty((len(first), 0)), cycle=period)
    period = next((period for period, seen in cycles.items() if seen > _FEWEST_CYCLES[period]), 0.0)
    days = round(cycles[DAY]) if period == DAY else 0
    parts = max(days, 1)
    first = _first_times(len(times), parts * _even_count(len(times) // parts, _MOST_BLOCKS // parts))
    waves = np.empty((len(first), 0))
    if period and len(first) >= _CYCLES_FOR_BLOCKS:
        means = np.add.reduceat(harmonics(times, period, _HARMONICS), first) / np.diff([*first, len(times)])[:, None]
        shapes, sizes, _ = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
        waves = shapes[:, sizes > 0.1 * np.sqrt(len(first))]  # The rest cancel within a block.
    return Blocks(times[first], waves, cycle=0.0 if days else period, days=days)


def harmonics(tick: np.ndarray, period: float, count: int) -> np.ndarray:
    """Times x 2 ``count``: the cosine and sine of each harmonic."""
    turn = np.exp(2j * np.pi * (tick / period % 1))
    return np.column_stack([turn**power for power in range(1, count + 1)]).view(float)


def _even_count(units: int, most: int) -> int:
    """How many blocks to cut, so that they are nearly equal: unequal ones would look like fresh noise."""
    return round(units / np.ceil(units / most)) if units else 0


def _first_times(times: int, count: int) -> np.ndarray:
    return np.linspace(0, times, count + 1).round().astype(int)[:-1]


def _cycles(times: np.ndarray, period: float) -> float:
    """How many days or years of values there are; none, if each holds a single value."""
    usual = np.median(np.unique((times - times[0]) // period, return_counts=True)[1])
    return min(len(times) / usual, np.ptp(times) / period + 1 / usual) if usual > 1 else 0.0


def pseudovalues(estimates: np.ndarray) -> np.ndarray:
    """Tukey's pseudovalues, less the estimate: (B - 1)(whole - without block b). They act as block means do.

    The last axis of ``estimates`` holds a statistic of the whole record, then its value without each of B blocks.
    """
    return (estimates.shape[-1] - 2) * (estimates[..., :1] - estimates[..., 1:])


def leaving_out(sums: np.ndarray) -> np.ndarray:
    """From the sums of B blocks on the last axis, their total and then the total without each."""
    total = sums.sum(axis=-1, keepdims=True)
    return np.concatenate([total, total - sums], axis=-1)
