import gzip
import io
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from rankfill.cli import console
from rankfill.cli.app import COMMANDS, run
from rankfill.core.settings import Progress

PROGRAM = [sys.executable, "-m", "rankfill"]
TABLE = "n,p,q\nx,2,3\ny,3,\n"
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and resource limits")


def python(script, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_help_loads_no_heavy_library():
    printed = python(
        "import sys; from rankfill.cli.app import COMMANDS, run\n"
        "assert not any(run([*x, '--help']) for x in [[], *zip(COMMANDS)])\n"
        "print({'numpy', 'numba', 'polars', 'rich'} & set(sys.modules), file=sys.stderr)"
    )
    assert printed.stderr == "set()\n"
    assert all(f"Usage: rankfill {name}" in printed.stdout for name in COMMANDS)


@pytest.mark.parametrize("words", [["compleat"], ["complete"], ["complete", "t", "--rank", "x"]])
def test_wrong_usage_has_status_2(capsys, words):
    assert run(words) == 2
    assert "Usage" in capsys.readouterr().err


def test_a_label_cannot_command_the_terminal(capsys):
    console.say("a\x1b[2Jb")
    assert capsys.readouterr().err == "a\\x1b[2Jb\n"


@pytest.mark.parametrize("terminal", [True, False])
def test_the_bar_is_drawn_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(console, "_PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    with console.progress_bar() as progress:
        progress(Progress("starting", 1))
        progress(Progress("[sweeping]", 3, 10, 0.5))
    assert ("[sweeping]" in screen.getvalue()) == terminal


def test_compiling_is_announced_once(capsys):
    import numba

    with console.announcing_compilation(silent=False):
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1


@posix
def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    reader, writer = os.pipe()
    os.close(reader)
    words = [*PROGRAM, "complete", tmp_path / "t.csv", "--method", "least-squares", "--json"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@posix
def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with (
        subprocess.Popen(
            [*PROGRAM, "complete", pipe],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child,
        pipe.open("w") as writer,
    ):
        print("0" * 200_000, file=writer, flush=True)  # This returns once the command is reading.
        while Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")[2][0] != "S":
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=60)[1], child.returncode) == (b"", 130)


@posix
def test_a_full_disk_gives_one_message_and_keeps_the_old_file(tmp_path):
    np.save(tmp_path / "t.npy", np.outer(*np.random.default_rng(0).random((2, 90))))
    outputs = [tmp_path / f"old{suffix}" for suffix in (".csv", ".npy", ".parquet", ".xlsx")]
    for path in outputs:
        path.write_text("old")
    said = python(
        "import resource, sys; from rankfill.cli.app import run\n"
        "words = ['complete', sys.argv[1], '--method', 'least-squares', '--rank', '1', '--json']\n"
        "assert run([*words, '-o', '/dev/null']) == 0\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "assert all(run([*words, '-o', name]) == 2 for name in sys.argv[2:])",
        tmp_path / "t.npy",
        *outputs,
    ).stderr.splitlines()
    assert [line.partition(" cannot be written")[0] for line in said] == [
        f"Error: {path}" for path in outputs
    ]
    assert [path.read_text() for path in sorted(tmp_path.iterdir())[:-1]] == ["old"] * 4


def absurd_files(folder):
    banner = "%%MatrixMarket matrix {} real general\n"
    (folder / "side.mtx").write_text(banner.format("coordinate") + f"{10**15} 9 1\n1 1 1\n")
    (folder / "bare.mtx").write_text(banner.format("coordinate") + f"{10**8} {10**8} 1\n1 1 1\n")
    (folder / "count.mtx").write_text(banner.format("coordinate") + f"9 9 {2 * 10**9}\n1 1 1\n")
    (folder / "array.mtx").write_text(banner.format("array") + "40000 40000\n1\n")
    with (folder / "shape.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    (folder / "ragged.csv").write_text("," * 100_000 + "1\n" + "1,2\n" * 100_000)
    (folder / "padded.csv").write_text("," * 10_000 + "1\n" + "1,2\n" * 10_000)
    (folder / "swells.csv.gz").write_bytes(gzip.compress(b"0" * 10**7) * 300)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = 1
    book.save(folder / "corner.xlsx")
    with zipfile.ZipFile(folder / "claims.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.getinfo("[Content_Types].xml").file_size = 1 << 40
    return sorted(folder.iterdir())


@posix
def test_absurd_files_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    files = absurd_files(tmp_path)
    said = python(
        "import os, resource, sys\n"
        "os.environ.update(POLARS_MAX_THREADS='1', OPENBLAS_NUM_THREADS='1')\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (60, 60))\n"
        "from rankfill.cli.app import run\n"
        "assert all(run(['complete', name, '--json']) == 2 for name in sys.argv[1:])",
        *files,
    ).stderr.splitlines()
    assert [line.split(": ")[1] for line in said] == list(map(str, files))
