"""The study file: one SQLite database, changed only in whole transactions.

Each transaction opens its own connection, so a campaign holds nothing between calls and can be
used from any thread or process. The journal is SQLite's default one, not a write-ahead log, so
that a study at rest is a single file that can be copied.
"""

import errno
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rankfill.core.errors import InputError
from rankfill.files.atomic import PathLike

APPLICATION_ID = int.from_bytes(b"RFIL")
SCHEMA_VERSION = 1
PATIENCE = 600  # Seconds to wait for another process, which may be planning a large batch.

_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE arrays (name TEXT PRIMARY KEY, npy BLOB NOT NULL);
CREATE TABLE measurements (
    number INTEGER PRIMARY KEY,
    row INTEGER NOT NULL,
    column INTEGER NOT NULL,
    flipped INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL,
    value REAL,
    repeats INTEGER NOT NULL DEFAULT 1,
    cost REAL NOT NULL DEFAULT 0,
    batch INTEGER,
    audit INTEGER NOT NULL DEFAULT 0,
    predicted REAL,
    baseline REAL,
    note TEXT NOT NULL DEFAULT '',
    CHECK ((state = 'measured') = (value IS NOT NULL))
);
CREATE INDEX by_cell ON measurements (row, column);
CREATE INDEX by_batch ON measurements (batch) WHERE batch IS NOT NULL;
CREATE TABLE history (
    step INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    event TEXT NOT NULL,
    number INTEGER REFERENCES measurements,
    value REAL,
    note TEXT NOT NULL DEFAULT '',
    source TEXT NOT NULL DEFAULT ''
);
CREATE INDEX by_measurement ON history (number);
CREATE TABLE told_lines (line TEXT PRIMARY KEY) WITHOUT ROWID
"""


def check_new(name: PathLike) -> None:
    """Refuse, before any work, a name that a new study cannot have."""
    if not (path := Path(name)).parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist; make it first")
    # A file beside a journal may be the remains of a killed attempt, which SQLite will empty.
    free = path.is_file() and (not path.stat().st_size or Path(f"{path}-journal").exists())
    if path.exists() and not free:
        raise _taken(path)


@contextmanager
def creating(path: Path) -> Iterator[sqlite3.Connection]:
    """The transaction that makes a new study. A file that holds anything is left alone."""
    check_new(path)
    with _transaction(path, "rwc", "BEGIN IMMEDIATE") as connection:
        if path.stat().st_size:  # Again, under the lock: two processes may race to this name.
            raise _taken(path)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        for statement in _SCHEMA.split(";"):  # executescript would commit first.
            connection.execute(statement)
        yield connection


@contextmanager
def opened(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """A transaction on an existing study: all of it is stored, or on any exception none."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such study; start one with `rankfill campaign new`")
    with _transaction(path, "rw", "BEGIN IMMEDIATE" if write else "BEGIN") as connection:
        (application,) = _waiting(connection, "PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if not path.stat().st_size:
            raise InputError(f"{path} is empty; start the study with `rankfill campaign new`")
        if application != APPLICATION_ID:
            raise _not_a_study(path)
        if version != SCHEMA_VERSION:
            raise InputError(
                f"{path} is a study of version {version}, and this rankfill reads version "
                f"{SCHEMA_VERSION}; upgrade rankfill"
            )
        yield connection


def is_database(path: Path) -> bool:
    """Whether an existing file is a study, or any other SQLite database."""
    with closing(
        sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
    ) as connection:
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.DatabaseError as error:
            return _code(error) == sqlite3.SQLITE_CORRUPT
    return True


@contextmanager
def _transaction(path: Path, mode: str, begin: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    try:
        # Closing without a commit rolls back.
        with closing(
            sqlite3.connect(address, timeout=0.2, isolation_level=None, uri=True)
        ) as connection:
            # EXTRA also syncs the folder, without which a power cut can undo a commit.
            _waiting(connection, "PRAGMA synchronous = EXTRA")
            _waiting(connection, begin)
            yield connection
            _waiting(connection, "COMMIT")
    except sqlite3.DatabaseError as error:
        if (explained := _explained(error, path)) is None:
            raise
        raise explained from error


def _waiting(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Run a statement that takes a lock, in short waits: SQLite's own wait ignores Ctrl-C."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _taken(path: Path) -> InputError:
    return InputError(f"{path} already exists; give the new study another name")


def _not_a_study(path: Path) -> InputError:
    return InputError(
        f"{path} is not a rankfill study; name the file that `rankfill campaign new` made, "
        "before any table or sheet"
    )


def _explained(error: sqlite3.DatabaseError, path: Path) -> Exception | None:
    match _code(error):
        case sqlite3.SQLITE_NOTADB:
            return _not_a_study(path)
        case sqlite3.SQLITE_CORRUPT:
            return InputError(f"{path} is damaged or cut short; restore it from a copy")
        case sqlite3.SQLITE_BUSY:
            number, cause = errno.EBUSY, "another process is holding the study; try again later"
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            number, cause = errno.ENOSPC, "the disk is full or failing; free space and try again"
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
            number, cause = errno.EACCES, "the study or its folder cannot be written to"
        case _:
            return None
    return OSError(number, f"nothing was stored: {cause}", str(path))
