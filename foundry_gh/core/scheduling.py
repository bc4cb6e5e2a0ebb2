"""Scheduling: whether a run may start now, and on which agent."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from foundry_gh.core.decision import Decision, NewEvent, Start, suggest
from foundry_gh.core.events import Once
from foundry_gh.core.facts import Capacity, Facts
from foundry_gh.core.history import completed, failed
from foundry_gh.core.narration import ending, work_of
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest
from foundry_gh.core.settings import AgentModel, Settings
from foundry_gh.core.task import State
from foundry_gh.core.text import counted, listed, one_line

LONGEST_BACKOFF = 3600
BLOCKED_BACKOFF = 300
TRIES_OVER_CAP = 2
"""The second run is told which cap the first one passed. A third would know nothing new."""
QUIET_NETWORK_TRIES = 3
DAY = 86400


def escalation_ladder(facts: Facts) -> list[AgentModel]:
    """The task's own agent, then those that it goes to for want of progress."""
    own = facts.task.agent_model
    higher = [each for each in facts.settings.escalation_ladder if each.agent in facts.capacity.usable]
    if facts.task.pinned_agent:
        higher = [each for each in higher if each.agent == own.agent and not own.model]
    return list(dict.fromkeys([own, *higher]))


def agent_at_level(facts: Facts, level: int) -> AgentModel:
    """The agent at that level of the ladder, or the top one if the ladder has become shorter."""
    ladder = escalation_ladder(facts)
    return ladder[min(level, len(ladder) - 1)]


def is_available(agent: str, capacity: Capacity, now: float) -> bool:
    """Once an agent's cooldown is over, one run tries it and the others wait to hear."""
    if agent not in capacity.usable:
        return False
    cooldown = capacity.cooldowns.get(agent)
    probing = any(run.request.agent_model.agent == agent for run in capacity.live)
    return cooldown is None or (now >= cooldown.until and not probing)


def slots_taken(live: Sequence[Run]) -> int:
    """A question shares its task's slot, or it could not be asked of the only running agent."""
    working = {run.task for run in live if run.request.purpose is not Purpose.ASK}
    return sum(run.request.purpose is not Purpose.ASK or run.task not in working for run in live)


def daily_budget_spent(settings: Settings, usd_today: float) -> bool:
    return settings.max_daily_usd is not None and usd_today >= settings.max_daily_usd


def start(facts: Facts, request: RunRequest, reason: str) -> Decision:
    """Start the run, or say what it waits for. A leading `{agent}` in the reason becomes the agent that takes it."""
    if obstacle := _spent_budget(facts) or _low_disk(facts) or _backoff(facts, request) or _paused(facts, request):
        return obstacle
    candidates = _candidates(facts, request)
    available = [each for each in candidates if is_available(each.agent, facts.capacity, facts.now)]
    if not available:
        return _no_agent(facts, candidates)
    if obstacle := _no_slot(facts, request):
        return obstacle
    state = State.RUNNING if request.purpose.writes else facts.waiting_state
    chosen = available[0]
    if reason.startswith("{agent}"):  # Further on, those characters are someone's own text.
        reason = reason.replace("{agent}", str(chosen), 1)
    return Decision(state, reason, Start(replace(request, agent_model=chosen)))


def _wait_in_turn(facts: Facts, reason: str) -> Decision:
    return Decision(facts.waiting_state, reason, waits_its_turn=facts.waiting_state is State.QUEUED)


def _spent_budget(facts: Facts) -> Decision | None:
    settings, capacity = facts.settings, facts.capacity
    if budget := facts.history.spent_budget(settings, facts.awake):
        reason = f"The task has used up its budget, {budget}. To go on with a fresh one:"
        return suggest(State.ATTENTION, reason, facts.command("respawn"))
    if capacity.plan_spent:
        reason = f"Its plan's budget ({capacity.plan_spent}) is spent. Raise it, and enqueue again."
        return Decision(State.ATTENTION, reason)
    if daily_budget_spent(settings, capacity.usd_today):
        budget = f"The daily budget of ${settings.max_daily_usd:.2f} (MAX_DAILY_USD)"
        reason = f"{budget} is spent. Work goes on once the last 24 hours have cost less."
        return _told_once_a_day(facts, "daily-budget", _wait_in_turn(facts, reason))
    return None


def _low_disk(facts: Facts) -> Decision | None:
    if not facts.capacity.low_disk:
        return None
    reason = f"Less than MIN_FREE_GB ({facts.settings.min_free_gb:g}) of disk is free. Make room, or:"
    return _told_once_a_day(facts, "low-disk", suggest(facts.waiting_state, reason, "foundry cleanup"))


def _paused(facts: Facts, request: RunRequest) -> Decision | None:
    # After an agent's message only a person starts a run, and a reply is as good a reason to try as a nudge.
    if not facts.capacity.paused or request.purpose is Purpose.ASK or facts.history.awaiting_reply:
        return None
    return suggest(facts.waiting_state, f"{facts.capacity.paused} To try this task now:", facts.command("nudge"))


