"""What a person can tell a task to do. Every way in calls these, with who is asking."""

import time

from msgspec.structs import replace

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Dequeue, Merge, SayNotPassedOn, Start, suggest
from foundry_gh.core.errors import FoundryError, Refused
from foundry_gh.core.events import Killed, PrClosed, TaskClosed
from foundry_gh.core.history import History, completed
from foundry_gh.core.people.approvals import in_words, is_meant
from foundry_gh.core.run import MessageKind, Outcome, Purpose, Run, RunRequest
from foundry_gh.core.scheduling import how_it_ended, start
from foundry_gh.core.task import State, Task
from foundry_gh.core.text import listed, one_line
from foundry_gh.engine import cooldowns, pin, runs
from foundry_gh.engine.act import advance, current_case, locked_task
from foundry_gh.engine.actions import github as github_actions
from foundry_gh.engine.cases import load_case
from foundry_gh.engine.context import HALT, Engine
from foundry_gh.engine.loop import check
from foundry_gh.engine.observe import mark_stale
from foundry_gh.engine.record import record
from foundry_gh.operations.attach import take_back
from foundry_gh.operations.specs import cleaned

SHORTEST_SHA = 7
MERGEABILITY_TRIES = 4


def require_open(task: Task) -> None:
    if task.state is State.MERGED:
        raise Refused(f"{task.id} is merged already. For new work: foundry spawn {task.repo} SPEC")
    if task.state is State.CLOSED:
        raise Refused(f"{task.id} {task.state.phrase}. To go on: foundry respawn {task.id}")


def _at_work(engine: Engine, task: Task) -> str:
    """Name the agents that are writing for the task. Only a race has several."""
    writers = (run for run in engine.registry.live_runs_of(task.id) if run.request.purpose.writes)
    return listed(str(run.request.agent_model) for run in writers if not runs.is_abandoned(engine, run))


def _require_same(sha: str | None, commit: str, task: Task) -> None:
    if sha is not None and len(sha) < SHORTEST_SHA:
        raise FoundryError(f"{sha!r} is too short to name a commit. Give at least {SHORTEST_SHA} characters.")
    if sha and not commit.startswith(sha.lower()):
        raise Refused(f"{task.id} is now at {commit[:7]}, not {sha[:7]}. Look at the new commit first. {task.reason}")


def steer(engine: Engine, task: Task, text: str, by: str) -> str:
    text = cleaned(text, "The message")
    # Under the lock, so that it comes before a merge or is refused after it.
    with engine.lock(task.id), engine.registry.transaction():
        task = engine.registry.task(task.id)
        if not task.answered:
            require_open(task)
        is_first = all(message.run is not None for message in engine.registry.messages(task.id))
        engine.tell(task.id, MessageKind.STEER, text)
        engine.log(task.id, "steer", text, by=by)
        if task.answered or (task.awaits_reply and is_first):
            # Fresh budgets would also go back to the first agent, and lose the session that asked.
            engine.registry.update_task(task.id, archived=False)
        elif task.state is State.ATTENTION:
            engine.registry.update_task(task.id, **pin.fresh_budgets(engine, task))
        elif (last := History(engine.registry.runs(task.id), 0).last_writer) and last.result and not completed(last):
            engine.registry.update_task(task.id, **pin.fresh_deadlines(engine, task))  # Ends the backoff.
    # A run that ends just now starts a pass, which finds the message.
    if agents := _at_work(engine, task):
        return f"Sent to {agents}."
    return _reconcile_after_saving(engine, task, "The message is saved")


def _reconcile_after_saving(engine: Engine, task: Task, what: str) -> str:
    """What the person asked for is in the registry by now, so GitHub being away only delays it."""
    try:
        with locked_task(engine, task):
            pass
    except FoundryError as error:
        return f"{what}, and the next pass goes on from there. {error}"
    return engine.registry.task(task.id).reason


def ask(engine: Engine, task: Task, question: str, by: str) -> str:
    run_id = start_asking(engine, task, question, by)
    runs.wait_for(engine, run_id)
    return answer_of(engine.registry.run(run_id))


