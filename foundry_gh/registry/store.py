"""Reading and writing the records."""

from typing import Any

from msgspec.structs import replace

from foundry_gh.core.event_log import Event, EventLog, Payload
from foundry_gh.core.notes import RepoNote
from foundry_gh.core.run import Message, Run
from foundry_gh.core.task import Task
from foundry_gh.registry.kv import KeyValues
from foundry_gh.registry.tables import Tables

_OPEN = "archived = 0 AND state NOT IN ('merged', 'closed')"
_WAITING = "archived = 0 AND json_extract(body, '$.waits_for_person')"


class Registry(Tables):
    @property
    def kv(self) -> KeyValues:
        return KeyValues(self)

    def task(self, task_id: str) -> Task:
        return self.one(Task, "tasks", task_id)

    def tasks(self, *, archived_too: bool = False) -> list[Task]:
        return self.select(Task, "tasks", f"{'1' if archived_too else 'archived = 0'} ORDER BY rowid")

    def tasks_to_reconcile(self) -> list[Task]:
        unfinished = "state NOT IN ('merged', 'closed') OR NOT reported"
        answered = "state = 'closed' AND json_extract(body, '$.awaits_reply')"
        retrying = "state = 'closed' AND json_extract(body, '$.refusal') IS NOT NULL"
        running = "id IN (SELECT task FROM runs WHERE ended_at IS NULL)"
        may_reopen = "state = 'closed' AND json_extract(body, '$.may_reopen')"
        where = f"archived = 0 AND ({unfinished} OR {answered} OR {retrying} OR {running}) OR {may_reopen}"
        return self.select(Task, "tasks", f"{where} ORDER BY rowid")

    def tasks_open_since(self, moment: float) -> list[Task]:
        """The tasks that are open or wait for a person, or have ended since then."""
        where = f"({_OPEN}) OR ({_WAITING}) OR json_extract(body, '$.ended_at') > ? ORDER BY rowid"
        return self.select(Task, "tasks", where, moment)

    def task_ids_by_latest_change(self) -> list[tuple[str, str]]:
        """The state and id of each unarchived task, without the cost of reading it."""
        last_event = "(SELECT max(id) FROM events WHERE task = tasks.id)"
        return self.rows(f"SELECT state, id FROM tasks WHERE archived = 0 ORDER BY {last_event} DESC, rowid DESC")

    def tasks_waiting_for_a_person(self) -> list[Task]:
        return self.select(Task, "tasks", _WAITING)

    def has_tasks(self) -> bool:
        return bool(self.value("SELECT EXISTS (SELECT 1 FROM tasks)"))

    def newest_task_of_each_repo(self) -> list[Task]:
        return self.select(Task, "tasks", "rowid IN (SELECT max(rowid) FROM tasks WHERE archived = 0 GROUP BY repo_id)")

    def tasks_of_plans(self) -> list[Task]:
        return self.select(Task, "tasks", "plan != '' ORDER BY rowid")

    def find_task(self, task_id: str) -> Task | None:
        return next(iter(self.select(Task, "tasks", "id = ?", task_id)), None)

    def task_for_issue(self, issue_id: str) -> Task | None:
        return next(iter(self.select(Task, "tasks", "issue_id = ? AND issue_id != ''", issue_id)), None)

    def task_for_pr(self, repo_id: str, number: int) -> Task | None:
        return next(iter(self.select(Task, "tasks", "repo_id = ? AND pr = ?", repo_id, number)), None)

    def tasks_of_plan(self, plan: str) -> list[Task]:
        return self.select(Task, "tasks", "plan = ? AND plan != '' ORDER BY rowid", plan)

    def spent_by_plan(self, plan: str, awake: float) -> tuple[float, float]:
        """The dollars and the seconds that the plan's runs have used."""
        sql = """
            SELECT total(usd), total(coalesce(
                json_extract(runs.body, '$.away.seconds'),
                coalesce(json_extract(runs.body, '$.ended_awake'), ?) - json_extract(runs.body, '$.started_awake')
            ))
            FROM tasks JOIN runs ON task = tasks.id WHERE plan = ? AND plan != ''
        """
        usd, spent = self.rows(sql, awake, plan)[0]
        return usd, spent

    def add_task(self, task: Task) -> None:
        self.put("tasks", task.id, task)

    def update_task(self, task_id: str, **changes: Any) -> Task:
        with self.transaction():
            task = self.task(task_id)
            task = replace(task, version=task.version + 1, **changes)
            self.put("tasks", task_id, task)
        return task

    def open_prs_beside(self, task: Task) -> int:
        """Count the repo's other tasks that hold a place under MAX_OPEN_PRS. One that has built keeps its own."""
        built = """EXISTS (
            SELECT 1 FROM runs WHERE task = tasks.id AND json_extract(runs.body, '$.result.outcome') = 'done'
            AND json_extract(runs.body, '$.result.commit') != ''
        )"""
        if self.value(f"SELECT {built} FROM tasks WHERE id = ?", task.id):
            return 0
        building = f"state = 'running' OR pr IS NOT NULL OR {built}"
        sql = f"SELECT count(*) FROM tasks WHERE {_OPEN} AND repo_id = ? AND ({building}) AND id != ?"
        return int(self.value(sql, task.repo_id, task.id))

    def next_in_line_beside(self, task: Task) -> int | None:
        sql = f"SELECT min(pr) FROM tasks WHERE {_OPEN} AND repo_id = ? AND base = ? AND in_line AND pr != ?"
        number: int | None = self.value(sql, task.repo_id, task.base, task.pr)
        return number

    def run(self, run_id: int) -> Run:
        return self.one(Run, "runs", run_id)

    def runs(self, task_id: str) -> list[Run]:
        return self.select(Run, "runs", "task = ? ORDER BY id", task_id)

    def live_runs(self) -> list[Run]:
        return self.select(Run, "runs", "ended_at IS NULL")

    def live_runs_of(self, task_id: str) -> list[Run]:
        return [run for run in self.runs(task_id) if run.live]

    def runs_ended_since(self, moment: float) -> list[Run]:
        return self.select(Run, "runs", "ended_at > ?", moment)

    def archived_runs_ended_before(self, moment: float) -> list[int]:
        sql = "SELECT runs.id FROM runs JOIN tasks ON tasks.id = task WHERE archived AND ended_at < ?"
        return [run_id for (run_id,) in self.rows(sql, moment)]

    def add_run(self, run: Run) -> None:
        self.put("runs", run.id, run)

    def update_run(self, run_id: int, **changes: Any) -> Run:
        with self.transaction():
            run = replace(self.run(run_id), **changes)
            self.put("runs", run_id, run)
        return run

    def notional_usd_since(self, moment: float) -> float:
        notional = "json_extract(body, '$.usage.notional')"
        sql = f"SELECT total(usd) FROM runs WHERE (ended_at > ? OR ended_at IS NULL) AND {notional}"
        return float(self.value(sql, moment))

    def usd_since(self, moment: float) -> float:
        return float(self.value("SELECT total(usd) FROM runs WHERE ended_at > ? OR ended_at IS NULL", moment))

    def ran_unpriced_since(self, moment: float) -> bool:
        return bool(self.value("SELECT count(*) - count(usd) FROM runs WHERE ended_at > ?", moment))

    def messages(self, task_id: str) -> list[Message]:
        return self.select(Message, "messages", "task = ? ORDER BY id", task_id)

    def put_message(self, message: Message) -> None:
        """A message whose id is 0 is a new one."""
        with self.transaction():
            message = replace(message, id=message.id or self.last_id("messages") + 1)
            self.put("messages", message.id, message)

    def notes(self, repo_id: str) -> list[RepoNote]:
        return self.select(RepoNote, "notes", "repo_id = ? ORDER BY id", repo_id)

    def find_note(self, note_id: int) -> RepoNote | None:
        # As text, since SQLite takes no integer past 64 bits.
        return next(iter(self.select(RepoNote, "notes", "id = ?", str(note_id))), None)

    def repos_with_notes(self) -> list[str]:
        return [repo_id for (repo_id,) in self.rows("SELECT DISTINCT repo_id FROM notes")]

    def put_note(self, note: RepoNote) -> RepoNote:
        """A note whose id is 0 is a new one."""
        with self.transaction():
            note = replace(note, id=note.id or self.last_id("notes") + 1)
            self.put("notes", note.id, note)
        return note

    def add_event(self, event: Event) -> bool:
        """Add the event and return True, unless its task already has one with that key."""
        with self.transaction():
            if event.key and self._has_key(event.task, event.key):
                return False
            event = replace(event, id=self.last_id("events") + 1)
            self.put("events", event.id, event)
        return True

    def has_event(self, task_id: str, payload: Payload) -> bool:
        return self._has_key(task_id, payload.key)

    def _has_key(self, task_id: str, key: str) -> bool:
        return bool(self.value("SELECT count(*) FROM events WHERE task = ? AND key = ?", task_id, key))

    def event_log(self, task_id: str) -> EventLog:
        return EventLog(self.select(Event, "events", "task = ? AND key IS NOT NULL ORDER BY id", task_id))

    def events(self, task_id: str | None, *, after: int, most: int) -> list[Event]:
        if task_id is None:
            return self.select(Event, "events", "id > ? ORDER BY id LIMIT ?", after, most)
        return self.select(Event, "events", "task = ? AND id > ? ORDER BY id LIMIT ?", task_id, after, most)

    def latest_events(self, task_id: str, most: int) -> list[Event]:
        return self.select(Event, "events", "task = ? ORDER BY id DESC LIMIT ?", task_id, most)
