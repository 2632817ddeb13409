import numpy as np
import pytest

from rankfill.validation.wild import wild_entries
from tests.tables import entries_of, hidden, low_rank, noisy


@pytest.fixture
def table(generator):
    return hidden(generator, noisy(generator, low_rank(generator)), 0.8)


@pytest.mark.parametrize("share", [0.02, 0.6])
@pytest.mark.parametrize("codes", [[-9999], [99, -999]])
def test_codes_are_found_whatever_their_share(share, codes, table, generator):
    coded = generator.random(table.shape) < share
    table[coded] = generator.choice(codes, coded.sum())
    entries = entries_of(table)
    assert np.array_equal(wild_entries(entries), np.isin(entries.values, codes))


def test_a_wild_value_cannot_vouch_for_itself(table):
    table[3] = np.where(np.arange(30) == 2, -9999, np.nan)
    entries = entries_of(table)
    assert np.array_equal(wild_entries(entries), entries.rows == 3)


def test_other_repeated_values_are_no_codes(table):
    for kept in (
        np.c_[table, np.full(60, 2020)],
        np.r_[table, np.full((1, 30), 2020)],
        np.c_[table, 1000 * (np.arange(60) % 2)],
        np.minimum(np.exp(3 * table), 100),
        np.nan_to_num(table + 1000),
    ):
        assert wild_entries(entries_of(kept)) is None
