"""Rules that have several agents build one task, and take the best entry as its work."""

from msgspec.structs import replace

from foundry_gh.core import race
from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, Stop, TakeEntry
from foundry_gh.core.history import completed, failed
from foundry_gh.core.planning import planning
from foundry_gh.core.rules.writing import next_request
from foundry_gh.core.run import MessageKind, Outcome, Planning, Purpose, Run, RunRequest, Taken
from foundry_gh.core.scheduling import how_it_ended, is_available, start
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.task import State
from foundry_gh.core.text import listed

JUDGE_TRIES = 2
WORKER_WAIT = 600
"""How long an entry may still wait for a worker once another has finished."""


def start_a_race(case: Case) -> Decision | None:
    """A race takes the place of the first build. A plan, or the tests that come first, are one agent's."""
    entrants = race.entrants(case)
    if len(entrants) < 2 or case.task.pr or planning(case) is Planning.WANTED:
        return None
    last = case.history.last_writer
    if last and last.request.stage and not completed(last):
        return None
    if any(completed(run) and not run.request.stage for run in case.history.writers):
        return None
    return _enter(case, next((each for each in entrants if _can_start(case, each)), entrants[0]))


def run_the_race(case: Case) -> Decision | None:
    if not case.history.racing:
        return None
    entrants, latest = race.entrants(case), race.latest(case.history.racing)
    entries = [latest[each] for each in entrants if each in latest]
    finishers = [run for run in entries if race.finished(run)]
    if stranded := tuple(run.id for run in entries if run.live and _found_no_worker(case, run)):
        return Decision(State.RUNNING, "Going on without the entries that no worker has taken.", Stop(stranded))

    due = [each for each in entrants if _is_due(case, latest.get(each))]
    # One whose agent is out holds nothing up, as long as there is another's result to go on from.
    ready = [each for each in due if _can_start(case, each)] or ([] if entries else due)
    entering = _enter(case, ready[0]) if ready else None
    if entering and entering.action:
        return entering
    if live := [str(run.request.agent_model) for run in latest.values() if run.live]:
        return Decision(State.RUNNING, f"Racing: {listed(live)} {'is' if len(live) == 1 else 'are'} at work.")
    if entering and not (finishers and entering.state is State.ATTENTION):
        return entering
    if not finishers:
        return _go_on_without_a_winner(case, entries or list(latest.values()))
    if len(finishers) == 1:
        return _take(case, finishers[0], "It was the only entry to pass the checks, so no judge was needed.")
    return _judge(case, finishers)


def _can_start(case: Case, entrant: AgentModel) -> bool:
    return is_available(entrant.agent, case.capacity, case.now)


def _is_due(case: Case, last: Run | None) -> bool:
    """An entry has one run. It gets another only if that was stopped, or ended before a steer came."""
    if not last:
        return True
    if last.live:
        return False
    steered = any(message.kind is MessageKind.STEER and message.id > last.heard for message in case.messages)
    return steered or (last.outcome is Outcome.STOPPED and not _found_no_worker(case, last))


def _found_no_worker(case: Case, run: Run) -> bool:
    finishes = [other.ended_awake or 0 for other in case.history.racing if race.finished(other)]
    if not finishes or not run.remote or run.host:
        return False
    return (run.ended_awake or case.awake) - max(run.started_awake, min(finishes)) > WORKER_WAIT


def _enter(case: Case, entrant: AgentModel) -> Decision:
    request = replace(next_request(case), agent_model=entrant, entry=race.entry_id(entrant))
    return start(case, request, "{agent} is building its entry in the race.")


def _go_on_without_a_winner(case: Case, entries: list[Run]) -> Decision:
    """The ordinary rules then post the entry's message, or try again from its edits."""
    run = max(entries, key=lambda run: (bool(run.message), completed(run), bool(_commit(run)), failed(run)))
    return _take(case, run, "No entry passed the checks.", won=False)


def _judge(case: Case, finishers: list[Run]) -> Decision:
    # Commits' ids are as good as random, so the order says nothing of who is who, or who was quicker.
    commits = tuple(sorted(map(_commit, finishers)))
    judges = [run for run in case.runs if run.request.purpose is Purpose.JUDGE]
    tries = [run for run in judges if run.request.entries == commits]
    last = tries[-1] if tries else None
    if last and last.live:
        return Decision(State.RUNNING, f"{last.request.agent_model} is judging the entries.")
    if last and last.result and (judgement := race.read_judgement(last.result.summary, commits)):
        winner = next(run for run in finishers if _commit(run) == judgement.commit)
        return _take(case, winner, f"The judge, {last.request.agent_model}, chose it: {judgement.reason}")

    spent = [run for run in tries if run.outcome and not run.outcome.blameless]
    if len(spent) >= JUDGE_TRIES:
        return _take_the_smallest(case, finishers, how_it_ended(spent[-1]))
    request = RunRequest(Purpose.JUDGE, case.settings.judge, entries=commits)
    decision = start(case, request, "{agent} is judging the entries.")
    if decision.state is State.ATTENTION:
        return _take_the_smallest(case, finishers, how_it_ended(last) if last else "No budget or agent was left.")
    return decision


def _take_the_smallest(case: Case, finishers: list[Run], why: str) -> Decision:
    run = min(finishers, key=lambda run: run.result.size.added + run.result.size.removed if run.result else 0)
    return _take(case, run, f"There is no judgement, so the smallest change that passed the checks is taken. {why}")


def _take(case: Case, entry: Run, reason: str, *, won: bool = True) -> Decision:
    if judging := tuple(run.id for run in case.history.live if run.request.purpose is Purpose.JUDGE):
        return Decision(State.RUNNING, "Stopping the judge, whose entries have changed.", Stop(judging))
    taking = TakeEntry(Taken(entry.id, reason, won))
    return Decision(State.RUNNING, f"Taking the entry of {entry.request.agent_model}.", taking)


def _commit(run: Run) -> str:
    return run.result.commit if run.result else ""
