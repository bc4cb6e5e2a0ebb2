import pytest

from foundry_gh.core import narration
from foundry_gh.core.decision import Dequeue, OpenPr, PinAgain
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
