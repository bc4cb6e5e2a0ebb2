"""The part of a PR's description that gives reviewers in CI the task as it was pinned.

An outsider can edit the issue but not the PR, and an agent's text is escaped so that it opens no marker.
"""

from collections.abc import Callable, Sequence

from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS, review_workflow
from foundry_gh.core.facts import Facts
from foundry_gh.core.notes import RepoNote, for_prompt
from foundry_gh.core.people.exchanges import exchanges
from foundry_gh.core.task import Origin
from foundry_gh.core.text import clip, escape_for_github, fenced, one_line
from foundry_gh.core.trust import own_marker

NAME = "spec"
SPEC_CHARACTERS = 20_000
ADDED_CHARACTERS = 3000
QUESTION_CHARACTERS = 600


def section(facts: Facts, redact: Callable[[str], str], notes: Sequence[RepoNote] = ()) -> str:
    """It is empty where no workflow would read it, and on a person's own PR, whose description is the spec."""
    task = facts.task
    if task.origin is Origin.PR or not any(review_workflow(facts.repo, name) for name in REVIEW_WORKFLOWS):
        return ""
    steers = _steers(facts)
    criteria = enumerate(task.acceptance.prose(task.spec), 1)
    added = {
        "Acceptance criteria, each of which must be met": [f"{number}. {each}" for number, each in criteria],
        "Said since by the people in charge, newest first; a newer word holds": [f"- {each}" for each in steers[::-1]],
    }
    parts = [clip(task.spec, SPEC_CHARACTERS)]
    for heading, items in added.items():
        if items:
            parts.append(clip("\n".join([f"## {heading}\n", *items]), ADDED_CHARACTERS))
    # A note may be of a bug that the public should not hear of.
    if facts.repo.private and (accepted := for_prompt(notes)):
        lines = ["## The maintainers' notes on this repo\n", *(f"- {note.line}" for note in accepted)]
        parts.append("\n".join(lines))
    text = escape_for_github(fenced(redact("\n\n".join(parts))))
    details = f"<details><summary>The task, as pinned</summary>\n\n{text}\n\n</details>"
    return f"{own_marker(NAME)}\n{details}\n{own_marker(f'{NAME}-end')}"


def _steers(facts: Facts) -> list[str]:
    """A reply such as "The second one" comes with what it answers."""
    asked = {reply: each.message for each in exchanges(facts) for reply in each.replies}
    return [
        f"{text} (In reply to the author's words: {one_line(asked[text], QUESTION_CHARACTERS)})"
        if text in asked
        else text
        for text in (message.text for message in facts.messages if message.kind.lasts)
    ]
