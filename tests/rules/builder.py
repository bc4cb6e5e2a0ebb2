"""Builds a `Case` in memory, for tests that ask the rules directly.

Start from `queued_case`, `pr_case` or `ready_case`, and name only what differs:

    ready_case(pr={"draft": True}, settings={"ci_timeout": 60}, events=[approved("findings")])

`recorded` makes an event of any payload, and the usual ones have helpers of their own.
"""

import dataclasses
import itertools
from pathlib import Path

from msgspec.structs import replace

from foundry_gh.config.load import load_settings
from foundry_gh.core import events as payloads
from foundry_gh.core.case import Case
from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from foundry_gh.core.dependencies import Waits
from foundry_gh.core.digest import digest
from foundry_gh.core.event_log import Event, EventLog
from foundry_gh.core.facts import Capacity
from foundry_gh.core.gates import Gates
from foundry_gh.core.policy import REVIEWERS, Policy
from foundry_gh.core.run import Finding, Message, MessageKind, Outcome, Purpose, Run, RunRequest, RunResult, Usage
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.snapshot import (
    Actor,
    BranchRules,
    Check,
    CheckStatus,
    Comment,
    Edit,
    Issue,
    PrState,
    PullRequest,
    Repo,
    Review,
    Snapshot,
    Thread,
    Workflow,
)
from foundry_gh.core.task import Origin, Refusal, State, Task
from foundry_gh.core.verdict import Point, Verdict, marker, write_body
from tests.standin.actions import file_of

NOW, AWAKE = 1_800_000_000, 500_000
HEAD, OLD_HEAD, NEW_HEAD, BASE_HEAD, NEW_BASE_HEAD = (letter * 40 for letter in "abcde")
URL = "https://github.com/acme/shop/pull/7"

MARIA = Actor("maria", can_write=True)
STRANGER = Actor("stranger")
ACTIONS = Actor("github-actions", bot=True)

CI_WORKFLOW = Workflow("ci.yml", "CI", on_pull_request=True)
REVIEWS_IN_CI = tuple(Workflow(file, f"Foundry {name} review", True) for name, file in REVIEW_WORKFLOWS.items())

SETTINGS = load_settings({"FOUNDRY_HOME": str(Path(__file__).parent / "no-such-home")})
TASK = Task(
    id="shop-1",
    repo="acme/shop",
    repo_id="R1",
    origin=Origin.LABEL,
    title="Add a dark theme",
    spec="# Add a dark theme",
    branch="foundry/shop-1",
    base="main",
    agent_model=AgentModel("codex"),
    created_at=NOW - 100_000,
    pinned_at=NOW - 100_000,
    labelled_at=NOW - 100_000,
    issue=1,
)
ISSUE = Issue(
    id="I1",
    number=1,
    url="https://github.com/acme/shop/issues/1",
    open=True,
    title=TASK.title,
    body="",
    labels=("foundry",),
    labelled=Edit(MARIA, TASK.labelled_at),
)
PR = PullRequest(
    id="P7",
    number=7,
    url=URL,
    state=PrState.OPEN,
    title=TASK.title,
    body="Fixes #1",
    author=MARIA,
    branch=TASK.branch,
    head=HEAD,
    base="main",
    base_head=BASE_HEAD,
    conflicting=False,
    merge_state="CLEAN",
)
REPO = Repo(
    id="R1",
    key="shop",
    name="acme/shop",
    url="https://github.com/acme/shop",
    clone_url="https://github.com/acme/shop.git",
    default_branch="main",
    private=False,
    can_push=True,
    merge_methods=("squash", "merge", "rebase"),
    workflows=(CI_WORKFLOW, *REVIEWS_IN_CI),
)

_ids = itertools.count(1)


# Cases


