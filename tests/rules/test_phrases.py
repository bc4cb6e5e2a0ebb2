import pytest

from foundry_gh.core.people.phrases import Phrase, addressed, asks_nothing


@pytest.mark.parametrize(
    "verb", ["merge", "approve", "stop", "retry", "close", "kill", "respawn", "nudge", "halt", "resume", "status"]
)
def test_a_verb_is_a_command_alone_or_with_filler(verb):
    for filler in ("", " it", " this PR", " the task now", ", please", ". Thanks", ", thank you"):
        assert addressed(f"/foundry {verb}{filler}") == Phrase(verb)


def test_each_word_of_praise_asks_nothing():
    words = "lgtm thanks thx ty cheers good great nice fine perfect awesome excellent cool neat ship approved well"
    assert [word for word in words.split() if not asks_nothing(word)] == []


def test_each_sign_of_doubt_turns_praise_into_a_remark():
    signs = ":-1: :thumbsdown: :x: :stop_sign: :no_entry: :raised_hand: :warning: :confused: :question:"
    assert [sign for sign in signs.split() if asks_nothing(f"nice {sign}")] == []
