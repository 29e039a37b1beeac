"""Numbers that stand for 'no value', told apart from measurements that happen to equal them."""

import numpy as np

# These are missing unless the column's other values surround them, as a tidal flow's may surround -999.
SENTINELS = (-999, -999.9, -999.99, -9998, -9999, -9999.9, -9999.99, -99999, -999999, -9999999, -32767, -32768)
# These are ordinary values of many quantities, and are missing only where they stand far from all the others.
DOUBTFUL = (
    *(-99, -99.9, -99.99, -888, -6999, -7777, -7999, -8888),
    *(99, 99.9, 99.99, 999, 999.9, 999.99, 6999, 7999, 9999, 9999.9, 9999.99, 99999, 999999, 32767),
)
_FILL_VALUES = np.array([1e20, 1e30, 1e35, 1e36, 9.96921e36, 1e37, 1e38, 3.4028235e38])
_CODES = np.array([*SENTINELS, *DOUBTFUL], dtype=np.float32)  # a code that was stored in single precision still matches


def find_sentinels(values: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """Which of the float64 ``values`` are codes for missing; and the usual codes that pass as measurements here."""
    found = np.zeros(len(values), dtype=bool)
    large = np.flatnonzero(np.abs(values) >= 99)
    huge = large[np.abs(values[large]) > 1e19]
    found[huge] = np.isclose(np.abs(values[huge, None]), _FILL_VALUES, rtol=1e-3).any(axis=1)
    coded = large[np.isin(np.clip(values[large], -1e9, 1e9).astype(np.float32), _CODES)]
    if not len(coded):
        return found, []
    others = np.isfinite(values) & ~found
    others[coded] = False
    rest, codes, kept = values[others], values[coded].round(2), []
    for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
        usual = code in SENTINELS
        if not _surrounded(code, count, rest) if usual else _isolated(code, count, rest):
            found[coded[codes == code]] = True
        elif usual:
            kept.append(float(code))
    return found, kept


def _surrounded(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether measurements lie close on both sides of a negative code, which is no more common than they are."""
    near = rest[(rest > 1.5 * code) & (rest < code / 1.5)]
    if not ((near < code).any() and (near > code).any()):
        return False
    return bool(count <= 2 * np.unique(near, return_counts=True)[1].max())


def _isolated(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether a code lies far beyond every other value. One flood or storm can do that too, so 99 must recur."""
    if not len(rest):
        return False
    if code < 0:
        return bool(rest.min() > code / 1.5)
    if code < 999:
        return count >= 3 and len(np.unique(rest)) >= 10 and bool(rest.max() < code / 2)
    enough = len(np.unique(rest)) >= 10 or code >= 9999
    return enough and bool(rest.max() < code / (2 if count > 1 else 5))
