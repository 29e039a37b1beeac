import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer

import residlens as rl
from residlens.learners import mlp
from residlens.learners.covariance import KERNELS, correlation
from residlens.learners.gaussian_process import BASES, surprise

L = rl.learners


def scored(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def wave(rows, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    X = scored(rng.uniform(-1, 1, (rows, columns)))
    return X, np.sin(2 * X[:, 0]) + 0.2 * rng.normal(size=rows)


def sinc(seed=0):
    x = np.linspace(-10, 10, 100)
    return x[:, None], np.sinc(x / np.pi) + np.random.default_rng(seed).normal(0, 0.1, 100)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("squared_exponential", peer.RBF(1.3)),
        ("exponential", peer.Matern(1.3, nu=0.5)),
        ("matern32", peer.Matern(1.3, nu=1.5)),
        ("matern52", peer.Matern(1.3, nu=2.5)),
        ("rational_quadratic", peer.RationalQuadratic(1.3, alpha=0.7)),
    ],
)
def test_kernels_agree_with_scikit_learn(name, theirs):
    X, _ = wave(20)
    np.testing.assert_allclose(correlation(name, X, X, 1.3, 0.7), theirs(X))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("basis", BASES)
def test_the_likelihoods_gradient_matches_differences(kernel, basis):
    given, logs = (kernel, basis, *wave(25)), np.log([0.8, 2, 1.2, 0.3, 0.7])
    expected = approx_fprime(logs, lambda at: surprise(at, *given)[0], 1e-7)
    np.testing.assert_allclose(surprise(logs, *given)[1], expected, atol=1e-4)


def test_the_process_agrees_with_scikit_learn_at_the_same_hyperparameters():
    X, y = wave(80)
    ours = L.GaussianProcess("matern52", "linear").fit(X, y)
    prior, new = ours.prior_, 2 * wave(30, seed=1)[0]
    kernel = prior.signal**2 * peer.Matern(prior.lengths, nu=2.5) + 1 + 0.5 * peer.DotProduct(1e-12)
    theirs = GaussianProcessRegressor(kernel + peer.WhiteKernel(prior.noise**2), optimizer=None, normalize_y=True)
    np.testing.assert_allclose(ours.predict(new, True), theirs.fit(X, y).predict(new, True), atol=1e-6)


def test_an_idle_input_gets_a_long_length_scale_within_the_bounds():
    lengths = L.GaussianProcess(length_bounds=(0.5, 30)).fit(*wave(100)).length_scales_
    assert 0.5 <= lengths[0] < 3 < 10 < lengths[1] <= 30.001


def test_the_sparse_process_is_close_to_the_exact_one():
    X, y = wave(200)
    exact, sparse = (L.GaussianProcess("matern52", "linear", most_exact=n, inducing=40).fit(X, y) for n in (200, 199))
    assert (exact.sparse_, sparse.sparse_) == (False, True)
    np.testing.assert_allclose(sparse.predict(X, True), exact.predict(X, True), atol=0.02)


def test_the_networks_variance_is_noise_plus_doubt_about_its_weights():
    X, y = wave(200)
    fitted = L.BayesianMLPRegressor(hidden=4).fit(X, scored(y))
    weights = fitted.form_.posterior.weights
    g = approx_fprime(weights, lambda at: mlp.forward(at, X)[0], 1e-7)
    hessian = fitted.beta_ * g.T @ g + fitted.alpha_ * np.eye(len(weights))
    doubt = np.einsum("ij,ji->i", g, np.linalg.solve(hessian, g.T))
    np.testing.assert_allclose(fitted.variances(X)[1], doubt, rtol=1e-3)
    np.testing.assert_allclose(fitted.predict(X, return_std=True)[1] ** 2, 1 / fitted.beta_ + doubt, rtol=1e-4)
    determined = len(weights) - fitted.alpha_ * np.trace(np.linalg.inv(hessian))
    assert fitted.alpha_ == pytest.approx(determined / (weights @ weights), rel=0.03)


def test_the_evidence_finds_the_noise_and_does_not_fit_it():
    X, y = wave(400)
    assert L.BayesianMLPRegressor().fit(X, y).beta_ ** -0.5 == pytest.approx(0.2, rel=0.1)
    assert L.BayesianMLPRegressor().fit(X, np.random.default_rng(1).normal(size=400)).predict(X).std() < 0.2


def test_the_classifier_recovers_known_probabilities():
    X, _ = wave(600)
    chance = 1 / (1 + np.exp(-3 * X[:, 0] * X[:, 1]))
    labels = np.where(np.random.default_rng(1).random(600) < chance, "wet", "dry")
    found = L.BayesianMLPClassifier().fit(X, labels).predict_proba(X)[:, 1]
    assert np.abs(found - chance).mean() < 0.06


@pytest.mark.parametrize("seed", range(3))
def test_the_rvm_fits_sinc_with_a_handful_of_vectors(seed):
    X, y = sinc(seed)
    fitted = L.RelevanceVectorMachine().fit(X, y)
    assert 3 <= len(fitted.relevance_) <= 9
    assert rl.metrics.rmse(np.sinc(X[:, 0] / np.pi), fitted.predict(X)) < 0.05
    assert fitted.noise_ == pytest.approx(0.1, rel=0.2)


def test_the_rvm_matches_the_closed_form_at_a_maximum_of_the_evidence():
    X, y = map(scored, sinc())
    fitted = L.RelevanceVectorMachine(width=0.4).fit(X, y)
    found = fitted.form_.posterior
    design = np.column_stack([np.ones(100), peer.RBF(0.4)(X, X[fitted.relevance_])])

    def evidence(alpha):
        return multivariate_normal(
            cov=np.eye(100) / found.beta + design / alpha @ design.T, allow_singular=False
        ).logpdf(y)

    covariance = np.linalg.inv(np.diag(found.alpha) + found.beta * design.T @ design)
    mean, deviation = fitted.predict(X, return_std=True)
    np.testing.assert_allclose(mean, found.beta * design @ covariance @ design.T @ y, atol=1e-8)
    np.testing.assert_allclose(deviation**2, 1 / found.beta + np.diag(design @ covariance @ design.T), rtol=1e-6)
    assert fitted.log_evidence_ == pytest.approx(evidence(found.alpha), abs=1e-4)
    for place in range(1, len(found.alpha)):
        for factor in (0.5, 2):
            assert evidence(found.alpha * np.where(np.arange(len(found.alpha)) == place, factor, 1)) < evidence(
                found.alpha
            )


@pytest.mark.parametrize("seed", range(10))
def test_an_rvm_of_noise_is_only_a_bias(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(100, 1 + seed % 3)), 5 + rng.normal(size=100)
    fitted = L.RelevanceVectorMachine().fit(X, y)
    assert len(fitted.relevance_) == 0
    np.testing.assert_allclose(fitted.predict(X), y.mean())


def test_an_rvm_of_a_constant_is_only_a_bias():
    fitted = L.RelevanceVectorMachine().fit(sinc()[0], np.full(100, 0.1))
    assert len(fitted.relevance_) == 0
    np.testing.assert_allclose(fitted.predict([[0.0], [99.0]]), 0.1)


def test_an_rvm_is_no_surer_far_from_its_data():
    X, y = sinc()
    fitted = L.RelevanceVectorMachine().fit(X, y)
    assert fitted.predict([[-30.0], [1e3]], return_std=True)[1].min() > fitted.predict(X, return_std=True)[1].max()
