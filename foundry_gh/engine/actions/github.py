"""Actions that write to GitHub. Each may be repeated after a crash, so each looks first or is harmless twice."""

from pathlib import Path

from msgspec.structs import replace

from foundry_gh.core import pinned_spec
from foundry_gh.core.branches import prefix_of
from foundry_gh.core.case import Case
from foundry_gh.core.ci.checks import names
from foundry_gh.core.decision import (
    AskForScreenshots,
    CloseIssue,
    FindPr,
    Merge,
    OpenPr,
    PostAnswers,
    Rerun,
    ResolveThreads,
    ShowAcceptance,
)
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import ActionFailed, FoundryError, NoSuchRepo, Refused, Unreachable
from foundry_gh.core.events import (
    BaseMerged,
    InMergeQueue,
    IssueClosed,
    Merged,
    NoPrFound,
    Posted,
    PrOpened,
    Published,
    ScreenshotsAsked,
)
from foundry_gh.core.history import History, completed
from foundry_gh.core.posts import wording
from foundry_gh.core.posts.description import squash_message
from foundry_gh.core.retries import after_failure, status_is_due
from foundry_gh.core.review import acceptance
from foundry_gh.core.review.reviews import own_threads
from foundry_gh.core.rules.merging import merge_methods
from foundry_gh.core.run import Run
from foundry_gh.core.snapshot import Snapshot
from foundry_gh.core.task import Origin, Refusal, Task
from foundry_gh.core.trust import own_marker
from foundry_gh.engine.actions import pr_habits
from foundry_gh.engine.branches import require_base
from foundry_gh.engine.context import Engine
from foundry_gh.engine.observe import mark_stale
from foundry_gh.github import writes
from foundry_gh.registry.kv import Key


def may_be_there(engine: Engine, task_id: str, marker: str, snapshot: Snapshot) -> bool:
    """Whether a write must look first. What was never tried, and was not on GitHub at the last look, is not there."""
    tried, pr = Key(f"tried:{task_id}:{marker}", bool), snapshot.pr
    if engine.registry.kv.get(tried):
        return True
    engine.registry.kv.set(tried, True)
    said = [*(snapshot.issue.comments if snapshot.issue else ()), *(pr.comments if pr else ())]
    said += [review.comment for review in pr.reviews] if pr else []
    return not (pr or snapshot.issue) or any(each.body.startswith(marker) for each in said)


def open_pr(engine: Engine, case: Case, action: OpenPr) -> None:
    task = case.task
    finished = [run for run in case.history.writers if completed(run)]
    run = next((run for run in reversed(finished) if Published(run.id) in case.events), finished[-1])
    assert run.result
    title = wording.pr_title(task, run.result)
    extras = [_publish_screenshots(engine, case, run), acceptance.section(case), wording.design(case.history.design)]
    extras.insert(0, _pinned_spec(engine, case))
    body = wording.pr_body(task, run.request, run.result, extras)
    try:
        pr = writes.open_pull_request(
            engine.github,
            task.repo,
            branch=task.branch,
            base=task.base,
            title=title,
            body=body,
            marker=_pr_marker(case),
            draft=case.policy.pull_request.draft,
        )
    except Refused:
        require_base(engine, task)  # GitHub says only that the base is invalid.
        raise
    pr_habits.after_opening(engine, case, pr)
    _keep_pr(engine, task.id, pr)


def _pinned_spec(engine: Engine, case: Case) -> str:
    return pinned_spec.section(case, engine.redact, engine.registry.notes(case.task.repo_id))


def show_spec(engine: Engine, case: Case) -> None:
    """Bring the PR's copy of the spec up to date. Call this before a push, which is when the workflows read it."""
    pr = case.snapshot.pr
    if pr and (section := _pinned_spec(engine, case)) not in pr.body.replace("\r\n", "\n"):
        body = acceptance.with_section(pr.body, section, pinned_spec.NAME)
        writes.edit_pull_request(engine.github, case.task.repo, pr.number, body)


def find_pr(engine: Engine, case: Case, action: FindPr) -> None:
    task = case.task
    if pr := writes.find_pull_request(engine.github, task.repo, task.branch, _pr_marker(case)):
        engine.save_snapshot(task.id, replace(case.snapshot, stale=True))
        _keep_pr(engine, task.id, pr)
    else:
        engine.log(task.id, NoPrFound(task.nudges), f"{task.branch} has no PR.")


