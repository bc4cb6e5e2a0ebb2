"""The last mile: rules for a PR that CI and the reviewers have passed."""

from msgspec.structs import replace

from foundry_gh.core import marks
from foundry_gh.core.case import ALL_GATES, Case
from foundry_gh.core.ci import CiState
from foundry_gh.core.decision import AssessRisk, Decision, Merge, MergeBase, Note, ResolveThreads
from foundry_gh.core.feedback import objectors, unmet_requests
from foundry_gh.core.reviews import own_threads
from foundry_gh.core.risk import Risk
from foundry_gh.core.rules.fixing import quoted
from foundry_gh.core.rules.reviewing import lacks_screenshots
from foundry_gh.core.snapshot import CheckStatus
from foundry_gh.core.task import State
from foundry_gh.core.text import listed, one_line


def _waiting_for_a_person(case: Case, reason: str) -> Decision:
    return Decision(State.REVIEWING, reason, notes=(Note(marks.awaits_person(case.pr.head, reason), reason),))


def _waiting_for_github(case: Case, reason: str, occasion: str = "") -> Decision:
    began = Note(marks.awaits_github(case.pr.head, reason + occasion), reason, notice=False)
    overdue = case.since(began.key) > case.settings.ci_timeout
    return Decision(State.ATTENTION if overdue else State.REVIEWING, reason, notes=(began,), in_line=not overdue)


def follow_the_merge_queue(case: Case) -> Decision | None:
    pr, queued = case.pr, marks.queued(case.pr.head)
    if pr.in_queue:
        text = f"{pr.head[:7]} is in the merge queue."
        waiting = _waiting_for_github(case, text, pr.ejection.id if pr.ejection else "")
        if waiting.state is State.ATTENTION:
            return Decision(State.ATTENTION, f"{pr.head[:7]} is still in the merge queue after CI_TIMEOUT: {pr.url}")
        return Decision(State.READY, text, notes=(*waiting.notes, Note(queued, text, notice=False)), gates=ALL_GATES)
    # A push takes a PR out of the queue too, which says nothing against the new commit.
    pushed_since = queued not in case.marks and any(key.startswith(marks.QUEUED) for key in case.marks)
    if not pr.ejection or pushed_since:
        return None
    key = marks.ejected(pr.ejection.id)
    seen = case.marks.get(key)
    if seen and (seen.data["head"] != pr.head or seen.awake < case.task.nudged_awake):
        return None
    cause = f"{listed(pr.ejection.failed_checks)} failed" if pr.ejection.failed_checks else pr.ejection.reason
    text = f"The merge queue dropped the PR: {one_line(cause)}."
    note = Note(key, text, notice=False, data={"head": pr.head})
    return Decision(State.ATTENTION, f"{text} Steer the agent, or retry: foundry nudge {case.task.id}", notes=(note,))


def wait_until_github_knows(case: Case) -> Decision | None:
    """It forgets whether a PR can merge each time that the base moves, which is no news."""
    task, pr = case.task, case.pr
    if pr.conflicting is not None and pr.merge_state != "UNKNOWN":
        return None
    waiting = _waiting_for_github(case, "GitHub has not yet worked out whether the PR can merge.", pr.base_head)
    if waiting.in_line and task.in_line and task.head == pr.head and task.gates.startswith(ALL_GATES[:-1]):
        return replace(waiting, state=task.state, reason=task.reason, gates=task.gates)
    return waiting


def settle_threads(case: Case) -> Decision | None:
    unresolved = [thread for thread in case.pr.threads if not thread.resolved]
    ours = [thread.id for thread in own_threads(case) if not thread.resolved]
    if not unresolved or not case.snapshot.rules.resolve_threads:
        return None
    if ours:
        return Decision(State.REVIEWING, "Resolving the reviewers' last threads.", ResolveThreads(tuple(ours)))
    which = listed(f"{t.comments[0].author.login}'s on {one_line(t.path)}" for t in unresolved if t.comments)
    return Decision(State.ATTENTION, f"The repo requires resolved threads. Still open: {which}. {case.pr.url}")


