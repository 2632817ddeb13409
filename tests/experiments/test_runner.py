import polars as pl
import pytest

from rankfill import InputError
from rankfill.experiments.experiment import Effort, Task
from rankfill.experiments.paper.necessity import THEOREM_6
from rankfill.experiments.runner import KEPT, reproduce

SMALL = Effort(quick=True, trials=4)


def table(folder, effort=SMALL, workers=1, **options):
    reproduce({"twins": THEOREM_6}, folder, effort, workers=workers, **options)
    return pl.read_csv(folder / "twins.csv")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return table(tmp_path_factory.mktemp("unbroken"))


def test_workers_do_not_change_the_results(tmp_path, unbroken):
    assert table(tmp_path, workers=2).equals(unbroken)


def test_an_interrupted_run_resumes_with_only_the_rest(tmp_path, unbroken, monkeypatch):
    def interrupt(progress):
        if progress.step == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        table(tmp_path, progress=interrupt)
    assert not (tmp_path / "twins.csv").exists()
    next((tmp_path / KEPT).iterdir()).write_text('[{"cut')

    ran, run = [], Task.run
    monkeypatch.setattr(Task, "run", lambda task: ran.append(task) or run(task))
    assert table(tmp_path).equals(unbroken)
    assert len(ran) == len(unbroken) - 4


def test_another_seed_is_not_served_from_the_kept_work(tmp_path):
    first = table(tmp_path)
    assert not table(tmp_path, Effort(True, 1, 4))["rate"].equals(first["rate"])


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match="cannot write into"):
        table(tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"
