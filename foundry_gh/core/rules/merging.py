"""Rules for merging: the last steps of a PR that CI and the reviewers have passed."""

from msgspec.structs import replace

from foundry_gh.core.automerge import doubts
from foundry_gh.core.case import Case
from foundry_gh.core.decision import AssessRisk, Decision, Dequeue, Merge, MergeBase, NewEvent, ResolveThreads, suggest
from foundry_gh.core.digest import digest
from foundry_gh.core.events import (
    Approved,
    AwaitsGitHub,
    AwaitsPerson,
    Dequeued,
    Ejected,
    InMergeQueue,
    Reassessed,
    RemarkHeard,
    RenameChecked,
    RiskAssessed,
    Targeted,
)
from foundry_gh.core.files.risk import Risk
from foundry_gh.core.gates import ALL_GATES, all_passed
from foundry_gh.core.people import remarks
from foundry_gh.core.people.holds import holds
from foundry_gh.core.review.feedback import objectors
from foundry_gh.core.review.reviews import own_threads
from foundry_gh.core.rules.ending import why_called_off
from foundry_gh.core.rules.fixing import quoted
from foundry_gh.core.rules.reviewing import lacks_screenshots
from foundry_gh.core.snapshot import CheckStatus, Ejection, PrState
from foundry_gh.core.task import State
from foundry_gh.core.text import listed, one_line


def _waiting_for_a_person(case: Case, what: str, reason: str) -> Decision:
    event = NewEvent(AwaitsPerson(case.pr.head, what), reason)
    return Decision(State.REVIEWING, reason, new_events=(event,), waits_for_person=True)


def _waiting_for_github(case: Case, what: str, reason: str) -> Decision:
    began = case.events.find(AwaitsGitHub, head=case.pr.head, what=what)
    overdue = case.since(began) > case.settings.ci_timeout
    event = NewEvent(AwaitsGitHub(case.pr.head, what), reason, notice=False)
    return Decision(State.ATTENTION if overdue else State.REVIEWING, reason, new_events=(event,), in_line=not overdue)


def outwait_a_false_conflict(case: Case) -> Decision | None:
    """Git has found no conflict. While GitHub says otherwise, it may start no workflow and allows no merge."""
    pr = case.pr
    if not pr.conflicting:
        return None
    reason = f"GitHub reports a conflict with {pr.base}, and git finds none. If that lasts, push a commit: {pr.url}"
    return _waiting_for_github(case, f"false conflict:{pr.base_head}", reason)


def leave_the_merge_queue(case: Case) -> Decision | None:
    """GitHub would merge a queued PR whatever people say to Foundry meanwhile, and takes no push to it."""
    pr = case.snapshot.pr
    if not pr or pr.state is not PrState.OPEN or not pr.in_queue or not (cause := _why_not_stay(case)):
        return None
    text = f"Taking {pr.head[:7]} out of the merge queue, because of {cause}."
    stay = NewEvent(AwaitsGitHub(pr.head, _stay(case)), f"{pr.head[:7]} is in the merge queue.", notice=False)
    return Decision(State.REVIEWING, text, Dequeue(), (stay, NewEvent(Dequeued(pr.head, _stay(case)), text)))


def _stay(case: Case) -> str:
    """The name of the PR's present stay in the queue, which is that of the removal before it."""
    return f"queue:{case.pr.ejection.id if case.pr.ejection else ''}"


def _why_not_stay(case: Case) -> str:
    if why_called_off(case):
        return "the task being called off"
    if held := holds(case):
        return ", and ".join(held)
    if case.task.halted or case.capacity.halted or case.task.killed:
        return "a command to stop"
    if case.steered or case.feedback.people or objectors(case):
        return "a maintainer's request"
    if case.waits.open or case.waits.cycle:
        return "a dependency that is not merged"
    # A person may have chosen to merge over remarks that came before.
    began = case.events.find(AwaitsGitHub, head=case.pr.head, what=_stay(case))
    if began and remarks.waiting(case) and any(each.awake > began.awake for each in case.events.matching(RemarkHeard)):
        return "a maintainer's comment"
    return ""


def _was_taken_out_by_foundry(case: Case) -> bool:
    head = case.pr.head
    stays = case.events.matching(AwaitsGitHub, head=head, what="queue:")
    return bool(stays) and Dequeued(head, stays[-1].payload(AwaitsGitHub).what) in case.events


