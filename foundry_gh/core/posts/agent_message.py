"""How the message that a run ended with is shown to people."""

from foundry_gh.core import limits
from foundry_gh.core.run import Outcome, Run
from foundry_gh.core.text import escape_for_github


def what_it_did(run: Run) -> str:
    """The words that introduce the message that a run ended with."""
    subject = "the PR" if run.request.head else "the issue"
    deeds = {
        Outcome.ASKED: "asks",
        Outcome.ANSWERED: "answers",
        Outcome.ADVISED: f"advises closing {subject}",
        Outcome.PLANNED: "proposes a plan",
    }
    return f"{run.request.agent_model} {deeds.get(run.outcome or Outcome.NO_CHANGE, 'changed nothing, and says')}"


def as_comments(run: Run) -> list[str]:
    """As many comments as it takes to hold the whole message."""
    parts = split(escape_for_github(run.message), limits.GITHUB_BODY_CHARACTERS - 1000)
    wanted = "with a go-ahead or with changes" if run.outcome is Outcome.PLANNED else "and the agent goes on from there"
    comments = []
    for number, part in enumerate(parts, 1):
        count = f" (part {number} of {len(parts)})" if len(parts) > 1 else ""
        # The hint leads, where no unclosed code fence in the message can swallow it.
        comments.append(f"**{what_it_did(run)}{count}:** <sub>A maintainer can reply here, {wanted}.</sub>\n\n{part}")
    return comments


def split(text: str, most: int) -> list[str]:
    """Parts that fit a limit and add up to the text. Each ends after a line or a word, where one ends near enough."""
    parts = []
    while len(text) > most:
        end = text.rfind("\n", most // 2, most) + 1 or text.rfind(" ", most // 2, most) + 1 or most
        parts.append(text[:end])
        text = text[end:]
    return [*parts, text]
