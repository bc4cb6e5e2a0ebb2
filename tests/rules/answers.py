"""A decision as one value to compare, so that each row checks all of it, and no row spells a stored key."""

from typing import NamedTuple

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import Start


class Answer(NamedTuple):
    state: str
    reason: str
    action: object = None
    """The action itself, but a start is its description."""
    new_events: tuple = ()
    in_line: bool = False
    may_merge: bool = False
    quiet: bool = False
    approvable: bool = False


class Noted(NamedTuple):
    text: str
    notice: bool = True
    shared: bool = False


def answer(case, rule=decide):
    decision = rule(case)
    if decision is None:
        return None
    action = decision.action
    if isinstance(action, Start):
        action = str(action)
    new_events = tuple(Noted(note.text, note.notice, note.shared) for note in decision.new_events)
    flags = (decision.in_line, decision.may_merge, decision.quiet, bool(decision.approval))
    return Answer(decision.state, decision.reason, action, new_events, *flags)


def request(case):
    """The request of the run that this case starts."""
    return decide(case).action.request


def gates(case):
    return str(decide(case).gates)


def ready(remark="", **fields):
    reason = f"Every gate passed on aaaaaaa; risk is low: only docs. {remark}".strip()
    return Answer("ready", reason, in_line=True, may_merge=True, **fields)


def fixing(what, agent="codex"):
    return Answer("running", f"{agent} is fixing {what}.", f"start a fix run with {agent}")


READY = ready()
BUILDING = Answer("running", "codex is building it.", "start a build run with codex")
