import numpy as np
import pytest

import rankfill as rf
from rankfill.api.replay import Replay


def test_a_replay_shows_the_gain_on_a_table_with_a_few_large_rows(generator):
    table = 5 + generator.standard_normal((30, 20))
    table[:3] *= 50
    table[generator.random(table.shape) < 0.1] = np.nan
    steps = []
    result = rf.replay(table, 0.4, rounds=2, trials=1, progress=steps.append)
    assert result.known == np.isfinite(table).sum()
    assert result.cells[-1] == int(0.4 * result.known)
    assert set(result.errors) == {"adaptive", "uniform", "two-phase"}
    assert result.summary()["adaptive_over_uniform"] < 0.5
    assert [step.step for step in steps] == [1, 2, 3, 4, 5, 6]
    assert len(result.plot().axes[0].lines) == 3


@pytest.mark.parametrize(
    ("adaptive", "outcome"),
    [
        ([3, 1, 0.5], "with 20 cells instead of 30"),
        ([4, 3, 1], "50% below"),
        ([4, 3, 2.5], "no clear gain"),
    ],
)
def test_the_summary_says_plainly_whether_there_is_a_gain(adaptive, outcome):
    errors = {"adaptive": np.array([adaptive]), "uniform": np.array([[4.0, 3, 2]])}
    assert outcome in str(Replay(100, 5.0, np.array([10, 20, 30]), errors))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"share": 30}, "between 0 and 1"), ({"share": 0.01}, "too few"), ({"trials": 0}, "trials")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.replay(np.ones((4, 4)), **options)
