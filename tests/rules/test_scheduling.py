import pytest

from foundry_gh.core.facts import Capacity, Cooldown
from foundry_gh.core.narration import deed
from foundry_gh.core.run import Outcome, Purpose, RunRequest
from foundry_gh.core.scheduling import agent_at_level, escalation_ladder, how_it_ended, is_available, slots_taken, start
from foundry_gh.core.settings import AgentModel
from tests.rules.answers import Answer, Noted, answer
from tests.rules.builder import AWAKE, NOW, later, live_run, pr_case, queued_case, run

PINNED = {"pinned_agent": True}
NO_SLOT = "Waiting for a free slot for the build (MAX_CONCURRENT)."
PAUSE = "codex crashed. Trying again shortly."


def starting(case, purpose="build", agent="codex", **fields):
    request = RunRequest(Purpose(purpose), AgentModel.parse(agent), **fields)
    return answer(case, lambda case: start(case, request, "{agent} goes."))


def goes(agent="codex", purpose="build", state="running"):
    return Answer(state, f"{agent} goes.", f"start a {purpose} run with {agent}")


def resting(*agents, until=NOW + 1):
    return {"cooldowns": {agent: Cooldown(Outcome.USAGE_LIMIT, f"{agent} rests.", until, 0) for agent in agents}}


@pytest.mark.parametrize(
    ("changes", "ladder"),
    [
        ({}, "codex claude:opus"),
        ({"task": {"agent_model": AgentModel("gemini")}}, "gemini claude:opus codex"),
        ({"capacity": {"usable": ["codex"]}}, "codex"),
        ({"task": PINNED}, "codex"),
        ({"task": PINNED | {"agent_model": AgentModel("claude")}}, "claude claude:opus"),
        ({"task": PINNED | {"agent_model": AgentModel("claude", "haiku")}}, "claude:haiku"),
    ],
)
def test_the_ladder_holds_usable_agents_and_respects_a_persons_choice(changes, ladder):
    assert [str(level) for level in escalation_ladder(queued_case(**changes))] == ladder.split()


def test_a_level_past_the_top_of_the_ladder_is_the_top():
    assert [agent_at_level(queued_case(), level).agent for level in range(3)] == ["codex", "claude", "claude"]


@pytest.mark.parametrize(
    ("capacity", "available"),
    [
        ({"live": (live_run(),)}, True),
        ({"usable": ("claude",)}, False),
        (resting("codex"), False),
        (resting("codex", until=NOW), True),
        (resting("codex", until=NOW) | {"live": (live_run(),)}, False),
        (resting("codex", until=NOW) | {"live": (live_run(agent="claude"),)}, True),
    ],
)
def test_one_run_tries_an_agent_after_its_cooldown(capacity, available):
    assert is_available("codex", Capacity(**{"usable": ("codex",)} | capacity), NOW) is available


@pytest.mark.parametrize(
    ("live", "slots"),
    [
        ([live_run(1, "review"), live_run(2, "review")], 2),
        ([live_run(1), live_run(2, "ask")], 1),
        ([live_run(1), live_run(2, "ask", task="other")], 2),
    ],
)
def test_a_question_shares_its_tasks_slot(live, slots):
    assert slots_taken(live) == slots


def test_a_run_that_only_reads_leaves_the_task_waiting():
    assert starting(queued_case(), "design") == goes(purpose="design", state="queued")
    assert starting(pr_case(), "review") == goes(purpose="review", state="reviewing")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            {"runs": [run(took=6 * 3600)]},
            "The task has used up its budget, MAX_TASK_HOURS (6). To go on with a fresh one: foundry respawn shop-1",
        ),
        (
            {"runs": [live_run(1, "review", took=6 * 3600)]},
            "The task has used up its budget, MAX_TASK_HOURS (6). To go on with a fresh one: foundry respawn shop-1",
        ),
        ({"capacity": {"plan_spent": "$5"}}, "Its plan's budget ($5) is spent. Raise it, and enqueue again."),
        (
            {"capacity": {"usable": []}},
            "No usable agent: install and enable codex, claude and gemini, or respawn with another.",
        ),
        (
            {"capacity": {"usable": ["claude"]}, "task": PINNED},
            "No usable agent: install and enable codex, or respawn with another.",
        ),
    ],
)
def test_a_spent_budget_or_a_missing_agent_needs_a_person(changes, reason):
    assert starting(queued_case(**changes)) == Answer("attention", reason)


