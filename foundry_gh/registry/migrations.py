"""The registry's format.

Steps are recorded by name, so a released one is never renamed or changed. A new one raises `file.FORMAT` by one.
"""

import time

from sqlite_utils import Database, Migrations

from foundry_gh.registry.rehash import rehash

migrations = Migrations("foundry")


# Each record is one JSON value, so a new field with a default needs no step here.
# The generated columns are what queries filter on.
@migrations()
def create_the_four_records(db: Database) -> None:
    def column(name: str, path: str = "") -> str:
        return f"{name} AS (json_extract(body, '$.{path or name}')) STORED"

    for statement in (
        f"""CREATE TABLE tasks (id TEXT PRIMARY KEY, body TEXT NOT NULL, {column("repo_id")}, {column("issue_id")},
            {column("pr")}, {column("base")}, {column("state")}, {column("in_line")}, {column("reported")},
            {column("archived")}, {column("plan")})""",
        "CREATE INDEX tasks_of_a_plan ON tasks (plan) WHERE plan != ''",
        "CREATE UNIQUE INDEX one_task_for_an_issue ON tasks (issue_id) WHERE issue_id != ''",
        "CREATE UNIQUE INDEX one_task_for_a_pr ON tasks (repo_id, pr) WHERE pr IS NOT NULL",
        "CREATE INDEX unarchived_tasks ON tasks (archived, repo_id, state, pr, base, in_line)",
        f"""CREATE TABLE runs (id INTEGER PRIMARY KEY, body TEXT NOT NULL, {column("task")}, {column("ended_at")},
            {column("purpose", "order.purpose")}, {column("usd", "usage.usd")})""",
        "CREATE INDEX runs_of_a_task ON runs (task)",
        "CREATE INDEX runs_by_end ON runs (ended_at)",
        "CREATE UNIQUE INDEX one_live_writer ON runs (task) WHERE ended_at IS NULL AND purpose IN ('build', 'fix')",
        f"CREATE TABLE messages (id INTEGER PRIMARY KEY, body TEXT NOT NULL, {column('task')})",
        "CREATE INDEX messages_of_a_task ON messages (task)",
        f"CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT NOT NULL, {column('task')}, {column('key')})",
        "CREATE INDEX events_of_a_task ON events (task)",
        "CREATE UNIQUE INDEX one_event_for_a_key ON events (task, key) WHERE key IS NOT NULL",
        "CREATE TABLE memory (id TEXT PRIMARY KEY, body TEXT NOT NULL)",
    ):
        db.execute(statement)


@migrations()
def make_digests_canonical(db: Database) -> None:
    rehash(db)
    db.execute("CREATE INDEX waiting_tasks ON tasks (archived) WHERE json_extract(body, '$.waits_for_person')")
    _create_the_archives_summaries(db)
    # The entries of a race write side by side, each in its own worktree.
    db.execute("DROP INDEX one_live_writer")
    db.execute(
        """CREATE UNIQUE INDEX one_live_writer ON runs (task, coalesce(json_extract(body, '$.order.entry'), ''))
        WHERE ended_at IS NULL AND purpose IN ('build', 'fix')"""
    )
    # Format 1 did not keep a workflow's triggers, so the next pass reads each repo again.
    db.execute("UPDATE memory SET body = json_set(body, '$.fingerprint', '') WHERE id LIKE 'repo:%'")
    # Format 1 ignored most comments, and those must not start anything now.
    db.execute("UPDATE tasks SET body = json_set(body, '$.listens_from', ?)", [time.time()])
    _add_notes(db)


def _add_notes(db: Database) -> None:
    """Format 1 kept a plan's decisions only in the results of its runs."""
    repo_id = "repo_id AS (json_extract(body, '$.repo_id')) STORED"
    db.execute(f"CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT NOT NULL, {repo_id})")
    db.execute("CREATE INDEX notes_of_a_repo ON notes (repo_id)")
    db.execute(
        """
        INSERT INTO notes (id, body)
        SELECT number, json_object(
            'id', number, 'repo_id', repo_id, 'kind', 'decision', 'text', text, 'state', 'proposed', 'author', agent,
            'by_agent', json('true'), 'created_at', ended_at, 'task', task, 'run', run
        ) FROM (
            SELECT row_number() OVER (ORDER BY runs.id, said.key) AS number, repo_id, task, runs.id AS run, ended_at,
                substr(said.value, 1, 1500) AS text, json_extract(runs.body, '$.order.choice.agent') AS agent
            FROM runs JOIN tasks ON tasks.id = task, json_each(runs.body, '$.result.decisions') AS said
            WHERE plan != ''
        )
        """
    )


def _create_the_archives_summaries(db: Database) -> None:
    """Both tables are derived, so the triggers drop a task's rows when the task or one of its runs changes."""
    forget = "BEGIN DELETE FROM listings WHERE task = new.{0}; DELETE FROM tallies WHERE task = new.{0}; END"
    for statement in (
        "CREATE TABLE listings (task TEXT PRIMARY KEY, state, repo, agent, ended_at, words)",
        "CREATE INDEX listings_by_end ON listings (ended_at)",
        """CREATE TABLE tallies (task, repo, agent, day, tasks, ended, merged, answered, fix_cycles, ended_fix_cycles,
            races, wins, runs, tokens, priced_runs, runs_of_unknown_cost, usd, notional_usd, seconds_to_merge,
            PRIMARY KEY (repo, agent, task, day)) WITHOUT ROWID""",
        "CREATE INDEX tallies_of_a_task ON tallies (task)",
        "CREATE INDEX tallies_by_day ON tallies (day)",
        f"CREATE TRIGGER task_changed AFTER UPDATE ON tasks WHEN old.archived {forget.format('id')}",
        f"CREATE TRIGGER run_added AFTER INSERT ON runs {forget.format('task')}",
        f"CREATE TRIGGER run_changed AFTER UPDATE ON runs {forget.format('task')}",
    ):
        db.execute(statement)
