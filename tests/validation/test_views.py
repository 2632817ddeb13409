import numpy as np
import pytest

from rankfill.validation.effects import fit_effects, shrunken_effects
from rankfill.validation.units import find_units
from rankfill.validation.views import Scale, View
from tests.tables import entries_of, hidden, low_rank, rms


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("power", [1.0, 0.5, 0.25])
def test_a_view_leads_back_to_the_values(axis, power, generator):
    table = hidden(generator, np.exp(low_rank(generator)) - 3)
    table[4], table[:, 7] = np.nan, np.nan
    scale, known = Scale(View(axis, power), entries_of(table)), ~np.isnan(table)
    seen = np.zeros(table.shape)
    seen[known] = scale.entries.values
    assert rms(seen[known]) == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(scale.table(seen)[known], table[known], atol=1e-4)
    assert np.isfinite(scale.table(seen)).all()


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_factors_and_tables_take_the_same_way_back(axis, generator):
    scale = Scale(View(axis), entries_of(hidden(generator, 5 + low_rank(generator))))
    left, right = fit_effects(scale.entries)
    table = scale.table(left @ right.T)
    left, right = scale.factors(left, right)
    np.testing.assert_allclose(left @ right.T, table)


@pytest.mark.parametrize("flip", [False, True])
def test_lines_in_other_units_are_told_from_a_long_tail(flip, generator):
    def units(table):
        return find_units(entries_of(hidden(generator, table.T if flip else table)))

    plain = low_rank(generator, (80, 20))
    assert not units(plain).unequal
    one_large = units(plain * np.r_[1e4, np.ones(19)])
    assert one_large.mixed
    assert one_large.axis == (0 if flip else 1)
    assert units(plain * np.r_[1e-6, np.ones(19)]).safest_view == View(one_large.axis)
    assert not units(np.exp(2 * plain)).mixed


def test_roots_are_tried_on_long_tails_alone(generator):
    def powers(table):
        entries = entries_of(table)
        return {view.power for view in find_units(entries).views(entries)}

    plain = low_rank(generator)
    assert powers(plain) == {1}
    assert powers(np.exp(1.5 * plain)) == {1, 0.25}


def test_effects_that_are_noise_are_shrunk_away(generator):
    columns = 3 * generator.standard_normal(12)
    entries = entries_of(hidden(generator, columns + generator.standard_normal((200, 12)), 0.4))
    plain, shrunken = (
        rms(a @ b.T - columns) for a, b in (fit_effects(entries), shrunken_effects(entries))
    )
    assert shrunken < 0.4 * plain
