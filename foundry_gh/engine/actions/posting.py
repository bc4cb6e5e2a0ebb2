"""Actions that put a round's local reviews, and a fix's new title and description, on the PR."""

from collections.abc import Sequence

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Describe, PostReview
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.events import Described, Posted, PrOpened
from foundry_gh.core.files.diff import parse_diff
from foundry_gh.core.history import completed
from foundry_gh.core.posts import wording
from foundry_gh.core.posts.description import rewritten
from foundry_gh.core.review.reviews import finding_marker
from foundry_gh.core.run import MessageKind, Run
from foundry_gh.core.text import escape_for_commit, one_line
from foundry_gh.core.trust import own_marker
from foundry_gh.core.verdict import write_point
from foundry_gh.engine.actions.github import may_be_there
from foundry_gh.engine.context import Engine
from foundry_gh.engine.observe import mark_stale
from foundry_gh.github import writes


def post_review(engine: Engine, case: Case, action: PostReview) -> None:
    task = case.task
    # GitHub refuses a review of a commit that a force push has taken out of the PR.
    runs = [run for run in case.runs if run.id in action.run_ids and run.request.head in case.reviewed_heads]
    if runs:
        head, marker = runs[-1].request.head, own_marker(f"review {task.id} run={runs[-1].id}")
        if inline := _inline_comments(engine, case, [run for run in runs if run.request.head == head]):
            mark_stale(engine, case)  # The fix answers in the new threads.
        check_first = may_be_there(engine, task.id, marker, case.snapshot)
        body = wording.reviews(runs)
        writes.post_review(
            engine.github, task.repo, case.pr.number, head, marker, body, inline, check_first=check_first
        )
    with engine.registry.transaction():
        for run_id in action.run_ids:
            posted = any(run.id == run_id for run in runs)
            outcome = "is posted" if posted else "is not posted, since its commit has left the PR"
            engine.log(task.id, Posted(run_id), f"The review of run {run_id} {outcome}.")


def _inline_comments(engine: Engine, case: Case, runs: Sequence[Run]) -> list[writes.InlineComment]:
    """GitHub takes a comment only on a line that the PR's diff shows."""
    placed = [(run.request.reviewer, p) for run in runs if run.verdict for p in run.verdict.points if p.path and p.line]
    if not placed:
        return []
    try:
        patch = engine.clone_of(case.task).diff(case.pr.base_head, runs[0].request.head)
    except FoundryError:
        return []
    shown = {
        file.title: {line.number for hunk in file.hunks for line in hunk.lines() if line.kind in ("added", "same")}
        for file in parse_diff(patch)
    }
    comments = []
    for reviewer, point in placed:
        if point.line and any(title.endswith(f" b/{point.path}") and point.line in shown[title] for title in shown):
            body = f"{finding_marker(reviewer, point)}\n{reviewer.capitalize()}: {write_point(point)}"
            comments.append(writes.InlineComment(point.path, point.line, body))
    return comments


def describe(engine: Engine, case: Case, action: Describe) -> None:
    task, pr, run = case.task, case.pr, engine.registry.run(action.run_id)
    assert run.result
    own_title, own_text = _last_written(case)
    title, body = pr.title, pr.body
    if run.result.pr_title and (pr.title == own_title or _was_asked_to(case, run)):
        title = own_title = escape_for_commit(one_line(run.result.pr_title))
    if run.result.pr_description:
        body, own_text = rewritten(pr.body, own_text, wording.pr_summary(task, run.result.pr_description))
    changes = {name: new for name, new, old in (("title", title, pr.title), ("body", body, pr.body)) if new != old}
    if changes:
        writes.edit_pull_request(engine.github, task.repo, pr.number, **changes)
    checks = () if run.result.commit else tuple(check.log_key for check in run.request.failures)
    with engine.registry.transaction():
        if checks:
            # A check that no edit starts gets another re-run, as after a nudge.
            engine.registry.update_task(task.id, nudges=task.nudges + 1)
        text = "Edited the PR's title or description." if changes else "The PR's title and description stay."
        engine.log(task.id, Described(run.id, pr.number, own_title, own_text, checks), text)


def _last_written(case: Case) -> tuple[str, str]:
    """The title and the description that the agent last gave this PR. A person's own PR has had neither."""
    if edits := case.events.matching(Described, pr=case.pr.number):
        last = edits[-1].payload(Described)
        return last.title, last.summary
    opened = max((event.at for event in case.events.matching(PrOpened)), default=0)
    results = [run.result for run in case.history.writers if run.result and completed(run) and run.started_at <= opened]
    if not results:
        return "", ""
    opener = next((result for result in reversed(results) if result.commit), results[-1])
    return wording.pr_title(case.task, opener), wording.pr_summary(case.task, opener.summary)


def _was_asked_to(case: Case, run: Run) -> bool:
    """Whether the fix may replace a title that a person wrote: a person's word or a failed check spoke of it."""
    asked = [finding.point.text for finding in run.request.findings if finding.by_person]
    asked += [message.text for message in case.messages if message.kind is MessageKind.STEER and message.run == run.id]
    asked += [check.name for check in run.request.failures]
    only_for_a_check = bool(run.request.failures and run.result and not run.result.commit)
    return only_for_a_check or any(word in text.lower() for text in asked for word in ("title", "rename"))
