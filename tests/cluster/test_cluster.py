"""On a real cluster of two worker processes, which all these tests share."""

import json
import os
import signal
import socket

import numpy as np
import pandas as pd
import pytest

import rankfill as rf
from rankfill.cli.app import run
from rankfill.cluster.connection import connect
from rankfill.cluster.table import distribute, read_folder
from rankfill.core.settings import Settings
from rankfill.experiments.planted import planted, uniform_pattern
from rankfill.inference import large
from rankfill.kernels.threads import using

dd = pytest.importorskip("dask.dataframe")
psutil = pytest.importorskip("psutil")
EXACT = {"method": "least-squares", "rank": 3}


@pytest.fixture(scope="module")
def client():
    with using(2), connect(workers=2) as client:
        yield client


def long_frame(generator, shape=(300, 120), count=12_000, noise=0.0):
    truth = planted(shape, 3, generator)
    rows, columns = uniform_pattern(shape, count, generator)
    values = truth.measure(rows, columns) + noise * generator.standard_normal(count)
    return pd.DataFrame({"row": rows, "column": columns, "value": values}), truth


def spread(frame, partitions=3):
    return dd.from_pandas(frame, partitions, sort=False)


def test_everything_listens_on_loopback(client):
    processes = psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_every_operation_agrees_with_one_machine(client, generator, monkeypatch):
    monkeypatch.setattr("rankfill.cluster.blocks._INLINE_BYTES", 2000)
    monkeypatch.setattr("rankfill.cluster.shuffle._BLOCK_LINES", 4000)
    frame = long_frame(generator)[0]
    here, there = rf.Observations.from_long(frame).entries(), distribute(spread(frame, 10)).entries
    left, shift, noise, ridges = generator.random((4, 300, 3))
    right, other = generator.random((2, 120, 3))
    terms = {"shift": shift, "noise": noise, "ridges": ridges, "row_weights": left[:, 0]}

    def results(entries):
        kept, held = entries.scaled(left[:, 0], right[:, 0]).hold_out(0.2)
        return (
            entries.typical_size,
            entries.solve_rows(right, left[:, :, None] * np.eye(3), offsets=other[:, 0], **terms),
            entries.T.inverse_grams(left.astype(np.float32), 0.1, column_weights=noise[:, 0]),
            *entries.normal_equations(right),
            entries.residual_times(left, right, other),
            kept.T.scaled(2.0).model_times(right, left, left),
            kept.T.row_losses(right, left),
            kept.column_counts,
            held.gathered().T.values,
        )

    assert len(there.by_row.futures) == 4
    for found, expected in zip(results(there), results(here), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    some, wanted = there.gathered(70, 160), (here.rows >= 70) & (here.rows < 160)
    assert np.array_equal(some.rows, here.rows[wanted])
    assert np.array_equal(some.values, here.values[wanted])


def test_least_squares_recovers_with_no_entry_in_the_client(client, generator, monkeypatch):
    frame, truth = long_frame(generator)
    monkeypatch.setattr("rankfill.cluster.entries.ClusterEntries.gathered", None)
    fit = rf.complete(spread(frame), **EXACT)
    assert fit.converged
    assert truth.error(fit.left, fit.right) < 1e-7
    assert fit.at(5, 7) == pytest.approx(truth.left[5] @ truth.right[7])
    assert fit.summary()["measured"] == len(frame)


def test_the_default_agrees_with_one_machine_and_fetches_only_its_hold_out(
    client, generator, monkeypatch
):
    frame = long_frame(generator, noise=0.5)[0]
    table, fetched = distribute(spread(frame)), []
    gathered = type(table.entries).gathered

    def counted(entries):
        fetched.append(entries.count)
        return gathered(entries)

    monkeypatch.setattr(type(table.entries), "gathered", counted)
    fit = rf.complete(table)
    alone = large.solve(rf.Observations.from_long(frame).entries(), Settings())
    assert fit.rank == alone.rank == 3
    np.testing.assert_allclose(fit.left @ fit.right.T, alone.left @ alone.right.T, atol=1e-5)
    assert fit.expected_error == pytest.approx(alone.uncertainty.expected_error, rel=0.02)
    low, high = fit.interval(5, 7)
    assert 1.4 < high - low < 2.4
    assert sum(fetched) < 0.12 * len(frame)


@pytest.mark.parametrize("kind", ["ids", "text", "category"])
def test_labels_blanks_and_repeats_are_read_as_on_one_machine(kind, client, generator):
    frame = long_frame(generator, (30, 12), 200)[0]
    frame = pd.concat([frame, frame[:40].assign(value=1.0), frame[:5].assign(value=np.nan, row=77)])
    frame["row"] = frame["row"] * 10**12 if kind == "ids" else frame["row"].map("r{}".format)
    frame = frame.astype({"row": "category"} if kind == "category" else {}).assign(site="A")
    frame = frame.reset_index(drop=True)
    table = distribute(dd.concat([spread(frame[:0], 1), spread(frame)]))
    alone, cells = rf.Observations.from_long(frame), table.entries.gathered()
    assert table.repeated == 40
    assert list(table.labels.rows) == list(alone.row_labels)
    assert list(table.labels.columns) == list(alone.column_labels)
    assert np.array_equal(cells.rows, alone.rows)
    assert np.array_equal(cells.values, alone.values)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"value": [1, np.inf, 2]}, "row b, column 5 is infinite"),
        ({"value": ["1", "2", "<10"]}, "row c / 6, column value holds '<10'"),
        ({"row": ["a", None, "c"]}, "has no row"),
        ({"row": list("abb"), "column": [4, 5, 5], "year": [1, 2, 3]}, "row b, column 5.*year"),
        ({"value": [np.nan] * 3}, "no measured cell"),
        ({"row": [], "column": [], "value": []}, "empty"),
    ],
)
def test_bad_lines_are_named(columns, message, client):
    frame = pd.DataFrame({"row": list("abc"), "column": [4, 5, 6], "value": [1.0, 2, 3]} | columns)
    with pytest.raises(rf.InputError, match=message):
        rf.complete(spread(frame, 2))


