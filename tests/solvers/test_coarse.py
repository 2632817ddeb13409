import numpy as np
import pytest

import rankfill as rf
from rankfill.core.settings import Settings
from rankfill.experiments.planted import planted
from rankfill.solvers import least_squares
from rankfill.solvers.least_squares import coarse

SHAPE, RANK = (8000, 100), 3


@pytest.mark.parametrize("weighted", [False, True])
def test_a_start_from_some_rows_reaches_the_same_fit_sooner(weighted, generator, monkeypatch):
    truth = planted(SHAPE, RANK, generator)
    # The thinnest columns have few entries or none in the sample.
    cells = (generator.random(SHAPE) < np.geomspace(0.003, 1, SHAPE[1])).nonzero()
    values = truth.measure(*cells) + 0.3 * generator.standard_normal(len(cells[0]))
    weights = 0.5 + generator.random(len(values)) if weighted else None
    entries = rf.Observations(*cells, values, SHAPE, weights=weights).entries()
    plain = least_squares.solve(entries, Settings(rank=RANK))
    monkeypatch.setattr(coarse, "_LEAST_ENTRIES", 0)
    started = least_squares.solve(entries, Settings(rank=RANK))
    assert started.converged
    assert started.iterations < plain.iterations
    loss = entries.loss(plain.left, plain.right)
    assert entries.loss(started.left, started.right) == pytest.approx(loss, rel=1e-5)


def test_square_sparse_tables_are_not_sampled(generator, monkeypatch):
    monkeypatch.setattr(coarse, "_LEAST_ENTRIES", 0)
    cells = (generator.random((500, 500)) < 0.2).nonzero()
    assert coarse.row_sample(planted((500, 500), 5, generator).observe(*cells).entries(), 5) is None
