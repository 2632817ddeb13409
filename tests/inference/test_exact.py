import numpy as np
import pytest

import rankfill as rf


def hidden(table, generator):
    return np.where(generator.random(table.shape) < 0.6, table, np.nan)


@pytest.mark.parametrize("offset", [1e5, 1e9])
def test_a_large_mean_does_not_make_noisy_entries_exact(generator, offset):
    truth = generator.normal(size=(40, 2)) @ generator.normal(size=(2, 20))
    fit = rf.complete(hidden(offset + truth + 0.1 * generator.normal(size=truth.shape), generator))
    assert not fit.details.get("exact")
    assert np.sqrt(np.mean((fit.filled() - offset - truth) ** 2)) < 0.2


def test_effects_beside_a_large_mean_are_exact(generator):
    truth = 1e6 + np.add.outer(generator.random(30), generator.random(20))
    np.testing.assert_allclose(rf.complete(hidden(truth, generator)).filled(), truth, rtol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_finding_held_out_zeros_does_not_make_a_fit_exact(seed):
    generator = np.random.default_rng(seed)
    truth = generator.normal(size=(60, 2)) @ generator.normal(size=(2, 40))
    fit = rf.complete(hidden(np.maximum(truth - 2, 0), generator))
    assert not fit.details.get("exact")