def start_asking(engine: Engine, task: Task, question: str, by: str) -> int:
    """A second agent reads a copy of the work and the transcript, so the first is not disturbed."""
    question = cleaned(question, "The question")
    with engine.registry.transaction():
        case = load_case(engine, task.id)
        if case.capacity.halted:
            raise Refused(f"{case.capacity.halted} To go on: foundry resume")
        request = RunRequest(Purpose.ASK, case.history.agent_model or task.agent_model, question=question)
        if racing := case.history.racing:
            request = replace(request, agent_model=racing[0].request.agent_model, entry=racing[0].request.entry)
        decision = start(case, request, "")
        if not isinstance(decision.action, Start):
            raise Refused(f"No agent can answer now. {decision.reason}")
        engine.log(task.id, "ask", question, by=by)
        run, alive = runs.claim(engine, task.id, decision.action.request)
    runs.launch(engine, run.id, alive)
    return run.id


def answer_of(run: Run) -> str:
    if not run.result or run.outcome is not Outcome.DONE:
        raise FoundryError(f"{how_it_ended(run)} Ask again, or see: foundry logs {run.task}")
    return run.result.summary or f"{run.request.agent_model} gave an empty answer. Ask again, in other words."


def nudge(engine: Engine, task: Task, by: str) -> str:
    require_open(task)
    if agents := _at_work(engine, task):
        engine.tell(task.id, MessageKind.NUDGE, "You seem to be stuck. Stop waiting, and go on with the task.")
        did = f"Told {agents} to stop waiting and go on."
        engine.log(task.id, "nudge", did, by=by)
        return did
    resting = cooldowns.probe_now(engine)
    did = f"Renewed the deadlines and retries{f', and ended the wait for {listed(resting)}' if resting else ''}."
    engine.registry.update_task(task.id, **pin.fresh_deadlines(engine, task))
    engine.log(task.id, "nudge", did, by=by)
    return f"{did} {_reconcile_after_saving(engine, task, 'That is saved')}"


def approve(engine: Engine, task: Task, sha: str | None, question: str | None, by: str) -> str:
    """Approve what the person was shown, never a commit or a question that has come since."""
    with engine.lock(task.id):
        case = load_case(engine, task.id)
        approval = decide(case).approval
        if not approval or case.task.state is not State.ATTENTION:
            raise Refused(f"{task.id} is waiting for no approval. {case.task.reason}")
        if approval.sha and sha:
            _require_same(sha, approval.sha, case.task)
        names_no_such_commit = not question and sha is not None and not (sha and approval.sha)
        if not is_meant(case, approval, question) or names_no_such_commit:
            raise Refused(
                engine.redact(
                    f"That may be meant for an earlier question, so nothing is approved. {task.id} now asks you to "
                    f"approve {in_words(approval)}. Look at its status again and approve from there, or: "
                    f"{case.command('approve')} --question {approval.question}"
                )
            )
        did = engine.redact(f"Approved {in_words(approval)}.")
        engine.log(task.id, approval, did, by=by)
    return f"{did} {_reconcile_after_saving(engine, task, 'That is saved')}"


def merge(engine: Engine, task: Task, sha: str | None, by: str) -> Task:
    """With no `sha`, the commit is the one that `status` showed."""
    with locked_task(engine, task, look=False) as shown:
        wanted = sha if sha is not None else shown.head or None
        _require_no_other_merge(shown, wanted)
        require_open(shown)
        _wait_until_github_knows(engine, task.id)
        decision = advance(engine, task.id)
        case = load_case(engine, task.id)
        github_actions.show_status(engine, task.id)
        if case.task.state is not State.MERGED:
            if case.snapshot.pr:
                _require_same(wanted, case.pr.head, case.task)
            if not decision.may_merge:
                undecided = decision.state is State.READY and not case.pr.in_queue
                why = "GitHub is still working out whether it can merge." if undecided else decision.reason
                gates = case.task.reviewers.describe(decision.gates or case.gates) if case.task.pr else ""
                raise Refused(f"{task.id} cannot be merged now. {why}\n{gates}".strip())
            mark_stale(engine, case)
            github_actions.merge(engine, case, Merge(case.pr.head), by)
    runs.wake_those_waiting(engine, task.id)
    task = engine.registry.task(task.id)
    _require_no_other_merge(task, wanted)
    return task


