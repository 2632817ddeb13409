import numpy as np
import pytest

from rankfill.core.inputs import as_observations
from rankfill.sampling.planner.sizes import line_importance, line_scales


def importance_of(table, generator):
    entries = as_observations(
        np.where(generator.random(table.shape) < 0.1, table, np.nan)
    ).entries()
    rows, columns = line_scales(entries, steps=6)
    return line_importance(entries.scaled(1 / rows, 1 / columns), rows)


def test_rows_that_differ_by_luck_alone_matter_alike(generator):
    importance = importance_of(generator.random((100, 60)) ** 6, generator)
    assert np.quantile(importance, 0.9) / np.quantile(importance, 0.1) < 3


def test_rows_that_really_differ_matter_by_their_size(generator):
    table = generator.standard_normal((100, 200))
    table[:10] *= 10
    importance = importance_of(table, generator)
    assert np.log10(np.median(importance[:10]) / np.median(importance)) == pytest.approx(2, abs=0.4)
