"""The last mile: rules for a PR that CI and the reviewers have passed."""

from foundry_gh.core import marks
from foundry_gh.core.case import ALL_GATES, Case
from foundry_gh.core.ci import CiState
from foundry_gh.core.decision import Decision, Merge, MergeBase, Note, ResolveThreads
from foundry_gh.core.reviews import own_threads
from foundry_gh.core.risk import Risk
from foundry_gh.core.rules.fixing import quoted
from foundry_gh.core.rules.reviewing import lacks_screenshots
from foundry_gh.core.snapshot import CheckStatus
from foundry_gh.core.task import State
from foundry_gh.core.text import listed, one_line
from foundry_gh.core.trust import by_maintainer, is_maintainer


def _waiting_for_a_person(case: Case, reason: str) -> Decision:
    return Decision(State.REVIEWING, reason, notes=(Note(marks.awaits_person(case.pr.head, reason), reason),))


def _waiting_for_github(case: Case, reason: str) -> Decision:
    overdue = case.waited > case.settings.ci_timeout
    return Decision(State.ATTENTION if overdue else State.REVIEWING, reason, in_line=not overdue)


def follow_the_merge_queue(case: Case) -> Decision | None:
    pr = case.pr
    if pr.in_queue:
        return Decision(State.READY, f"{pr.head[:7]} is in the merge queue.", gates=ALL_GATES)
    if not pr.ejection:
        return None
    seen = case.marks.get(key := f"ejected:{pr.ejection.id}")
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
    if task.head == pr.head and task.gates.startswith(ALL_GATES[:-1]) and task.state is not State.RUNNING:
        return Decision(task.state, task.reason, gates=task.gates, in_line=task.in_line)
    return _waiting_for_github(case, "Waiting for GitHub to work out whether the PR can merge.")


def settle_threads(case: Case) -> Decision | None:
    unresolved = [thread for thread in case.pr.threads if not thread.resolved]
    ours = [t.id for t in own_threads(case) if not t.resolved and not any(map(by_maintainer, t.comments))]
    if not unresolved or not case.snapshot.rules.resolve_threads:
        return None
    if ours:
        return Decision(State.REVIEWING, "Resolving the reviewers' last threads.", ResolveThreads(tuple(ours)))
    which = listed(f"{t.comments[0].author.login} on {one_line(t.path)}" for t in unresolved if t.comments)
    return Decision(State.ATTENTION, f"The repo requires resolved threads, and that of {which} is open: {case.pr.url}")


def wait_for_people(case: Case) -> Decision | None:
    pr = case.pr
    opinions = {
        review.comment.author.login: review.state
        for review in pr.reviews
        if is_maintainer(review.comment.author) and review.state != "COMMENTED"
    }
    if objectors := [login for login, state in opinions.items() if state == "CHANGES_REQUESTED"]:
        return _waiting_for_a_person(case, f"Waiting for {listed(objectors)} to lift their request for changes.")
    if pr.draft:
        return _waiting_for_a_person(case, "The PR is a draft. Mark it ready for review.")
    if pr.review_required:
        return _waiting_for_a_person(
            case, f"All that is missing is a person's approval, which the repo requires: {pr.url}"
        )
    return None


def update_only_the_oldest(case: Case) -> Decision | None:
    """Each merge would put every other updated PR behind again."""
    pr, first = case.pr, case.fleet.next_in_line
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
        return _waiting_for_github(case, f"The required check {listed(missing)} has not passed: {pr.url}/checks")
    if not merge_methods(case) and not pr.has_queue:
        return Decision(State.ATTENTION, f"No merge method is allowed by both the repo and the rules of {pr.base}.")
    if pr.merge_state != "BLOCKED" or pr.has_queue:
        return None
    rule = "its commits must be signed" if rules.signed_commits else "of a rule that Foundry cannot read"
    return _waiting_for_github(case, f"GitHub blocks the merge because {rule}: {pr.url}")


def merge_methods(case: Case) -> list[str]:
    allowed = set(case.repo.merge_methods) & set(case.snapshot.rules.merge_methods)
    return [method for method in ("squash", "merge", "rebase") if method in allowed]


def be_ready(case: Case) -> Decision:
    assert case.gates == ALL_GATES, f"no rule took up the gates {case.gates}"
    seen, tested = case.marks[marks.seen(case.pr.head)].data, case.ci.state is CiState.GREEN
    remarks = [
        f"Every gate passed on {case.pr.head[:7]}; risk is {seen['risk']}: {seen['why']}.",
        "" if tested else case.ci.text,
        *(reviewer.given_up for reviewer in case.reviewers),
        "A person accepted what was left." if case.waived else "",
        f"Left as it is: {quoted(case.feedback.minor)}." if case.feedback.minor else "",
        "It changes the interface and shows no screenshot." if lacks_screenshots(case) else "",
    ]
    by_itself = case.settings.auto_merge_low_risk and seen["risk"] == Risk.LOW and tested and not case.waived
    action = Merge(case.pr.head) if by_itself else None
    return Decision(State.READY, " ".join(filter(None, remarks)), action, in_line=True, may_merge=True, quiet=by_itself)
