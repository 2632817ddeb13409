"""Completions of entries that are held elsewhere. A real cluster is tried in tests/cluster."""

import numpy as np
import pytest
from scipy.linalg import block_diag

import rankfill as rf
from rankfill.cluster.table import ClusterTable
from rankfill.core.connectivity import groups
from rankfill.core.inputs import from_dense
from rankfill.core.labels import Labels
from rankfill.inference.diagnosis.blanks import find_blanks
from rankfill.kernels.entries import Entries

pytest.importorskip("dask")
EXACT = {"method": "least-squares", "rank": 2}


class Remote(Entries):
    """Offers only the operations of a back end, and notes how many entries are fetched."""

    def __init__(self, local, fetched):
        self.local, self.fetched, self.shape = local, fetched, local.shape

    T = property(lambda self: Remote(self.local.T, self.fetched))
    row_counts = property(lambda self: self.local.row_counts)
    typical_size = property(lambda self: self.local.typical_size)

    def gram_pass(self, *arguments):
        return self.local.gram_pass(*arguments)

    def product_pass(self, *arguments):
        return self.local.product_pass(*arguments)

    def scaled(self, *factors):
        return Remote(self.local.scaled(*factors), self.fetched)

    def split(self, *arguments):
        return tuple(Remote(part, self.fetched) for part in self.local.split(*arguments))

    def gathered(self, first=0, last=np.inf):
        part = self.local.subset((self.local.rows >= first) & (self.local.rows < last))
        self.fetched.append(part.count)
        return part


@pytest.fixture
def table(generator):
    table = generator.standard_normal((40, 2)) @ generator.standard_normal((2, 30))
    table[generator.random(table.shape) < 0.3] = table[3] = table[5, 1:] = np.nan
    table[5, 0] = 1
    return table


@pytest.fixture
def distant(table):
    return ClusterTable(Remote(from_dense(table).entries(), []), Labels(), repeated=2)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_blanks_are_those_of_the_same_entries_in_memory(rank, generator):
    joined = block_diag(np.ones((9, 9)), np.ones((8, 7)))
    joined[0, 9] = 1
    for mask in joined, *(generator.random((17, 16)) < share for share in (0.08, 0.3, 0.5, 0.9)):
        local = from_dense(np.where(mask, 1.0, np.nan)).entries()
        here, there = (find_blanks(entries, rank) for entries in (local, Remote(local, [])))
        assert np.array_equal(here.in_rows(np.arange(17)), there.in_rows(np.arange(17)))
        assert here.groups.total == there.groups.total


def test_large_groups_are_found_without_fetching_them():
    mask = block_diag(np.ones((2, 2)), np.ones((400, 300)), np.ones((500, 400)))
    remote = Remote(from_dense(np.where(mask, 1.0, np.nan)).entries(), [])
    assert groups(remote).rows.tolist() == [2] * 2 + [1] * 400 + [0] * 500
    assert remote.fetched == [4]


def test_entries_are_fetched_only_for_what_shows_them(table, distant):
    with pytest.warns(rf.RankfillWarning, match="nothing is measured in row 3.*fewer in row 5"):
        fit = rf.complete(distant, **EXACT)
    local, cells = rf.complete(table, warn=False, **EXACT), np.indices(table.shape)
    np.testing.assert_allclose(fit.predict(*cells), local.predict(*cells), atol=1e-7)
    assert (fit.summary()["measured"], fit.summary()["repeated_cells"]) == (
        len(local.observations),
        2,
    )
    assert rf.diagnose(fit).thin_rows.tolist() == [5]
    assert sum(distant.entries.fetched) < 5
    assert np.array_equal(fit.top(2)[1], local.top(2)[1])
    np.testing.assert_allclose(fit.filled(), local.filled(), atol=1e-7)
    np.testing.assert_allclose(fit.extend(table[:2]), local.extend(table[:2]), atol=1e-5)
    with pytest.raises(rf.InputError, match='"auto"'):
        fit.interval(0, 0)


def test_a_saved_fit_predicts_without_its_entries(table, distant, tmp_path):
    fit, cells = rf.complete(distant, warn=False, **EXACT), np.indices(table.shape)
    fit.save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    assert sum(distant.entries.fetched) < 5
    assert np.array_equal(loaded.predict(*cells), fit.predict(*cells), equal_nan=True)
    assert loaded.summary() == fit.summary()
    with pytest.raises(rf.InputError, match="saved without them"):
        loaded.filled()


@pytest.mark.parametrize(
    "option", [{"method": "nuclear"}, {"transform": "log"}, {"symmetric": True}]
)
def test_what_a_cluster_cannot_do_is_refused(distant, option):
    with pytest.raises(rf.InputError, match="not available on a cluster"):
        rf.complete(distant, **option)