def follow_the_merge_queue(case: Case) -> Decision | None:
    pr = case.pr
    if not pr.in_queue:
        return _name_the_ejection(case, pr.ejection) if pr.ejection else None
    text = f"{pr.head[:7]} is in the merge queue."
    waiting = _waiting_for_github(case, _stay(case), text)
    if waiting.state is State.ATTENTION:
        return Decision(State.ATTENTION, f"{pr.head[:7]} is still in the merge queue after CI_TIMEOUT: {pr.url}")
    queued = NewEvent(InMergeQueue(pr.head), text, notice=False)
    return Decision(State.READY, text, new_events=(*waiting.new_events, queued), gates=ALL_GATES)


def _name_the_ejection(case: Case, ejection: Ejection) -> Decision | None:
    head = case.pr.head
    # A push takes a PR out of the queue too, which says nothing against the new commit.
    if InMergeQueue(head) not in case.events and case.events.matching(InMergeQueue):
        return None
    if not ejection.failed_checks and _was_taken_out_by_foundry(case):
        return None
    seen = case.events.find(Ejected, ejection=ejection.id)
    if seen and (seen.head != head or seen.awake < case.task.nudged_awake):
        return None
    cause = f"{listed(ejection.failed_checks)} failed" if ejection.failed_checks else ejection.reason
    text = f"The merge queue dropped the PR: {one_line(cause)}."
    decision = suggest(State.ATTENTION, f"{text} Steer the agent, or retry:", case.command("nudge"))
    return replace(decision, new_events=(NewEvent(Ejected(ejection.id, head), text, notice=False),))


def wait_until_github_knows(case: Case) -> Decision | None:
    """GitHub forgets whether a PR can merge each time that the base moves, which is no news."""
    task, pr = case.task, case.pr
    if pr.conflicting is not None and pr.merge_state != "UNKNOWN":
        return None
    reason = "GitHub has not yet worked out whether the PR can merge."
    waiting = _waiting_for_github(case, f"mergeability:{pr.base_head}", reason)
    if waiting.in_line and task.in_line and task.head == pr.head and task.gates.ci_and_reviews_passed:
        return replace(waiting, state=task.state, reason=task.reason, gates=task.gates)
    return waiting


def settle_threads(case: Case) -> Decision | None:
    unresolved = [thread for thread in case.pr.threads if not thread.resolved]
    if not unresolved or not case.snapshot.rules.resolve_threads:
        return None
    ours = tuple(thread.id for thread in own_threads(case) if not thread.resolved)
    if ours:
        return Decision(State.REVIEWING, "Resolving the reviewers' last threads.", ResolveThreads(ours))
    which = listed(
        f"{thread.comments[0].author.login}'s on {one_line(thread.path)}" for thread in unresolved if thread.comments
    )
    return Decision(State.ATTENTION, f"The repo requires resolved threads. Still open: {which}. {case.pr.url}")


def wait_for_people(case: Case) -> Decision | None:
    pr = case.pr
    if logins := objectors(case):
        reason = f"Waiting for {listed(logins)} to lift their request for changes."
        return _waiting_for_a_person(case, f"changes:{','.join(logins)}", reason)
    if pr.draft:
        return _waiting_for_a_person(case, "draft", "The PR is a draft. Mark it ready for review.")
    if held := holds(case):
        reason = f"It is on hold, by {', and '.join(held)}. Lift that to have it merged."
        return _waiting_for_a_person(case, f"hold:{digest(held)}", reason)
    if pr.review_required:
        approval = listed(case.snapshot.rules.approvals) or "a person's approval"
        reason = f"All that is missing is {approval}, which the repo requires: {pr.url}"
        return _waiting_for_a_person(case, "approval", reason)
    return None


def update_only_the_oldest(case: Case) -> Decision | None:
    """Each merge would put every other updated PR behind again."""
    pr, first = case.pr, case.capacity.next_in_line
    if not case.behind:
        return None
    if first is not None and first < pr.number:
        return Decision(State.REVIEWING, f"Behind {pr.base}; its turn comes after PR #{first}.", in_line=True)
    return Decision(State.REVIEWING, f"Merging {pr.base} in, as the repo requires.", MergeBase(pr.head), in_line=True)


