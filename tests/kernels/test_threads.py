import _thread
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import rankfill
from rankfill.kernels import crew, threads
from rankfill.kernels.threads import run_ranges, run_rows, run_tasks, using
from tests.kernels import twins


@pytest.fixture
def passes(generator):
    """A function that runs both passes on a given number of threads."""
    entries, _, _ = twins.random_entries(generator, (900, 300), 0.3)
    right = generator.standard_normal((300, 10))

    def run(count):
        with using(count):
            return np.hstack([entries.solve_rows(right, 1.0), entries.times(right)])

    return run


@pytest.mark.parametrize("count", [2, 5])
def test_the_thread_count_changes_no_bit(passes, count):
    for _ in range(20):
        np.testing.assert_array_equal(passes(count), passes(1))


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("height", [1, 7, 5000])
def test_long_work_is_cut_into_rounds_that_cover_each_row_once(generator, count, height):
    starts = np.append(0, generator.integers(1, 50, height).cumsum()).astype(np.int32)
    seen = np.zeros((2, height), int)

    def mark(line, first, last):
        seen[line, first:last] += 1

    with using(count):
        run_rows(partial(mark, 0), starts, 10 * threads._ROUND / starts[-1], 0)
        run_ranges(partial(mark, 1), height, 10 * threads._ROUND / height)
    assert (seen == 1).all()


def test_several_python_threads_at_once(passes):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(passes, [2] * 40))
    np.testing.assert_array_equal(results, [passes(1)] * 40)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child(passes):
    expected = passes(2)
    if not (child := os.fork()):
        try:
            os._exit(0 if np.array_equal(passes(2), expected) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_helpers_error_reaches_the_caller_and_the_next_job_works():
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=60)

    def task():
        both.wait()
        if threading.get_ident() != caller:
            raise KeyError("in a helper")

    with using(2):
        with pytest.raises(KeyError, match="in a helper"):
            run_tasks([task, task])
        assert run_tasks([partial(abs, -k) for k in range(9)]) == list(range(9))


def test_ctrl_c_ends_the_caller_and_its_helpers(passes, request):
    both, ended = threading.Barrier(2, timeout=60), threading.Semaphore(0)

    def endless():
        try:
            if not both.wait():
                _thread.interrupt_main()
            for _ in range(50_000):
                passes(None)
        except BaseException:
            ended.release()
            raise

    # A shell makes its background jobs ignore the signal.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with using(2), pytest.raises(KeyboardInterrupt):
        run_tasks([endless, endless])
    assert ended.acquire(timeout=60)
    assert ended.acquire(timeout=60)


def test_blas_gets_its_threads_back(passes):
    passes(1)
    before = threadpool_info()
    passes(2)
    assert threadpool_info() == before


def test_an_install_with_nowhere_to_write(tmp_path):
    package = tmp_path / "rankfill"
    shutil.copytree(
        Path(rankfill.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not bind root, but no one can make a folder where a file lies.
    blocked = package / "kernels" / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = (
        "import numpy as np; from rankfill.kernels import products as p; "
        "print(p.__file__, p.predict(np.full((1, 1), 2.), np.full((1, 1), 3.), [0], [0]))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | places, capture_output=True
    )
    assert result.stdout.decode().split() == [str(package / "kernels" / "products.py"), "[6.]"]


def test_a_task_that_asks_for_threads_of_its_own(passes):
    with using(2):
        results = run_tasks([partial(passes, 2)] * 8)
    np.testing.assert_array_equal(results, [passes(1)] * 8)


def test_the_caller_works_alone_once_no_thread_can_be_started(passes, monkeypatch):
    closed = ThreadPoolExecutor()
    closed.shutdown()  # As every pool is when the main thread has ended.
    monkeypatch.setattr(crew, "_pool", lambda: closed)
    monkeypatch.setattr(crew.crew, "team", crew._Team())
    np.testing.assert_array_equal(passes(2), passes(1))
