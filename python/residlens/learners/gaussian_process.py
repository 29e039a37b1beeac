"""Gaussian process regression with a length scale for each input and an explicit basis.

Equations are those of Rasmussen and Williams (2006). scikit-learn's own has no basis, no sparse form and no rational
quadratic with several length scales, and its gradient takes rows x rows x inputs of memory.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from residlens.errors import ResidlensError, one_of, whole_number
from residlens.learners.covariance import KERNELS, correlation
from residlens.learners.forms import InBatches, row_products
from residlens.learners.posterior import BayesianRegressor
from residlens.progress import progress
from residlens.storage.stored import Stored

BASES = {"constant": 0, "linear": 1, "pure_quadratic": 2}  # the highest power of each input
_SEARCH_ROWS = 500
_SEARCH_STEPS = 40
_SHAPE_BOUNDS = (0.1, 10.0)
_JITTER = 1e-8
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Prior(Stored):
    """A kernel, plus a basis whose weights are Gaussian and so are integrated out (eq. 2.40). All in z-scores."""

    kernel: str
    basis: str
    lengths: np.ndarray
    signal: float
    noise: float
    shape: float

    def terms(self, z: np.ndarray) -> np.ndarray:
        """The basis. Each power of the inputs has about unit prior variance in all."""
        powers = [z**power / np.sqrt(z.shape[1]) for power in range(1, BASES[self.basis] + 1)]
        return np.column_stack([np.ones(len(z)), *powers])

    def local(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The kernel's part of the covariance."""
        return self.signal**2 * correlation(self.kernel, a, b, self.lengths, self.shape)


@dataclass(frozen=True, eq=False)
class ProcessPosterior(Stored):
    """Weights on the kernel at ``points`` and on the basis, and how much the data lower the prior variance."""

    prior: Prior
    points: np.ndarray
    weights: np.ndarray
    explained: np.ndarray

    def _features(self, z: np.ndarray) -> np.ndarray:
        return np.hstack([self.prior.local(z, self.points), self.prior.terms(z)])

    def mean(self, z: np.ndarray) -> np.ndarray:
        return row_products(self._features(z), self.weights)

    def variance(self, z: np.ndarray) -> np.ndarray:
        before = self.prior.signal**2 + (self.prior.terms(z) ** 2).sum(axis=1)
        return np.maximum(before - ((self._features(z) @ self.explained) ** 2).sum(axis=1), 0) + self.prior.noise**2


class GaussianProcess(BayesianRegressor):
    """A Gaussian process whose hyperparameters maximise the marginal likelihood within bounds.

    ``kernel`` is one of ``KERNELS`` and ``basis`` one of ``BASES``; ``"auto"`` takes the likeliest. The bounds are in
    standard deviations of each input, and of the target. Above ``most_exact`` rows the process is projected on
    ``inducing`` of them.
    """

    def __init__(
        self,
        kernel: str = "auto",
        basis: str = "auto",
        length_bounds: tuple[float, float] = (0.5, 100.0),
        signal_bounds: tuple[float, float] = (0.01, 3.0),
        noise_bounds: tuple[float, float] = (0.03, 1.5),
        most_exact: int = 1500,
        inducing: int = 500,
        random_state: int = 0,
    ) -> None:
        self.kernel = kernel
        self.basis = basis
        self.length_bounds = length_bounds
        self.signal_bounds = signal_bounds
        self.noise_bounds = noise_bounds
        self.most_exact = most_exact
        self.inducing = inducing
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "GaussianProcess":
        z, t, inputs, target = self._z_scores(X, y)
        drawn = np.random.default_rng(self.random_state).permutation(len(t))
        self.prior_ = self._search(z[drawn[:_SEARCH_ROWS]], t[drawn[:_SEARCH_ROWS]])
        self.kernel_, self.basis_ = self.prior_.kernel, self.prior_.basis
        self.settled_ = {"kernel": self.kernel_, "basis": self.basis_}
        self.length_scales_ = self.prior_.lengths * inputs.scale
        self.sparse_ = len(t) > whole_number("most_exact", self.most_exact)
        points = z[drawn[: whole_number("inducing", self.inducing, 1)]]
        posterior = _projected(self.prior_, z, t, points) if self.sparse_ else _exact(self.prior_, z, t)
        self.form_ = InBatches(inputs, target, posterior)
        return self

    def _search(self, z: np.ndarray, t: np.ndarray) -> Prior:
        """Fit one kernel and basis well. Each other pair starts from there, and the likeliest is then fitted well."""
        pairs = list(product(_choices("kernel", self.kernel, KERNELS), _choices("basis", self.basis, BASES)))
        given = [self.length_bounds] * z.shape[1] + [self.signal_bounds, self.noise_bounds, _SHAPE_BOUNDS]
        if not all(np.shape(pair) == (2,) and 0 < pair[0] <= pair[1] < np.inf for pair in given):
            raise ResidlensError("length_bounds, signal_bounds and noise_bounds must each be (low, high), above zero.")
        bounds = np.log(given)

        def climb(pair: tuple[str, str], start: np.ndarray, steps: int) -> tuple[float, tuple[str, str], np.ndarray]:
            found = minimize(
                surprise, start, (*pair, z, t), "L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": steps}
            )
            advance(1)
            return found.fun, pair, found.x

        with progress("Fitting the Gaussian process", len(pairs) + 2) as advance:
            start = np.log([np.sqrt(z.shape[1])] * z.shape[1] + [1, 0.5, 1]).clip(*bounds.T)
            _, pair, logs = climb(next((one for one in pairs if one[0] == "matern32"), pairs[0]), start, _SEARCH_STEPS)
            if len(pairs) > 1:
                _, pair, logs = min((climb(one, logs, 4) for one in pairs), key=lambda found: found[0])
                _, pair, logs = climb(pair, logs, _SEARCH_STEPS)
        return _prior(logs, *pair)


