"""The relevance vector machine (Tipping 2001), by fast marginal likelihood maximisation (Tipping and Faul 2003)."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from residlens.errors import ResidlensError, one_of, whole_number
from residlens.learners.covariance import KERNELS, correlation
from residlens.learners.forms import InBatches, row_products
from residlens.learners.posterior import BayesianRegressor
from residlens.progress import progress
from residlens.storage.stored import Stored

_WIDTHS = (2.0, 1.0, 0.5, 0.25, 0.125)  # times the root of the number of inputs
_MOST_STEPS = 1000
_SMALLEST_GAIN = 1e-3  # in log evidence
_MOST_ALIKE = 1 - 1e-4  # the cosine between two basis functions
_MOST_BETA = 1e6
_BIAS_ALPHA = 1e-6
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class VectorPosterior(Stored):
    """Weights on a bias and on a kernel at each vector, with a root of their covariance. All in z-scores."""

    kernel: str
    width: float
    vectors: np.ndarray
    alpha: np.ndarray
    beta: float
    weights: np.ndarray
    root: np.ndarray
    unseen: float  # the variance that the vectors explain
    covered: float  # the least correlation of a training row with its nearest vector

    def mean(self, z: np.ndarray) -> np.ndarray:
        return row_products(_design(self.kernel, z, self.vectors, self.width), self.weights)

    def variance(self, z: np.ndarray) -> np.ndarray:
        """Tipping's variance falls to the noise where the kernels die out (Rasmussen and Quinonero-Candela 2005).

        So beyond the reach of the training rows, the variance that the vectors explained is given back.
        """
        design = _design(self.kernel, z, self.vectors, self.width)
        away = np.maximum(1 - design[:, 1:].max(axis=1, initial=0) / self.covered, 0)
        return 1 / self.beta + ((design @ self.root) ** 2).sum(axis=1) + self.unseen * away


def _design(kernel: str, z: np.ndarray, vectors: np.ndarray, width: float) -> np.ndarray:
    return np.column_stack([np.ones(len(z)), correlation(kernel, z, vectors, width)])


class _Search:
    """Adds, re-estimates or deletes one basis function at a time, whichever raises the evidence most.

    The rows enter only through the products of the candidates with each other and with the target. Candidate 0 is
    the bias, which stays in under a flat prior.
    """

    def __init__(self, kernel: str, width: float, z: np.ndarray, t: np.ndarray, candidates: np.ndarray) -> None:
        self.width, self.rows, self.total = width, len(t), float(t @ t)
        self.gram, self.moment = np.zeros((len(candidates) + 1,) * 2), np.zeros(len(candidates) + 1)
        for at in range(0, len(t), _BATCH):
            design = _design(kernel, z[at : at + _BATCH], candidates, width)
            self.gram += design.T @ design
            self.moment += design.T @ t[at : at + _BATCH]
        self.alpha, self.beta = np.append(_BIAS_ALPHA, np.full(len(candidates), np.inf)), 10.0
        self._update()
        for step in range(_MOST_STEPS):
            moved, before = self._step(), self.beta
            # Noise that is estimated too soon takes the signal for itself.
            if step >= 10 or not moved:
                self._estimate_noise()
            if not moved and abs(np.log(self.beta / before)) < 1e-4:
                break

    def _update(self) -> None:
        used = self.used = np.flatnonzero(np.isfinite(self.alpha))
        gram = self.gram[np.ix_(used, used)]
        lower = cholesky(self.beta * gram + np.diag(self.alpha[used]), lower=True, check_finite=False)
        self.root = solve_triangular(lower, np.eye(len(used)), lower=True, check_finite=False).T
        self.weights = self.beta * self.root @ (self.root.T @ self.moment[used])
        self.misfit = max(self.total - self.weights @ (2 * self.moment[used] - gram @ self.weights), 1e-300)

    def _estimate_noise(self) -> None:
        determined = np.sum(1 - self.alpha[self.used] * (self.root**2).sum(axis=1))
        self.beta = float(min(max(self.rows - determined, 1e-3) / self.misfit, _MOST_BETA))
        self._update()

    def _step(self) -> bool:
        used, cross, own = self.used, self.gram[self.used], self.gram.diagonal()
        sparsity = self.beta * own - self.beta**2 * ((self.root.T @ cross) ** 2).sum(axis=0)
        quality = self.beta * (self.moment - self.weights @ cross)
        doubt = (self.root**2).sum(axis=1)
        sparsity[used], quality[used] = 1 / doubt - self.alpha[used], self.weights / doubt
        relevant = (quality**2 > sparsity) & (sparsity > 1e-10 * self.beta * own)
        relevant &= np.isfinite(self.alpha) | (cross**2 < _MOST_ALIKE**2 * np.outer(own[used], own)).all(axis=0)
        best = np.full(len(own), np.inf)
        best[relevant] = sparsity[relevant] ** 2 / (quality[relevant] ** 2 - sparsity[relevant])

        def share(alpha: np.ndarray) -> np.ndarray:
            return (quality**2 / (alpha + sparsity) - np.log1p(np.maximum(sparsity, 0) / alpha)) / 2

        gain = share(best) - share(self.alpha)
        dropped = np.isfinite(self.alpha) & ~relevant
        gain[dropped], gain[0] = np.maximum(gain[dropped], 2 * _SMALLEST_GAIN), 0
        chosen = gain.argmax()
        if gain[chosen] < _SMALLEST_GAIN:
            return False
        self.alpha[chosen] = best[chosen]
        self._update()
        return True

    @property
    def evidence(self) -> float:
        """The log marginal likelihood."""
        alpha = self.alpha[self.used]
        fit = self.rows * np.log(self.beta / (2 * np.pi)) - self.beta * self.misfit - alpha @ self.weights**2
        return float((fit + np.log(alpha).sum()) / 2 + np.log(self.root.diagonal()).sum())

    @property
    def merit(self) -> float:
        """The evidence, less a cost for each vector: among so many candidates, some fit any noise by chance."""
        vectors = len(self.used) - 1
        return self.evidence - (vectors + 2 * bool(vectors)) * np.log(len(self.alpha)) / 2


class RelevanceVectorMachine(BayesianRegressor):
    """Sparse Bayesian regression on kernels that are centred at a few of the training rows.

    ``width`` is the kernel's length scale, in standard deviations of the inputs; ``"auto"`` takes the best of five.
    At most ``candidates`` rows, drawn at random, may become vectors, but every row is fitted. ``relevance_`` holds
    the positions of the vectors, and is empty where the data support only a bias.
    """

    def __init__(
        self,
        kernel: str = "squared_exponential",
        width: float | str = "auto",
        candidates: int = 1000,
        random_state: int = 0,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.candidates = candidates
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "RelevanceVectorMachine":
        z, t, inputs, target = self._z_scores(X, y)
        kernel, most = one_of("kernel", self.kernel, KERNELS), whole_number("candidates", self.candidates, 1, 10_000)
        rows = np.sort(np.random.default_rng(self.random_state).permutation(len(t))[:most])
        widths = self._widths(z.shape[1])
        best = _Search(kernel, widths[0], z, t, z[:0])
        with progress("Choosing relevance vectors", len(widths)) as advance:
            for width in widths:
                best = max(best, _Search(kernel, width, z, t, z[rows]), key=lambda search: search.merit)
                advance(1)
        self.relevance_, self.width_ = rows[best.used[1:] - 1], best.width
        self.relevance_vectors_ = inputs.undo(z[self.relevance_])
        self.noise_ = float(target.scale / np.sqrt(best.beta))
        self.log_evidence_ = best.evidence - len(t) * float(np.log(target.scale))
        self.settled_ = {"width": best.width} if len(self.relevance_) else {}
        self.form_ = InBatches(inputs, target, _posterior(best, kernel, z[self.relevance_], z[rows]))
        return self

    def _widths(self, columns: int) -> list[float]:
        if self.width == "auto":
            return [float(width * np.sqrt(columns)) for width in _WIDTHS]
        if not (isinstance(self.width, Real) and 0 < float(self.width) < np.inf):
            raise ResidlensError(f"width must be 'auto' or a number above zero, not {self.width!r}.")
        return [float(self.width)]


def _posterior(search: _Search, kernel: str, vectors: np.ndarray, z: np.ndarray) -> VectorPosterior:
    design = _design(kernel, z, vectors, search.width)
    doubt = ((design @ search.root) ** 2).sum(axis=1).max()
    unseen = max((search.total - search.misfit) / search.rows, doubt) if len(vectors) else 0.0
    covered = max(design[:, 1:].max(axis=1, initial=0).min(), 1e-300)
    alpha = search.alpha[search.used]
    return VectorPosterior(
        kernel, search.width, vectors, alpha, search.beta, search.weights, search.root, float(unseen), float(covered)
    )