def _pr_marker(case: Case) -> str:
    """The marker differs for each PR of a task, and from that of an older registry's task with the same branch."""
    earlier = [event.key for event in case.events.matching(PrOpened)]
    return own_marker(f"pr {digest(case.task.created_at, earlier)}")


def _keep_pr(engine: Engine, task_id: str, pr: writes.OpenedPr) -> None:
    with engine.registry.transaction():
        task = engine.registry.update_task(task_id, pr=pr.number, pr_id=pr.id, pr_url=pr.url, reported=False)
        engine.log(task_id, PrOpened(task.version), f"Opened {pr.url}", notice=True)


def _publish_screenshots(engine: Engine, case: Case, run: Run) -> str:
    """GitHub has no API for attachments, so the images get a branch of their own."""
    if not run.result or not (shots := run.result.screenshots):
        return ""
    branch = f"{prefix_of(case.policy, case.settings)}screenshots-{case.task.id}-{shots.commit[:7]}"
    engine.clone_of(case.task).push(shots.commit, branch, None)
    return wording.images(case.repo.url, shots)


def post_answers(engine: Engine, case: Case, action: PostAnswers) -> None:
    task, pr, run = case.task, case.pr, engine.registry.run(action.run_id)
    assert run.result
    marker = own_marker(f"answers {task.id} run={run.id}")
    replies = {reply.id: reply for reply in run.result.answers}
    threads = {thread.id for thread in pr.threads}
    ours = {thread.id for thread in own_threads(case)}
    if run.result.screenshots or any(finding.thread_id in threads for finding in run.request.findings):
        mark_stale(engine, case)
    in_threads = {}
    for finding in run.request.findings:
        if finding.thread_id in threads:
            reply = replies.get(finding.id)
            own = own_marker(f"answers {task.id} run={run.id} to={finding.id}")
            mended = finding.thread_id in ours and bool(run.result.commit) and not (reply and reply.declined)
            in_threads[finding.id] = writes.ThreadReply(
                finding.thread_id, own, wording.answer(reply, run.result), resolve=mended
            )
    posted = writes.answer_threads(engine.github, list(in_threads.values()))
    # Reviewers in CI read this comment, so it also repeats what their threads were told.
    if findings := [f for f in run.request.findings if not (f.by_person and in_threads.get(f.id) in posted)]:
        body = wording.answers(run.request, run.result, findings)
        check_first = may_be_there(engine, task.id, marker, case.snapshot)
        writes.put_comment(engine.github, task.repo, pr.number, marker, body, check_first=check_first)
    if (images := _publish_screenshots(engine, case, run)) and images not in pr.body:
        writes.edit_pull_request(engine.github, task.repo, pr.number, f"{pr.body}\n\n{images}")
    engine.log(task.id, Posted(run.id), f"Posted run {run.id}'s answers.")


def show_acceptance(engine: Engine, case: Case, action: ShowAcceptance) -> None:
    body = acceptance.with_section(case.pr.body, acceptance.section(case))
    if winner := case.history.winner:
        body = wording.credited_to(body, str(winner))
    writes.edit_pull_request(engine.github, case.task.repo, case.pr.number, body)
    engine.log(case.task.id, action.shown, "The PR shows the acceptance checks.")


def ask_for_screenshots(engine: Engine, case: Case, action: AskForScreenshots) -> None:
    marker = own_marker("screenshots")
    writes.put_comment(engine.github, case.task.repo, case.pr.number, marker, wording.ASK_FOR_SCREENSHOTS)
    engine.log(case.task.id, ScreenshotsAsked(), "Flagged that the PR shows no screenshot.")


def resolve_threads(engine: Engine, case: Case, action: ResolveThreads) -> None:
    marker, text = own_marker("resolved"), "This no longer blocks the merge, so Foundry is resolving it."
    replies = [writes.ThreadReply(thread_id, marker, text, resolve=True) for thread_id in action.thread_ids]
    writes.answer_threads(engine.github, replies)


def rerun(engine: Engine, case: Case, action: Rerun) -> None:
    requested = action.requested
    what = names(check for check in case.pr.checks if check.id in requested.checks) or "a workflow"
    try:
        writes.rerun(engine.github, case.task.repo, requested.workflow_run, failed_only=action.failed_only)
        text = f"Asked GitHub to run {what} again."
    except Refused as refusal:
        # A token that may not re-run jobs loses the second opinion, and nothing else.
        text = f"GitHub would not run {what} again: {refusal}"
        requested = replace(requested, checks=())
    engine.log(case.task.id, requested, text)


