"""The registry's tables of JSON records: connections, transactions and queries."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from sqlite_utils import Database

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.gates import Gates
from foundry_gh.registry import file

T = TypeVar("T")


class Tables:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._threads = threading.local()
        self.revision()  # Opens it, so that a command on a bad file stops before it does anything else.

    @property
    def _db(self) -> Database:
        """The connection follows the path: a daemon that kept a file that was moved away would double every agent."""
        mine = self._threads
        if not hasattr(mine, "db") or not (mine.db.conn.in_transaction or mine.inode == self._inode()):
            mine.db, mine.inode = Database(file.connect(self.path), execute_plugins=False), self._inode()
        db: Database = mine.db
        return db

    def _inode(self) -> int | None:
        with suppress(FileNotFoundError):
            return self.path.stat().st_ino
        return None

    def back_up(self) -> None:
        with file.explained(self.path):
            file.back_up(self._db.conn, self.path)

    def verify(self) -> None:
        with file.explained(self.path):
            file.verify(self._db.conn)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The transaction is immediate: a deferred one that reads, then writes, fails if another got in between."""
        with file.explained(self.path):
            db = self._db
        if db.conn.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        finally:
            db.rollback()

    def rows(self, sql: str, *values: object) -> list[Any]:
        with file.explained(self.path):
            return self._db.execute(sql, values).fetchall()

    def select(self, kind: type[T], table: str, where: str, *values: object) -> list[T]:
        with file.explained(self.path):
            rows = self._db.execute(f"SELECT body FROM {table} WHERE {where}", values)
            return [msgspec.json.decode(body, type=kind, dec_hook=_decode) for (body,) in rows.fetchall()]

    def one(self, kind: type[T], table: str, key: str | int) -> T:
        if not (found := self.select(kind, table, "id = ?", key)):
            raise FoundryError(f"{self.path} was replaced, and no longer has {kind.__name__.lower()} {key}.")
        return found[0]

    def value(self, sql: str, *values: object) -> Any:
        return self.rows(sql, *values)[0][0]

    def put(self, table: str, key: str | int, record: object) -> None:
        with self.transaction():
            self.rows(
                f"INSERT INTO {table} (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                key,
                msgspec.json.encode(record, enc_hook=_encode).decode(),
            )

    def last_id(self, table: str) -> int:
        return int(self.value(f"SELECT coalesce(max(id), 0) FROM {table}"))

    def revision(self) -> int:
        """A number that differs from this thread's last answer if another thread or process has written since."""
        return int(self.value("PRAGMA data_version"))


def _encode(value: object) -> str:
    if not isinstance(value, Gates):
        raise NotImplementedError(type(value))
    return str(value)


def _decode(kind: type[Gates], text: str) -> Gates:
    return kind.parse(text)
