"""The imputer as scikit-learn uses it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from rankfill.sklearn import LowRankImputer


@pytest.fixture
def tables(generator):
    truth = 5 + generator.standard_normal((120, 2)) @ generator.standard_normal((2, 12))
    truth += 0.02 * generator.standard_normal(truth.shape)
    return truth, np.where(generator.random(truth.shape) < 0.7, truth, np.nan)


@estimator_checks.parametrize_with_checks([LowRankImputer()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_that_must_be_called_by_name(name):
    imputer = LowRankImputer(method="nuclear", penalty=1.0, tolerance=0.1)  # The quickest.
    getattr(estimator_checks, name)("LowRankImputer", imputer)


def test_unseen_rows_are_filled_from_the_model_alone(tables):
    truth, table = tables
    imputer = pickle.loads(pickle.dumps(LowRankImputer().fit(table[:80])))
    new, known = table[80:].copy(), ~np.isnan(table[80:])
    filled = imputer.transform(new)
    assert np.sqrt(np.mean((filled - truth[80:])[~known] ** 2)) < 0.06
    assert np.array_equal(filled[known], truth[80:][known])
    assert np.array_equal(new, table[80:], equal_nan=True)
    among_strangers = imputer.transform(np.vstack([new[:1], 1000 * new[1:]]))
    np.testing.assert_allclose(among_strangers[0], filled[0], rtol=1e-10)


@pytest.mark.parametrize("options", [{}, {"method": "least-squares", "rank": 3}])
def test_every_cell_is_filled(tables, options):
    truth, table = tables
    table[0], table[1, 1:], table[:, 4] = np.nan, np.nan, np.nan
    imputer = LowRankImputer(**options)
    filled = imputer.fit_transform(table)
    assert np.abs(filled - 5).max() < 2 * np.abs(truth - 5).max()
    np.testing.assert_allclose(filled[0], truth.mean(axis=0), atol=0.5)
    assert np.array_equal(imputer.transform(truth), truth)
    assert np.isfinite(imputer.transform(np.full((1, 12), np.nan))).all()


def test_a_grid_search_picks_the_rank(tables):
    truth, table = tables
    frame = pd.DataFrame(table, columns=list("abcdefghijkl"), index=np.arange(120) * 2)
    pipeline = make_pipeline(LowRankImputer(method="least-squares"), Ridge(1e-3))
    search = GridSearchCV(
        pipeline.set_output(transform="pandas"), {"lowrankimputer__rank": [1, 3]}, cv=2
    ).fit(frame, truth[:, 0])
    assert search.best_params_ == {"lowrankimputer__rank": 3}
    filled = search.best_estimator_[0].transform(frame)
    assert filled.index.equals(frame.index)
    assert filled.columns.equals(frame.columns)


def test_transform_and_bounds_apply_to_new_rows():
    table = np.exp(np.outer(np.arange(1.0, 9) / 4, [1, 2, 3]))
    imputer = LowRankImputer(value_transform="log", bounds=(None, 500)).fit(table)
    filled = imputer.transform([[np.exp(3), np.nan, np.nan]])
    np.testing.assert_allclose(filled, [[np.exp(3), np.exp(6), 500]], rtol=1e-4)


def test_a_fit_cut_short_warns(tables):
    with pytest.warns(ConvergenceWarning, match="time limit"):
        LowRankImputer(time_limit=1e-9).fit(tables[1])
