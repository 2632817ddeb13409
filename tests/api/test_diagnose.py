"""Each finding of `diagnose`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import rankfill as rf

_ = np.nan


@pytest.fixture
def table(generator):
    truth = generator.standard_normal((40, 2)) @ generator.standard_normal((2, 30))
    return np.where(generator.random(truth.shape) < 0.7, truth, _)


def found(table, rank=None, **options):
    diagnosis = rf.diagnose(table, rank, **options)
    assert all(finding.advice for finding in diagnosis.findings)
    return diagnosis, {finding.kind: finding.message for finding in diagnosis.findings}


def test_a_sound_table_has_no_finding(table):
    diagnosis, findings = found(table)
    assert (diagnosis.rank, diagnosis.determined, diagnosis.lacking, findings) == (2, True, 0, {})
    assert diagnosis.degrees_of_freedom == 2 * (40 + 30 - 2)
    assert rf.diagnose(rf.complete(table)).summary()["verdict"].startswith("The entries determine")


def test_empty_and_thin_lines_are_named(table):
    table[3], table[:, 7], table[5] = _, _, [1.0] + [_] * 29
    diagnosis, findings = found(pd.DataFrame(table).add_prefix("r", axis=0).add_prefix("c"), 2)
    assert "row r3 and column c7" in findings["empty"]
    assert "row r5" in findings["thin"]
    assert (diagnosis.determined, diagnosis.lacking) == (False, 5)
    facts = json.loads(json.dumps(diagnosis.summary(), allow_nan=False))
    assert facts["thin_rows"] == [5]
    assert facts["row_names"] == {"3": "r3", "5": "r5"}


def test_groups_and_weak_joints(table):
    apart = block_diag(np.ones((25, 18)), np.ones((15, 12))) == 0
    diagnosis, findings = found(np.where(apart, _, table), 2)
    assert (diagnosis.groups, diagnosis.lacking) == (2, 4)
    assert "2 groups" in findings["groups"]
    apart[tuple(np.argwhere(apart & ~np.isnan(table))[0])] = False
    diagnosis, findings = found(np.where(apart, _, table), 2)
    assert (diagnosis.groups, diagnosis.determined, next(iter(findings))) == (1, False, "joints")
    assert found(np.where(apart, _, table), 1, suspects=False)[0].determined


def test_entries_are_counted_against_the_unknowns(table):
    diagnosis, findings = found(table, 16, suspects=False)
    assert diagnosis.lacking >= 16 * 54 - diagnosis.measured > 0
    assert "864 unknowns" in findings["count"]
    assert "entries for each unknown" in found(table, 8, suspects=False)[1]["count"]


def test_a_dominant_row_is_coherent(table):
    table[9] *= 50
    diagnosis, findings = found(table, 2)
    assert diagnosis.coherent_rows.tolist() == [9]
    assert diagnosis.coherence > 15
    assert list(findings) == ["coherence"]


@pytest.mark.parametrize("noise", [0, 0.05])
def test_slipped_decimal_points_are_found(table, noise, generator):
    table += noise * generator.standard_normal(table.shape)
    cells = np.argwhere(np.abs(table) > 0.5)[[10, 200]]
    table[tuple(cells.T)] *= 10
    diagnosis, findings = found(table)
    suspects = diagnosis.suspects
    assert sorted(zip(suspects.rows, suspects.columns, strict=True)) == list(map(tuple, cells))
    np.testing.assert_allclose(suspects.expected, suspects.measured / 10, atol=0.2)
    assert "row {}, column {}".format(*cells[0]) in findings["suspects"]
    assert diagnosis.rank == 2 or noise


def test_the_zero_diagonal_of_distances_is_not_suspected(generator):
    points = generator.standard_normal((60, 10))
    known = np.triu(generator.random((60, 60)) < 0.6)
    table = np.where(known | known.T, np.linalg.norm(points[:, None] - points, axis=2), _)
    suspects = rf.diagnose(table).suspects
    assert not (suspects.rows == suspects.columns).any()


def test_every_cell_of_a_common_code_is_suspected(table, generator):
    coded = generator.random(table.shape) < 0.1
    suspects = rf.diagnose(np.where(coded, -9999, table)).suspects
    assert len(suspects.rows) == coded.sum() and coded[suspects.rows, suspects.columns].all()