def queued_case(
    *,
    task=None,
    issue=(),
    pr=None,
    rules=None,
    repo=None,
    policy=None,
    settings=None,
    capacity=None,
    waits=None,
    runs=(),
    messages=(),
    events=(),
    gone="",
    open_failures=(),
    policy_error="",
):
    """A labelled issue on which nothing has been done. Each dict holds fields to change; `issue=None` means none."""
    snapshot = Snapshot(
        issue=None if issue is None else _changed(ISSUE, issue),
        pr=None if pr is None else _changed(PR, pr),
        rules=_changed(BranchRules(), rules),
        gone=gone,
        open_failures=tuple(open_failures),
    )
    return Case(
        task=_changed(TASK, task),
        runs=list(runs),
        messages=list(messages),
        events=EventLog(events),
        snapshot=snapshot,
        repo=_changed(REPO, repo),
        policy=_changed(Policy(), policy),
        policy_error=policy_error,
        settings=_changed(SETTINGS, settings),
        capacity=_changed(Capacity(usable=SETTINGS.enabled_backends), capacity),
        waits=_changed(Waits(), waits),
        now=NOW,
        awake=AWAKE,
    )


def pr_case(
    *, checks=(), reviews=(), pr=(), task=(), events=(), waited=0, risk="low", assessed=True, git_agrees=True, **changes
):
    """An open PR whose head was seen `waited` seconds ago. Its reviewers are in CI, and nothing has reported."""
    task = {"pr": PR.number, "head": HEAD, "state": State.REVIEWING, **dict(task)}
    pr = {"checks": checks, "reviews": reviews, **dict(pr)}
    first = [seen(pr.get("head", HEAD), ago=waited, risk=risk)] if assessed else []
    if pr.get("conflicting") and git_agrees is not None:
        first.append(conflict_checked(pr.get("head", HEAD), pr.get("base_head", BASE_HEAD), real=git_agrees))
    return queued_case(task=task, pr=pr, events=[*first, *events], **changes)


def ready_case(*, auto_merge=False, checks=None, reviews=None, settings=(), **changes):
    """A PR with green CI and three approvals, unless other checks or reviews are given."""
    return pr_case(
        checks=[check()] if checks is None else checks,
        reviews=verdicts() if reviews is None else reviews,
        settings={"auto_merge_low_risk": auto_merge, **dict(settings)},
        **changes,
    )


def later(case, seconds):
    return dataclasses.replace(case, now=case.now + seconds, awake=case.awake + seconds)


def _changed(struct, changes):
    fields = dict(changes or {})
    return replace(struct, **{name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()})


# What GitHub shows


def check(name="test", status="passed", *, id=11, run_id=1, workflow="CI", file="", **fields):
    return Check(name, CheckStatus(status), id, run_id, workflow, file=file or file_of(workflow), **fields)


def status(name="test", state="passed"):
    """A commit status, which unlike a job of Actions cannot be re-run."""
    return Check(name, CheckStatus(state))


def comment(body="Looks odd.", author=MARIA, *, id=None, created_at=NOW, **fields):
    return Comment(id or f"C{next(_ids)}", author, body, created_at, **fields)


def review(state="CHANGES_REQUESTED", body="", author=MARIA, *, commit=HEAD, **fields):
    """A person's review."""
    return Review(comment(body, author, **fields), state, commit)


def verdict_review(name, word="approve", *points, commit=HEAD, names=None, author=ACTIONS, **fields):
    """What a review workflow posts on `commit`. `names` is the commit in its marker, if that is another."""
    body = f"{marker(name, word, names or commit)}\n{write_body(name, Verdict(word, '', points))}"
    return review("COMMENTED", body, author, commit=commit, **fields)


def verdicts(commit=HEAD, **given):
    """All three approve, but for those given: `claude=blocking("Slow.")` asks for changes, `claude=None` is silent."""
    reviews = [verdict_review(name, commit=commit) for name in REVIEWERS if name not in given]
    return reviews + [verdict_review(name, "changes", point, commit=commit) for name, point in given.items() if point]


def blocking(text="It forgets the setting.", path="", line=None):
    return Point(text, True, path, line)


def minor(text="A typo.", path="", line=None):
    return Point(text, False, path, line)


def thread(*comments, id="T1", resolved=False, path="app.py", line=3, review_id=""):
    return Thread(id, resolved, path, line, review_id, comments)


# Runs and messages


