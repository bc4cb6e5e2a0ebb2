"""What the agent wrote to the maintainers, with what they replied."""

from itertools import zip_longest

from foundry_gh.core.facts import Facts
from foundry_gh.core.run import MessageKind
from foundry_gh.core.run_spec import Exchange
from foundry_gh.core.settings import AgentModel

MOST_EXCHANGES = 5


def exchanges(facts: Facts, entrant: AgentModel | None = None) -> tuple[Exchange, ...]:
    """The agent's last messages. The replies to each are the steers that the next writing run takes."""
    found, writers = [], facts.history.writers
    steers = [message for message in facts.messages if message.kind is MessageKind.STEER]
    for run, following in zip_longest(writers, writers[1:]):
        if run.result and run.message:
            # A steer stays pending until a run has begun, and all through a race.
            takers: list[int | None] = [following.id] if following else []
            takers += [None] if not following or following.live else []
            replies = tuple(steer.text for steer in steers if steer.run in takers)
            by_a_rival = entrant not in (None, run.request.agent_model)
            found.append(Exchange(run.result.outcome, run.message, replies, by_a_rival))
    return tuple(found[-MOST_EXCHANGES:])
