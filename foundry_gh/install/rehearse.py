"""`foundry rehearse`: finding what would fail in a repo's first task, before a model is paid."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foundry_gh.agents.probe import NoMessages
from foundry_gh.config.policy import read_policy
from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError, disk_errors
from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Purpose, RunRequest
from foundry_gh.core.run_spec import Progress, RunSpec, TranscriptEntry
from foundry_gh.core.settings import AgentModel
from foundry_gh.engine.cases import policy_of
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_project, known_projects
from foundry_gh.execute.context import RunAborted, RunContext
from foundry_gh.execute.rehearsal import Rehearsal, rehearsing
from foundry_gh.execute.step import Step
from foundry_gh.install import doctor
from foundry_gh.install.doctor import DoctorResult
from foundry_gh.operations.specs import ResolvedRepo, read_text, resolve_repo
from foundry_gh.sandbox.wrap import check_sandbox
from foundry_gh.workspace.files import delete, put

ShowProgress = Callable[[str], None]


def rehearse(engine: Engine, repo: str | None, policy_file: Path | None, show: ShowProgress) -> Iterator[DoctorResult]:
    """Rehearse the repo, or each known one, and then start each agent."""
    projects, problems = ([find_project(engine, repo)], []) if repo else known_projects(engine)
    if not (projects or problems) or (policy_file and len(projects) > 1):
        raise FoundryError("Name the repo to rehearse: foundry rehearse owner/repo")
    policy = None
    if policy_file:
        policy = read_policy(read_text(policy_file, limits.SETTINGS_BYTES), engine.settings.agents)
    yield from (DoctorResult("repos", "failed", str(problem)) for problem in problems)
    try:
        check_sandbox(engine.settings, again=True)
    except FoundryError as error:
        yield DoctorResult("sandbox", "failed", str(error))
        return
    for project in projects:
        try:
            yield from _rehearse_repo(engine, resolve_repo(engine, project), policy, show)
        except FoundryError as error:
            yield DoctorResult(project.name, "failed", engine.redact(str(error)))
    show("Starting each agent, with no prompt.")
    yield from doctor.check_agents(engine)


def _rehearse_repo(
    engine: Engine, resolved: ResolvedRepo, policy: Policy | None, show: ShowProgress
) -> Iterator[DoctorResult]:
    policy = policy or valid_policy(engine, resolved)
    with open_rehearsal(engine, resolved, policy, show) as rehearsal:
        for step in rehearsal.all_steps():
            yield result_of(engine, resolved, step)
    if not policy.verify:
        advice = "Nothing is tested before a push. Add `verify` to .foundry.yml, or let `foundry setup` propose one."
        yield DoctorResult(resolved.repo.name, "warning", advice)


def valid_policy(engine: Engine, resolved: ResolvedRepo) -> Policy:
    policy, error = policy_of(engine, resolved.repo)
    if error:
        raise FoundryError(error)
    return policy


@contextmanager
def open_rehearsal(engine: Engine, resolved: ResolvedRepo, policy: Policy, show: ShowProgress) -> Iterator[Rehearsal]:
    repo, settings = resolved.repo, engine.settings
    base = policy.base or repo.default_branch
    spec = RunSpec(
        id=-os.getpid(),  # No recorded run has a negative id, and no two live rehearsals have the same one.
        task_id="rehearsal",
        request=RunRequest(Purpose.BUILD, AgentModel("")),
        repo=repo.name,
        branch=base,
        base=base,
        default_branch=repo.default_branch,
        policy=policy,
        title="",
        spec="",
        timeout=settings.agent_timeout,
    )

    def emit(progress: Progress) -> None:
        if isinstance(progress, TranscriptEntry) and progress.kind == "foundry":
            show(progress.text)

    show(f"Checking out {base} of {repo.name}.")
    delete(_log_folder(engine, resolved))
    context = RunContext(spec, settings, engine.clone(repo, resolved.project.checkout), NoMessages(), emit, apart=True)
    try:
        with disk_errors(), rehearsing(context) as rehearsal:
            yield rehearsal
    except RunAborted as end:
        raise FoundryError(str(end)) from None
    finally:
        delete(settings.run_dir(spec.id))


def result_of(engine: Engine, resolved: ResolvedRepo, step: Step) -> DoctorResult:
    """Put a step into words, and keep the whole output of one that failed."""
    subject = f"{resolved.repo.name} {step.kind}"
    if not step.status:
        return DoctorResult(subject, "ok", f"{step.name} passed." if step.kind == "hook" else f"`{step.name}` passed.")
    if step.judges_the_message:
        return DoctorResult(subject, "warning", f"{step.with_cause} It was given the last commit's message.")
    folder = _log_folder(engine, resolved)
    log = folder / f"{len(list(folder.glob('*'))) + 1}-{step.kind}.log"
    put(log, f"{step.headline}:\n{step.output}\n")
    return DoctorResult(subject, "failed", engine.redact(f"{step.with_cause} {step.fix} The whole output: {log}"))


def _log_folder(engine: Engine, resolved: ResolvedRepo) -> Path:
    return engine.settings.home / "rehearsals" / resolved.repo.key