@pytest.mark.parametrize(
    ("capacity", "text"),
    [
        (
            {"usd_today": 5},
            "The daily budget of $5.00 (MAX_DAILY_USD) is spent. Work goes on once the last 24 hours have cost less.",
        ),
        ({"low_disk": True}, "Less than MIN_FREE_GB (2) of disk is free. Make room, or: foundry cleanup"),
    ],
)
def test_what_holds_every_task_is_told_once_a_day(capacity, text):
    case = queued_case(capacity=capacity, settings={"max_daily_usd": 5})
    assert starting(case) == Answer("queued", text, new_events=(Noted(text, shared=True),))
    request = RunRequest(Purpose.BUILD, AgentModel("codex"))
    today, soon, tomorrow = (start(later(case, seconds), request, "").new_events for seconds in (0, 60, 86400))
    assert today == soon != tomorrow


@pytest.mark.parametrize(("limit", "spent"), [(5, 4.99), (None, 1000)])
def test_work_goes_on_within_the_daily_budget(limit, spent):
    assert starting(queued_case(capacity={"usd_today": spent}, settings={"max_daily_usd": limit})) == goes()


@pytest.mark.parametrize(
    ("wanted", "changes", "expected"),
    [
        ("claude:opus", {}, goes("claude:opus")),
        ("codex", {"capacity": resting("codex")}, goes("claude")),
        ("claude:opus", {"capacity": resting("claude")}, goes("gemini")),
        ("claude", {"capacity": resting("claude", "gemini")}, goes("codex")),
        ("other", {}, goes("codex")),
        ("codex", {"capacity": resting("codex"), "task": PINNED}, Answer("queued", "codex rests.")),
        (
            "claude",
            {"capacity": resting("codex", "claude") | {"usable": ["codex", "claude"]}},
            Answer("queued", "claude rests. codex rests."),
        ),
    ],
)
def test_the_next_enabled_agent_stands_in_for_one_that_rests(wanted, changes, expected):
    assert starting(queued_case(**changes), agent=wanted) == expected


def test_a_pinned_agent_binds_only_the_writing():
    assert starting(pr_case(task=PINNED, capacity=resting("codex")), "review") == goes("claude", "review", "reviewing")


@pytest.mark.parametrize(
    ("purpose", "capacity", "expected"),
    [
        ("build", {"open_prs": 9}, goes()),
        ("build", {"open_prs": 10}, Answer("queued", "Waiting: acme/shop already has 10 unmerged PRs (MAX_OPEN_PRS).")),
        ("fix", {"open_prs": 10}, goes(purpose="fix")),
        ("build", {"live": [live_run()] * 3}, goes()),
        (
            "build",
            {"live": [live_run()] * 4},
            Answer("queued", NO_SLOT),
        ),
        ("ask", {"live": [live_run()] * 4}, goes(purpose="ask", state="queued")),
    ],
)
def test_a_run_waits_for_room(purpose, capacity, expected):
    assert starting(queued_case(capacity=capacity), purpose) == expected


@pytest.mark.parametrize(
    ("outcomes", "pause"),
    [
        (["crashed"], 30),
        (["stalled", "crashed"], 60),
        (["crashed"] * 3, 120),
        (["crashed"] * 8, 3600),
        (["crashed", "done", "crashed"], 30),
        (["usage limit", "usage limit", "crashed"], 30),
        (["remote unreachable"] * 2, 60),
        (["blocked"], 300),
    ],
)
def test_the_pause_after_a_setback_doubles_up_to_an_hour(outcomes, pause):
    def after(seconds):
        runs = [run(id, outcome=outcome, ago=seconds) for id, outcome in enumerate(outcomes, 1)]
        return starting(queued_case(runs=runs))

    assert (after(pause - 1).action, after(pause)) == (None, goes())


