"""Whether a run may start now, and on which agent."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from foundry_gh.core.decision import Decision, Note, Start
from foundry_gh.core.facts import Capacity, Facts
from foundry_gh.core.history import completed, failed
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest
from foundry_gh.core.settings import AgentModel, Settings
from foundry_gh.core.task import State
from foundry_gh.core.text import listed, one_line

LONGEST_BACKOFF = 3600
BLOCKED_BACKOFF = 300
QUIET_NETWORK_TRIES = 3
DAY = 86400


def escalation_ladder(facts: Facts) -> list[AgentModel]:
    """The task's own agent, then those that it goes to for want of progress."""
    own = facts.task.agent_model
    levels = [
        agent_model for agent_model in facts.settings.escalation_ladder if agent_model.agent in facts.capacity.usable
    ]
    if facts.task.pinned_agent:
        levels = [agent_model for agent_model in levels if agent_model.agent == own.agent and not own.model]
    return list(dict.fromkeys([own, *levels]))


def agent_at_level(facts: Facts, escalation_level: int) -> AgentModel:
    """The top one, if the ladder has become shorter than that."""
    levels = escalation_ladder(facts)
    return levels[min(escalation_level, len(levels) - 1)]


def is_available(agent: str, capacity: Capacity, now: float) -> bool:
    """Once its rest is over, one run tries the agent and the others wait to hear."""
    rest = capacity.cooldowns.get(agent)
    probing = any(run.request.agent_model.agent == agent for run in capacity.live)
    return agent in capacity.usable and (rest is None or (now >= rest.until and not probing))


def slots_taken(live: Sequence[Run]) -> int:
    """A question shares its task's slot, or it could not be asked of the only running agent."""
    working = {run.task for run in live if run.request.purpose is not Purpose.ASK}
    return sum(run.request.purpose is not Purpose.ASK or run.task not in working for run in live)


def daily_budget_spent(settings: Settings, usd_today: float) -> bool:
    return settings.max_daily_usd is not None and usd_today >= settings.max_daily_usd


def start(facts: Facts, request: RunRequest, reason: str) -> Decision:
    """Starts the order, or says what it waits for. `{agent}` in the reason becomes the agent that takes it."""
    task, capacity, settings = facts.task, facts.capacity, facts.settings
    waiting = State.REVIEWING if task.pr else State.QUEUED
    today = int(facts.now // DAY)

    if budget := facts.history.spent_budget(settings, facts.awake):
        return Decision(State.ATTENTION, f"{budget} is spent. Sharpen the spec, then: foundry respawn {task.id}")
    if capacity.plan_spent:
        return Decision(
            State.ATTENTION, f"Its plan's budget ({capacity.plan_spent}) is spent. Raise it, and enqueue again."
        )
    if daily_budget_spent(settings, capacity.usd_today):
        text = f"MAX_DAILY_USD (${settings.max_daily_usd:.2f} in 24 hours) is spent; work goes on as it frees up."
        return Decision(waiting, text, notes=(Note(f"daily-budget:{today}", text, shared=True),))
    if capacity.low_disk:
        text = f"Less than MIN_FREE_GB ({settings.min_free_gb:g}) of disk is free. Make room, or: foundry cleanup"
        return Decision(waiting, text, notes=(Note(f"low-disk:{today}", text, shared=True),))
    if pause := _backoff(facts, request, waiting):
        return pause

    candidates = _candidates(facts, request)
    agent_model = next(
        (agent_model for agent_model in candidates if is_available(agent_model.agent, capacity, facts.now)), None
    )
    if agent_model is None:
        if cooldowns := [capacity.cooldowns[c.agent].text for c in candidates if c.agent in capacity.cooldowns]:
            return Decision(waiting, " ".join(dict.fromkeys(cooldowns)))
        names = listed(agent_model.agent for agent_model in candidates)
        return Decision(State.ATTENTION, f"No usable agent: install and enable {names}, or respawn with another.")
    if request.purpose is Purpose.BUILD and capacity.open_prs >= settings.max_open_prs:
        return Decision(waiting, f"Waiting: {task.repo} has MAX_OPEN_PRS ({settings.max_open_prs}) unmerged.")
    proposed = Run(id=0, task=task.id, request=request, started_at=0, started_awake=0)
    if slots_taken([*capacity.live, proposed]) > settings.max_concurrent:
        return Decision(waiting, f"Waiting for a free slot to {request.purpose} (MAX_CONCURRENT).")
    state = State.RUNNING if request.purpose.writes else waiting
    return Decision(
        state, reason.replace("{agent}", str(agent_model)), Start(replace(request, agent_model=agent_model))
    )


def _candidates(facts: Facts, request: RunRequest) -> list[AgentModel]:
    if request.purpose.writes and facts.task.pinned_agent:
        return [request.agent_model]
    enabled, wanted = facts.settings.enabled_backends, request.agent_model.agent
    after = enabled.index(wanted) + 1 if wanted in enabled else 0
    return [request.agent_model, *(AgentModel(agent) for agent in enabled[after:] + enabled[:after] if agent != wanted)]


def _backoff(facts: Facts, request: RunRequest, waiting: State) -> Decision | None:
    alike = [
        run
        for run in facts.history.budgeted
        if (run.request.purpose.writes, run.request.reviewer) == (request.purpose.writes, request.reviewer)
        and run.request.purpose is not Purpose.ASK
    ]
    setbacks = list(takewhile(lambda run: not completed(run), reversed(alike)))
    if not setbacks or request.purpose is Purpose.ASK:
        return None
    result, ended = setbacks[0].result, setbacks[0].ended_awake
    if not result or ended is None or ended < facts.task.nudged_awake:
        return None
    if result.outcome.needs_cooldown or result.outcome is Outcome.STOPPED:
        return None
    # A night of probing a resting agent must not turn the next crash into an hour's wait.
    setbacks = [run for run in setbacks if run.outcome is result.outcome or failed(run)]
    blocked = result.outcome is Outcome.BLOCKED
    first = BLOCKED_BACKOFF if blocked else facts.settings.retry_backoff
    if facts.awake >= ended + min(first * 2 ** min(len(setbacks) - 1, 10), LONGEST_BACKOFF):
        return None
    if blocked or (result.outcome is Outcome.UNREACHABLE and len(setbacks) >= QUIET_NETWORK_TRIES):
        return Decision(State.ATTENTION, f"{one_line(result.error, 500)} Once mended: foundry nudge {facts.task.id}")
    return Decision(waiting, f"{how_it_ended(setbacks[0])} Trying again shortly.")


def how_it_ended(run: Run) -> str:
    assert run.result
    words = run.result.error or (run.result.summary if run.outcome is Outcome.NO_CHANGE else "")
    # A command's verdict is at the end of its output.
    detail = one_line(words[-300:] if run.outcome is Outcome.CHECKS_FAILED else words, 300).rstrip(".")
    return f"The {run.request.purpose} run of {run.request.agent_model} ended as {run.outcome}{f': {detail}' if detail else ''}."
