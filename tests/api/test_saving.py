"""Saved models."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankfill as rf
from rankfill.files.model import VERSION

KEPT = Path(__file__).parent / "models"


@pytest.fixture(scope="module")
def fit():
    generator = np.random.default_rng(0)
    table = np.outer(generator.uniform(1, 3, 12), generator.uniform(1, 3, 6))
    table *= np.exp(0.02 * generator.standard_normal(table.shape))
    table[generator.random(table.shape) < 0.2] = np.nan
    frame = pd.DataFrame(table, pd.Index(list("abcdefghijkl"), name="site"), range(2001, 2007))
    weights = generator.uniform(1, 2, table.shape)
    return rf.complete(frame, transform="log", bounds=(None, 20), weights=weights)


@pytest.fixture
def saved(fit, tmp_path):
    fit.save(tmp_path / "model.rankfill")
    return tmp_path / "model.rankfill"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | change(members)).items():
            archive.writestr(name, content)
    return path


def test_everything_survives(fit, saved):
    loaded, cells = rf.load(saved), np.indices(fit.shape)
    pd.testing.assert_frame_equal(loaded.filled(), fit.filled(), check_exact=True)
    assert loaded.summary() == fit.summary()
    assert loaded.at("b", 2003) == fit.at("b", 2003)
    assert np.array_equal(loaded.interval(*cells), fit.interval(*cells))
    assert loaded.sample(1)[0].equals(fit.sample(1)[0])
    assert loaded.extend({2001: 3.0}) == fit.extend({2001: 3.0})
    assert rf.complete(fit.observations, transform="log", start=loaded).converged


def test_replicates_and_symmetry_survive(tmp_path):
    table = rf.Observations([0, 0, 0, 0, 1], [0, 1, 1, 2, 2], [1, 1, 3, 3, 6], (3, 3))
    fit = rf.complete(table, symmetric=True, method="least-squares", rank=1)
    fit.save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    assert np.array_equal(loaded.filled(), fit.filled())
    assert loaded.summary()["repeated_cells"] == 1


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_each_version_still_loads(version):
    loaded = rf.load(KEPT / f"version-{version}.rankfill")
    kept = json.loads((KEPT / f"version-{version}.json").read_text())
    cell = loaded.observations.locate(kept["row"], kept["column"])
    assert loaded.filled().loc[kept["row"], kept["column"]] == pytest.approx(kept["value"])
    assert loaded.interval(*cell) == pytest.approx(kept["interval"], rel=1e-2)
    assert loaded.expected_error == pytest.approx(kept["expected_error"])


def test_a_failed_save_leaves_the_old_file(fit, saved, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises((OSError, rf.InputError), match="No space"):
        fit.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_cut_file_is_refused(saved):
    whole = saved.read_bytes()
    for size in range(0, len(whole), len(whole) // 20):
        saved.write_bytes(whole[:size])
        with pytest.raises(rf.InputError, match="cut short"):
            rf.load(saved)


def test_a_changed_byte_is_refused_or_harmless(fit, saved, generator):
    whole, refused = saved.read_bytes(), 0
    for place in generator.choice(len(whole), 100):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        try:
            assert np.array_equal(rf.load(saved).left, fit.left)
        except rf.InputError:
            refused += 1
    assert refused > 70


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", left=np.ones(3))
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for name in "arrays.npz", "table.csv":
        with pytest.raises(rf.InputError, match=f"{name} is not a saved rankfill model"):
            rf.load(tmp_path / name)
    for path in tmp_path / "absent", tmp_path:
        with pytest.raises(rf.InputError, match="cannot be read"):
            rf.load(path)


def test_a_later_version_is_named(saved):
    with pytest.raises(rf.InputError, match="format version 99"):
        rf.load(rewritten(saved, lambda _: {"rankfill.json": '{"version": 99}'}))


@pytest.mark.parametrize(("kind", "shape"), [("|O", (1,)), ("<f8", (10**6, 10**6))])
def test_a_pickle_or_an_absurd_array_is_never_read(saved, kind, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": kind, "fortran_order": False, "shape": shape}
    )
    with pytest.raises(rf.InputError, match="not what its header declares"):
        rf.load(rewritten(saved, lambda _: {"0.npy": header.getvalue() + bytes(8)}))
