import numpy as np
import pytest

from rankfill.kernels import bands
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import sort_entries

HEIGHT, WIDTH, RANK = 21, 3000, 3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_passes_in_bands_equal_whole_ones(dtype, generator, monkeypatch):
    known = generator.random((HEIGHT, WIDTH)) < np.linspace(0, 1, HEIGHT)[:, None]
    known[:, 700:1600] = known[-1] = False
    count = known.sum()
    pattern, values, _ = sort_entries(*known.nonzero(), generator.random(count), known.shape)
    entries = LocalEntries(pattern, values, generator.random(count))
    left, shift, noise, ridges = generator.random((4, HEIGHT, RANK)).astype(dtype)
    right = generator.standard_normal((WIDTH, RANK)).astype(dtype)
    offsets, column_weights = generator.random((2, WIDTH))
    terms = {
        "shift": shift,
        "ridges": ridges,
        "offsets": offsets,
        "column_weights": column_weights,
        "row_weights": generator.random(HEIGHT),
    }

    def passes():
        return (
            entries.solve_rows(right),
            entries.solve_rows(right, 0.5, noise=noise, **terms),
            entries.inverse_grams(right, 0.5, **terms),
            *entries.normal_equations(right, 0.5, **terms),
            entries.residual_times(left, right, right),
            entries.row_losses(left, right, column_weights),
        )

    whole = passes()
    monkeypatch.setattr(bands, "_BAND_BYTES", WIDTH * 8)
    monkeypatch.setattr(bands, "_LEAST_RUN", 1)
    for banded, expected in zip(passes(), whole, strict=True):
        assert banded.dtype == dtype
        assert np.abs(banded - expected).max() <= 200 * np.finfo(dtype).eps * np.abs(expected).max()
    assert pattern._bands
