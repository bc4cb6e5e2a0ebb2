"""Rules that gather one round of feedback on a head."""

import re

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.ci.state import GRACE, CiState
from foundry_gh.core.decision import (
    AskForScreenshots,
    AssessRisk,
    Decision,
    Describe,
    MergeBase,
    NewEvent,
    PostAnswers,
    PostReview,
    ShowAcceptance,
    Stop,
    suggest,
)
from foundry_gh.core.digest import digest
from foundry_gh.core.events import AcceptanceShown, Approved, BaseWasRed, Described, Posted, ScreenshotsAsked, Targeted
from foundry_gh.core.history import completed
from foundry_gh.core.review import acceptance
from foundry_gh.core.run import Purpose
from foundry_gh.core.scheduling import start
from foundry_gh.core.task import State
from foundry_gh.core.text import listed
from foundry_gh.core.trust import by_maintainer, visible

_IMAGE = re.compile(r"!\[[^\]\n]*\][(\[]|<(?:img|video)\b|/user-attachments/assets/", re.IGNORECASE)


def lacks_screenshots(case: Case) -> bool:
    texts = [case.pr.body, *(comment.body for comment in case.pr.comments if by_maintainer(comment))]
    # PR templates often hold a sample image in a comment.
    shown = (_IMAGE.search(visible(text)) for text in texts if _IMAGE.search(text))
    return bool(case.head_seen and case.head_seen.interface) and not any(shown)


def wait_for_github_to_show_the_push(case: Case) -> Decision | None:
    if not case.head_is_old:
        return None
    push = case.pushes[-1]
    ours = push.commit[:7]
    if case.awake - push.awake < GRACE:
        return Decision(State.REVIEWING, f"Waiting for GitHub to show {ours}.", in_line=case.task.in_line)
    head = case.pr.head
    reason = f"The branch was set back to {head[:7]}, without Foundry's {ours}. Push again, steer, or go on from there:"
    return suggest(State.ATTENTION, reason, case.command("approve"), Approved("reset", head))


def assess_a_new_head(case: Case) -> Decision | None:
    if case.head_seen:
        return None
    pr = case.pr
    event = NewEvent(Targeted(pr.head, pr.base), f"At {pr.head[:7]}, the PR targets {pr.base}.", notice=False)
    reason = f"Judging the risk of {pr.head[:7]}."
    return Decision(State.REVIEWING, reason, AssessRisk(pr.head), (event,), in_line=case.task.in_line)


def stop_reviews_of_an_old_head(case: Case) -> Decision | None:
    reviews = [run for run in case.history.live if run.request.purpose is Purpose.REVIEW]
    old = tuple(run.id for run in reviews if run.request.head not in case.reviewed_heads)
    return Decision(State.REVIEWING, "Stopping reviews of an older commit.", Stop(old)) if old else None


def post_what_runs_said(case: Case) -> Decision | None:
    unposted = [run for run in case.runs if completed(run) and Posted(run.id) not in case.events]
    reviews = [run for run in unposted if run.verdict]
    if reviews and not _a_local_review_is_to_come(case):
        names = listed(run.request.reviewer for run in reviews)
        return Decision(State.REVIEWING, f"Posting the review of {names}.", PostReview(tuple(r.id for r in reviews)))
    for run in unposted:
        assert run.result
        if run.request.purpose is Purpose.FIX and run.result.describes and Described(run.id) not in case.events:
            return Decision(State.REVIEWING, "Editing the PR's title and description.", Describe(run.id))
        if run.request.purpose is Purpose.FIX and (run.request.findings or run.result.screenshots):
            return Decision(State.REVIEWING, "Posting the agent's answers.", PostAnswers(run.id))
    return None


def _a_local_review_is_to_come(case: Case) -> bool:
    """A round's reviews are posted as one, which notifies people once."""
    at_work = {run.request.reviewer for run in case.history.live}
    return any(reviewer.awaited and (reviewer.request or reviewer.name in at_work) for reviewer in case.reviewers)


def show_acceptance(case: Case) -> Decision | None:
    section = acceptance.section(case)
    shown = AcceptanceShown(digest(section, case.pr.head))
    body = case.pr.body.replace("\r\n", "\n")
    if acceptance.with_section(body, section) == body or shown in case.events:
        return None
    return Decision(State.REVIEWING, "Showing the acceptance checks on the PR.", ShowAcceptance(shown))


def flag_missing_screenshots(case: Case) -> Decision | None:
    if ScreenshotsAsked() in case.events or not lacks_screenshots(case):
        return None
    return Decision(State.REVIEWING, "Asking for a screenshot.", AskForScreenshots())


def rerun_before_believing(case: Case) -> Decision | None:
    """A flaky job costs a re-run, not an agent."""
    if case.ci.action:
        return Decision(State.REVIEWING, f"Waiting for {case.ci.text}.", case.ci.action, in_line=case.task.in_line)
    for reviewer in case.reviewers:
        if reviewer.rerun:
            return Decision(State.REVIEWING, f"Asking {reviewer.name} to review again.", reviewer.rerun)
    return None


def wait_for_the_whole_round(case: Case) -> Decision | None:
    """Fixing before all have reported spends a cycle on part of the feedback."""
    names = listed(reviewer.name for reviewer in case.reviewers if reviewer.awaited)
    awaited = [f"{names} to review {case.pr.head[:7]}"] if names else []
    if case.ci.state is CiState.PENDING:
        awaited.append(case.ci.text)
    if not awaited:
        return None
    reason = f"Waiting for {', and for '.join(awaited)}."
    starts = [start(case, reviewer.request, reason) for reviewer in case.reviewers if reviewer.request]
    waiting = Decision(State.REVIEWING, reason, in_line=case.only_merged_the_base)
    decision = next((decision for decision in starts if decision.action), starts[0] if starts else waiting)
    # A red base is noted now: it may have recovered by the time that the reviews are in.
    return replace(decision, new_events=(*decision.new_events, *case.ci.new_events))


def name_a_missing_reviewer(case: Case) -> Decision | None:
    missing = [reviewer.given_up for reviewer in case.reviewers if reviewer.given_up and not reviewer.advisory]
    if not missing:
        return None
    return suggest(State.ATTENTION, f"{' '.join(missing)} To retry:", case.command("nudge"))


def wait_for_a_red_base(case: Case) -> Decision | None:
    pr, ci = case.pr, case.ci
    if ci.state is CiState.BASE_RECOVERED:
        return Decision(State.REVIEWING, f"{ci.text} Merging it in.", MergeBase(pr.head))
    if ci.state is not CiState.BASE_RED:
        return None
    overdue = case.since(case.events.find(BaseWasRed, head=pr.head)) > case.settings.ci_timeout
    if overdue and ci.approval:
        reason = f"{ci.text} The repo does not require it. To accept it as it is:"
        return replace(suggest(State.ATTENTION, reason, case.command("approve"), ci.approval), quiet=True)
    return Decision(State.ATTENTION if overdue else State.REVIEWING, ci.text, new_events=ci.new_events, quiet=True)


def name_stuck_ci(case: Case) -> Decision | None:
    if case.ci.state is CiState.ABSENT:
        reason = f"{case.ci.text} To go on untested:"
        return suggest(State.ATTENTION, reason, case.command("approve"), case.ci.approval)
    if case.ci.state is not CiState.STUCK:
        return None
    if case.ci.approval:
        reason = f"{case.ci.text} The repo does not require {case.ci.approval.text}. To go on without it:"
        return suggest(State.ATTENTION, reason, case.command("approve"), case.ci.approval)
    return Decision(State.ATTENTION, case.ci.text)
