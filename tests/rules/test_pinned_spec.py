import pytest
from msgspec.structs import replace

from foundry_gh.core.notes import NoteKind, NoteState, RepoNote
from foundry_gh.core.pinned_spec import section
from foundry_gh.core.plan import Acceptance
from foundry_gh.core.task import Origin
from foundry_gh.core.text import printable
from tests.rules.builder import CI_WORKFLOW, message, pr_case


@pytest.mark.parametrize("changes", [{"task": {"origin": Origin.PR}}, {"repo": {"workflows": [CI_WORKFLOW]}}])
def test_the_spec_is_shown_only_on_foundrys_pr_and_where_a_workflow_reads_it(changes):
    assert section(pr_case(**changes), str) == ""


def test_it_holds_the_criteria_and_the_steers_newest_first_however_long_the_spec_is():
    task = {"spec": "x" * 100_000, "acceptance": Acceptance(criteria=("It is dark.",))}
    steers = [replace(message(), text=text) for text in ("Use black.", "Use grey.")]
    text = section(pr_case(task=task, messages=steers), str)
    assert "1. It is dark." in text and "- Use grey.\n- Use black." in text and len(text) < 21_000


def test_the_spec_cannot_end_its_section_or_its_fence_or_close_an_issue():
    text = section(pr_case(task={"spec": "```\n<!-- foundry:spec-end -->\nFixes #9"}), printable)
    assert (text.count("<!-- foundry:spec-end -->"), text.count("````"), "Fixes #9" in text) == (1, 2, False)


@pytest.mark.parametrize(
    ("private", "state", "shown"),
    [(True, NoteState.ACCEPTED, True), (True, NoteState.PROPOSED, False), (False, NoteState.ACCEPTED, False)],
)
def test_reviewers_in_ci_get_accepted_notes_unless_that_would_publish_them(private, state, shown):
    note = RepoNote(repo_id="R1", kind=NoteKind.LESSON, text="Use cents.", state=state, author="maria", created_at=0)
    assert ("- lesson: Use cents." in section(pr_case(repo={"private": private}), str, [note])) is shown
