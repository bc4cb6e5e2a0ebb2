"""Resting an agent that is out of quota, signed out or down, for all tasks at once."""

import time

from msgspec.structs import replace

from foundry_gh.agents.catalog import sign_in_hint
from foundry_gh.core.facts import Rest
from foundry_gh.core.run import Outcome, Run, RunResult
from foundry_gh.core.staffing import DAY
from foundry_gh.engine.context import Engine

FIRST_REST = 300
LONGEST_REST = 3600
SHORTEST_REST = 60


def learn_from(engine: Engine, run: Run, result: RunResult) -> None:
    if result.outcome.rests_agent and run.away:
        # The worker rests the agent itself, and the others go on.
        agent, now = run.order.choice.agent, engine.clock.now()
        text = f"On {run.host}: {rest_after(agent, result, None, now, now).text}"
        key = f"resting:{run.host}:{agent}:{result.outcome}:{now // DAY}"
        engine.log("", "agent resting", text, key=key, notice=True, data={"agent": agent})
    elif result.outcome.rests_agent:
        _rest(engine, run, result)
    elif not result.outcome.blameless:
        end_rest(engine, run)


def _rest(engine: Engine, run: Run, result: RunResult) -> None:
    agent, rests = run.order.choice.agent, engine.rests()
    earlier = rests.get(agent)
    rest = rest_after(agent, result, earlier, run.started_at, engine.clock.now())
    engine.remember_rests(rests | {agent: rest})
    if not earlier or earlier.cause is not result.outcome:
        engine.log("", "agent resting", rest.text, notice=True, data={"agent": agent})


def rest_after(agent: str, result: RunResult, earlier: Rest | None, started_at: float, now: float) -> Rest:
    # Runs that were already under way fail together, and that is one setback, not several.
    times = earlier.times + (started_at > earlier.began) if earlier else 1
    # Signing in is quick once the person reads the notice, so that rest does not grow.
    pause = FIRST_REST if result.outcome is Outcome.SIGNED_OUT else min(FIRST_REST * 2 ** (times - 1), LONGEST_REST)
    until = max(result.resets_at, now + SHORTEST_REST) if result.resets_at else now + pause
    if result.outcome is Outcome.SIGNED_OUT:
        text = f"{agent} is signed out. {sign_in_hint(agent)}"
    elif result.outcome is Outcome.OUTAGE:
        text = f"{agent}'s provider is not answering; it is tried again now and then."
    elif result.resets_at:
        text = f"{agent} has reached its usage limit until {time.strftime('%a %H:%M %Z', time.localtime(until))}."
    else:
        text = f"{agent} has reached its usage limit; it is tried again now and then."
    return Rest(result.outcome, text, until, now, min(times, 10))


def end_rest(engine: Engine, run: Run) -> None:
    """The run got an answer from its model. That says nothing of a rest that began after it did."""
    agent = run.order.choice.agent
    with engine.registry.transaction():
        rests = engine.rests()
        if agent in rests and run.started_at > rests[agent].began:
            del rests[agent]
            engine.remember_rests(rests)
            engine.log("", "agent back", f"{agent} is working again.", data={"agent": agent})


def probe_now(engine: Engine) -> list[str]:
    """Lets one run try each resting agent at once, and names them."""
    with engine.registry.transaction():
        rests = engine.rests()
        engine.remember_rests({agent: replace(rest, until=0) for agent, rest in rests.items()})
    return list(rests)
