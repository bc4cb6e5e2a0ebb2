"""Carrying out one claimed run: the registry on one side, `execute` on the other."""

import os
import time
from collections.abc import Sequence

from msgspec.structs import replace

from foundry_gh.agents.processes import identify
from foundry_gh.core.case import Case
from foundry_gh.core.ci.checks import repos_own
from foundry_gh.core.ci.logs import MOST_LOGS, without_numbers
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.events import FailureLogsRead
from foundry_gh.core.history import History, completed, failed
from foundry_gh.core.notes import for_prompt
from foundry_gh.core.people.exchanges import exchanges
from foundry_gh.core.planning import planning
from foundry_gh.core.posts.description import account_in
from foundry_gh.core.review.threads import withheld
from foundry_gh.core.run import Message, MessageKind, Outcome, Process, Run, RunResult, Session, Usage
from foundry_gh.core.run_spec import Brief, EarlierRun, Progress, RunSpec, TranscriptEntry, Working
from foundry_gh.core.scheduling import DAY, daily_budget_spent
from foundry_gh.core.snapshot import Check
from foundry_gh.core.task import Origin
from foundry_gh.core.text import one_line
from foundry_gh.engine import cooldowns, goal, runs, transcript, unpriced
from foundry_gh.engine.actions.ci import failure_log
from foundry_gh.engine.branches import require_creatable
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import Engine
from foundry_gh.engine.issue_context import context_for
from foundry_gh.engine.observe import branch_rules
from foundry_gh.execute.run import execute, outcome_of

ACTIVITY_BYTES = 20_000


class RunChannel:
    """A run's two-way channel to the registry: its inbox, and where its progress goes."""

    def __init__(self, engine: Engine, run: Run) -> None:
        self._engine, self._run = engine, run
        self._budgets_checked = time.monotonic()
        self._over_budget = False

    def pending(self) -> Sequence[Message]:
        if not self._run.request.purpose.writes:
            return ()
        registry = self._engine.registry
        heard = registry.run(self._run.id).heard if self._run.request.entry else 0
        return [message for message in registry.messages(self._run.task) if message.run is None and message.id > heard]

    def acknowledge(self, message: Message) -> None:
        registry = self._engine.registry
        if self._run.request.entry:  # The other entries must get it too.
            registry.update_run(self._run.id, heard=max(message.id, registry.run(self._run.id).heard))
        else:
            registry.put_message(replace(message, run=self._run.id))

    def should_stop(self) -> bool:
        if time.monotonic() - self._budgets_checked > 1:
            self._check_budgets()
        return self._over_budget or self._engine.registry.run(self._run.id).stopping

    def _check_budgets(self) -> None:
        engine, registry, task_id = self._engine, self._engine.registry, self._run.task
        self._budgets_checked = time.monotonic()
        task = registry.task(task_id)
        history = History(registry.runs(task_id), task.budget_from)
        today = daily_budget_spent(engine.settings, registry.usd_since(engine.clock.now() - DAY))
        self._over_budget = today or bool(
            history.spent_budget(engine.settings, engine.clock.awake()) or goal.spent_budget(engine, task)
        )

    def emit(self, progress: Progress) -> None:
        engine, run_id = self._engine, self._run.id
        match progress:
            case TranscriptEntry(kind, text):
                transcript.append(engine.settings, run_id, TranscriptEntry(kind, engine.redact(text)))
            case Working():
                cooldowns.end_cooldown(engine, self._run)
            case Usage():
                engine.registry.update_run(run_id, usage=progress)
            case Session():
                engine.registry.update_run(run_id, session=progress)
            case Process():
                engine.registry.update_run(run_id, groups=(*engine.registry.run(run_id).groups, progress))


def work(engine: Engine, run_id: int) -> None:
    run = engine.registry.update_run(run_id, runner=identify(os.getpid()))
    line = RunChannel(engine, run)
    try:
        unpriced.warn_before(engine, run)
        case = load_case(engine, run.task)
        spec, clone = spec_for(engine, case, run), engine.clone_of(case.task)
    except FoundryError as error:
        result = RunResult(outcome_of(error), str(error))
    else:
        # They are in the prompt, and in the prompt of any run that follows a failure of this one.
        for message in case.messages if run.request.purpose.writes else ():
            if message.run is None:
                line.acknowledge(message)
        result = execute(spec, engine.settings, clone, line, line.emit)
    runs.finish(engine, run_id, result)


