import numpy as np
import pytest

from rankfill.cli.app import run


@pytest.fixture
def replay(tmp_path, generator):
    np.save(path := tmp_path / "table.npy", np.outer(*generator.random((2, 12))))
    return ["replay", str(path), "--share", "0.6", "--rounds", "2", "--trials", "1"]


def test_the_numbers_go_to_standard_output(replay, capsys):
    assert run(replay) == 0
    out, summary = capsys.readouterr()
    header, *lines = out.splitlines()
    assert header == "cells,adaptive,uniform,two-phase"
    assert [line.split(",")[0] for line in lines] == ["43", "86"]
    assert "RMSE after 86 of 144 known cells" in summary


def test_a_picture_s_name_asks_for_the_plot(replay, tmp_path):
    assert run([*replay, "-o", str(tmp_path / "gain.png")]) == 0
    assert (tmp_path / "gain.png").read_bytes().startswith(b"\x89PNG")
