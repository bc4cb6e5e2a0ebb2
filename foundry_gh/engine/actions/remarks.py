"""Actions on what maintainers say in passing."""

from foundry_gh.core.case import Case
from foundry_gh.core.decision import PassOn, SayNotPassedOn
from foundry_gh.core.errors import Refused
from foundry_gh.core.events import RemarkHeard
from foundry_gh.core.text import one_line
from foundry_gh.core.trust import own_marker
from foundry_gh.engine.context import Engine
from foundry_gh.github import writes


def pass_on(engine: Engine, case: Case, action: PassOn) -> None:
    with engine.registry.transaction():
        for remark in action.remarks:
            engine.tell(case.task.id, action.kind, remark.text)
            heard = RemarkHeard(remark.id, remark.author, remark.number, engine.registry.last_id("messages"))
            engine.log(case.task.id, heard, one_line(remark.text), by=remark.author)


def say_not_passed_on(engine: Engine, case: Case, action: SayNotPassedOn) -> None:
    marker, text = own_marker(f"{case.task.id} {action.said.key}"), action.text
    try:
        writes.put_comment(engine.github, case.task.repo, action.number, marker, text)
    except Refused as refusal:
        text += f" This could not be said on GitHub: {refusal}"
    engine.log(case.task.id, action.said, text)
