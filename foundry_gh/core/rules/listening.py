"""Rules that get a maintainer's remarks to the agent, or say that they did not get there."""

from collections.abc import Sequence

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision, PassOn, SayNotPassedOn
from foundry_gh.core.digest import digest
from foundry_gh.core.events import NotPassedOn, RemarkHeard
from foundry_gh.core.people import remarks
from foundry_gh.core.people.remarks import Remark
from foundry_gh.core.run import MessageKind
from foundry_gh.core.task import State
from foundry_gh.core.text import listed


def pass_on_remarks(case: Case) -> Decision | None:
    new = [remark for remark in remarks.unheard(case) if not remark.courtesy]
    return pass_on(case, new) if new else None


def pass_on(case: Case, new: Sequence[Remark], kind: MessageKind = MessageKind.REMARK) -> Decision:
    """Make messages of these remarks, and leave the task as it is. As steers, they also start a run."""
    task = case.task
    unchanged = Decision(task.state, task.reason, PassOn(tuple(new), kind), gates=task.gates)
    return replace(unchanged, in_line=task.in_line, waits_for_person=task.waits_for_person)


def words_left_on_the_pr(case: Case) -> list[str]:
    """What maintainers wrote on a closed PR and no run has answered. The next PR will not show it."""
    number = case.pr.number
    words = [each.text for each in remarks.unheard(case) if each.number == number and not each.courtesy]
    for finding in case.feedback.people:
        place = f"{finding.point.path} in PR #{number}" if finding.point.path else f"PR #{number}"
        words.append(f"{finding.source} wrote on {place}, which was then closed:\n\n{finding.point.text}")
    return words


def with_word_of_what_waits(case: Case, decision: Decision) -> Decision:
    """Once the next move is a person's or another task's, no run is coming for the remarks that still wait."""
    only_a_dependency = case.waits.open and case.gates.ci_and_reviews_passed
    at_rest = decision.state in (State.READY, State.ATTENTION) or decision.waits_for_person or only_a_dependency
    if decision.action or not at_rest or not (word := _word_of_what_waits(case)):
        return decision
    return replace(decision, action=word)


def _word_of_what_waits(case: Case) -> SayNotPassedOn | None:
    if (waiting := remarks.waiting(case)) and NotPassedOn(str(waiting[-1].id)) not in case.events:
        heard = [event.payload(RemarkHeard) for event in case.events.matching(RemarkHeard)]
        unsent = [each for each in heard if each.message in {message.id for message in waiting}]
        text = (
            f"What {listed(each.author for each in unsent)} wrote was not passed on to the agent, since no run is "
            "coming. To send it, comment `/foundry see above`. Until then Foundry merges nothing here by itself."
        )
        return SayNotPassedOn(NotPassedOn(str(waiting[-1].id)), unsent[-1].number, text) if unsent else None
    if (why := remarks.withheld_edit(case)) and case.task.issue:
        said = NotPassedOn(digest(why, case.task.pinned_at))
        return None if said in case.events else SayNotPassedOn(said, case.task.issue, why)
    return None
