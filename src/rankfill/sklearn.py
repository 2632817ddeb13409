"""A scikit-learn transformer that fills missing values."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np

from rankfill.api.complete import complete
from rankfill.core.errors import import_extra
from rankfill.core.inputs import from_dense
from rankfill.kernels.arrays import Floats
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.threads import using

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.utils import Tags, check_random_state  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class LowRankImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills every NaN from a low-rank model of the training rows.

    A row is filled from its own values and the fitted model, whatever else is in its batch, and
    training rows are filled in the same way as new ones. A row with no value gets the typical
    row, and a feature with no training value the typical training value. The default method's
    model holds up to 500 training rows, so share a fitted imputer as you would the data.

    The parameters are those of `rankfill.complete`. `value_transform` is its `transform`, and
    `random_state` its `seed`.

    Attributes:
        rank_: The rank of the fitted model.
        n_iter_: The steps that the fit took.
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        rank: int | None = None,
        penalty: float | str | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        value_transform: str | None = None,
        tolerance: float | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.rank = rank
        self.penalty = penalty
        self.bounds = bounds
        self.value_transform = value_transform
        self.tolerance = tolerance
        self.time_limit = time_limit
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the model from rows with NaN for missing values."""
        table = self._validated(X, reset=True)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        completion = complete(
            table,
            method=self.method,
            # A small fold of a grid search may not have room for the rank asked for.
            rank=min(self.rank, *table.shape) if isinstance(self.rank, int) else self.rank,
            penalty=self.penalty,
            bounds=self.bounds,
            transform=self.value_transform,
            tolerance=self.tolerance,
            time_limit=self.time_limit,
            threads=self.threads,
            seed=seed,
            warn=False,
        )
        if not completion.converged:
            warnings.warn(completion.warnings[0], ConvergenceWarning, stacklevel=2)
        entries = completion.entries
        self._model, self._scale = completion.estimate.row_model, completion.problem.scale
        self._unseen = entries.column_counts == 0
        self._typical = float(np.median(entries.values)) if self._unseen.any() else 0.0
        self.rank_, self.n_iter_ = completion.rank, completion.fit.iterations
        return self

    def transform(self, X: Any) -> Floats:
        """A copy of the rows with every NaN filled."""
        check_is_fitted(self)
        table = self._validated(X, reset=False)
        given = from_dense(table)
        with using(self.threads):
            entries = LocalEntries(given.pattern, self._scale.forward(given))
            if self._unseen.any():
                entries = entries.subset(~self._unseen[entries.columns])
            fit = self._model.complete(entries, intervals=False)
            estimates = fit.left @ fit.right.T
        estimates[:, self._unseen] = self._typical
        filled = self._scale.backward(estimates).astype(table.dtype, copy=False)
        filled[given.rows, given.columns] = given.values
        return filled

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, reset: bool) -> Floats:
        kinds = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, dtype=kinds, ensure_all_finite="allow-nan")