@pytest.mark.parametrize(
    ("runs", "task", "pauses"),
    [
        ([run(outcome="crashed", ago=1)], {"nudged_awake": AWAKE - 1}, True),
        ([run(outcome="crashed", ago=1), run(2, "review")], {}, True),
        ([run(outcome="crashed", ago=1)], {"nudged_awake": AWAKE}, False),
        ([run(outcome="crashed", ago=1)], {"budget_from": 1}, False),
        ([run(1, "design", "crashed", ago=1)], {}, False),
        ([run(outcome="stopped", ago=1)], {}, False),
        ([run(outcome="usage limit", ago=1)], {}, False),
        ([run(outcome="crashed", ago=1), live_run(2)], {}, False),
    ],
)
def test_only_a_fresh_setback_of_the_same_work_earns_a_pause(runs, task, pauses):
    assert starting(queued_case(runs=runs, task=task)) == (Answer("queued", PAUSE) if pauses else goes())


@pytest.mark.parametrize(("failed", "asked"), [("ask", "design"), ("design", "ask")])
def test_a_question_neither_causes_a_pause_nor_waits_for_one(failed, asked):
    assert starting(queued_case(runs=[run(1, failed, "crashed", ago=1)]), asked).action


@pytest.mark.parametrize(
    ("outcome", "times", "state"),
    [
        ("blocked", 1, "attention"),
        ("remote unreachable", 2, "queued"),
        ("remote unreachable", 3, "attention"),
        ("crashed", 3, "queued"),
    ],
)
def test_a_person_hears_of_a_block_at_once_and_of_the_network_the_third_time(outcome, times, state):
    runs = [run(id, outcome=outcome, ago=1, result={"error": "x" * 501}) for id in range(1, times + 1)]
    reasons = {
        "attention": f"{'x' * 499}… Once that is fixed: foundry nudge shop-1",
        "queued": f"codex {deed(Outcome(outcome))}: {'x' * 299}…. Trying again shortly.",
    }
    assert starting(queued_case(runs=runs)) == Answer(state, reasons[state])


@pytest.mark.parametrize(
    ("outcome", "result", "detail"),
    [
        ("crashed", {"summary": "Half done."}, ""),
        ("crashed", {"error": "Out of\nmemory in X."}, ": Out of memory in X"),
        ("changed nothing", {"summary": "It is there already."}, ": It is there already"),
        ("checks failed", {"error": "a" + "z" * 300}, f": {'z' * 300}"),
    ],
)
def test_how_a_run_ended_is_one_sentence(outcome, result, detail):
    assert how_it_ended(run(outcome=outcome, result=result)) == f"codex {deed(Outcome(outcome))}{detail}."


@pytest.mark.parametrize(("reason", "said"), [("{agent} fixes {agent}", "codex fixes {agent}"), ("A {agent}",) * 2])
def test_only_the_placeholder_that_leads_a_reason_is_filled_in(reason, said):
    assert start(queued_case(), run().request, reason).reason == said


@pytest.mark.parametrize(
    ("outcomes", "nudged_awake", "stops"),
    [
        (["over its cap"], 0, False),
        (["crashed", "over its cap"], 0, False),
        (["over its cap", "over its cap"], 0, True),
        (["over its cap", "crashed", "over its cap"], 0, True),
        (["over its cap", "over its cap", "crashed"], 0, False),
        (["over its cap", "done", "over its cap"], 0, False),
        (["over its cap", "over its cap"], 1e12, False),
    ],
)
def test_a_second_runaway_waits_for_a_person_however_long(outcomes, nudged_awake, stops):
    runs = [run(id, outcome=outcome, ago=4000, result={"error": "Too big."}) for id, outcome in enumerate(outcomes, 1)]
    reason = "Too big. This has happened before. Steer the agent, or raise the cap and then: foundry nudge shop-1"
    answer = starting(queued_case(runs=runs, task={"nudged_awake": nudged_awake}))
    assert answer == (Answer("attention", reason) if stops else goes())
