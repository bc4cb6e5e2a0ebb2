"""What stored names mean, in words for someone who has not read the code. The names themselves never change."""

from foundry_gh.core.run import Outcome, Purpose, RunRequest
from foundry_gh.core.task import State

_WORK = {
    Purpose.ASK: "the answer to a question",
    Purpose.REVIEW: "the review",
    Purpose.JUDGE: "the judging of the race",
    Purpose.FIX: "the fix",
    Purpose.DESIGN: "the design",
    Purpose.BUILD: "the build",
}
_DEEDS = {
    Outcome.DONE: "finished",
    Outcome.NO_CHANGE: "changed nothing",
    Outcome.ASKED: "asked a question",
    Outcome.ANSWERED: "gave an answer",
    Outcome.ADVISED: "advised closing the task",
    Outcome.PLANNED: "wrote a plan",
    Outcome.CRASHED: "crashed",
    Outcome.TIMED_OUT: "ran out of time",
    Outcome.STALLED: "stopped responding",
    Outcome.CONTEXT_FULL: "filled its context window",
    Outcome.CHECKS_FAILED: "could not get the repo's checks to pass",
    Outcome.OVER_CAP: "used more memory, processes or disk than it may",
    Outcome.USAGE_LIMIT: "reached its usage limit",
    Outcome.SIGNED_OUT: "was signed out",
    Outcome.OUTAGE: "got no answer from its provider",
    Outcome.STOPPED: "was stopped",
    Outcome.UNREACHABLE: "was cut off by a network fault",
    Outcome.BLOCKED: "met a problem that only a person can fix",
}
_ACTIONS = {
    "stop": "stop the agent",
    "pin again": "read the issue again",
    "tell of push": "tell the agent about a new push",
    "pass on remarks": "pass comments on to the agent",
    "say what was not passed on": "say which comments the agent did not get",
    "take the race's entry": "take the work that won the race",
    "publish": "push the agent's work",
    "open pr": "open the PR",
    "mark ready": "mark the PR ready for review",
    "find pr": "find the PR",
    "assess risk": "assess the risk of the change",
    "post review": "post the review",
    "post answers": "post the agent's answers",
    "post message": "post the agent's message",
    "show acceptance": "show the acceptance checks on the PR",
    "resolve threads": "resolve the review threads",
    "rerun": "re-run a CI job",
    "check conflict": "check for a merge conflict",
    "find disabled workflows": "look for disabled workflows",
    "read cancellation": "find out why a CI job was cancelled",
    "merge base": "merge the base branch in",
    "merge": "merge the PR",
    "close pr": "close the PR",
    "close issue": "close the issue",
}
_EVENT_KINDS = {
    "agent resting": "agent unavailable",
    "head": "risk",
    "note": "info",
    **{state.value: state.label for state in State},
}


def work_of(request: RunRequest) -> str:
    """What a run is for, as in "the build"."""
    return f"the {request.reviewer} review" if request.reviewer else _WORK[request.purpose]


def deed(outcome: Outcome) -> str:
    """How a run ended, in the words that follow its agent's name."""
    return _DEEDS[outcome]


def ending(request: RunRequest, outcome: Outcome) -> str:
    """Who ran and how it ended, as in "codex changed nothing"."""
    what = f" {work_of(request)}" if outcome is Outcome.DONE else ""
    return f"{request.agent_model} {deed(outcome)}{what}"


def action_words(action: object) -> str:
    """The words that complete "Foundry could not ...", for an action or its tag. Some tags are plain already."""
    return _ACTIONS.get(str(action), str(action))


def event_label(kind: str) -> str:
    return _EVENT_KINDS.get(kind, kind)
