"""Where each reviewer stands on a head: its verdict, or what it will take to get one."""

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS, review_workflow
from foundry_gh.core.ci.triage import rerun_of, rerun_once
from foundry_gh.core.decision import Rerun
from foundry_gh.core.digest import digest
from foundry_gh.core.facts import Facts
from foundry_gh.core.policy import ADVISORY_REVIEWER
from foundry_gh.core.run import Finding, Outcome, Purpose, Run, RunRequest
from foundry_gh.core.scheduling import how_it_ended
from foundry_gh.core.settings import AgentModel, ReviewMode
from foundry_gh.core.snapshot import Check, CheckStatus, Review, Thread, Workflow
from foundry_gh.core.text import clip
from foundry_gh.core.trust import ACTIONS_BOT, by_bot, by_maintainer, is_own, own_marker, visible
from foundry_gh.core.verdict import (
    APPROVE,
    CHANGES,
    ERROR,
    Criterion,
    Point,
    Verdict,
    read_criteria,
    read_marker,
    read_points,
)

LOCAL_TRIES = 2


class Reviewer(Struct, frozen=True):
    name: str
    verdict: str = ""
    """`approve`, `changes`, or empty while there is none."""
    findings: tuple[Finding, ...] = ()
    request: RunRequest | None = None
    """A local review that should start."""
    rerun: Rerun | None = None
    given_up: str = ""
    """Why no verdict is expected any more."""
    stand_in: str = ""
    """The agent that gave the verdict, if it is neither the reviewer itself nor the one chosen for its role."""
    chosen: str = ""
    """The other agent that has its role by REVIEW_AGENTS, if the verdict is that agent's or is still to come."""
    criteria: tuple[Criterion, ...] = ()

    @property
    def advisory(self) -> bool:
        return self.name == ADVISORY_REVIEWER

    @property
    def objections(self) -> tuple[Finding, ...]:
        """The findings that its request for changes rests on."""
        if self.verdict != CHANGES:
            return ()
        return tuple(finding for finding in self.findings if finding.point.blocking) or self.findings

    @property
    def awaited(self) -> bool:
        return not self.verdict and not self.given_up


def verdict_marker(review: Review) -> tuple[str, str] | None:
    """The reviewer and verdict of a review that one of Foundry's workflows posted on that very commit."""
    found = read_marker(review.comment.body) if by_bot(review.comment, frozenset({ACTIONS_BOT})) else None
    return found[:2] if found and found[2] == review.commit and review.state == "COMMENTED" else None


def own_threads(facts: Facts) -> list[Thread]:
    """The threads that Foundry's reviewers opened and no maintainer has joined, which Foundry may resolve."""
    ours = {review.comment.id for review in facts.pr.reviews if verdict_marker(review) or is_own(review.comment)}
    return [t for t in facts.pr.threads if t.review_id in ours and not any(map(by_maintainer, t.comments))]


def finding_id(reviewer: str, point: Point) -> str:
    return digest(reviewer, point.path, point.text)[:6]


def finding_marker(reviewer: str, point: Point) -> str:
    """Opens a local review's inline comment, which would otherwise pass for a word of the token's owner."""
    return own_marker(f"finding {finding_id(reviewer, point)}")


def _local_threads(facts: Facts, name: str, verdict: Verdict) -> dict[str, str]:
    """The newest thread of each point, by the point's text."""
    return {
        point.text: thread.id
        for thread in facts.pr.threads
        if thread.comments and is_own(thread.comments[0])
        for point in verdict.points
        if thread.comments[0].body.startswith(finding_marker(name, point))
    }


def judge(facts: Facts, name: str) -> Reviewer:
    mode = facts.settings.review_mode
    workflow = review_workflow(facts.repo, name)
    given = facts.settings.review_agents.get(name)
    chosen = given.agent if given and given.agent != name else ""
    in_ci = not given and (mode is ReviewMode.CI or (mode is ReviewMode.AUTO and workflow is not None))
    posted = _posted_in_ci(facts, name) if in_ci else []
    for review, word in reversed(posted):
        if word != ERROR:
            return _from_ci(facts, name, review, word)

    runs = _local_runs(facts, name)
    for run in reversed(runs):
        if run.verdict:
            agent = run.request.agent_model.agent
            reported = _reported(name, run.verdict, _local_threads(facts, name, run.verdict))
            if agent == chosen:
                return replace(reported, chosen=chosen)
            return replace(reported, stand_in="" if agent == name else agent)

    if name == ADVISORY_REVIEWER and (facts.waited > facts.settings.advisory_timeout or facts.only_merged_the_base):
        return Reviewer(name, given_up=f"{name}, which only advises, gave no verdict in time.")
    if in_ci and not runs and (waiting := _wait_for_ci(facts, name, workflow, errors=len(posted))):
        return waiting
    return replace(_review_locally(facts, name, runs), chosen=chosen)


def every_review(facts: Facts) -> list[tuple[str, float, tuple[Finding, ...]]]:
    """The commit, time and findings of each review by Foundry's reviewers, whichever commit it was of."""
    found = [
        (run.request.head, run.started_at, _reported(run.request.reviewer, run.verdict, {}).findings)
        for run in facts.runs
        if run.verdict and run.request.reviewer
    ]
    for review in facts.pr.reviews if facts.snapshot.pr else ():
        if (marker := verdict_marker(review)) and marker[1] != ERROR:
            found.append(
                (review.commit, review.comment.created_at, _from_ci(facts, marker[0], review, marker[1]).findings)
            )
    return found