def _told_once_a_day(facts: Facts, name: str, decision: Decision) -> Decision:
    today = int(facts.now // DAY)
    return replace(decision, new_events=(NewEvent(Once(f"{name}:{today}"), decision.reason, shared=True),))


def _candidates(facts: Facts, request: RunRequest) -> list[AgentModel]:
    """The agent that was asked for, then the other enabled ones in turn."""
    if request.purpose.writes and (facts.task.pinned_agent or request.entry):
        return [request.agent_model]
    enabled, wanted = facts.settings.enabled_backends, request.agent_model.agent
    after = enabled.index(wanted) + 1 if wanted in enabled else 0
    others = [agent for agent in enabled[after:] + enabled[:after] if agent != wanted]
    return [request.agent_model, *map(AgentModel, others)]


def _no_agent(facts: Facts, candidates: Sequence[AgentModel]) -> Decision:
    agents, cooldowns = [each.agent for each in candidates], facts.capacity.cooldowns
    if texts := [cooldowns[agent].text for agent in agents if agent in cooldowns]:
        return _wait_in_turn(facts, " ".join(dict.fromkeys(texts)))
    return Decision(State.ATTENTION, f"No usable agent: install and enable {listed(agents)}, or respawn with another.")


def _no_slot(facts: Facts, request: RunRequest) -> Decision | None:
    task, settings = facts.task, facts.settings
    if request.purpose is Purpose.BUILD and facts.capacity.open_prs >= settings.max_open_prs:
        reason = f"Waiting: {task.repo} already has {counted(settings.max_open_prs, 'unmerged PR')} (MAX_OPEN_PRS)."
        return _wait_in_turn(facts, reason)
    proposed = Run(id=0, task=task.id, request=request, started_at=0, started_awake=0)
    if slots_taken([*facts.capacity.live, proposed]) > settings.max_concurrent:
        return _wait_in_turn(facts, f"Waiting for a free slot for {work_of(request)} (MAX_CONCURRENT).")
    return None


def _backoff(facts: Facts, request: RunRequest) -> Decision | None:
    setbacks = _recent_setbacks(facts, request)
    if not setbacks:
        return None
    last = setbacks[0]
    if not last.result or last.ended_awake is None or last.ended_awake < facts.task.nudged_awake:
        return None
    outcome = last.result.outcome
    if outcome.needs_cooldown or outcome is Outcome.STOPPED:
        return None
    if outcome is Outcome.OVER_CAP and sum(run.outcome is outcome for run in setbacks) >= TRIES_OVER_CAP:
        advice = "This has happened before. Steer the agent, or raise the cap and then:"
        return suggest(State.ATTENTION, f"{one_line(last.result.error, 500)} {advice}", facts.command("nudge"))
    base_failure = last.result.base_failure
    if base_failure and (base_failure.version != facts.base_version or facts.despite_base):
        return None
    # A night of probing an agent in cooldown must not turn the next crash into an hour's wait.
    count = sum(run.outcome is outcome or failed(run) for run in setbacks)
    first_pause = BLOCKED_BACKOFF if outcome is Outcome.BLOCKED else facts.settings.retry_backoff
    pause = min(first_pause * 2 ** min(count - 1, 10), LONGEST_BACKOFF)
    if facts.awake >= last.ended_awake + pause:
        return None
    if base_failure:
        advice = "The task goes on once that is fixed. If fixing it is the task:"
        return suggest(State.ATTENTION, f"{one_line(last.result.error, 600)} {advice}", facts.command("nudge"))
    if outcome is Outcome.BLOCKED or (outcome is Outcome.UNREACHABLE and count >= QUIET_NETWORK_TRIES):
        reason = f"{one_line(last.result.error, 500)} Once that is fixed:"
        return suggest(State.ATTENTION, reason, facts.command("nudge"))
    return Decision(facts.waiting_state, f"{how_it_ended(last)} Trying again shortly.")


def _recent_setbacks(facts: Facts, request: RunRequest) -> list[Run]:
    """The runs like this one since the last that completed or spoke, newest first. Questions have none."""
    if request.purpose is Purpose.ASK:
        return []
    alike = [
        run
        for run in facts.history.budgeted
        if run.request.purpose is not Purpose.ASK
        and run.request.purpose.writes == request.purpose.writes
        and run.request.reviewer == request.reviewer
        and run.request.entry == request.entry
    ]
    return list(takewhile(lambda run: not (completed(run) or run.message), reversed(alike)))


def how_it_ended(run: Run) -> str:
    assert run.result
    words = run.result.error or (run.result.summary if run.outcome is Outcome.NO_CHANGE else "")
    if run.outcome is Outcome.CHECKS_FAILED:
        words = words[-300:]  # A command's verdict is at the end of its output.
    sentence = ending(run.request, run.result.outcome)
    detail = one_line(words, 300).rstrip(".")
    return f"{sentence}: {detail}." if detail else f"{sentence}."
