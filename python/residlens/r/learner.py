"""Any regression method of caret, as a scikit-learn estimator that is tuned on the engine's folds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from residlens.errors import ResidlensError, listing, nearest
from residlens.r import session
from residlens.r.models import TreesFromR, described
from residlens.stats.folds import Fold, blocked_folds

_SET_HERE = ("x", "y", "trControl")
_FOLDS = 5


class Caret(RegressorMixin, BaseEstimator):
    """``caret::train(method=)``, with ``options`` as its other arguments.

    After ``fit``, ``form_`` is the model as ``read_model`` would give it, and ``chosen_`` is caret's ``bestTune``.
    """

    def __init__(
        self, method: str = "gbm", options: dict[str, Any] | None = None, random_state: int | None = None
    ) -> None:
        self.method, self.options, self.random_state = method, options, random_state

    def fit(self, X: Any, y: Any, folds: Sequence[Fold] | None = None) -> "Caret":
        """Tune on ``folds``, or else on contiguous blocks of the rows, and fit the best settings to all of them."""
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asarray(X, dtype=float)).add_prefix("x")
        folds = folds or blocked_folds(np.arange(len(X)), _FOLDS)
        train, test = [fold.train + 1 for fold in folds], [fold.test + 1 for fold in folds]
        trained = session.script("train_caret")(
            X.reset_index(drop=True),
            np.asarray(y, float),
            self.method,
            train,
            test,
            self.random_state or 0,
            self.options,
        )
        self.form_, self.chosen_, self.n_features_in_ = described(trained["model"]), trained["chosen"], X.shape[1]
        if isinstance(self.form_, TreesFromR):  # It has been checked on the rows that it will be asked about.
            self.form_ = replace(self.form_, model=None)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.form_.predict(X)

    @property
    def ensemble(self) -> Any:
        """The fitted trees, if it has any, which exact SHAP and the saved format then use."""
        return getattr(getattr(self, "form_", None), "ensemble", None)


def caret(method: str, **options: Any) -> Caret:
    """A learner for a caret method. ``options`` go to ``caret::train``, such as ``tuneGrid`` or ``preProcess``."""
    if method not in _methods():
        raise ResidlensError(f"caret has no regression method {method!r}.{nearest(method, _methods())}")
    if fixed := [name for name in _SET_HERE if name in options]:
        raise ResidlensError(f"residlens gives caret its rows and folds itself. Leave out {listing(fixed)}.")
    return Caret(method, options)


def learner_named(name: str, ours: Iterable[str]) -> Caret:
    """The learner for a name that is not one of ``ours``."""
    ours = list(ours)
    allowed = f"learner must be one of {listing(ours)}, or a regression method of R's caret, not {name!r}."
    try:
        methods = _methods()
    except ResidlensError as error:
        raise ResidlensError(f"{allowed}{nearest(name, ours)} caret could not be asked. {error}") from None
    if name not in methods:
        raise ResidlensError(allowed + (nearest(name, ours) or nearest(name, methods)))
    return Caret(name)


@cache
def _methods() -> list[str]:
    return session.script("caret_methods")()
