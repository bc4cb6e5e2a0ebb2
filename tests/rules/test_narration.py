import pytest

from foundry_gh.core import narration
from foundry_gh.core.decision import Action, Dequeue, OpenPr, PinAgain, Start
from foundry_gh.core.run import Outcome, Purpose
from foundry_gh.core.task import State
from tests.rules.builder import run


@pytest.mark.parametrize(
    ("asked", "outcome", "words"),
    [
        ({}, "done", "codex finished the build"),
        ({"purpose": "review", "reviewer": "claude"}, "done", "codex finished the claude review"),
        ({}, "changed nothing", "codex changed nothing"),
        ({}, "usage limit", "codex reached its usage limit"),
    ],
)
def test_an_ending_says_who_did_what(asked, outcome, words):
    assert narration.ending(run(**asked).request, Outcome(outcome)) == words


def test_each_outcome_and_purpose_has_words_of_its_own():
    assert len({narration.deed(outcome) for outcome in Outcome}) == len(Outcome)
    assert len({narration.work_of(run(purpose=purpose).request) for purpose in Purpose}) == len(Purpose)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (OpenPr(), "open the PR"),
        (str(PinAgain()), "read the issue again"),
        (Dequeue(), "take the PR out of the merge queue"),
    ],
)
def test_an_action_is_told_in_words_and_not_by_its_tag(action, words):
    assert narration.action_words(action) == words


@pytest.mark.parametrize(
    ("kind", "label"), [("attention", "needs you"), ("agent resting", "agent unavailable"), ("steer", "steer")]
)
def test_an_event_is_labelled_plainly(kind, label):
    assert narration.event_label(kind) == label


@pytest.mark.parametrize(
    ("state", "phrase"), [("attention", "needs you"), ("reviewing", "is in review"), ("ready", "is ready")]
)
def test_a_state_completes_a_sentence_about_its_task(state, phrase):
    assert State(state).phrase == phrase


# A start describes itself.
TAGS = [str(kind.__struct_config__.tag) for kind in Action.__subclasses__() if kind is not Start]


@pytest.mark.parametrize("words", [*map(narration.deed, Outcome), *map(narration.action_words, TAGS)])
def test_the_words_go_in_the_middle_of_a_sentence_and_keep_their_abbreviations(words):
    assert words[0].islower() and not {"pr", "ci"} & set(words.split())


@pytest.mark.parametrize("tag", TAGS)
def test_an_actions_words_say_what_it_is_done_to(tag):
    assert {"the", "a", "for"} & set(narration.action_words(tag).split())
