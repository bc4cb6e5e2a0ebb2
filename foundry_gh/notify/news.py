"""Which events a person hears of, in what words, and what becomes of those that could not be sent in time."""

from collections.abc import Iterator

from msgspec.structs import replace

from foundry_gh.core.event_log import Event, EventLog
from foundry_gh.core.events import AwaitsPerson, MessagePosted, RunStarted, StateChanged
from foundry_gh.core.gates import Gates, all_passed
from foundry_gh.core.history import History, completed
from foundry_gh.core.narration import deed
from foundry_gh.core.posts.agent_message import split
from foundry_gh.core.review.problems import merged
from foundry_gh.core.run import Purpose
from foundry_gh.core.task import State, Task
from foundry_gh.core.text import clip, counted, listed, one_line
from foundry_gh.engine.context import Engine

SUMMARY = "summary"
LATE_SECONDS = 120
MOST_LATE = 3
MOST_LINES = 15
PART_CHARACTERS = 1600
"""With its heading, this many fit in a Telegram message even if each is an emoji, and in one of Discord's."""
MOST_PARTS = 12
_HEADINGS = {
    "pr opened": "PR opened",
    "morning report": "morning report",
    "round": "fixing",
    "respawned": "respawned",
    State.READY: "ready",
    State.ATTENTION: "needs you",
    State.MERGED: "merged",
}


def news_in(engine: Engine, events: list[Event]) -> Iterator[Event]:
    states: dict[str, StateChanged] = {}
    for event in events:
        if event.kind in list(State):
            states[event.task] = event.payload(StateChanged)
        if event.kind == MessagePosted.KIND:
            yield from _in_parts(engine, event)
        elif event.notice or event.kind == "respawned":
            yield event
        elif event.kind == RunStarted.KIND and (news := _news_of_run(engine, event, states.get(event.task))):
            yield news


def _in_parts(engine: Engine, event: Event) -> list[Event]:
    """An agent's message, split for channels that have a limit. Past many parts, the last says where the rest is."""
    parts = split(event.text, PART_CHARACTERS)
    if len(parts) > MOST_PARTS:
        issue = engine.snapshot(event.task).issue
        where = f"{issue.url} and " if issue else ""
        parts[MOST_PARTS - 1 :] = [f"The message goes on. All of it: {where}foundry events {event.task}"]
    if len(parts) == 1:
        return [event]
    return [
        replace(event, text=f"({number}/{len(parts)}) {part}", data=event.data | {"continued": number > 1})
        for number, part in enumerate(parts, 1)
    ]


def _news_of_run(engine: Engine, event: Event, state: StateChanged | None) -> Event | None:
    """The news of a retry or a fix. A fix starts when a review round is complete, and holds all that it found."""
    runs = [run for run in engine.registry.runs(event.task) if run.id <= event.payload(RunStarted).run]
    request = runs[-1].request
    before = History(runs[:-1], 0).last_writer
    if not request.purpose.writes or not before:
        return None
    if before.outcome and not completed(before):
        text = f"Attempt {request.attempt}, with {request.agent_model}. Last time, the agent {deed(before.outcome)}."
        return replace(event, kind="respawned", text=text) if request.attempt > before.request.attempt else None
    if request.purpose is not Purpose.FIX or not (request.findings or request.failures):
        return None
    lines = [state.reviewers.describe(Gates.parse(state.gates))] if state else []
    if request.failures:
        lines.append(f"CI failed: {one_line(listed(check.name for check in request.failures))}.")
    lines += _truncated([f"{each.source}: {one_line(each.point.text)}" for each in merged(request.findings)])
    return replace(event, kind="round", text=engine.redact("\n".join([*lines, f"{request.agent_model} is fixing it."])))


def _truncated(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_LINES:
        return lines
    return [*lines[:MOST_LINES], f"And {counted(len(lines) - MOST_LINES, 'other')}."]


def heading(event: Event) -> str:
    kind = State.ATTENTION if _awaits_a_person(event) else event.kind
    return ": ".join(filter(None, [event.task or "Foundry", _HEADINGS.get(kind)]))


def _awaits_a_person(event: Event) -> bool:
    return event.kind != SUMMARY and bool(EventLog([event]).matching(AwaitsPerson))


def body(event: Event, task: Task | None) -> str:
    change = event.payload(StateChanged) if event.kind in list(State) else StateChanged()
    commit = ""
    # The reason of a ready task may already say all that a list of its gates would.
    if change.head and not event.text.startswith(all_passed(change.head)):
        commit = f"Commit {change.head[:7]}. {change.reviewers.describe(Gates.parse(change.gates))}"
    return "\n".join(filter(None, [task.title if task else "", clip(event.text, 3500), commit]))


def still_asks(event: Event, task: Task) -> bool:
    """Whether the task still waits for a person, just as this event says."""
    if _awaits_a_person(event):
        return task.needs_you and task.reason == event.text
    if event.kind != task.state or event.payload(StateChanged).head != task.head:
        return False
    return task.state is State.READY or (task.state is State.ATTENTION and task.reason == event.text)


def summarize_late(engine: Engine, waiting: list[Event]) -> list[Event]:
    """What is late and asks nothing of a person becomes one message, with the last word on each task."""
    late = [event for event in waiting if event.at < engine.clock.now() - LATE_SECONDS]
    late = [event for event in late if event.kind != MessagePosted.KIND]
    past = [event for event in late if not (event.task and still_asks(event, engine.registry.task(event.task)))]
    if len(past) <= MOST_LATE:
        return waiting
    lines: dict[str, str] = {}
    for event in past:
        line = one_line(f"{heading(event)}. {event.text}")
        lines |= event.data if event.kind == SUMMARY else {event.task or line: line}
    latest = _truncated(list(lines.values()))
    text = "\n".join(["While messages could not be sent:", *latest, "All of it: foundry events"])
    summary = replace(past[-1], task="", ref="", kind=SUMMARY, text=text, data=lines)
    folded = {event.id for event in past}
    return [summary, *(event for event in waiting if event.id not in folded)]
