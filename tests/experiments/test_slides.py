import math

import numpy as np
import pytest

from rankfill.experiments.slides import noisy, projection, recovery, spike, trials, trimming


def test_no_method_beats_the_lower_bound():
    bound, ours = (
        {x["per_row"]: x["rate"] for x in recovery.recovery_rates(method, 60, 6, 3, 0)}
        for method in ("lower bound", "least-squares")
    )
    assert bound[10] == ours[10] == 0  # Fewer entries than degrees of freedom.
    assert ours[max(ours)] == 1
    assert all(rate <= bound.get(per_row, 1) for per_row, rate in ours.items())


def test_the_size_of_an_entry_is_the_root_mean_square():
    matrix, _ = trials.drawn(30, 3, 10, 0, 0)
    dense = matrix.left @ matrix.right.T
    assert trials.entry_size(matrix) == pytest.approx(np.sqrt(np.mean(dense**2)))


def test_optspace_lies_between_the_oracle_and_the_theorem():
    oracle, optspace, theorem = (
        noisy.noisy_rmse(line, 150, 50, 4, 0)[0]["rmse"]
        for line in ("oracle bound", "optspace", "theorem, C = 1")
    )
    assert oracle == pytest.approx(math.sqrt(2 * 298 / 7500))
    assert 0.95 * oracle < optspace < 1.15 * oracle < theorem


def test_trimming_uncovers_the_rank_under_heavy_tailed_rows():
    records = trimming.spectra("heavy-tailed", "±1", 2000, 30, 0)
    untrimmed, trimmed = np.reshape([record["value"] for record in records], (2, -1))
    assert np.argmax(trimmed[:-1] / trimmed[1:]) == 2
    assert trimmed[2] / trimmed[3] > 1.1 * untrimmed[2] / untrimmed[3]


def test_the_projections_error_falls_within_the_theorems_rate():
    few, many = (projection.projection_error(300, 2, count, 2, 0)[0] for count in (30, 120))
    assert many["rmse_over_largest"] < few["rmse_over_largest"] / 2 < few["root_nr_over_e"] / 2


def test_the_spike_is_recovered_exactly_when_its_cell_is_seen():
    uniform, leveraged = (spike.spike_rate(x, 0.4, 20, 20, 0)[0] for x in ("uniform", "leveraged"))
    assert 0 < uniform["rate"] == uniform["seen"] < 1
    assert leveraged["rate"] == 1
