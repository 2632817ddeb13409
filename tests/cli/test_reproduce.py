import json
import re

import polars as pl
import pytest

from rankfill.cli.app import run
from rankfill.experiments.catalogue import EXPERIMENTS


def test_a_figure_is_written_as_a_table_and_a_picture(tmp_path, capsys):
    folder = tmp_path / "new" / "figures"
    options = ["--quick", "--trials", "2", "--workers", "1", "--json"]
    assert run(["reproduce", "Theorem 6", "-o", str(folder), *options]) == 0
    table, picture = json.loads(capsys.readouterr().out)["files"]
    assert pl.read_csv(table)["trials"].unique().to_list() == [2]
    assert picture == str(folder / "theorem-6.png")
    assert (folder / "theorem-6.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["9"], "choose from figure-1"),
        (["--seed", "-1"], "--seed"),
        (["--trials", "0"], "--trials"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(arguments, cause, tmp_path, capsys):
    assert run(["reproduce", "-o", str(tmp_path / "figures"), *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_help_names_every_experiment(capsys):
    run(["reproduce", "--help"])
    words = re.findall(r"[\w-]+", re.sub(r"-\s+", "-", capsys.readouterr().out))
    assert set(EXPERIMENTS) <= set(words)
