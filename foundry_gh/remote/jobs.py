"""The controller's side of a remote run: making its job, and checking the work that a worker returns."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from foundry_gh.config import secret_values
from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.run import Outcome, Purpose, Run, RunResult, UnpushedSource
from foundry_gh.core.run_spec import RunSpec
from foundry_gh.core.text import redact
from foundry_gh.engine import unpriced
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.engine.work import spec_for
from foundry_gh.execute import acceptance
from foundry_gh.execute.run import masked
from foundry_gh.execute.writing import keep_screenshots
from foundry_gh.remote.wire import Job, ProgressReport
from foundry_gh.workspace import bundles, unpushed
from foundry_gh.workspace.clone import Clone

_SHA = re.compile(r"[0-9a-f]{40}")
_IMAGE_NAME = re.compile(r"[\w.-]+\.(png|jpe?g|gif|webp)", re.IGNORECASE)


def make_job(engine: Engine, run: Run) -> Job:
    unpriced.warn_before(engine, run)
    case = load_case(engine, run.task)
    spec = spec_for(engine, case, run)
    clone = engine.clone_of(case.task)
    writes = run.request.purpose.writes
    if writes:
        clone.check_signing(spec.signed_commits)
    writer = case.history.last_writer
    if run.request.purpose is Purpose.ASK and writer and writer.live and writer.remote:
        spec = replace(spec, carry=writer.remote.work.commit or spec.carry)
    tips = clone.fetch(spec.branch, spec.base)
    needed = [spec.carry] if writes or run.request.purpose is Purpose.ASK else []
    needed += run.request.entries
    needed += [spec.brief.tests.commit] if writes and spec.brief.tests else []
    if writes and (source := spec.brief.unpushed_source) and clone.has(source.commit):
        needed.append(source.commit)
    identity = clone.author.identity
    session_hosts = (earlier.host for earlier in case.runs if spec.session and earlier.session == spec.session)
    return Job(
        spec=replace(_without_keys(engine, spec), signed_commits=False, remote=True),
        tips=tips,
        bundle=bundles.pack(clone, filter(None, needed), list(tips.values())),
        identity={"user.name": identity["GIT_COMMITTER_NAME"], "user.email": identity["GIT_COMMITTER_EMAIL"]},
        session_host=next(session_hosts, ""),
        included_messages=tuple(message.id for message in case.messages if writes and message.run is None),
    )


def _without_keys(engine: Engine, spec: RunSpec) -> RunSpec:
    """Mask any of this machine's keys that a person pasted into the task. Temporal would keep them."""
    keys = secret_values(engine.settings)
    return replace(
        spec,
        title=redact(spec.title, keys),
        spec=redact(spec.spec, keys),
        instructions=tuple(redact(text, keys) for text in spec.instructions),
        pr_description=redact(spec.pr_description, keys),
        request=masked(spec.request, keys),
        brief=masked(spec.brief, keys),
    )


def accept_work(engine: Engine, job: Job, report: ProgressReport, *, last: bool) -> RunResult:
    """Turn a worker's report into the result that a local run would have had. Only its files are kept, no commit."""
    spec = job.spec
    reported = masked(report.work or RunResult(Outcome.CRASHED), secret_values(engine.settings))
    done = last and reported.outcome is Outcome.DONE
    if done and spec.request.purpose is Purpose.REVIEW and not reported.verdict:
        raise Refused("Its review has no verdict.")
    ending = RunResult(reported.outcome, reported.error, reported.resets_at, blocked_hosts=reported.blocked_hosts)
    if not spec.request.purpose.writes:
        verdict = reported.verdict if spec.request.purpose is Purpose.REVIEW else None
        return replace(ending, summary=reported.summary, verdict=verdict)
    if not (reported.start or reported.commit or reported.completed):
        return ending

    clone = engine.clone_of(engine.registry.task(spec.task_id))
    tips = clone.fetch(spec.branch, spec.base)
    began_on = spec.branch if reported.on_remote else spec.base
    if not _was_the_tip(clone, reported.start, job.tips.get(began_on), tips.get(began_on)):
        raise Refused(f"It did not begin from {began_on}.")
    commit = ""
    if reported.commit or done:
        commit = _recreate_commit(clone, job, report, reported, tips.get(spec.base), sign=done)
    if done and spec.request.stage and not reported.tests:
        raise Refused("It names no tests.")
    tests = None
    if done and spec.request.stage and reported.tests:
        tests = acceptance.lock(clone, commit, reported.tests.command)
    images = {
        name: content
        for name, content in report.images.items()
        if _IMAGE_NAME.fullmatch(name) and len(content) <= limits.FILE_BYTES
    }
    return replace(
        reported,
        commit=commit,
        verdict=None,
        tests=tests,
        test_edits=acceptance.edits_to_tests(clone, spec.brief.tests, commit) if done else "",
        unpushed_source=_accept_unpushed_source(clone, spec.task_id, report, reported.unpushed_source),
        screenshots=keep_screenshots(clone, spec, images),
    )


def _accept_unpushed_source(
    clone: Clone, task_id: str, report: ProgressReport, source: UnpushedSource | None
) -> UnpushedSource | None:
    if not source:
        return None
    if not (_SHA.fullmatch(source.commit) and report.bundle):
        raise Refused("It names unpushed source, and sent none.")
    bundles.unpack(clone, report.bundle)
    return replace(source, commit=unpushed.keep_tree(clone, task_id, clone.tree_of(source.commit)))


def _recreate_commit(
    clone: Clone, job: Job, report: ProgressReport, reported: RunResult, base: str | None, *, sign: bool
) -> str:
    """Check the worker's commit and make it again here.

    Holds and the secret scan read one commit, so any other parent would be a way past them.
    """
    spec = job.spec
    if not (_SHA.fullmatch(reported.commit) and report.bundle):
        raise Refused("It names no commit.")
    try:
        bundles.unpack(clone, report.bundle)
        clone.git("rev-list", "--objects", "--quiet", reported.commit, "--not", reported.start)
    except FoundryError as error:
        raise Refused(f"Its commit did not arrive whole. {error}") from None
    parents = clone.parents(reported.commit)
    carried: Iterable[str] = clone.parents(spec.carry)[1:] if spec.carry else ()
    merged = set(parents[1:]).difference(carried)
    merges_only_the_base = all(
        spec.request.merge_base and _was_the_tip(clone, parent, job.tips.get(spec.base), base) for parent in merged
    )
    if parents[:1] != [reported.start] or not merges_only_the_base:
        raise Refused(f"Its commit is not one commit on {reported.start[:7]}.")
    message = clone.author.styled(clone.message(reported.commit), spec.policy.commit)
    commit = clone.author.commit(f"{reported.commit}^{{tree}}", parents, message, sign=sign)
    clone.keep(f"runs/{spec.id}", commit)
    return commit


def _was_the_tip(clone: Clone, commit: str, then: str | None, now: str | None) -> bool:
    """Tell whether a branch can have been at this commit between the making of the job and now."""
    if commit == then:
        return True
    if not (now and _SHA.fullmatch(commit) and clone.is_ancestor(commit, now)):
        return False
    return not (then and clone.is_ancestor(commit, then))