def test_the_command_fits_a_folder_on_a_scheduler(client, generator, tmp_path, capsys):
    frame, truth = long_frame(generator)
    folder = tmp_path / "ratings [2024]"
    folder.mkdir()
    for part in range(2):
        named = frame[part::2].rename(columns={"row": "user", "column": "item", "value": "rating"})
        named.to_parquet(folder / f"{part}.parquet")
    flags = ["--method=least-squares", "--rank=3", "--top=1", "--json"]
    flags += ["--scheduler", client.scheduler.address, "-o", str(tmp_path / "best.csv")]
    assert run(["complete", str(folder), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["measured"] == len(frame)
    unmeasured = truth.left @ truth.right.T
    unmeasured[frame["row"], frame["column"]] = -np.inf
    assert np.array_equal(pd.read_csv(tmp_path / "best.csv")["item"], unmeasured.argmax(axis=1))


def test_a_folder_that_cannot_be_read_is_refused(client, tmp_path):
    with pytest.raises(rf.InputError, match=r"no \.parquet file"):
        read_folder(tmp_path)
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(rf.InputError, match="cannot be read as Parquet"):
        read_folder(tmp_path)


def test_a_worker_killed_in_mid_solve_changes_nothing(client, generator, monkeypatch):
    monkeypatch.setattr("rankfill.cluster.blocks._INLINE_BYTES", 2000)
    frame = long_frame(generator)[0]
    frame["value"] *= 1e6  # So that the solver works on blocks derived from the first ones.
    victims = [min(client.run(os.getpid).values())]

    def kill(step):
        if step.step == 2 and victims:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    fit = rf.complete(spread(frame), progress=kill, **EXACT)
    alone = rf.complete(rf.Observations.from_long(frame), **EXACT)
    assert not victims
    assert fit.converged
    np.testing.assert_allclose(fit.left @ fit.right.T, alone.left @ alone.right.T, atol=0.1)
    client.wait_for_workers(2)


def test_bad_connections_are_refused():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*silent.getsockname())
        for arguments, message in (
            ({"scheduler": address, "timeout": 0.2}, "no Dask scheduler answers"),
            ({"scheduler": address, "workers": 2}, "not both"),
            ({"workers": 0}, "from 1 to"),
        ):
            with pytest.raises(rf.InputError, match=message), connect(**arguments):
                pass
