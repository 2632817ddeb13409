import numpy as np
import pytest

import rankfill as rf
from rankfill.core.settings import Settings
from rankfill.solvers.bayes.average import CellMoments, FactorMean
from rankfill.solvers.bayes.run import Sampling, sample_into, sample_uneven_into
from tests.tables import entries_of, gap_error, hidden, low_rank, noisy, rms


@pytest.mark.parametrize(("shape", "rank"), [((120, 60), 3), ((150, 120), 20)])
def test_it_learns_the_rank_and_the_noise(shape, rank, generator):
    truth = 40 + 7 * low_rank(generator, shape, rank)
    table = hidden(generator, noisy(generator, truth, 0.7), 0.7)
    fit = rf.complete(table, method="bayes")
    assert fit.converged
    assert fit.rank == rank
    assert fit.fit.details["noise"] == pytest.approx(0.7, rel=0.1)
    freedom = rank * (sum(shape) - rank)
    assert gap_error(fit.filled(), table, truth) < 1.4 * 0.7 * np.sqrt(
        freedom / (0.7 * truth.size - freedom)
    )


def test_a_given_rank_has_the_effects_beside_it(generator):
    fit = rf.complete(
        hidden(generator, noisy(generator, low_rank(generator))), method="bayes", rank=2
    )
    assert (fit.rank, fit.left.shape[1]) == (2, 4)


def test_a_tighter_tolerance_takes_more_draws(generator):
    table = hidden(generator, noisy(generator, low_rank(generator), 0.5), 0.3)
    loose, tight = (rf.complete(table, method="bayes", tolerance=t).fit for t in (0.3, 0.04))
    assert tight.details["draws"] > 2 * loose.details["draws"]


def test_the_draws_vary_as_much_as_their_mean_is_wrong(generator):
    truth = low_rank(generator, (100, 60), 2)
    table, moments = hidden(generator, noisy(generator, truth, 0.3), 0.4), CellMoments(truth.shape)
    sample_into(moments, entries_of(table), Settings(rank=2), Sampling(draws=100))
    assert np.sqrt(moments.variances().mean()) == pytest.approx(
        rms(moments.means() - truth), rel=0.2
    )


def test_uneven_noise_spares_the_quiet_rows(generator):
    truth = low_rank(generator, (100, 40))
    table = hidden(generator, noisy(generator, truth, np.repeat([0.02, 0.7], 50)[:, None]))
    even, uneven = CellMoments(truth.shape), CellMoments(truth.shape)
    chain = sample_into(even, entries_of(table), Settings(), Sampling(draws=30)).state
    sample_uneven_into(uneven, chain, Settings(), 30)
    assert rms((uneven.means() - truth)[:50]) < 0.5 * rms((even.means() - truth)[:50])


def test_which_cells_are_known_can_tell_a_row_s_taste(generator):
    tastes, kinds = generator.choice([-1, 1], (400, 1)), generator.choice([-1, 1], 60)
    truth = 1.0 * tastes * kinds
    table = hidden(generator, noisy(generator, truth, 2.0), np.where(truth > 0, 0.25, 0.03))

    def error(informed):
        moments = CellMoments(truth.shape)
        sample_into(moments, entries_of(table / 2), Settings(), Sampling(informed, draws=60))
        return gap_error(2 * moments.means(), table, truth)

    assert error(True) < 0.8 * error(False)


def test_the_mean_of_factors_is_the_mean_of_their_products(generator):
    basis, mean, tables = generator.standard_normal((30, 2)), FactorMean(2), []
    for _ in range(7):
        right = generator.standard_normal((20, 3))
        mean.add(left := np.column_stack([basis, np.ones(30)]), right)
        tables.append(left @ right.T)
    left, right = mean.factors()
    np.testing.assert_allclose(left @ right.T, np.mean(tables, axis=0), atol=1e-9)


def test_it_widens_under_a_falling_spectrum(generator):
    left, right = generator.standard_normal((2, 150, 20))
    truth = left / np.arange(1, 21) @ right.T
    table = hidden(generator, noisy(generator, truth, 0.02))
    assert gap_error(rf.complete(table, method="bayes").filled(), table, truth) < 0.02
