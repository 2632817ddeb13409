import numpy as np
import pytest

import rankfill as rf
from rankfill.report.canvas import short
from rankfill.report.maps import table_map
from rankfill.report.records import Window
from rankfill.report.replay import replay_plot


def shades(axes):
    return axes.images[0].get_array().filled(np.nan)


def window(values, measured):
    return Window(values.shape, *(list(map(str, range(n))) for n in values.shape), values, measured)


def test_the_table_shows_measured_cells_beside_all(fit):
    measured, completed = map(shades, fit.plot().axes[:2])
    np.testing.assert_allclose(completed, fit.filled().drop("row").to_numpy())
    assert np.array_equal(measured[np.isfinite(measured)], fit.observations.values)


def test_the_uncertainty_is_half_of_each_filled_cell_s_interval(fit):
    low, high = fit.interval([0, 2], [1, 3])
    expected = np.where(np.eye(2), (high - low) / 2, np.nan)
    np.testing.assert_allclose(shades(fit.plot("uncertainty").axes[0]), expected)


def test_the_other_plots_show_the_fit_s_own_figures(fit):
    points = fit.plot("held-out").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(points[:, 1], fit.uncertainty.held_out_predicted)
    assert fit.plot("spectrum").axes[0].patches[0].get_height() == pytest.approx(fit.svd()[1][0])
    bars = [bar.get_width() for bar in fit.plot("leverage").axes[1].patches]
    assert bars == pytest.approx(sorted(rf.leverage_scores(fit, fit.rank)[1], reverse=True))


def test_held_out_cells_are_in_the_data_s_units(generator):
    table = np.exp(generator.uniform(6, 8, (8, 8)))
    fit = rf.complete(np.where(np.eye(8), np.nan, table), transform="log")
    points = fit.plot("held-out").axes[0].collections[0].get_offsets()
    assert np.exp(5) < points.min() < points.max() < np.exp(9)


def test_an_unknown_plot_lists_the_known_ones(fit):
    with pytest.raises(rf.InputError, match="table, uncertainty, held-out, spectrum, leverage"):
        fit.plot("pie")


def test_a_plot_shows_itself_in_a_notebook(fit):
    assert fit.plot("spectrum")._repr_png_().startswith(b"\x89PNG")


def test_columns_in_different_units_each_get_the_whole_scale(generator):
    values = generator.uniform(1, 2, (30, 3)) * [1, 100, 1e4]
    drawn = shades(table_map(window(values, values > 0)).axes[1])
    assert np.ptp(drawn, axis=0) == pytest.approx(1)


def test_dots_mark_the_filled_cells(generator):
    completed = table_map(window(generator.random((25, 25)), np.eye(25) == 0)).axes[1]
    assert completed.get_title("right") == "dots mark filled cells"
    assert completed.lines[0].get_xydata().tolist() == [[k, k] for k in range(25)]


def test_the_colour_bar_points_to_cells_beyond_it(generator):
    for size, ends in (5, "neither"), (25, "both"):
        values = generator.random((size, size))
        assert table_map(window(values, values > 0)).axes[1].images[0].colorbar.extend == ends


def test_long_labels_keep_both_ends():
    assert short("a" * 30 + "xyz", 10) == "aaaaaa…xyz"


def test_a_replay_has_a_line_for_each_strategy():
    trials = {"adaptive": np.array([[4, 1.0], [2, 1]]), "uniform": np.array([[4, 3.0], [4, 1]])}
    means = {name: errors.mean(axis=0) for name, errors in trials.items()}
    axes = replay_plot(np.array([10, 20]), means, trials, 100).axes[0]
    drawn = {line.get_label(): line.get_ydata().tolist() for line in axes.lines}
    assert drawn == {"adaptive": [3, 1], "uniform": [4, 2]}
