"""Faults that last for hours, and backlogs. They bring three promises of their own.

A fault that lasts is told within a bounded time. Retries and writes are bounded. From every state, `close` ends a task.
"""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

from foundry_gh.core.errors import Unreachable
from foundry_gh.core.run import Outcome
from foundry_gh.github.client import BadToken, Outage, Rejected
from foundry_gh.github.reads import BARRED, GONE
from foundry_gh.operations import control
from tests.simulation import steps
from tests.simulation.github import NAME
from tests.simulation.steps import pick, step

PAUSES = (*[15] * 8, *[600] * 4, 3600)
"""The seconds between passes while a fault lasts. The quick ones show an action that is tried at every pass."""
MOST_TRIES = 7
BACKLOG = 6


@contextmanager
def _alone(h):
    """No passing mishap joins a lasting fault, so that its bounds are exact. Yields what has been told since."""
    h.luck.due, h.luck.limited_until = {}, 0
    h.look()
    start = h.registry.last_id("events")
    yield lambda: [event for event in h.registry.events(None, after=start, most=100_000) if event.notice]


def _unreadable(h, n):
    """A patch that keeps Foundry from the repo, and the words in which that must be told."""
    if n % 4 < 2:
        error = pick((BadToken("The token is revoked."), Outage("GitHub is down.")), n)
        return patch.object(h.luck, "request", side_effect=error), str(error)
    fingerprint, words = pick(((GONE, f"{NAME} is gone"), (BARRED, "SAML")), n)
    fetch = h.github.fetch_fingerprints

    def without_the_repo(*arguments, **options):
        batch = fetch(*arguments, **options)
        batch.fingerprints[h.github.repo.id] = fingerprint
        return batch

    return patch.object(h.github, "fetch_fingerprints", without_the_repo), words


@step("faults", on="task")
def github_is_lost(h, task, n):
    for _ in range(n // 4):
        h.go_on()
    fault, words = _unreadable(h, n)
    with _alone(h) as told:
        if not any(each.state.open for each in h.registry.tasks()):
            return
        with fault:
            for pause in (15, 900, 900, 900):
                h.luck.tick(pause)
                h.look()
        assert sum(event.kind == "fault" and words in event.text for event in told()) == 1, f"not told once: {words}"
        assert all(each.state != "ready" for each in h.registry.tasks()), "it is ready, and nobody can know that"
        h.look()
        assert sum(event.kind == "fault over" and words in event.text for event in told()) == 1, "its end is not told"
    h.truth.reached.add("a lasting fault")


def _label_a_backlog(h):
    with patch.object(steps, "MOST_ISSUES", steps.MOST_ISSUES + BACKLOG):
        for _ in range(BACKLOG):
            steps.open_issue(h, 0)


def _failing_writes(h, n, tries):
    """A patch that fails each push, or each new PR, and counts the tries by what they were for."""
    error = pick((Rejected("It is forbidden.", 403), Unreachable("It is forbidden.")), n // 2)
    rest = h.github.rest

    def push(branch, old, new):
        tries[branch, new] += 1
        raise error

    def open_pr(verb, path, request=None):
        if not path.endswith("/pulls"):
            return rest(verb, path, request)
        tries[request["head"], ""] += 1
        raise error

    return patch.object(h.git, "move", push) if n % 2 else patch.object(h.github, "rest", open_pr)


@step("faults")
def every_task_fails(h, n):
    """With a backlog, each push is rejected, or each PR, or each agent crashes."""
    if len(h.github.issues) > steps.MOST_ISSUES:
        return
    tries, crashing, old = Counter(), n >= 8, {str(number) for number in h.github.issues}
    with _alone(h) as told, _failing_writes(h, n, tries):
        _label_a_backlog(h)
        for pause in PAUSES:
            h.luck.tick(pause)
            for runner in h.runners():
                h.end(runner, Outcome.CRASHED if crashing else Outcome.DONE)
            with patch.object(h.luck, "write", wraps=h.luck.write) as write:
                h.look()
        tasks, kinds = h.registry.tasks(), Counter(event.kind for event in told())
        assert max(tries.values(), default=0) <= MOST_TRIES, "a write is retried without backoff"
        assert write.call_count <= len(tasks), "the writes do not die down"
        assert kinds["repo paused"] <= 1 + kinds["repo resumed"], "a pause is told twice"
        for branch in {branch for (branch, _), count in tries.items() if count >= MOST_TRIES - 1}:
            (task,) = [task for task in tasks if task.branch == branch]
            assert any(e.task == task.id and "It is forbidden." in e.text for e in told()), "a refusal is not told"
        built = [task for task in tasks if task.issue_id not in old and h.registry.runs(task.id)]
        # Refusals that look like an outage are believed late, and until then MAX_OPEN_PRS is the bound.
        assert len(built) < BACKLOG or n in (2, 3, 6, 7), "the whole backlog was paid for in vain"
        assert len(built) <= h.settings.max_open_prs or crashing, "more was built than MAX_OPEN_PRS"
        h.truth.reached |= {"a paused repo"} if kinds["repo paused"] else set()
    for task in tasks:
        if task.issue_id not in old:
            _close(h, task)


def _close(h, task):
    h.truth.renewals[task.issue] += 1
    h.command(control.close, task)
    assert not h.registry.task(task.id).state.open, f"`close` did not end a task that was {task.state}: {task.reason}"


@step("commands", on="task")
def close_whatever_is_wrong(h, task, n):
    h.luck.due = {}
    with _unreadable(h, n)[0]:
        h.look()
        _close(h, task)
    h.truth.reached.add("a task closed amid a fault")
