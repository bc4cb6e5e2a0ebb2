"""Putting ended tasks away without losing anything."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from foundry_gh.core import race
from foundry_gh.core.errors import FoundryError, Refused, Unreachable, disk_errors
from foundry_gh.core.retention import UNPUSHED_DAYS
from foundry_gh.core.scheduling import DAY
from foundry_gh.core.task import Origin, State, Task
from foundry_gh.core.text import counted
from foundry_gh.engine.act import advance
from foundry_gh.engine.actions.github import show_status
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.reports.archive import summarized_archive

REPLY_DAYS = 14
BRANCH_DAYS = 3
REOPEN_DAYS = 30


class Cleanup:
    def __init__(self, engine: Engine, *, dry_run: bool) -> None:
        self.engine, self.dry_run = engine, dry_run
        self.steps: list[str] = []
        self.problems: list[FoundryError] = []

    def run(self, only: Task | None) -> "Cleanup":
        if only and only.state.open:
            raise Refused(f"{only.id} {only.shown_state.phrase}. Merge it first, or end it: foundry close {only.id}")
        if not only:
            self._prune_logs()  # Before the rest, which on a full disk needs the room.
        for task in [only] if only else self.engine.registry.tasks():
            if not task.state.open and (only or not (task.needs_you or self._may_get_a_reply(task))):
                with self._isolate_errors(), self.engine.lock(task.id):
                    self._archive(task.id)
        if not only:
            self._stop_watching_closed_prs()
            self._prune_clones()
        if not (only or self.dry_run):
            with self._isolate_errors():
                summarized_archive(self.engine)
                self.engine.registry.back_up()
        return self

    def _may_get_a_reply(self, task: Task) -> bool:
        """Archiving an answered task would delete its session, and end the watch on its issue."""
        if not task.answered or self.engine.clock.now() - (task.ended_at or 0) > REPLY_DAYS * DAY:
            return False
        issue = self.engine.snapshot(task.id).issue
        return not issue or issue.open

    @contextmanager
    def _isolate_errors(self) -> Iterator[None]:
        try:
            with disk_errors():
                yield
        except FoundryError as error:
            self.problems.append(error)

    def _archive(self, task_id: str) -> None:
        engine, case = self.engine, load_case(self.engine, task_id)
        task = case.task
        if task.state.open or task.archived or case.history.live:
            return
        ours = task.state is State.MERGED and task.origin is not Origin.PR
        if self.dry_run:
            self.steps.append(f"Would archive {task_id} and remove its worktree{' and merged branch' if ours else ''}.")
            return
        from foundry_gh.workspace.clone import Moved
        from foundry_gh.workspace.files import delete
        from foundry_gh.workspace.worktree import Worktree

        advance(engine, task_id)  # A task that was closed with no network may still have an open PR.
        show_status(engine, task_id)
        clone = engine.clone_of(task)
        entries = race.latest_work(case.history.entries).values()
        folders = {task_id, *(run.request.folder(task_id) for run in case.history.entries)}
        for folder in folders:
            Worktree(clone, engine.settings.worktree_dir(folder), case.policy).remove()
        refs = [f"refs/foundry/runs/{run.id}" for run in (case.unpublished, *entries) if run]
        refs += [f"refs/foundry/kept/{folder.replace('.', '-')}-{'[0-9a-f]' * 12}" for folder in folders]
        refs = clone.git("for-each-ref", "--format=%(refname)", *refs).split()
        remarks = [f"Unpushed work is kept as {ref} in {clone.path} for {UNPUSHED_DAYS} days." for ref in refs]
        try:
            if ours and clone.fetch(task.branch).get(task.branch):
                clone.delete_branch(task.branch, task.head)
        except Moved:
            remarks.append(f"{task.branch} stays: it has moved since the merge.")
        except FoundryError as error:
            # Git cannot tell a deleted repo from an outage, so an outage is waited out for only so long.
            if isinstance(error, Unreachable) and engine.clock.now() - (task.ended_at or 0) < BRANCH_DAYS * DAY:
                raise
            remarks.append(f"{task.branch} stays: {error}")
        for folder in folders:
            shutil.rmtree(engine.settings.agent_state_dir(folder), ignore_errors=True)
            delete(engine.settings.task_home(folder))
            delete(engine.settings.reviews_dir(folder))
        text = " ".join([f"Archived {task_id}.", *remarks])
        with engine.registry.transaction():
            engine.registry.update_task(task_id, archived=True)
            engine.log(task_id, "archived", text)
        self.steps.append(text)

    def _stop_watching_closed_prs(self) -> None:
        registry, before = self.engine.registry, self.engine.clock.now() - REOPEN_DAYS * DAY
        for task in registry.tasks_to_reconcile():
            if task.may_reopen and (task.ended_at or 0) < before and not self.dry_run:
                registry.update_task(task.id, may_reopen=False)

    def _prune_clones(self) -> None:
        from foundry_gh.operations.pruning import prune

        repos = defaultdict(list)
        for task in self.engine.registry.tasks(archived_too=True):
            repos[task.repo_id].append(task)
        for tasks in repos.values():
            with self._isolate_errors():
                if count := prune(self.engine, tasks, dry_run=self.dry_run):
                    verb = "Would remove" if self.dry_run else "Removed"
                    self.steps.append(f"{verb} {counted(count, 'old commit')} from the clone of {tasks[-1].repo}.")

    def _prune_logs(self) -> None:
        engine, registry = self.engine, self.engine.registry
        before = engine.clock.now() - engine.settings.keep_logs_days * DAY
        folders = [engine.settings.run_dir(run_id) for run_id in registry.archived_runs_ended_before(before)]
        folders = [folder for folder in folders if any(folder.glob("*"))]
        if not folders:
            return
        if not self.dry_run:
            newest = engine.settings.run_dir(registry.last_id("runs"))
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
            if newest in folders:
                # Its name tells a registry that starts again which run ids are spent.
                newest.mkdir(exist_ok=True)
        self.steps.append(
            f"{'Would remove' if self.dry_run else 'Removed'} the logs of {counted(len(folders), 'run')}."
        )
