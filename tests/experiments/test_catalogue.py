from pathlib import Path

import polars as pl
import pytest

from rankfill.experiments.catalogue import EXPERIMENTS, named
from rankfill.experiments.experiment import Effort
from rankfill.experiments.plotting import save_picture

PUBLISHED = Path(__file__).parents[2] / "docs" / "figures"


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_published_table_holds_the_full_runs_tasks_and_can_be_drawn(name, tmp_path):
    table = pl.read_csv(PUBLISHED / f"{name}.csv", infer_schema_length=None)
    for task in EXPERIMENTS[name].tasks(Effort()):
        assert len(table.filter(**task.arguments))
    save_picture(EXPERIMENTS[name], table, tmp_path / "picture.png")
    assert 5000 < (tmp_path / "picture.png").stat().st_size < 80_000


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_quick_task_gives_the_published_columns(name):
    records = EXPERIMENTS[name].tasks(Effort(quick=True, trials=1))[0].run()
    assert set(records[0]) <= set(pl.read_csv(PUBLISHED / f"{name}.csv", n_rows=0).columns)


def test_names_are_matched_loosely():
    assert list(named(["1", "Figure 1", "corollary_4"])) == ["figure-1", "corollary-4"]
    assert named([]) == EXPERIMENTS
