"""Other packages' ways to fill a real table, each tuned on cells held out from those given.

An imputer takes a table with NaN in its gaps and no empty line, of about zero mean and unit
spread, and gives it back full.
"""

import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import THREADS, timed
from benchmarks.peers import Triplets

Imputer = Callable[[np.ndarray], np.ndarray]
Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]

_HELD_SHARE = 0.15
_CMFREC_SETTINGS = list(product((3, 10, 30), (0.03, 0.15, 0.7, 3.0, 10.0, 30.0)))


def softimpute(table: np.ndarray) -> np.ndarray:
    """R's softImpute, down a path of 13 penalties."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.T.tofile(folder / "given")
        np.where(_held_cells(table), np.nan, table).T.tofile(folder / "training")
        script = Path(__file__).with_name("softimpute.R")
        subprocess.run(["Rscript", script, name, *map(str, table.shape)], check=True)
        return np.fromfile(folder / "filled").reshape(table.shape[::-1]).T


def cmfrec(table: np.ndarray) -> np.ndarray:
    """`tuned_cmfrec` on a table."""
    cells = np.nonzero(~np.isnan(table))
    predict = tuned_cmfrec(Triplets(*cells, table[cells], table.shape))
    return predict(*np.indices(table.shape).reshape(2, -1)).reshape(table.shape)


def tuned_cmfrec(entries: Triplets) -> Predictor:
    """cmfrec with row and column effects: the best of three ranks and six penalties."""
    from cmfrec import CMF
    from scipy.sparse import coo_array

    rows, columns, values, shape = entries
    held = np.random.default_rng(100).random(len(values)) < _HELD_SHARE

    def fit(setting: tuple[int, float], use: Any) -> Predictor:
        model = CMF(
            *setting, niter=20, nthreads=THREADS, precompute_for_predictions=False, verbose=False
        )
        model.fit(coo_array((values[use], (rows[use], columns[use])), shape))
        return lambda rows, columns: np.nan_to_num(model.predict(rows, columns), nan=values.mean())

    def error(setting: tuple[int, float]) -> float:
        return np.mean((fit(setting, ~held)(rows[held], columns[held]) - values[held]) ** 2)

    return fit(min(_CMFREC_SETTINGS, key=error), slice(None))


def timed_cmfrec(entries: Triplets, cells: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The seconds that tuning takes, and the estimates of these cells."""
    import cmfrec  # noqa: F401

    spread = entries.values.std()
    seconds, predict = timed(
        lambda: tuned_cmfrec(entries._replace(values=entries.values / spread)), 1
    )
    return seconds, spread * predict(*cells)


def neighbours(table: np.ndarray) -> np.ndarray:
    """scikit-learn's KNNImputer, over rows or over columns, with 1 to 20 neighbours."""
    from sklearn.impute import KNNImputer

    def imputer(count: int, flip: bool) -> Imputer:
        fill = KNNImputer(
            n_neighbors=count, weights="distance", keep_empty_features=True
        ).fit_transform
        return (lambda table: fill(table.T).T) if flip else fill

    return _best(
        (imputer(*setting) for setting in product((1, 2, 5, 10, 20), (False, True))), table
    )


def iterative(table: np.ndarray) -> np.ndarray:
    """scikit-learn's IterativeImputer as it comes, along the short side."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    if table.shape[1] > table.shape[0]:
        return iterative(table.T).T
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(random_state=0).fit_transform(table)


def means(table: np.ndarray) -> np.ndarray:
    """A row effect plus a column effect."""
    rows = np.zeros((len(table), 1))
    for _ in range(10):
        columns = np.nanmean(table - rows, axis=0)
        rows = np.nanmean(table - columns, axis=1, keepdims=True)
    return rows + columns


def _best(imputers: Iterable[Imputer], table: np.ndarray) -> np.ndarray:
    held = _held_cells(table)
    training = np.where(held, np.nan, table)
    return min(imputers, key=lambda fill: np.mean((fill(training) - table)[held] ** 2))(table)


def _held_cells(table: np.ndarray) -> np.ndarray:
    known = ~np.isnan(table)
    held = known & (np.random.default_rng(100).random(table.shape) < _HELD_SHARE)
    return held & (known & ~held).any(axis=0) & (known & ~held).any(axis=1, keepdims=True)


# Each peer's name, the package that it needs, and the imputer.
IMPUTERS: dict[str, tuple[str, Imputer]] = {
    "softImpute": ("softImpute", softimpute),
    "cmfrec": ("cmfrec", cmfrec),
    "KNNImputer": ("sklearn", neighbours),
    "IterativeImputer": ("sklearn", iterative),
}
