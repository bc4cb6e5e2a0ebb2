"""Reading and writing the records."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import Message, Run
from foundry_gh.core.task import Event, Task
from foundry_gh.registry import file

T = TypeVar("T")
_OPEN = "archived = 0 AND state NOT IN ('merged', 'closed')"


class Registry:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._threads = threading.local()
        self.revision()  # Opens it, so that a command on a bad file stops before it does anything else.

    @property
    def _db(self) -> Database:
        """Follows the path: a daemon that went on with a file that was moved away would double every agent."""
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
        """Immediate, because a deferred one that reads and then writes fails at once if another got in between."""
        with file.explained(self.path):
            db = self._db
        if db.conn.in_transaction:
            yield
            return
        self._rows("BEGIN IMMEDIATE")
        try:
            yield
            self._rows("COMMIT")
        finally:
            db.rollback()

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with file.explained(self.path):
            return self._db.execute(sql, values).fetchall()

    def _select(self, kind: type[T], table: str, where: str, *values: object) -> list[T]:
        with file.explained(self.path):
            rows = self._db.execute(f"SELECT body FROM {table} WHERE {where}", values)
            return [msgspec.json.decode(body, type=kind) for (body,) in rows.fetchall()]

    def _one(self, kind: type[T], table: str, key: str | int) -> T:
        if not (found := self._select(kind, table, "id = ?", key)):
            raise FoundryError(f"{self.path} was replaced, and no longer has {kind.__name__.lower()} {key}.")
        return found[0]

    def _value(self, sql: str, *values: object) -> Any:
        return self._rows(sql, *values)[0][0]

    def _put(self, table: str, key: str | int, record: object) -> None:
        with self.transaction():
            self._rows(
                f"INSERT INTO {table} (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                key,
                msgspec.json.encode(record).decode(),
            )

    def last_id(self, table: str) -> int:
        return int(self._value(f"SELECT coalesce(max(id), 0) FROM {table}"))

    def revision(self) -> int:
        """Differs from this thread's last answer if another thread or process has written since."""
        return int(self._value("PRAGMA data_version"))

    def task(self, task_id: str) -> Task:
        return self._one(Task, "tasks", task_id)

    def tasks(self, *, archived_too: bool = False) -> list[Task]:
        return self._select(Task, "tasks", f"{'1' if archived_too else 'archived = 0'} ORDER BY rowid")

    def tasks_to_reconcile(self) -> list[Task]:
        unfinished = "state NOT IN ('merged', 'closed') OR NOT reported"
        running = "id IN (SELECT task FROM runs WHERE ended_at IS NULL)"
        return self._select(Task, "tasks", f"archived = 0 AND ({unfinished} OR {running}) ORDER BY rowid")

    def task_ids_by_state(self) -> dict[str, list[str]]:
        """Of the unarchived tasks, newest first, without the cost of reading each."""
        ids: dict[str, list[str]] = {}
        for state, task_id in self._rows("SELECT state, id FROM tasks WHERE archived = 0 ORDER BY rowid DESC"):
            ids.setdefault(state, []).append(task_id)
        return ids

    def newest_task_of_each_repo(self) -> list[Task]:
        return self._select(
            Task, "tasks", "rowid IN (SELECT max(rowid) FROM tasks WHERE archived = 0 GROUP BY repo_id)"
        )

    def tasks_of_plans(self) -> list[Task]:
        return self._select(Task, "tasks", "plan != '' ORDER BY rowid")

    def find_task(self, task_id: str) -> Task | None:
        return next(iter(self._select(Task, "tasks", "id = ?", task_id)), None)

    def task_for_issue(self, issue_id: str) -> Task | None:
        return next(iter(self._select(Task, "tasks", "issue_id = ? AND issue_id != ''", issue_id)), None)

    def task_for_pr(self, repo_id: str, number: int) -> Task | None:
        return next(iter(self._select(Task, "tasks", "repo_id = ? AND pr = ?", repo_id, number)), None)

    def tasks_of_plan(self, plan: str) -> list[Task]:
        return self._select(Task, "tasks", "plan = ? AND plan != '' ORDER BY rowid", plan)

    def spent_by_plan(self, plan: str, awake: float) -> tuple[float, float]:
        """Dollars and seconds."""
        sql = """
            SELECT total(usd), total(coalesce(
                json_extract(runs.body, '$.away.seconds'),
                coalesce(json_extract(runs.body, '$.ended_awake'), ?) - json_extract(runs.body, '$.started_awake')
            ))
            FROM tasks JOIN runs ON task = tasks.id WHERE plan = ? AND plan != ''
        """
        usd, spent = self._rows(sql, awake, plan)[0]
        return usd, spent

    def add_task(self, task: Task) -> None:
        self._put("tasks", task.id, task)

    def update_task(self, task_id: str, **changes: Any) -> Task:
        with self.transaction():
            task = self.task(task_id)
            task = replace(task, version=task.version + 1, **changes)
            self._put("tasks", task_id, task)
        return task

    def open_prs_beside(self, task: Task) -> int:
        building = "state = 'running' OR pr IS NOT NULL"
        sql = f"SELECT count(*) FROM tasks WHERE {_OPEN} AND repo_id = ? AND ({building}) AND id != ?"
        return int(self._value(sql, task.repo_id, task.id))

    def next_in_line_beside(self, task: Task) -> int | None:
        sql = f"SELECT min(pr) FROM tasks WHERE {_OPEN} AND repo_id = ? AND base = ? AND in_line AND pr != ?"
        number: int | None = self._value(sql, task.repo_id, task.base, task.pr)
        return number

    def run(self, run_id: int) -> Run:
        return self._one(Run, "runs", run_id)

    def runs(self, task_id: str) -> list[Run]:
        return self._select(Run, "runs", "task = ? ORDER BY id", task_id)

    def live_runs(self) -> list[Run]:
        return self._select(Run, "runs", "ended_at IS NULL")

    def live_runs_of(self, task_id: str) -> list[Run]:
        return [run for run in self.runs(task_id) if run.live]

    def archived_runs_ended_before(self, moment: float) -> list[int]:
        sql = "SELECT runs.id FROM runs JOIN tasks ON tasks.id = task WHERE archived AND ended_at < ?"
        return [run_id for (run_id,) in self._rows(sql, moment)]

    def add_run(self, run: Run) -> None:
        self._put("runs", run.id, run)

    def update_run(self, run_id: int, **changes: Any) -> Run:
        with self.transaction():
            run = replace(self.run(run_id), **changes)
            self._put("runs", run_id, run)
        return run

    def usd_since(self, moment: float) -> float:
        return float(self._value("SELECT total(usd) FROM runs WHERE ended_at > ? OR ended_at IS NULL", moment))

    def messages(self, task_id: str) -> list[Message]:
        return self._select(Message, "messages", "task = ? ORDER BY id", task_id)

    def put_message(self, message: Message) -> None:
        """A message whose id is 0 is a new one."""
        with self.transaction():
            message = replace(message, id=message.id or self.last_id("messages") + 1)
            self._put("messages", message.id, message)

    def add_event(self, event: Event) -> bool:
        """False, and nothing is written, if its task already has an event with that key."""
        with self.transaction():
            if event.key and self.has_mark(event.task, event.key):
                return False
            event = replace(event, id=self.last_id("events") + 1)
            self._put("events", event.id, event)
        return True

    def has_mark(self, task_id: str, key: str) -> bool:
        return bool(self._value("SELECT count(*) FROM events WHERE task = ? AND key = ?", task_id, key))

    def marks(self, task_id: str) -> dict[str, Event]:
        events = self._select(Event, "events", "task = ? AND key IS NOT NULL ORDER BY id", task_id)
        return {event.key: event for event in events if event.key}

    def events(self, task_id: str | None, *, after: int, most: int) -> list[Event]:
        if task_id is None:
            return self._select(Event, "events", "id > ? ORDER BY id LIMIT ?", after, most)
        return self._select(Event, "events", "task = ? AND id > ? ORDER BY id LIMIT ?", task_id, after, most)

    def latest_events(self, task_id: str, most: int) -> list[Event]:
        return self._select(Event, "events", "task = ? ORDER BY id DESC LIMIT ?", task_id, most)

    def recall(self, key: str, kind: type[T]) -> T | None:
        """Memory holds what is not history, such as snapshots of GitHub, plans, rests, outboxes and the clock."""
        return next(iter(self._select(kind, "memory", "id = ?", key)), None)

    def remember(self, key: str, value: object) -> None:
        self._put("memory", key, value)

    def forget(self, key: str) -> None:
        with self.transaction():
            self._rows("DELETE FROM memory WHERE id = ?", key)
