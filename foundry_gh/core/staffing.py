"""Whether a run may start now, and on which agent."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from foundry_gh.core.decision import Decision, Note, Start
from foundry_gh.core.facts import Facts, Fleet
from foundry_gh.core.history import completed, failed
from foundry_gh.core.run import Order, Outcome, Purpose, Run
from foundry_gh.core.settings import Choice, Settings
from foundry_gh.core.task import State
from foundry_gh.core.text import listed, one_line

LONGEST_BACKOFF = 3600
BLOCKED_BACKOFF = 300
QUIET_NETWORK_TRIES = 3
DAY = 86400


def ladder(facts: Facts) -> list[Choice]:
    """The task's own agent, then those that it goes to for want of progress."""
    own = facts.task.choice
    rungs = [choice for choice in facts.settings.escalation_ladder if choice.agent in facts.fleet.usable]
    if facts.task.pinned_agent:
        rungs = [choice for choice in rungs if choice.agent == own.agent and not own.model]
    return list(dict.fromkeys([own, *rungs]))


def on_rung(facts: Facts, rung: int) -> Choice:
    """The top one, if the ladder has become shorter than that."""
    rungs = ladder(facts)
    return rungs[min(rung, len(rungs) - 1)]


def is_available(agent: str, fleet: Fleet, now: float) -> bool:
    """Once its rest is over, one run tries the agent and the others wait to hear."""
    rest = fleet.rests.get(agent)
    probing = any(run.order.choice.agent == agent for run in fleet.live)
    return agent in fleet.usable and (rest is None or (now >= rest.until and not probing))


def slots_taken(live: Sequence[Run]) -> int:
    """A question shares its task's slot, or it could not be asked of the only running agent."""
    working = {run.task for run in live if run.order.purpose is not Purpose.ASK}
    return sum(run.order.purpose is not Purpose.ASK or run.task not in working for run in live)


def daily_budget_spent(settings: Settings, usd_today: float) -> bool:
    return settings.max_daily_usd is not None and usd_today >= settings.max_daily_usd


def start(facts: Facts, order: Order, reason: str) -> Decision:
    """Starts the order, or says what it waits for. `{agent}` in the reason becomes the agent that takes it."""
    task, fleet, settings = facts.task, facts.fleet, facts.settings
    waiting = State.REVIEWING if task.pr else State.QUEUED
    today = int(facts.now // DAY)

    if budget := facts.history.spent_budget(settings, facts.awake):
        return Decision(State.ATTENTION, f"{budget} is spent. Sharpen the spec, then: foundry respawn {task.id}")
    if fleet.plan_spent:
        return Decision(
            State.ATTENTION, f"Its plan's budget ({fleet.plan_spent}) is spent. Raise it, and enqueue again."
        )
    if daily_budget_spent(settings, fleet.usd_today):
        text = f"MAX_DAILY_USD (${settings.max_daily_usd:.2f} in 24 hours) is spent; work goes on as it frees up."
        return Decision(waiting, text, notes=(Note(f"daily-budget:{today}", text, shared=True),))
    if fleet.low_disk:
        text = f"Less than MIN_FREE_GB ({settings.min_free_gb:g}) of disk is free. Make room, or: foundry cleanup"
        return Decision(waiting, text, notes=(Note(f"low-disk:{today}", text, shared=True),))
    if pause := _backoff(facts, order, waiting):
        return pause

    candidates = _candidates(facts, order)
    choice = next((choice for choice in candidates if is_available(choice.agent, fleet, facts.now)), None)
    if choice is None:
        if rests := [fleet.rests[c.agent].text for c in candidates if c.agent in fleet.rests]:
            return Decision(waiting, " ".join(dict.fromkeys(rests)))
        names = listed(choice.agent for choice in candidates)
        return Decision(State.ATTENTION, f"No usable agent: install and enable {names}, or respawn with another.")
    if order.purpose is Purpose.BUILD and fleet.open_prs >= settings.max_open_prs:
        return Decision(waiting, f"Waiting: {task.repo} has MAX_OPEN_PRS ({settings.max_open_prs}) unmerged.")
    proposed = Run(id=0, task=task.id, order=order, started_at=0, started_awake=0)
    if slots_taken([*fleet.live, proposed]) > settings.max_concurrent:
        return Decision(waiting, f"Waiting for a free slot to {order.purpose} (MAX_CONCURRENT).")
    state = State.RUNNING if order.purpose.writes else waiting
    return Decision(state, reason.replace("{agent}", str(choice)), Start(replace(order, choice=choice)))


def _candidates(facts: Facts, order: Order) -> list[Choice]:
    if order.purpose.writes and facts.task.pinned_agent:
        return [order.choice]
    enabled, wanted = facts.settings.enabled_backends, order.choice.agent
    after = enabled.index(wanted) + 1 if wanted in enabled else 0
    return [order.choice, *(Choice(agent) for agent in enabled[after:] + enabled[:after] if agent != wanted)]


def _backoff(facts: Facts, order: Order, waiting: State) -> Decision | None:
    alike = [
        run
        for run in facts.history.budgeted
        if (run.order.purpose.writes, run.order.reviewer) == (order.purpose.writes, order.reviewer)
        and run.order.purpose is not Purpose.ASK
    ]
    setbacks = list(takewhile(lambda run: not completed(run), reversed(alike)))
    if not setbacks or order.purpose is Purpose.ASK:
        return None
    result, ended = setbacks[0].result, setbacks[0].ended_awake
    if not result or ended is None or ended < facts.task.nudged_awake:
        return None
    if result.outcome.rests_agent or result.outcome is Outcome.STOPPED:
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
    return f"The {run.order.purpose} run of {run.order.choice} ended as {run.outcome}{f': {detail}' if detail else ''}."