def _posted_in_ci(facts: Facts, name: str) -> list[tuple[Review, str]]:
    """The reviews that this reviewer's workflow posted on the head, each with its verdict."""
    posted = []
    for review in facts.pr.reviews:
        marker = verdict_marker(review)
        if review.commit in facts.reviewed_heads and marker and marker[0] == name:
            posted.append((review, marker[1]))
    return posted


def _local_runs(facts: Facts, name: str) -> list[Run]:
    runs = [run for run in facts.runs if run.request.reviewer == name and run.request.head in facts.reviewed_heads]
    # When the agent answers a finding without a new commit, its reviewer gets to read the answer.
    for fix in facts.history.fixes:
        disputed = any(finding.source == name for finding in fix.declined)
        if disputed and fix.outcome is Outcome.NO_CHANGE and name != ADVISORY_REVIEWER:
            runs = [run for run in runs if run.id > fix.id or not _asks_for_changes(run)]
    return runs


def _asks_for_changes(run: Run) -> bool:
    return bool(run.verdict and run.verdict.verdict == CHANGES)


def _wait_for_ci(facts: Facts, name: str, workflow: Workflow | None, errors: int) -> Reviewer | None:
    """Where a reviewer in CI stands while it has no verdict. None means that its review falls to this machine."""
    jobs = [check for check in facts.pr.checks if check.file == REVIEW_WORKFLOWS[name]]
    results = {job.status for job in jobs}
    only_a_namesake = jobs and not workflow  # It posts no verdict, however often it is run.
    hopeless = not errors and (only_a_namesake or results == {CheckStatus.SKIPPED})
    if not hopeless and (waiting := _wait_or_rerun(facts, name, jobs, errors)):
        return waiting
    if facts.settings.review_mode is ReviewMode.AUTO:
        return None
    what = "gave no valid verdict" if errors else "never reported"
    look = f"see {facts.pr.url}/checks" if workflow else f"it has no workflow (foundry ci install {facts.task.repo})"
    return Reviewer(name, given_up=f"{name} {what} on {facts.pr.head[:7]}: {look}.")


def _wait_or_rerun(facts: Facts, name: str, jobs: list[Check], errors: int) -> Reviewer | None:
    """An error or a silence earns one re-run."""
    busy = any(job.status is CheckStatus.RUNNING for job in jobs)
    retries = (rerun_of(facts, job) for job in jobs)
    timeout = facts.settings.review_timeout
    if retry := next(filter(None, retries), None):
        failed_again = errors > retry.errors or not retry.checks
        return Reviewer(name) if not failed_again and facts.awake - retry.awake <= timeout else None
    if facts.waited <= timeout and (busy or not (errors or (jobs and facts.nudged))):
        return Reviewer(name)
    if not busy and (rerun := rerun_once(facts, jobs, failed_only=False)):
        return Reviewer(name, rerun=replace(rerun, requested=replace(rerun.requested, errors=errors)))
    return None


def _review_locally(facts: Facts, name: str, runs: list[Run]) -> Reviewer:
    if any(run.live for run in runs):
        return Reviewer(name)
    tries = [
        run
        for run in runs
        if run.outcome and not run.outcome.blameless and run.started_awake >= facts.task.nudged_awake
    ]
    if len(tries) >= LOCAL_TRIES:
        why = "Its reply had no valid verdict." if tries[-1].outcome is Outcome.DONE else how_it_ended(tries[-1])
        return Reviewer(name, given_up=f"{name} could not review {facts.pr.head[:7]}. {why}")
    agent_model = facts.settings.review_agents.get(name, AgentModel(name))
    return Reviewer(name, request=RunRequest(Purpose.REVIEW, agent_model, head=facts.pr.head, reviewer=name))


def _from_ci(facts: Facts, name: str, review: Review, word: str) -> Reviewer:
    body = review.comment.body.partition("\n")[2]
    points = list(read_points(body))
    threads: dict[str, str] = {}
    for thread in facts.pr.threads:
        if thread.review_id == review.comment.id and thread.comments:
            text = thread.comments[0].body
            point = next(iter(read_points(text)), Point(text.strip(), word == CHANGES))
            threads[point.text] = thread.id
            if all(point.text != known.text for known in points):
                points.append(Point(point.text, point.blocking, thread.path, thread.line))
    # Prose with no severity in it is all that the reviewer has said against the change.
    if word == CHANGES and not read_points(body) and (prose := visible(body)):
        points.append(Point(clip(prose, 8000), blocking=True))
    return _reported(name, Verdict(word, "", tuple(points), read_criteria(body)), threads)


def _reported(name: str, verdict: Verdict, threads: dict[str, str]) -> Reviewer:
    points = verdict.points
    if verdict.verdict == CHANGES and not points:
        points = (Point(verdict.summary or "It asked for changes and gave no details.", blocking=True),)
    findings = tuple(
        Finding(finding_id(name, point), name, point, thread_id=threads.get(point.text, "")) for point in points
    )
    objects = verdict.verdict == CHANGES or any(point.blocking for point in points)
    return Reviewer(name, CHANGES if objects else APPROVE, findings, criteria=verdict.criteria)