def name_what_github_blocks_on(case: Case) -> Decision | None:
    """An admin's token could merge past these rules, and Foundry never does."""
    pr, rules = case.pr, case.snapshot.rules
    passed = {check.name for check in pr.checks if check.status in (CheckStatus.PASSED, CheckStatus.SKIPPED)}
    if missing := [name for name in rules.required_checks if name not in passed]:
        reason = f"The required check {listed(missing)} has not passed: {pr.url}/checks"
        coming = any(check.status is CheckStatus.RUNNING for check in pr.checks)
        if not coming and any(check.name in missing for check in pr.checks):
            return Decision(State.ATTENTION, reason)
        return _waiting_for_github(case, f"required:{','.join(missing)}", reason)
    if pr.has_queue:
        return None
    if not merge_methods(case):
        return Decision(State.ATTENTION, f"No merge method is allowed by both the repo and the rules of {pr.base}.")
    if pr.merge_state != "BLOCKED":
        return None
    if rules.approvals or rules.others:
        asked = listed([*rules.approvals, *rules.others, *(["signed commits"] if rules.signed_commits else [])], 12)
        reason = f"GitHub blocks the merge. The rules of {pr.base} ask for {asked}: {pr.url}"
        return (_waiting_for_a_person if rules.approvals else _waiting_for_github)(case, "blocked", reason)
    cause = "its commits must be signed" if rules.signed_commits else "of a rule that Foundry cannot read"
    return _waiting_for_github(case, "blocked", f"GitHub blocks the merge because {cause}: {pr.url}")


def merge_methods(case: Case) -> list[str]:
    allowed = set(case.repo.merge_methods) & set(case.snapshot.rules.merge_methods)
    return [method for method in ("squash", "merge", "rebase") if method in allowed]


def notice_a_new_base(case: Case) -> Decision | None:
    """The same commit is another diff against another branch, so its verdicts, CI and risk are in doubt."""
    pr, approval = case.pr, Approved("base", case.pr.head)
    targeted = case.events.find(Targeted, head=case.reviewed_heads[-1])
    if not targeted or targeted.base == pr.base or approval in case.events:
        return None
    checks = (event.payload(RenameChecked) for event in case.events.matching(RenameChecked))
    if any(check.renamed and (check.old, check.new) == (targeted.base, pr.base) for check in checks):
        return None
    reason = (
        f"{pr.head[:7]} was judged against {targeted.base}, and the PR now targets {pr.base}. "
        "Push a commit to have it judged again, or:"
    )
    return suggest(State.ATTENTION, reason, case.command("approve"), approval)


def be_ready(case: Case) -> Decision:
    assert case.gates == ALL_GATES, f"no rule took up the gates {case.gates}"
    pr = case.pr
    assessment = case.events.find(Reassessed, head=pr.head, base=pr.base_head) or case.head_seen
    assert assessment
    may_auto_merge = case.settings.auto_merge_low_risk and assessment.risk is Risk.LOW and not doubts(case)
    reason = _why_ready(case, assessment, may_auto_merge)
    if not may_auto_merge:
        return Decision(State.READY, reason, in_line=True, may_merge=True)
    # If the base was set back, the PR now also holds the commits that were dropped from it.
    if assessment.base != pr.base_head:
        reason = f"Reading {pr.head[:7]} again, since {pr.base} has moved."
        return Decision(State.REVIEWING, reason, AssessRisk(pr.head, moved_base=pr.base_head), in_line=True)
    return Decision(State.READY, reason, Merge(pr.head), in_line=True, may_merge=True, quiet=True)


def _why_ready(case: Case, assessment: RiskAssessed, may_auto_merge: bool) -> str:
    head, panel = case.pr.head, case.panel
    standing = f"{head[:7]} is ready" if panel.off or panel.silent or panel.stand_ins else all_passed(head)
    sentences = [f"{standing}; risk is {assessment.risk}: {assessment.why}."]
    if case.settings.auto_merge_low_risk and not may_auto_merge:
        sentences.append("Auto-merge leaves it to you.")
    sentences += doubts(case) + panel.chosen_sentences + panel.off_sentences
    sentences += [reviewer.given_up for reviewer in case.reviewers if reviewer.given_up]
    if case.feedback.minor:
        sentences.append(f"Left as it is: {quoted(case.feedback.minor)}.")
    if lacks_screenshots(case):
        sentences.append("It changes the interface and shows no screenshot.")
    return " ".join(sentences)
