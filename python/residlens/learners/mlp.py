"""A Bayesian multilayer perceptron: one tanh layer, with alpha and beta from the evidence.

The method is MacKay's (1992), as in Bishop (2006), section 5.7. The weights minimise E = beta E_D + alpha E_W, and the
Hessian H of E is taken in its outer-product form, which is never indefinite.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens.errors import ResidlensError, whole_number
from residlens.learners.forms import InBatches, ZScores, row_products
from residlens.learners.posterior import BayesianRegressor
from residlens.progress import progress
from residlens.storage.stored import Stored

MOST_WEIGHTS = 4000
_STEPS_IN_A_CYCLE = 100
_SETTLED = 0.01
_PRECISIONS = (1e-4, 1e6)
_BATCH = 4096


def forward(weights: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The output, the hidden units, and the output's slope on each unit's input."""
    hidden = (len(weights) - 1) // (z.shape[1] + 2)
    first, second = weights[: -hidden - 1].reshape(-1, hidden), weights[-hidden - 1 : -1]
    units = np.tanh(z @ first[:-1] + first[-1])
    return row_products(units, second) + weights[-1], units, (1 - units**2) * second


def jacobian(weights: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The gradient g of each row's output by the weights: first layer, its biases, second layer, its bias."""
    _, units, slopes = forward(weights, z)
    return np.column_stack([(z[:, :, None] * slopes[:, None]).reshape(len(z), -1), slopes, units, np.ones(len(z))])


@dataclass(frozen=True, eq=False)
class NetworkPosterior(Stored):
    """The most probable weights, and a root of the inverse Hessian. A classifier's ``beta`` is infinite."""

    weights: np.ndarray
    root: np.ndarray
    alpha: float
    beta: float
    gamma: float  # how many weights the data determine

    def mean(self, z: np.ndarray) -> np.ndarray:
        return forward(self.weights, z)[0]

    def variance(self, z: np.ndarray) -> np.ndarray:
        """1 / beta + g' H^-1 g: the noise, and the doubt about the weights."""
        return 1 / self.beta + ((jacobian(self.weights, z) @ self.root) ** 2).sum(axis=1)


def _error(weights: np.ndarray, z: np.ndarray, t: np.ndarray, decay: float, logistic: bool) -> tuple[float, np.ndarray]:
    """E / beta and its gradient, where ``decay`` is alpha / beta."""
    output, units, slopes = forward(weights, z)
    miss = (expit(output) if logistic else output) - t
    misfit = np.sum(np.logaddexp(0, output) - t * output) if logistic else miss @ miss / 2
    slopes *= miss[:, None]
    gradient = np.concatenate([(z.T @ slopes).ravel(), slopes.sum(axis=0), miss @ units, [miss.sum()]])
    return misfit + decay * (weights @ weights) / 2, gradient + decay * weights


def _curvature(weights: np.ndarray, z: np.ndarray, logistic: bool) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors of the Hessian of E_D."""
    hessian = np.zeros((len(weights), len(weights)))
    for at in range(0, len(z), _BATCH):
        slopes = jacobian(weights, z[at : at + _BATCH])
        if logistic:
            chance = expit(forward(weights, z[at : at + _BATCH])[0])
            slopes *= np.sqrt(chance * (1 - chance))[:, None]
        hessian += slopes.T @ slopes
    values, axes = np.linalg.eigh(hessian)
    return np.maximum(values, 0), axes


def _train(options: Any, z: np.ndarray, t: np.ndarray, *, logistic: bool) -> NetworkPosterior:
    """Minimise E, then re-estimate alpha = gamma / 2 E_W and beta = (N - gamma) / 2 E_D, until they settle."""
    hidden, cycles = whole_number("hidden", options.hidden, 1), whole_number("cycles", options.cycles, 1)
    size = hidden * (z.shape[1] + 2) + 1
    if size > MOST_WEIGHTS:
        raise ResidlensError(
            f"The network would have {size:,} weights; the limit is {MOST_WEIGHTS:,}. Use fewer inputs or hidden units."
        )
    weights = np.random.default_rng(options.random_state).normal(size=size) / np.sqrt(z.shape[1] + 1)
    # A weak prior at first: a strong one would flatten the network before it has found anything.
    alpha, beta = 0.1, 1.0 if logistic else 10.0
    with progress("Training the network", cycles) as advance:
        for _ in range(cycles):
            given, before = (z, t, alpha / beta, logistic), np.array([alpha, beta])
            weights = minimize(_error, weights, given, "L-BFGS-B", jac=True, options={"maxiter": _STEPS_IN_A_CYCLE}).x
            values, axes = _curvature(weights, z, logistic)
            gamma = float(np.sum(beta * values / (beta * values + alpha)))
            alpha = _precision(gamma, weights)
            beta = 1.0 if logistic else _precision(len(t) - gamma, forward(weights, z)[0] - t)
            advance(1)
            if np.allclose([alpha, beta], before, rtol=_SETTLED, atol=0):
                break
    return NetworkPosterior(weights, axes / np.sqrt(beta * values + alpha), alpha, np.inf if logistic else beta, gamma)


def _precision(freedom: float, values: np.ndarray) -> float:
    return float(np.clip(freedom / max(values @ values, 1e-300), *_PRECISIONS))


class BayesianMLPRegressor(BayesianRegressor):
    """A network of ``hidden`` tanh units, whose weight decay and noise are re-estimated up to ``cycles`` times.

    ``alpha_`` is the precision of the weights, which act on z-scores. ``beta_`` is that of the noise, in the
    target's units. ``gamma_`` counts the weights that the data determine.
    """

    def __init__(self, hidden: int = 8, cycles: int = 12, random_state: int = 0) -> None:
        self.hidden = hidden
        self.cycles = cycles
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "BayesianMLPRegressor":
        z, t, inputs, target = self._z_scores(X, y)
        network = _train(self, z, t, logistic=False)
        self.alpha_, self.beta_, self.gamma_ = network.alpha, float(network.beta / target.scale**2), network.gamma
        self.form_ = InBatches(inputs, target, network)
        return self

    def variances(self, X: Any) -> tuple[float, np.ndarray]:
        """The two parts of the predictive variance: from the noise, and for each row from the weights."""
        return 1 / self.beta_, np.maximum(self.predict(X, return_std=True)[1] ** 2 - 1 / self.beta_, 0)


class BayesianMLPClassifier(ClassifierMixin, BaseEstimator):
    """The same network with a logistic output. With more than two classes, each has a network against the rest.

    Probabilities are moderated: doubt about the weights draws them towards even odds (Bishop 2006, eq. 5.190).
    """

    def __init__(self, hidden: int = 8, cycles: int = 12, random_state: int = 0) -> None:
        self.hidden = hidden
        self.cycles = cycles
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "BayesianMLPClassifier":
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ResidlensError("y holds only one class. Give rows of at least two.")
        inputs, asked = ZScores.of(X), [1] if len(self.classes_) == 2 else range(len(self.classes_))
        networks = [_train(self, inputs.apply(X), (codes == code).astype(float), logistic=True) for code in asked]
        self.alpha_ = np.array([network.alpha for network in networks])
        self.forms_ = [InBatches(inputs, ZScores(0.0, 1.0), network) for network in networks]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows x classes."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        odds = [form.predict(X) / np.sqrt(1 + np.pi * form.deviation(X) ** 2 / 8) for form in self.forms_]
        chances = expit(np.column_stack([-odds[0], odds[0]] if len(odds) == 1 else odds))
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
