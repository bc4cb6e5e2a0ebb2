import pytest
from msgspec.structs import replace

from foundry_gh.core.people.exchanges import exchanges
from foundry_gh.core.pinned_spec import section
from foundry_gh.core.run import Outcome, RunResult
from foundry_gh.core.settings import AgentModel
from tests.rules.builder import live_run, message, pr_case, queued_case, run


def asked(id, text="Floor or round?"):
    return replace(run(id=id), result=RunResult(Outcome.ASKED, message=text))


def steer(text, taken_by=None, kind="steer"):
    return replace(message(kind), text=text, run=taken_by)


@pytest.mark.parametrize(
    ("later_runs", "replies"),
    [([], ("Pending.",)), ([live_run(id=2)], ("Taken.", "Pending.")), ([run(id=2)], ("Taken.",))],
)
def test_the_replies_are_the_steers_of_the_next_run(later_runs, replies):
    said = [steer("Before.", 1), steer("Taken.", 2), steer("Pending."), steer("In passing.", kind="remark")]
    (exchange,) = exchanges(queued_case(runs=[asked(1), *later_runs], messages=said))
    assert (exchange.outcome, exchange.message, exchange.replies) == (Outcome.ASKED, "Floor or round?", replies)


@pytest.mark.parametrize(("entrant", "rival"), [(None, False), ("codex", False), ("claude", True)])
def test_only_another_entrant_takes_the_message_for_a_rivals(entrant, rival):
    (exchange,) = exchanges(queued_case(runs=[asked(1)]), entrant and AgentModel(entrant))
    assert exchange.by_a_rival is rival


def test_only_the_last_five_are_kept():
    case = queued_case(runs=[asked(id, str(id)) for id in range(1, 8)])
    assert [exchange.message for exchange in exchanges(case)] == list("34567")


def test_reviewers_in_ci_get_a_reply_with_its_question():
    case = pr_case(runs=[asked(1), run(id=2)], messages=[steer("The second.", 2), steer("Use grey.")])
    assert "- Use grey.\n- The second. (In reply to the author's words: Floor or round?)\n" in section(case, str)