def _choices(option: str, value: str, known: dict[str, Any]) -> list[str]:
    chosen = one_of(option, value, ["auto", *known])
    return list(known) if chosen == "auto" else [chosen]


def _prior(logs: np.ndarray, kernel: str, basis: str) -> Prior:
    return Prior(kernel, basis, np.exp(logs[:-3]), *np.exp(logs[-3:]).tolist())


def surprise(logs: np.ndarray, kernel: str, basis: str, z: np.ndarray, t: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log marginal likelihood, and its gradient by the logs of lengths, signal, noise and shape (eq. 5.9)."""
    prior = _prior(logs, kernel, basis)
    scaled, terms = z / prior.lengths, prior.terms(z)
    squared = cdist(scaled, scaled, "sqeuclidean")
    local, slope = (prior.signal**2 * part for part in KERNELS[kernel](squared, prior.shape))
    root = cholesky(local + terms @ terms.T + prior.noise**2 * np.eye(len(t)), lower=True, check_finite=False)
    inverse = cho_solve((root, True), np.eye(len(t)), check_finite=False)
    weights = inverse @ t
    pull = (inverse - np.outer(weights, weights)) / 2
    # The sum over pairs of rows of tug * (a - b)^2, for every input at once.
    tug = pull * slope
    by_length = -4 * (tug.sum(axis=1) @ scaled**2 - (scaled * (tug @ scaled)).sum(axis=0))
    by_shape = 0.0
    if kernel == "rational_quadratic":
        ratio = squared / (2 * prior.shape)
        by_shape = prior.shape * np.vdot(pull, local * (ratio / (1 + ratio) - np.log1p(ratio)))
    gradient = np.append(by_length, [2 * np.vdot(pull, local), 2 * prior.noise**2 * np.trace(pull), by_shape])
    return float(t @ weights / 2 + np.log(root.diagonal()).sum() + len(t) * np.log(2 * np.pi) / 2), gradient


def _exact(prior: Prior, z: np.ndarray, t: np.ndarray) -> ProcessPosterior:
    terms = prior.terms(z)
    root = cholesky(prior.local(z, z) + terms @ terms.T + prior.noise**2 * np.eye(len(t)), lower=True)
    whiten = solve_triangular(root, np.eye(len(t)), lower=True).T
    explained = np.vstack([whiten, terms.T @ whiten])
    return ProcessPosterior(prior, z, explained @ (whiten.T @ t), explained)


def _projected(prior: Prior, z: np.ndarray, t: np.ndarray, points: np.ndarray) -> ProcessPosterior:
    """The projected process (section 8.3.4): every row informs the mean, through the values at ``points``."""
    variances, axes = np.linalg.eigh(prior.local(points, points))
    kept = variances > _JITTER * variances[-1]
    whiten = axes[:, kept] / np.sqrt(variances[kept])
    gram, moment = 0.0, 0.0
    for at in range(0, len(t), _BATCH):
        features = np.hstack([prior.local(z[at : at + _BATCH], points) @ whiten, prior.terms(z[at : at + _BATCH])])
        gram, moment = gram + features.T @ features, moment + features.T @ t[at : at + _BATCH]
    seen, axes = np.linalg.eigh(gram)
    seen = np.maximum(seen, 0)
    directions = np.vstack([whiten @ axes[: kept.sum()], axes[kept.sum() :]])
    weights = directions @ (axes.T @ moment / (seen + prior.noise**2))
    return ProcessPosterior(prior, points, weights, directions * np.sqrt(seen / (seen + prior.noise**2)))