def run(id=1, purpose="build", outcome="done", *, agent="codex", ago=5000, took=60, usd=None, result=(), **fields):
    """A run that ended `ago` seconds ago or, with no outcome, has been live for `took`.

    Other keywords are fields of its request, or of the run itself. `result` holds fields of its result.
    """
    asked = {name: fields.pop(name) for name in list(fields) if name in RunRequest.__struct_fields__}
    request = _changed(RunRequest(Purpose(purpose), AgentModel.parse(agent), attempt=1), asked)
    fields = {"id": id, "task": TASK.id, "request": request, "usage": Usage(usd=usd), **fields}
    if outcome is None:
        return Run(started_at=NOW - took, started_awake=AWAKE - took, **fields)
    return Run(
        started_at=NOW - ago - took,
        started_awake=AWAKE - ago - took,
        ended_at=NOW - ago,
        ended_awake=AWAKE - ago,
        result=_changed(RunResult(Outcome(outcome)), result),
        **fields,
    )


def live_run(id=1, purpose="build", **fields):
    return run(id, purpose, None, **fields)


def review_run(id, name, word="approve", *points, head=HEAD, summary="", **fields):
    """A review on this machine that gave a verdict."""
    result = {"verdict": Verdict(word, summary, points)}
    return run(id, "review", agent=name, reviewer=name, head=head, result=result, **fields)


def finding(text="It forgets the setting.", source="claude", *, id="f1", by_person=False):
    return Finding(id, source, blocking(text), by_person)


def message(kind="steer", *, id=1, run=None):
    return Message(id, TASK.id, MessageKind(kind), "Keep the old theme too.", run)


# Events


def recorded(payload, ago=0, text=""):
    return Event(at=NOW - ago, awake=AWAKE - ago, task=TASK.id, text=text).about(payload)


def seen(head=HEAD, *, ago=0, risk="low", why="only docs", interface=False, base=BASE_HEAD, workflows=None):
    return recorded(payloads.HeadSeen(head, risk, why, interface, base, workflows=workflows), ago)


def reassessed(head=HEAD, base=NEW_BASE_HEAD, *, risk="low", why="only docs"):
    return recorded(payloads.Reassessed(head, risk, why, False, base))


def aimed(base="main", head=HEAD):
    return recorded(payloads.Targeted(head, base))


def pushed(commit=HEAD, over=(), *, ago=0):
    return recorded(payloads.Pushed(commit, over), ago)


def published(run_id):
    return recorded(payloads.Published(run_id))


def held(run_id, text):
    return recorded(payloads.Held(run_id), text=text)


def rewritten(run_id, text):
    return recorded(payloads.BranchRewritten(run_id), text=text)


def collided(run_id):
    return recorded(payloads.Collided(run_id))


def approved(what, commit=HEAD, items=()):
    return recorded(payloads.Approved(what, commit, items))


def base_merged(commit=HEAD, onto=OLD_HEAD):
    return recorded(payloads.BaseMerged(commit, onto))


def base_was_red(*checks, head=HEAD, base=BASE_HEAD, ago=0):
    return recorded(payloads.BaseWasRed(head, checks, base), ago)


def rerun(run_id=1, checks=(), *, head=HEAD, nudges=0, errors=0, ago=0):
    return recorded(payloads.RerunRequested(head, run_id, nudges, checks, errors), ago)


def disabled(*files, nudges=0):
    return recorded(payloads.WorkflowsDisabled(HEAD, nudges, files))


def failure_logs(run_id, digest):
    return recorded(payloads.FailureLogsRead(run_id, digest))


def conflict_checked(head=HEAD, base=BASE_HEAD, *, real=True):
    return recorded(payloads.ConflictChecked(head, base, real))


def posted(run_id):
    return recorded(payloads.Posted(run_id))


def queued(head=HEAD):
    return recorded(payloads.InMergeQueue(head))


def merged():
    return recorded(payloads.Merged())


def noted(decision, *, ago=0):
    """The events that recording this decision would leave."""
    return [recorded(note.payload, ago, note.text) for note in decision.new_events]


def approval_of(decision):
    """The event that `foundry approve` would leave after this decision."""
    assert decision.approval, "there is nothing to approve"
    return recorded(decision.approval)


def offers(decision, approval):
    """Whether `foundry approve` would now leave this event, which comes from `approved`."""
    return bool(decision.approval) and decision.approval.key.startswith(approval.key)


def task_gates(text):
    """The gates that a task last showed, from their letters."""
    return Gates.parse(text)


def refusal(action, text="GitHub said no.", *, ago=0):
    """What a task holds once this action has been turned down."""
    return Refusal(digest(action), text, AWAKE - ago)