def _require_no_other_merge(task: Task, sha: str | None) -> None:
    if task.state is State.MERGED and sha and not task.head.startswith(sha.lower()):
        raise Refused(
            f"A different commit was merged on GitHub: {task.head[:7]}, not {sha[:7]}. Look at it: {task.pr_url}"
        )


def _wait_until_github_knows(engine: Engine, task_id: str) -> None:
    """GitHub works out whether a PR can merge only when asked, and takes a moment."""
    for tries_left in reversed(range(MERGEABILITY_TRIES)):
        pr = current_case(engine, task_id, thorough=True).snapshot.pr
        if not tries_left or not pr or pr.conflicting is not None:
            return
        time.sleep(1)


def kill(engine: Engine, task: Task, by: str) -> str:
    require_open(task)
    engine.registry.update_task(task.id, killed=f"Killed by {by}; its edits are kept.")
    engine.log(task.id, Killed(), "Killed.", by=by)
    return _hold_still(engine, task)


def close(engine: Engine, task: Task, by: str) -> str:
    """End the task here and now. Its PR is closed as soon as GitHub can be reached."""
    with engine.lock(task.id):
        case = load_case(engine, task.id)
        if case.task.state is State.MERGED:
            raise Refused(f"{task.id} is merged, so it has ended already. {case.task.reason}")
        closed = suggest(State.CLOSED, f"Closed by {by}; its work is kept. To go on:", case.command("respawn"))
        with engine.registry.transaction():
            record(engine, case, replace(closed, gates=case.task.gates))
            engine.registry.update_task(task.id, awaits_reply=False, refusal=None)
            engine.log(task.id, TaskClosed(case.task.nudges), "Closed.", by=by)
        runs.stop_all(engine, task.id)
        try:
            advance(engine, task.id)
            github_actions.show_status(engine, task.id)
        except FoundryError as error:
            return f"{closed.reason}\nA later pass closes its PR, if it has one, and says so on GitHub. {error}"
    runs.wake_those_waiting(engine, task.id)
    task = engine.registry.task(task.id)
    pr_closed = engine.registry.event_log(task.id).find(PrClosed, nudges=task.nudges)
    return f"{pr_closed.text} {task.reason}" if pr_closed else task.reason


def halt(engine: Engine, task: Task | None, reason: str, by: str) -> str:
    text = f"Halted by {by}{': ' + one_line(reason).rstrip('.') if reason.strip() else ''}."
    if task:
        require_open(task)
        engine.registry.update_task(task.id, halted=text)
        engine.log(task.id, "halt", text, by=by)
        return _hold_still(engine, task)
    engine.registry.kv.set(HALT, text)
    engine.log("", "halt", text, by=by)
    for run in engine.registry.live_runs():
        engine.registry.update_run(run.id, stopping=True)
    for each in engine.registry.tasks_to_reconcile():
        _hold_still(engine, each)
    return f"{text} No agent runs and nothing merges until: foundry resume"


def _hold_still(engine: Engine, task: Task) -> str:
    """Stop the task's runs. This needs no network, since a person may be stopping things because of it."""
    with engine.lock(task.id):
        runs.stop_all(engine, task.id)
        case = load_case(engine, task.id)
        decision = decide(case)
        if decision.action is None or isinstance(decision.action, SayNotPassedOn):
            record(engine, case, decision)
    if isinstance(decision.action, Dequeue):
        return _reconcile_after_saving(engine, task, "Its PR is still in the merge queue, but that is saved")
    return engine.registry.task(task.id).reason


def resume(engine: Engine, task: Task | None, by: str) -> str:
    if task:
        if not task.halted:
            everything = "; everything is. To lift that: foundry resume" if engine.halted() else f". {task.reason}"
            raise Refused(f"{task.id} is not halted{everything}")
        with engine.lock(task.id):
            take_back(engine, task, by)
            engine.registry.update_task(task.id, halted="")
        engine.log(task.id, "resume", "Resumed.", by=by)
        return _reconcile_after_saving(engine, task, "It is resumed")
    if not engine.halted():
        return "Foundry is not halted. To resume one task, name it."
    engine.registry.kv.delete(HALT)
    engine.log("", "resume", "Resumed.", by=by)
    return " ".join(["Resumed.", *dict.fromkeys(map(str, check(engine).problems))])
