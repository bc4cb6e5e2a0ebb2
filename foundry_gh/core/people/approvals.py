"""What an approval settles, in words, and whether a person's approval is meant for what is asked now."""

from foundry_gh.core.events import ApprovalAsked, Approved
from foundry_gh.core.facts import Facts

_WORDS = {
    "push": "pushing the held commit {commit}",
    "reset": "going on from {commit}, which the branch was set back to",
    "untested": "going on with {commit} untested",
    "checks": "{commit} although {text} failed",
    "findings": "{commit} with what is left on it: {text}",
    "base": "{commit} for the PR's new base",
    "without": "going on without {text}",
    "plan": "the agent's plan",
}


def in_words(approval: Approved) -> str:
    """The words that complete "Approve ..."."""
    words = _WORDS[approval.what]
    if approval.what == "untested" and approval.text:
        words = "going on with {commit} without a result from {text}"
    return words.format(commit=approval.commit[:7], text=approval.text)


def is_meant(facts: Facts, approval: Approved, question: str | None) -> bool:
    """An approval that names no question counts only while its commit has had no other that went unanswered."""
    if question is not None:
        return question.lower() == approval.question
    asked = (event.payload(ApprovalAsked) for event in facts.events.matching(ApprovalAsked))
    answered = {Approved.question_of(event.key or "") for event in facts.events.matching(Approved)}
    # An earlier plan was answered by the reply that replaced it.
    others = {each.question for each in asked if each.commit == approval.sha and not each.question.startswith("plan-")}
    return others - answered <= {approval.question}
