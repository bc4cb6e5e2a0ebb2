"""Why a PR that has passed every gate is still left for a person to merge."""

from foundry_gh.core.case import Case
from foundry_gh.core.ci.state import CiState
from foundry_gh.core.events import Approved, IssueDropped
from foundry_gh.core.people import comment_commands, remarks
from foundry_gh.core.people.holds import refusals_of_auto_merge
from foundry_gh.core.posts import unpushed
from foundry_gh.core.review.feedback import unmet_requests
from foundry_gh.core.rules.fixing import quoted


def doubts(case: Case) -> list[str]:
    """One sentence for each doubt. Any of them stops an auto-merge, and the ready reason shows them all."""
    sentences = case.panel.stand_in_sentences
    if case.ci.state is not CiState.GREEN:
        sentences.append(case.ci.text)
    sentences += [f"Auto-merge is refused by {label}." for label in refusals_of_auto_merge(case)]
    if case.waived:
        sentences.append("A person accepted what was left.")
    if Approved("base", case.pr.head) in case.events:
        sentences.append(f"It was judged against another base than {case.pr.base}.")
    if IssueDropped() in case.events:
        sentences.append("Its issue was deleted or moved.")
    if unmet := unmet_requests(case):
        sentences.append(f"The agent changed nothing for {quoted(unmet)}.")
    if remarks.waiting(case) or remarks.withheld_edit(case):
        sentences.append("A maintainer's words have not reached the agent.")
    if comment_commands.waiting(case):
        sentences.append("A command in a comment has yet to be carried out.")
    if source := case.history.unpushed_source:
        sentences.append(unpushed.remark(source))
    return sentences
