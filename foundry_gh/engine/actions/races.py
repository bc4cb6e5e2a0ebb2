"""Making one entry of a race the task's own work."""

from msgspec.structs import replace

from foundry_gh.core import race
from foundry_gh.core.case import Case
from foundry_gh.core.decision import TakeEntry
from foundry_gh.core.posts import scoreboard
from foundry_gh.core.rules.writing import next_request
from foundry_gh.core.run import Run, RunResult, Taken
from foundry_gh.engine import runs
from foundry_gh.engine.context import Engine


def take_entry(engine: Engine, case: Case, action: TakeEntry) -> None:
    entry = engine.registry.run(action.taken.entry)
    result, work = entry.result, race.latest_work(case.history.racing).get(entry.request.agent_model)
    assert result
    if work and work.result and not (result.commit or result.message or result.completed):
        # Its last run failed before it had laid out the edits of the one before.
        result = replace(work.result, outcome=result.outcome, error=result.error, message="")
    take(engine, case, action.taken, result)


def take(engine: Engine, case: Case, taken: Taken, result: RunResult, by: str = "foundry") -> Run:
    """Record the result as that of an ordinary writing run, which cost nothing. The usual rules go on from it."""
    registry, entry = engine.registry, engine.registry.run(taken.entry)
    agent_model = entry.request.agent_model
    request = replace(next_request(case, f"entry:{entry.id}"), agent_model=agent_model, escalation_level=0)
    with registry.transaction():
        run = runs.add_ended(engine, runs.next_id(engine), case.task.id, request, result, taken)
        registry.update_task(case.task.id, agent_model=agent_model, reported=False)
        for message in case.messages:
            if message.run is None and message.id <= entry.heard:
                registry.put_message(replace(message, run=run.id))
        engine.log(case.task.id, "race", scoreboard.outcome(run), by=by)
    return run
