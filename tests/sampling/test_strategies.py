import numpy as np
import pytest

from rankfill import Observations
from rankfill.core.leverage import factor_scores
from rankfill.experiments.planted import Planted, planted
from rankfill.sampling import strategies
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.survey import Survey


def survey_of(truth, budget, known=None, rounds=2):
    known = Observations([], [], [], truth.shape) if known is None else known
    return Survey(truth.measure, known, OpenCells.of(truth.shape), budget, rounds)


@pytest.fixture
def weights_used(monkeypatch):
    """The dense weights and the count of each weighted draw."""
    used, draw = [], strategies.draw_weighted

    def recording(cells, weights, count, generator):
        dense = weights.at(*np.indices(cells.shape).reshape(2, -1)).reshape(cells.shape)
        used.append((dense / dense.sum(), count))
        return draw(cells, weights, count, generator)

    monkeypatch.setattr(strategies, "draw_weighted", recording)
    return used


@pytest.mark.parametrize("name", ["two_phase", "l1", "l2"])
def test_the_second_phase_follows_the_first_phases_approximation(name, weights_used, generator):
    truth = planted((40, 30), 2, generator, alpha=0.5)
    survey = survey_of(truth, 600)
    getattr(strategies, name)(survey, generator, rank=2, beta=0.75)
    rows, columns, values = (part[:450] for part in survey.asked())
    zero_filled = np.zeros(truth.shape)
    zero_filled[rows, columns] = values
    u, s, vt = np.linalg.svd(zero_filled)
    u, v = u[:, :2], vt[:2].T
    expected = {
        "two_phase": 40 * (u**2).sum(axis=1)[:, None] + 30 * (v**2).sum(axis=1),
        "l1": np.abs(u * s[:2] @ v.T),
        "l2": (u * s[:2] @ v.T) ** 2,
    }[name]
    [(weights, count)] = weights_used
    assert count == 150
    assert weights == pytest.approx(expected / expected.sum(), abs=1e-6)


def test_known_cells_count_toward_the_first_phase(weights_used, generator):
    truth = planted((40, 30), 2, generator)
    first = survey_of(truth, 300)
    strategies.uniform(first, generator)
    strategies.two_phase(survey_of(truth, 300, first.observations()), generator, rank=2)
    assert weights_used[0][1] == 200


@pytest.mark.parametrize("beta", [0, 1])
def test_the_extremes_of_beta_are_uniform(beta, weights_used, generator):
    survey = survey_of(planted((40, 30), 2, generator), 300, rounds=1)
    strategies.two_phase(survey, generator, rank=2, beta=beta)
    assert (len(survey.observations()), weights_used) == (300, [])


def test_whole_rows_give_the_columns_scores_exactly(weights_used, generator):
    right = planted((1, 50), 3, generator, alpha=1.5).right
    truth = Planted(generator.standard_normal((70, 3)), right)
    survey = survey_of(truth, 1200)
    ending = strategies.rows_first(survey, generator, rank=3, coherence=2.5)
    expected = np.tile(2.5 + factor_scores(truth.left, truth.right)[1], (70, 1))
    assert weights_used[0][0] == pytest.approx(expected / expected.sum(), rel=1e-6)
    assert (survey.entries().row_counts == 50).sum() == ending.details["whole_rows"] == 6
    assert not ending.notes


def test_rows_first_says_when_its_rows_miss_a_direction(generator):
    truth = planted((200, 20), 2, generator)
    truth.left[1:, 0] = 0
    [note] = strategies.rows_first(survey_of(truth, 400), generator, rank=2).notes
    assert "only rank 1 of 2" in note


def test_a_survey_holds_a_faulty_strategy_to_its_limits(generator):
    survey = survey_of(planted((4, 4), 1, generator), 3)
    survey.measure(np.array([0]), np.array([0]))
    for rows in ([0], [1, 1], [1, 2, 3]):
        with pytest.raises(RuntimeError):
            survey.measure(np.array(rows), np.zeros(len(rows), int))
    survey.measure(np.array([1]), np.array([0]))
    with pytest.raises(RuntimeError, match="rounds"):
        survey.measure(np.array([2]), np.array([0]))
