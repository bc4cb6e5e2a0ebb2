"""Cooldowns: pausing an agent that is rate limited, signed out or down, for all tasks at once."""

import time

from msgspec.structs import replace

from foundry_gh.agents.catalog import sign_in_hint
from foundry_gh.core.events import CooldownEnded, CooldownStarted, WorkerCooldownStarted
from foundry_gh.core.facts import Cooldown
from foundry_gh.core.run import Outcome, Run, RunResult
from foundry_gh.core.scheduling import DAY
from foundry_gh.engine.context import Engine

FIRST_COOLDOWN = 300
LONGEST_COOLDOWN = 3600
SHORTEST_COOLDOWN = 60


def learn_from(engine: Engine, run: Run, result: RunResult) -> None:
    if result.outcome.needs_cooldown and run.remote:
        # The worker keeps its own cooldown, and the other workers go on.
        agent, now = run.request.agent_model.agent, engine.clock.now()
        text = f"On {run.host}: {cooldown_after(agent, result, None, now, now).text}"
        engine.log("", WorkerCooldownStarted(agent, run.host, result.outcome, now // DAY), text, notice=True)
    elif result.outcome.needs_cooldown:
        _start_cooldown(engine, run, result)
    elif not result.outcome.blameless:
        end_cooldown(engine, run)


def _start_cooldown(engine: Engine, run: Run, result: RunResult) -> None:
    agent, cooldowns = run.request.agent_model.agent, engine.cooldowns()
    earlier = cooldowns.get(agent)
    cooldown = cooldown_after(agent, result, earlier, run.started_at, engine.clock.now())
    engine.save_cooldowns(cooldowns | {agent: cooldown})
    if not earlier or earlier.cause is not result.outcome:
        engine.log("", CooldownStarted(agent), cooldown.text, notice=True)


def cooldown_after(agent: str, result: RunResult, earlier: Cooldown | None, started_at: float, now: float) -> Cooldown:
    # Runs that were already under way fail together, and that is one setback, not several.
    times = earlier.times + (started_at > earlier.began) if earlier else 1
    # Signing in is quick once the person reads the notice, so that cooldown does not grow.
    pause = (
        FIRST_COOLDOWN
        if result.outcome is Outcome.SIGNED_OUT
        else min(FIRST_COOLDOWN * 2 ** (times - 1), LONGEST_COOLDOWN)
    )
    until = max(result.resets_at, now + SHORTEST_COOLDOWN) if result.resets_at else now + pause
    if result.outcome is Outcome.SIGNED_OUT:
        text = f"{agent} is signed out. {sign_in_hint(agent)}"
    elif result.outcome is Outcome.OUTAGE:
        text = f"{agent}'s provider is not answering; it is tried again now and then."
    elif result.resets_at:
        text = f"{agent} has reached its usage limit until {time.strftime('%a %H:%M %Z', time.localtime(until))}."
    else:
        text = f"{agent} has reached its usage limit; it is tried again now and then."
    return Cooldown(result.outcome, text, until, now, min(times, 10))


def end_cooldown(engine: Engine, run: Run) -> None:
    """End the agent's cooldown, since its model answered this run, unless the cooldown began after the run did."""
    agent = run.request.agent_model.agent
    with engine.registry.transaction():
        cooldowns = engine.cooldowns()
        if agent in cooldowns and run.started_at > cooldowns[agent].began:
            del cooldowns[agent]
            engine.save_cooldowns(cooldowns)
            engine.log("", CooldownEnded(agent), f"{agent} is working again.")


def probe_now(engine: Engine) -> list[str]:
    """Let one run try each agent that is in a cooldown right away, and return their names."""
    with engine.registry.transaction():
        cooldowns = engine.cooldowns()
        engine.save_cooldowns({agent: replace(cooldown, until=0) for agent, cooldown in cooldowns.items()})
    return list(cooldowns)
