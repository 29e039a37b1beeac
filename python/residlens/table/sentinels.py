"""Numbers that stand for 'no value', told apart from measurements that happen to equal them."""

import numpy as np


def _nines(fewest: int, most: int) -> list[float]:
    """99, 99.9, 99.99 and so on: this many nines before the point, and up to eight in all."""
    return [float(f"{'9' * n}.{'9' * d}") for n in range(fewest, most + 1) for d in range(min(4, 8 - n) + 1)]


# These are missing unless the column's other values surround them, as a tidal flow's may surround -999.
SENTINELS = (*(-code for code in _nines(3, 7)), -9998, -32767, -32768)
# These are ordinary values of many quantities, and are missing only where they stand far from all the others.
DOUBTFUL = (-9.99, -9.999, *(-code for code in _nines(2, 2)), -888, -6999, -7777, -7999, -8888)
DOUBTFUL += (*_nines(2, 6), 6999, 7999, 32767)
_FEWEST_FOR_A_TAIL = 20
_FILL_VALUES = np.array([1e20, 1e30, 1e35, 1e36, 9.96921e36, 1e37, 1e38, 3.4028235e38])
# A code that was stored in single precision still matches, unless that makes it a round number.
_CODES = {
    **{single: code for code in (*SENTINELS, *DOUBTFUL) if (single := float(np.float32(code))) % 10},
    **{float(code): code for code in (*SENTINELS, *DOUBTFUL)},
}
_SINGLES = np.array(list(_CODES), dtype=np.float32)


def find_sentinels(values: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """Which of the float64 ``values`` are codes for missing; and the codes that pass as measurements, with a doubt."""
    found = np.zeros(len(values), dtype=bool)
    large = np.flatnonzero((values >= 99) | (values < -9.98))
    huge = large[np.abs(values[large]) > 1e19]
    found[huge] = np.isclose(np.abs(values[huge, None]), _FILL_VALUES, rtol=1e-3).any(axis=1)
    coded = large[np.isin(np.clip(values[large], -1e9, 1e9).astype(np.float32), _SINGLES)]
    distinct, which = np.unique(values[coded], return_inverse=True)
    codes = np.array([_CODES.get(one, _CODES.get(float(np.float32(one)), np.nan)) for one in distinct])[which]
    coded, codes = coded[~np.isnan(codes)], codes[~np.isnan(codes)]
    if not len(coded):
        return found, []
    others = np.isfinite(values) & ~found
    others[coded] = False
    rest, kept = values[others], []
    for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
        usual = code in SENTINELS
        apart = not _surrounded(code, count, rest) if usual else _isolated(code, count, rest)
        if apart and not (count == 1 and _in_the_tail(code, rest)):
            found[coded[codes == code]] = True
        elif usual or apart or (code > 0 and len(rest) and rest.max() < code / 2):
            kept.append(float(code))
    return found, kept


def _surrounded(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether measurements lie close on both sides of a negative code, which is no more common than they are."""
    near = rest[(rest > 1.5 * code) & (rest < code / 1.5)]
    if not ((near < code).any() and (near > code).any()):
        return False
    return bool(count <= 2 * np.unique(near, return_counts=True)[1].max())


def _in_the_tail(code: float, rest: np.ndarray) -> bool:
    """Whether a value could be the record's one extreme, as a storm among dry days or a frost among mild ones."""
    if abs(code) >= 100 or len(rest) < _FEWEST_FOR_A_TAIL:
        return False
    if code > 0:
        return bool(np.median(rest) <= rest.max() / 10)
    return bool(rest.min() - code < np.ptp(rest) and (rest.min() < 0 or code > -10))


def _isolated(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether a code lies far beyond every other value. One flood or storm can do that too, so 99 must recur."""
    if not len(rest):
        return code < -99 or (code > 999 and count >= 5)
    if code < 0:
        return bool(rest.min() > code / 1.5 if code < -10 else rest.min() >= 0)
    if code > 99 and np.abs(rest).max() < code / 20:
        return True
    if code < 999:
        return count >= 3 and len(np.unique(rest)) >= 10 and bool(rest.max() < code / 2)
    enough = len(np.unique(rest)) >= 10 or code >= 9999
    return enough and bool(rest.max() < code / (2 if count > 1 else 5))
