"""Real processes that are killed, run out of disk, or share a study.

A limit on file size stands in for a full disk. With its signal left on, it also kills a process at
an exact write, which lets a test stop one at every stage of a commit.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pytest

import rankfill as rf
from tests.campaign.lab import TRUTH, ask_lines, measure, stored, write_lines

resource = pytest.importorskip("resource")
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="it forks"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]
BLANK = np.full((30, 30), np.nan)
ROWS, COLUMNS = np.indices(BLANK.shape).reshape(2, -1)
REFUSED = 7


def started(work):
    process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    process.start()
    return process


def exit_status(process):
    process.join(120)
    return process.exitcode


def within(size, on_limit, work):
    """The exit status of a process that may not write past this size in any file."""

    def limited():
        signal.signal(signal.SIGXFSZ, on_limit)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        try:
            work()
        except OSError as error:
            os._exit(REFUSED if "nothing was stored: the disk is full" in str(error) else 1)

    return exit_status(started(limited))


stoppages = pytest.mark.parametrize(
    ("on_limit", "stopped"),
    [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, REFUSED)],
    ids=["killed", "full disk"],
)


@stoppages
def test_a_tell_stopped_at_any_write_stores_nothing(start, on_limit, stopped):
    campaign, torn = start(BLANK), 0
    campaign.tell(ROWS[:100], COLUMNS[:100], np.ones(100))
    before, intact = campaign.history(), campaign.path.read_bytes()

    def tell():
        campaign.tell(ROWS[50:300], COLUMNS[50:300], np.full(250, 2), repeat="replace")

    sizes = count(0, 4096)
    while (status := within(next(sizes), on_limit, tell)) == stopped:
        torn += campaign.path.read_bytes() != intact
        assert campaign.history() == before
    assert status == 0
    assert list(stored(campaign).values()) == [1] * 50 + [2] * 250
    assert torn or stopped == REFUSED, "no kill fell in the middle of writing the study"


@stoppages
def test_a_new_study_that_was_stopped_can_be_started_again(tmp_path, on_limit, stopped):
    for size in 0, 1000, 5000, 20_000:
        path = tmp_path / f"{size}.db"
        assert within(size, on_limit, lambda: rf.Campaign.create(path, TRUTH)) == stopped  # noqa: B023
        assert rf.Campaign.create(path, TRUTH).status().measured == TRUTH.size


@stoppages
def test_an_ask_that_was_stopped_leaves_the_same_batch_to_come(start, on_limit, stopped):
    campaign, twin = start(), start()
    expected = twin.ask(9)
    assert within(25_000, on_limit, lambda: campaign.ask(9)) == stopped
    assert campaign.ask(9).row_labels == expected.row_labels


def test_kills_at_random_moments_neither_lose_nor_double_a_measurement(start, generator):
    campaign, accepted = start(BLANK), multiprocessing.RawValue("i")
    campaign.tell([], [], [])

    def tell_on():
        while True:
            campaign.tell(ROWS[:20], COLUMNS[:20], np.ones(20), repeat="replicate")
            accepted.value += 1

    for pause in generator.uniform(0, 0.03, 15):
        before, process = accepted.value, started(tell_on)
        while accepted.value == before and process.is_alive():
            time.sleep(0.002)
        time.sleep(pause)
        process.kill()
        assert exit_status(process) == -signal.SIGKILL
        # The last tell may be stored although it had no time to return.
        tells = campaign.status().spent / 20
        assert tells in (accepted.value, accepted.value + 1)
        accepted.value = int(tells)


def test_processes_that_ask_and_tell_at_once_share_out_the_cells(start):
    campaign = start(budget=40, audit_share=0)
    measure(campaign, 2)
    measure(campaign, 2)

    def work():
        while measure(campaign, 3):
            campaign.status()

    assert [exit_status(x) for x in [started(work) for _ in range(3)]] == [0, 0, 0]
    told = [(x.row, x.column) for x in campaign.history() if x.event == "measured"]
    assert len(set(told)) == len(told) == campaign.status().spent == 40


def test_only_one_of_several_processes_starts_a_study(tmp_path):
    path, gate = tmp_path / "study.db", multiprocessing.get_context("fork").Barrier(4)

    def create(value):
        gate.wait()
        try:
            rf.Campaign.create(path, [[value]])
        except rf.InputError:
            os._exit(REFUSED)

    statuses = [exit_status(x) for x in [started(lambda k=k: create(k)) for k in range(4)]]
    assert sorted(statuses) == [0, REFUSED, REFUSED, REFUSED]
    assert stored(rf.Campaign.open(path)) == {(0, 0): statuses.index(0)}


def test_two_commands_that_tell_one_sheet_at_once_store_it_once(campaign, tmp_path):
    _, lines = ask_lines(campaign, 40)
    sheet = write_lines(tmp_path / "sheet.csv", [line | {"value": 1} for line in lines])
    program = [sys.executable, "-c", "from rankfill.cli.app import main; main()"]
    command = [*program, "campaign", "tell", campaign.path, sheet, "--repeat", "replicate"]
    both = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = sorted(process.communicate()[1].splitlines()[-1] for process in both)
    assert said == ["Nothing changed: 40 told before.", "Stored: 40 measured."]
    assert campaign.status().spent == 40
