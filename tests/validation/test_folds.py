import numpy as np
import pytest

from rankfill.validation.folds import make_folds
from rankfill.validation.gaps import find_gaps, missing_cells
from tests.tables import entries_of, hidden


def folds_of(table, generator, **options):
    entries = entries_of(table)
    gaps = find_gaps(entries, generator)
    return entries, gaps, make_folds(entries, gaps, generator, count=5, share=0.15, **options)


def held_mask(entries, fold, which=slice(None)):
    mask = np.zeros(entries.shape, bool)
    mask[entries.rows[fold.held[which]], entries.columns[fold.held[which]]] = True
    return mask


@pytest.mark.parametrize("shape", [(12, 8), (80, 40), (30, 400)])
@pytest.mark.parametrize("share", [0.2, 0.6, 0.95])
def test_scattered_gaps_are_called_random(shape, share, generator):
    entries, gaps, folds = folds_of(hidden(generator, np.ones(shape), share), generator)
    assert gaps.random
    held = np.concatenate([fold.held for fold in folds])
    assert len(np.unique(held)) == len(held)
    assert all(fold.training.count + len(fold.held) == entries.count for fold in folds)


def test_no_fold_empties_a_line(generator):
    table = hidden(generator, np.ones((60, 40)), 0.04)
    table[:20, :25] = 1
    entries, _, folds = folds_of(table, generator)
    assert (entries.row_counts == 1).any()
    for fold in folds:
        assert np.array_equal(fold.training.row_counts > 0, entries.row_counts > 0)
        assert np.array_equal(fold.training.column_counts > 0, entries.column_counts > 0)


@pytest.mark.parametrize("flip", [False, True])
def test_lost_ends_are_copied_whole_to_other_lines(flip, generator):
    table = np.ones((90, 30))
    table[::3, 12:] = np.nan
    entries, gaps, folds = folds_of(table.T if flip else table, generator)
    assert gaps.share == 1
    for fold in folds:
        copied = held_mask(entries, fold, fold.copied)
        copied = copied.T if flip else copied
        takers = copied.any(axis=1)
        assert takers.any()
        assert (copied[takers] == np.isnan(table[0])).all()


def test_a_block_is_copied_as_a_block(generator):
    table = np.ones((100, 40))
    table[30:45, 10:25] = np.nan
    entries, _, folds = folds_of(table, generator)
    for fold in folds:
        takers = held_mask(entries, fold, fold.copied).any(axis=1)
        assert np.sum(takers & np.roll(takers, 1)) > 0.7 * takers.sum()


def test_mirrored_cells_are_hidden_together(generator):
    known = np.triu(generator.random((30, 30)) < 0.6)
    known[:12, 18:] = False
    entries, _, folds = folds_of(np.where(known | known.T, 1, np.nan), generator, symmetric=True)
    assert len(folds) == 5
    for fold in folds:
        mask = held_mask(entries, fold)
        assert np.array_equal(mask, mask.T)


@pytest.mark.parametrize("shape", [(20, 10), (400, 200)])
def test_missing_cells_are_missing_and_outside_empty_lines(shape, generator):
    table = hidden(generator, np.ones(shape), 0.3)
    table[3] = np.nan
    rows, columns = missing_cells(entries_of(table), generator)
    assert len(rows) > 100
    assert np.isnan(table[rows, columns]).all()
    assert 3 not in rows


@pytest.mark.parametrize("paired", [0, 0.7, 1])
def test_held_cells_keep_their_mirror_about_as_often_as_gaps_do(paired, generator):
    known, tied = generator.random((60, 60)) < 0.6, np.triu(generator.random((60, 60)) < paired)
    known = np.where(tied, known.T, known)
    entries, _, folds = folds_of(np.where(known, generator.random((60, 60)), np.nan), generator)
    masks = [held_mask(entries, fold) for fold in folds]
    kept = np.mean([(known & ~mask).T[mask].mean() for mask in masks])
    assert kept == pytest.approx(known.T[~known].mean(), abs=0.15)  # Folds hide 15%.


@pytest.mark.parametrize("axis", [0, 1])
def test_copies_of_a_line_lose_the_same_cells(axis, generator):
    table = hidden(generator, generator.random((30, 20))).repeat(2, axis)
    entries, _, folds = folds_of(table, generator)
    assert len(folds) == 5
    for fold in folds:
        mask = held_mask(entries, fold).swapaxes(0, axis)
        assert np.array_equal(mask[::2], mask[1::2])
