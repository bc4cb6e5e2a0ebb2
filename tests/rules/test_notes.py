import pytest

from foundry_gh.core.notes import (
    PROMPT_CHARACTERS,
    NoteKind,
    NoteState,
    RepoNote,
    for_prompt,
    read_proposals,
    split_kind,
    twin_of,
)
from foundry_gh.core.people.phrases import Phrase, addressed


def note(number, text="Use cents.", state=NoteState.ACCEPTED, **more):
    return RepoNote(id=number, repo_id="R", kind=NoteKind.BUG, text=text, state=state, author="a", created_at=0, **more)


@pytest.mark.parametrize("state", NoteState)
def test_only_an_accepted_note_is_for_a_prompt(state):
    assert bool(for_prompt([note(1, state=state)])) == (state == "accepted")
    assert state.open == (state in ("proposed", "accepted"))


@pytest.mark.parametrize(("over", "kept"), [(0, [2, 3]), (1, [1, 3])])
def test_the_newest_notes_that_fit_are_kept(over, kept):
    half = PROMPT_CHARACTERS // 2 - len("bug: ")
    notes = [note(1), note(2, "x" * (half + over)), note(3, "x" * half)]
    assert [each.id for each in for_prompt(notes)] == kept


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (" Bug: a: b ", ("bug", "a: b")),
        ("bug", ("lesson", "bug")),
        (" Tests: no sleep ", ("lesson", "Tests: no sleep")),
    ],
)
def test_a_note_may_begin_with_its_kind(words, expected):
    assert split_kind(words) == expected


def test_an_agent_proposes_a_few_notes_and_none_passes_for_a_plans_decision():
    given = [7, "bug:", "decision: a", "debt: b", "c", "d"]
    assert [(each.kind, each.text) for each in read_proposals(given)] == [
        ("lesson", "a"),
        ("debt", "b"),
        ("lesson", "c"),
    ]
    assert read_proposals("bug: a") == read_proposals(None) == ()


def test_a_twin_differs_only_in_case_spacing_and_a_full_stop():
    assert twin_of("use  CENTS", [note(1, "Use euros."), note(2)]).id == 2
    assert twin_of("Use cents, mostly.", [note(2)]) is None


def test_an_agent_is_named_as_one():
    assert (note(1).byline, note(1, by_agent=True).byline) == ("a", "a (agent)")


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("/foundry Remember: use cents\n\nAlways.", Phrase("remember", "use cents\n\nAlways.")),
        ("/foundry remember-me is broken", Phrase("steer", "remember-me is broken")),
    ],
)
def test_remember_takes_the_whole_comment(body, phrase):
    assert addressed(body) == phrase
