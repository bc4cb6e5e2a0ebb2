"""The controller's side of the border: making a run's job, and checking the work that comes home."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from foundry_gh.config import secret_values
from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.run import Outcome, Purpose, Run, RunResult
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.engine.work import spec_for
from foundry_gh.execute import acceptance
from foundry_gh.execute.run import masked
from foundry_gh.execute.writing import keep_screenshots
from foundry_gh.remote.wire import Job, ProgressReport
from foundry_gh.workspace import bundles
from foundry_gh.workspace.clone import Clone

_SHA = re.compile(r"[0-9a-f]{40}")
_IMAGE_NAME = re.compile(r"[\w.-]+\.(png|jpe?g|gif|webp)", re.IGNORECASE)


def make_job(engine: Engine, run: Run) -> Job:
    case = load_case(engine, run.task)
    spec, clone, writes = spec_for(engine, case, run), engine.clone_of(case.task), run.request.purpose.writes
    if writes:
        clone.check_signing(spec.signed_commits)
    writer = case.history.last_writer
    if run.request.purpose is Purpose.ASK and writer and writer.live and writer.remote:
        spec = replace(spec, carry=writer.remote.work.commit or spec.carry)
    tips = clone.fetch(spec.branch, spec.base)
    needed = [spec.carry] if writes or run.request.purpose is Purpose.ASK else []
    needed += [spec.brief.tests.commit] if writes and spec.brief.tests else []
    identity = clone.author.identity
    return Job(
        replace(spec, signed_commits=False, remote=True),
        tips,
        bundles.pack(clone, filter(None, needed), list(tips.values())),
        {"user.name": identity["GIT_COMMITTER_NAME"], "user.email": identity["GIT_COMMITTER_EMAIL"]},
        next((earlier.host for earlier in case.runs if earlier.session == spec.session and spec.session), ""),
        tuple(message.id for message in case.messages if writes and message.run is None),
    )


def bring_home(engine: Engine, job: Job, letter: ProgressReport, *, last: bool) -> RunResult:
    """The result that the same work would have had here. No commit of the worker's is kept, only its files."""
    spec = job.spec
    said = masked(letter.work or RunResult(Outcome.CRASHED), secret_values(engine.settings))
    done = last and said.outcome is Outcome.DONE
    if done and spec.request.purpose is Purpose.REVIEW and not said.verdict:
        raise Refused("Its review has no verdict.")
    if not spec.request.purpose.writes:
        verdict = said.verdict if spec.request.purpose is Purpose.REVIEW else None
        return RunResult(said.outcome, said.error, said.resets_at, summary=said.summary, verdict=verdict)
    if not (said.start or said.commit or said.completed):
        return RunResult(said.outcome, said.error, said.resets_at)

    clone = engine.clone_of(engine.registry.task(spec.task_id))
    tips = clone.fetch(spec.branch, spec.base)
    began_on = spec.branch if said.on_remote else spec.base
    if not _was_the_tip(clone, said.start, job.tips.get(began_on), tips.get(began_on)):
        raise Refused(f"It did not begin from {began_on}.")
    commit = _remake(clone, job, letter, said, tips.get(spec.base), sign=done) if said.commit or done else ""
    if done and spec.request.stage and not said.tests:
        raise Refused("It names no tests.")
    images = {n: b for n, b in letter.images.items() if _IMAGE_NAME.fullmatch(n) and len(b) <= limits.FILE_BYTES}
    return replace(
        said,
        commit=commit,
        verdict=None,
        tests=acceptance.lock(clone, commit, said.tests.command)
        if done and spec.request.stage and said.tests
        else None,
        test_edits=acceptance.edits_to_tests(clone, spec.brief.tests, commit) if done else "",
        screenshots=keep_screenshots(clone, spec, images),
    )


def _remake(clone: Clone, job: Job, letter: ProgressReport, said: RunResult, base: str | None, *, sign: bool) -> str:
    """Holds and the secret scan read one commit, so any other parent would be a way past them."""
    spec = job.spec
    if not (_SHA.fullmatch(said.commit) and letter.bundle):
        raise Refused("It names no commit.")
    try:
        bundles.unpack(clone, letter.bundle)
        clone.git("rev-list", "--objects", "--quiet", said.commit, "--not", said.start)
    except FoundryError as error:
        raise Refused(f"Its commit did not arrive whole. {error}") from None
    parents = clone.parents(said.commit)
    carried: Iterable[str] = clone.parents(spec.carry)[1:] if spec.carry else ()
    merged = set(parents[1:]).difference(carried)
    if parents[:1] != [said.start] or not all(
        spec.request.merge_base and _was_the_tip(clone, parent, job.tips.get(spec.base), base) for parent in merged
    ):
        raise Refused(f"Its commit is not one commit on {said.start[:7]}.")
    message = clone.author.styled(clone.message(said.commit), spec.policy.commit)
    commit = clone.author.commit(f"{said.commit}^{{tree}}", parents, message, sign=sign)
    clone.keep(f"runs/{spec.id}", commit)
    return commit


def _was_the_tip(clone: Clone, commit: str, then: str | None, now: str | None) -> bool:
    """Whether a branch can have been at this commit between the making of the job and now."""
    if commit == then:
        return True
    if not (now and _SHA.fullmatch(commit) and clone.is_ancestor(commit, now)):
        return False
    return not (then and clone.is_ancestor(commit, then))