def wait_for_people(case: Case) -> Decision | None:
    pr = case.pr
    if logins := objectors(case):
        return _waiting_for_a_person(case, f"Waiting for {listed(logins)} to lift their request for changes.")
    if pr.draft:
        return _waiting_for_a_person(case, "The PR is a draft. Mark it ready for review.")
    if pr.review_required:
        return _waiting_for_a_person(
            case, f"All that is missing is a person's approval, which the repo requires: {pr.url}"
        )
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
    """An admin's token could merge past this, and Foundry never does."""
    pr, rules = case.pr, case.snapshot.rules
    passed = {check.name for check in pr.checks if check.status in (CheckStatus.PASSED, CheckStatus.SKIPPED)}
    if missing := [name for name in rules.required_checks if name not in passed]:
        reason = f"The required check {listed(missing)} has not passed: {pr.url}/checks"
        coming = any(check.status is CheckStatus.RUNNING for check in pr.checks)
        failed = any(check.name in missing for check in pr.checks) and not coming
        return Decision(State.ATTENTION, reason) if failed else _waiting_for_github(case, reason)
    if not merge_methods(case) and not pr.has_queue:
        return Decision(State.ATTENTION, f"No merge method is allowed by both the repo and the rules of {pr.base}.")
    if pr.merge_state != "BLOCKED" or pr.has_queue:
        return None
    rule = "its commits must be signed" if rules.signed_commits else "of a rule that Foundry cannot read"
    return _waiting_for_github(case, f"GitHub blocks the merge because {rule}: {pr.url}")


def merge_methods(case: Case) -> list[str]:
    allowed = set(case.repo.merge_methods) & set(case.snapshot.rules.merge_methods)
    return [method for method in ("squash", "merge", "rebase") if method in allowed]


def notice_a_new_base(case: Case) -> Decision | None:
    """The same commit is another diff against another branch, so its verdicts, CI and risk are in doubt."""
    pr, approval = case.pr, marks.approved("base", case.pr.head)
    aimed = case.marks.get(marks.aimed(case.reviewed_heads[-1]))
    if not aimed or aimed.data["base"] == pr.base or approval in case.marks:
        return None
    reason = f"{pr.head[:7]} was judged against {aimed.data['base']}, and the PR now targets {pr.base}."
    way_on = f"Push a commit to have it judged again, or: foundry approve {case.task.id}"
    return Decision(State.ATTENTION, f"{reason} {way_on}", approval=approval)


def be_ready(case: Case) -> Decision:
    assert case.gates == ALL_GATES, f"no rule took up the gates {case.gates}"
    again = marks.reassessed(case.pr.head, case.pr.base_head)
    seen = (case.marks.get(again) or case.marks[marks.seen(case.pr.head)]).data
    tested = case.ci.state is CiState.GREEN
    unmet = unmet_requests(case)
    remarks = [
        f"Every gate passed on {case.pr.head[:7]}; risk is {seen['risk']}: {seen['why']}.",
        "" if tested else case.ci.text,
        *(reviewer.given_up for reviewer in case.reviewers),
        "A person accepted what was left." if case.waived else "",
        f"The agent changed nothing for {quoted(unmet)}." if unmet else "",
        f"Left as it is: {quoted(case.feedback.minor)}." if case.feedback.minor else "",
        "It changes the interface and shows no screenshot." if lacks_screenshots(case) else "",
    ]
    undisputed = not (case.waived or unmet or marks.approved("base", case.pr.head) in case.marks)
    by_itself = case.settings.auto_merge_low_risk and seen["risk"] == Risk.LOW and tested and undisputed
    # If the base was set back, the PR now also holds the commits that were dropped from it.
    if by_itself and seen.get("base") != case.pr.base_head and again not in case.marks:
        reason = f"Reading {case.pr.head[:7]} again, since {case.pr.base} has moved."
        return Decision(State.REVIEWING, reason, AssessRisk(case.pr.head, again), in_line=True)
    action = Merge(case.pr.head) if by_itself else None
    return Decision(State.READY, " ".join(filter(None, remarks)), action, in_line=True, may_merge=True, quiet=by_itself)