def spec_for(engine: Engine, case: Case, run: Run) -> RunSpec:
    run = case.with_steered_failures(run)
    task, request = case.task, run.request
    if case.branch_is_new and not (task.read_only or request.question):
        require_creatable(engine, engine.clone_of(task), task.repo, task.branch)
    own_entry = [earlier for earlier in case.history.entries if earlier.request.entry == request.entry]
    writers = [earlier for earlier in (*case.history.writers, *own_entry) if earlier.id != run.id]
    same_entry = [earlier for earlier in writers if earlier.request.entry == request.entry]
    reviews = [r for r in case.runs if request.reviewer and r.request.reviewer == request.reviewer and completed(r)]
    told = [m for m in case.messages if m.kind.lasts or (m.kind is MessageKind.NEWS and m.run is None)]
    carry = case.unpublished.result.commit if case.unpublished and case.unpublished.result else ""
    carry = next((r.result.commit for r in reversed(own_entry) if r.result and r.result.commit), carry)
    stopped = case.history.stopped_by_base
    base_failure = stopped.result.base_failure if stopped and stopped.result else None
    # Whoever opened a PR can edit it, so only Foundry's own is read again.
    pr = case.snapshot.pr if task.origin is not Origin.PR else None
    return RunSpec(
        id=run.id,
        task_id=task.id,
        request=request,
        repo=task.repo,
        branch=task.branch,
        base=task.base,
        default_branch=case.repo.default_branch,
        base_version=case.base_version,
        recheck_base=bool(base_failure and base_failure.recheck) and not case.despite_base,
        despite_base=case.despite_base,
        policy=case.policy,
        title=task.title,
        spec=task.spec,
        timeout=engine.settings.agent_timeout,
        signed_commits=request.purpose.writes and branch_rules(engine, task.repo, task.base).signed_commits,
        brief=_brief(engine, case, run),
        issue=context_for(engine, case, run),
        pr_title=one_line(pr.title, 256) if pr else "",
        pr_description=account_in(pr.body, task) if pr and (request.purpose.writes or request.reviewer) else "",
        checks=_checks_so_far(case, run),
        # The later of two instructions holds, so one that is repeated keeps its last place.
        instructions=tuple(dict.fromkeys(message.text for message in reversed(told)))[::-1],
        logs=_logs(engine, case, run),
        history=tuple(EarlierRun(earlier.request, earlier.result) for earlier in writers if earlier.result),
        carry=carry if carry and engine.clone_of(task).has(carry) else "",
        session=_review_to_resume(case, run) or _session_to_resume(run, same_entry),
        reviewed=reviews[-1].request.head if reviews else "",
        activity=_activity(engine, writers[-1]) if request.question and writers else "",
    )


def _activity(engine: Engine, run: Run) -> str:
    text, _ = transcript.read(engine.settings, run.id, -ACTIVITY_BYTES)
    return text


def _brief(engine: Engine, case: Case, run: Run) -> Brief:
    task, design = case.task, case.history.design
    committed = [each.result for each in case.history.writers if each.result and each.result.commit and completed(each)]
    return Brief(
        goal=goal.goal_of(engine, task),
        decisions=goal.decisions_before(engine, task),
        notes=tuple(note.line for note in for_prompt(engine.registry.notes(task.repo_id))),
        design=design.result.summary if design and design.result else "",
        acceptance=replace(task.acceptance, criteria=() if task.read_only else tuple(task.acceptance.prose(task.spec))),
        tests=case.history.locked_tests,
        test_edits=committed[-1].test_edits if committed else "",
        unpushed_source=case.history.unpushed_source,
        since=goal.first_commit(engine, task),
        planning=planning(case),
        withheld=withheld(case),
        exchanges=exchanges(case, run.request.agent_model if run.request.entry else None),
    )


def _session_to_resume(run: Run, writers: Sequence[Run]) -> Session | None:
    """A full context, another agent or model, or a new attempt after the fix cycles ran out all start afresh."""
    # A run that failed before it had a session may have died of loading this one.
    last = next((earlier for earlier in reversed(writers) if earlier.session or failed(earlier)), None)
    if not run.request.purpose.writes or not last or last.outcome is Outcome.CONTEXT_FULL:
        return None
    new_attempt = completed(last) and run.request.attempt > last.request.attempt
    return last.session if last.request.agent_model == run.request.agent_model and not new_attempt else None


def _review_to_resume(case: Case, run: Run) -> Session | None:
    """A reviewer goes on from its last review, if the same agent gave it and it ended with a verdict."""
    reviewer = run.request.reviewer
    own = [each for each in case.runs if reviewer and each.request.reviewer == reviewer and each.id < run.id]
    last = own[-1] if own else None
    if not (last and last.verdict and last.session and last.session.told):
        return None
    return last.session if last.request.agent_model == run.request.agent_model else None


def _checks_so_far(case: Case, run: Run) -> tuple[Check, ...]:
    pr = case.snapshot.pr
    checks = repos_own(pr.checks) if pr and run.request.reviewer and pr.head == run.request.head else []
    return tuple(Check(one_line(check.name, 100), check.status) for check in checks)


def _logs(engine: Engine, case: Case, run: Run) -> dict[str, str]:
    failures = run.request.failures[:MOST_LOGS]
    logs = {check.log_key: failure_log(engine, case.task.repo, check) for check in failures}
    if logs:
        lasting = sorted((check.name, without_numbers(logs[check.log_key])) for check in failures)
        engine.log(run.task, FailureLogsRead(run.id, digest(lasting)), "Read the failed checks' logs.")
    return logs