def merge(engine: Engine, case: Case, action: Merge, by: str = "foundry") -> None:
    pr, task = case.pr, case.task
    method = next(iter(merge_methods(case)), "merge")
    # GitHub's default is the first commit's message or a list of the fixes. A person's own PR keeps the repo's habit.
    ours = method == "squash" and task.origin is not Origin.PR and not pr.has_queue
    writes.merge(engine.github, task.repo, pr, action.head, method, _squash_message(engine, case) if ours else "")
    if pr.has_queue:
        queued = InMergeQueue(action.head)
        # A commit can be put in the queue again, and the audit log must say by whom.
        what = queued.kind if queued in case.events else queued
        engine.log(task.id, what, f"Put {action.head[:7]} in the merge queue.", by=by)
    else:
        engine.log(task.id, Merged(), f"Merged {action.head[:7]}.", by=by)


def _squash_message(engine: Engine, case: Case) -> str:
    pr, clone = case.pr, engine.clone_of(case.task)
    tips = clone.fetch(case.task.branch, pr.base)
    commits = clone.commits(tips[pr.base], pr.head) if pr.base in tips and clone.has(pr.head) else []
    # Foundry's merges of the base are no part of the change.
    own = [commit.sha for commit in commits if not case.events.find(BaseMerged, commit=commit.sha)]
    return squash_message(pr.body, case.task, clone.credits(own))


def close_issue(engine: Engine, case: Case, action: CloseIssue) -> None:
    assert case.task.issue
    try:
        writes.close_issue(engine.github, case.task.repo, case.task.issue)
        text = "Closed the issue."
    except Refused as refusal:
        text = f"The issue stays open: {refusal}"
    engine.log(case.task.id, IssueClosed(), text)


def without_home(text: str) -> str:
    return text.replace(f"{Path.home()}/", "~/")


def show_status(engine: Engine, task_id: str) -> None:
    """Bring the one status comment up to date. Call this under the task's lock."""
    task = engine.registry.task(task_id)
    if task.reported:
        return
    comment_id, snapshot, marker = task.comment_id, engine.snapshot(task_id), own_marker("status")
    if (number := task.issue or task.pr) and not snapshot.gone:
        agent_model = History(engine.registry.runs(task_id), task.budget_from).agent_model or task.agent_model
        body = without_home(wording.status(task, str(agent_model)))
        check_first = may_be_there(engine, task_id, marker, snapshot)
        # The comment moves the issue's fingerprint. Knowing that, the next look reads the issue in the same request.
        engine.save_snapshot(task_id, replace(snapshot, issue_fingerprint=""))
        try:
            comment_id = writes.put_comment(
                engine.github, task.repo, number, marker, body, comment_id, check_first=check_first
            )
        except (Refused, NoSuchRepo) as refusal:
            engine.log(task_id, "note", f"The status comment could not be written: {refusal}")
    with engine.registry.transaction():
        engine.registry.update_task(task_id, comment_id=comment_id, reported=True, status_refusal=None)
        if _status_lags(task) and not _any_status_lags(engine):
            engine.log("", "fault over", "No status comment is waiting for GitHub any more.", notice=True)


def show_status_when_due(engine: Engine, task_id: str) -> None:
    """`show_status` for a pass, which backs off after a failure. A person's command always tries."""
    task = engine.registry.task(task_id)
    if not status_is_due(task, engine.clock.awake()):
        return
    try:
        show_status(engine, task_id)
    except FoundryError as error:
        _count_status_failure(engine, task, error)
        if isinstance(error, Unreachable):
            raise ActionFailed(str(error)) from None
        raise


def _count_status_failure(engine: Engine, task: Task, error: FoundryError) -> None:
    """Store the failure, which holds back the next pass. One that lasts is told once for all tasks."""
    failure = Refusal("status", engine.redact(str(error)), engine.clock.awake(), passing=True)
    # A nudge tries at once, but must not start the count again: the same fault would then be told again.
    failure = after_failure(task.status_refusal, failure, task.id, nudged_awake=0)
    with engine.registry.transaction():
        if not failure.passing and not _any_status_lags(engine):
            text = f"Foundry cannot write the status comment of {task.id}, and keeps trying. {failure.text}"
            engine.log("", "fault", text, notice=True)
        engine.registry.update_task(task.id, status_refusal=failure)


def _status_lags(task: Task) -> bool:
    return task.status_refusal is not None and not task.status_refusal.passing


def _any_status_lags(engine: Engine) -> bool:
    return any(map(_status_lags, engine.registry.tasks_to_reconcile()))
