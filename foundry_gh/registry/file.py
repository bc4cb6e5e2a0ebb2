"""The registry as a file: opening it, upgrading it, backing it up, and starting again when it is gone."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from foundry_gh.core.errors import Broken, no_room
from foundry_gh.core.event_log import Event
from foundry_gh.registry.locks import lock

FORMAT = 2
"""The number of steps in `migrations`, which the file's header holds so that one read tells if any is due."""
BUSY_SECONDS = 60


def connect(path: Path) -> sqlite3.Connection:
    if not _exists(path):
        # Neither making it nor migrating it is safe from two processes at once.
        with lock(path.with_suffix(".lock")):
            if not _exists(path):
                _start_again(path)
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS)
    if _format(connection) != FORMAT:
        with lock(path.with_suffix(".lock")):
            if (found := _format(connection)) > FORMAT:
                raise Broken(f"{path} was written by a newer Foundry. To open it: foundry update")
            if found < FORMAT:
                _copy(connection, path.with_suffix(f".format-{found}.db"))
                _migrate(connection)
    return connection


def back_up(connection: sqlite3.Connection, path: Path) -> None:
    with lock(path.with_suffix(".lock")):
        _copy(connection, _backup_of(path))


def verify(connection: sqlite3.Connection) -> None:
    if (fault := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(fault.splitlines()[-1])


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Explain what is wrong with the file, or with its disk, as one line. A wrong query keeps its traceback."""
    try:
        yield
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if type(error) in (sqlite3.DatabaseError, msgspec.DecodeError):
            raise Broken(
                f"{path} is damaged ({error}). Move that file away, and Foundry starts again from its last backup, "
                "if it has one. No branch, PR or worktree is touched."
            ) from None
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise no_room(path, str(error)) from None
        if code == sqlite3.SQLITE_BUSY:
            raise Broken(f"{path} has been locked for a minute. Close the program that holds it.") from None
        raise


def _exists(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _backup_of(path: Path) -> Path:
    return path.with_suffix(".backup.db")


def _migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database

    from foundry_gh.registry.migrations import migrations

    db = Database(connection, execute_plugins=False)
    db.enable_wal()
    migrations.apply(db)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _start_again(path: Path) -> None:
    # A process may still have the lost file's log open, and would share it with the new one.
    _remove(path)
    backup = _backup_of(path)
    with _replacing(path) as new:
        if _exists(backup):
            with explained(backup), closing(sqlite3.connect(backup)) as old:
                old.backup(new)
                verify(new)
            _tell_of_restoring(new, backup)
        else:
            _migrate(new)


def _tell_of_restoring(connection: sqlite3.Connection, backup: Path) -> None:
    text = (
        f"The registry was gone, so Foundry went back to its backup of {time.ctime(backup.stat().st_mtime)}. Give any "
        "later halt or steer again. `foundry scan` names the PRs opened since, and `foundry register` takes them up."
    )
    (number,) = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM events").fetchone()
    event = Event(id=number, at=time.time(), awake=0, kind="note", text=text, notice=True)
    with connection:
        connection.execute("INSERT INTO events (id, body) VALUES (?, ?)", (number, msgspec.json.encode(event).decode()))


def _copy(connection: sqlite3.Connection, path: Path) -> None:
    """A damaged registry never replaces a sound copy."""
    with _replacing(path) as new:
        connection.backup(new)
        verify(new)


@contextmanager
def _replacing(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a database that takes its place whole or not at all. Call this under the lock."""
    draft = path.with_suffix(".draft")
    _remove(draft)
    try:
        with closing(sqlite3.connect(draft)) as connection:
            yield connection
        draft.replace(path)
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    for ending in ("-wal", "-shm", "-journal", ""):
        Path(f"{path}{ending}").unlink(missing_ok=True)
