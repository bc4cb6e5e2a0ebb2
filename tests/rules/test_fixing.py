import pytest

from foundry_gh.core.decide import decide
from foundry_gh.core.decision import CheckConflict
from foundry_gh.core.run import Answer as Reply
from foundry_gh.core.settings import ReviewMode
from tests.rules.answers import READY, Answer, answer, fixing, request
from tests.rules.builder import (
    HEAD,
    NEW_BASE_HEAD,
    NEW_HEAD,
    OLD_HEAD,
    approved,
    base_merged,
    blocking,
    check,
    comment,
    conflict_checked,
    disabled,
    failure_logs,
    finding,
    message,
    minor,
    offers,
    posted,
    pr_case,
    pushed,
    ready_case,
    run,
    status,
    verdicts,
)

NEEDS_LINT = {"required_checks": ["lint"]}
RED = [check(), status("lint", "failed")]
OBJECTION = verdicts(claude=blocking())
ASKED = {"comments": [comment("/foundry Rename it.")]}
CONFLICT = {"conflicting": True}
QUOTED = '1 finding (claude: "It forgets the setting.")'
RESPAWN = "To try again: foundry respawn shop-1"
ACCEPT = f"Accept the PR as it is with `foundry approve shop-1`. {RESPAWN}"


def after(*fixes, events=(), **changes):
    """A case in which these fixes have run and been answered."""
    return ready_case(runs=fixes, events=[*(posted(fix.id) for fix in fixes), *events], **changes)


def tried(id=1, level=0, **changes):
    """The fix that such a case starts, once it has run."""
    asked = request(ready_case(**changes))
    return run(id, "fix", key=asked.key, findings=asked.findings, failures=asked.failures, escalation_level=level)


def texts(findings):
    return [each.point.text for each in findings]


def test_a_steer_waits_for_no_round():
    expected = Answer("running", "codex is carrying out an instruction.", "start a fix run with codex")
    assert answer(pr_case(assessed=False, messages=[message()])) == expected


def test_each_steer_is_a_request_of_its_own():
    earlier = [message(id=1, run=1), message(id=2, run=1)]
    keys = {request(pr_case(messages=[*earlier, message(id=id)])).key for id in (3, 4)}
    assert len(keys) == 2


@pytest.mark.parametrize(("events", "count"), [([], 1), ([pushed(NEW_HEAD, over=[HEAD])], 0)])
def test_a_steer_takes_the_feedback_along_unless_the_head_is_old(events, count):
    asked = request(ready_case(messages=[message()], reviews=OBJECTION, checks=RED, events=events))
    assert (len(asked.findings), len(asked.failures)) == (count, count)


def test_a_failure_that_the_base_shares_is_not_given_to_the_agent():
    assert request(ready_case(messages=[message()], checks=RED, pr={"base_checks": RED})).failures == ()


def test_git_is_asked_about_each_conflict_before_a_run_is_paid_for():
    earlier = [conflict_checked(head=OLD_HEAD), conflict_checked(base=NEW_BASE_HEAD)]
    case = pr_case(pr=CONFLICT, git_agrees=None, events=earlier)
    check_it = CheckConflict(HEAD, case.pr.base_head)
    assert answer(case) == Answer("reviewing", "Checking the conflict with main.", check_it)


def test_a_conflict_is_resolved_without_waiting_for_the_round():
    case = pr_case(pr=CONFLICT, checks=[check(status="failed")])
    assert answer(case) == fixing("the conflict with main")
    assert (request(case).merge_base, request(case).head) == (True, HEAD)


@pytest.mark.parametrize(
    ("moved", "agent"), [({}, "claude:opus"), ({"base_head": NEW_BASE_HEAD}, "codex"), ({"head": NEW_HEAD}, "codex")]
)
def test_only_the_very_same_conflict_counts_as_no_progress(moved, agent):
    assert answer(after(tried(pr=CONFLICT), pr=CONFLICT | moved)) == fixing("the conflict with main", agent)


@pytest.mark.parametrize(
    "missing",
    [
        {"reviews": verdicts(codex=None), "settings": {"review_mode": ReviewMode.CI}, "waited": 1801},
        {"checks": [check(status="needs approval")]},
        {"checks": [], "waited": 901, "events": [disabled()]},
        {"checks": RED, "pr": ASKED | {"base_checks": RED}},
    ],
)
def test_a_person_is_obeyed_though_part_of_the_round_never_came(missing):
    assert answer(ready_case(**{"pr": ASKED} | missing)) == fixing("1 finding")


@pytest.mark.parametrize(
    ("changes", "what"),
    [
        ({"reviews": OBJECTION}, "1 finding"),
        ({"reviews": verdicts(gemini=blocking())}, "1 finding"),
        ({"checks": RED}, "the failed check lint"),
        ({"reviews": OBJECTION, "pr": ASKED, "checks": RED}, "2 findings and the failed check lint"),
    ],
)
def test_one_fix_takes_the_whole_round(changes, what):
    assert answer(ready_case(auto_merge=True, **changes)) == fixing(what)


def test_a_fix_is_given_the_findings_and_the_failed_checks():
    asked = request(ready_case(reviews=OBJECTION, pr=ASKED, checks=RED))
    assert (texts(asked.findings), asked.failures) == (["Rename it.", "It forgets the setting."], (RED[1],))


def test_advice_alone_starts_one_fix_in_a_task():
    new_advice = verdicts(gemini=blocking("Use a map."))
    assert answer(after(tried(reviews=verdicts(gemini=blocking())), reviews=new_advice)).state == "ready"
    assert answer(after(tried(checks=RED), reviews=new_advice)) == fixing("1 finding")


@pytest.mark.parametrize(
    ("now", "agent"),
    [
        ({"reviews": OBJECTION}, "claude:opus"),
        ({"reviews": OBJECTION, "pr": {"head": NEW_HEAD}, "events": [base_merged(NEW_HEAD, onto=HEAD)]}, "claude:opus"),
        ({"reviews": verdicts(NEW_HEAD, claude=blocking()), "pr": {"head": NEW_HEAD}}, "codex"),
        ({"reviews": verdicts(claude=blocking("Too slow."))}, "codex"),
        ({"reviews": OBJECTION, "task": {"budget_from": 1}}, "codex"),
    ],
)
def test_the_same_round_on_the_same_work_goes_to_the_next_agent(now, agent):
    assert answer(after(tried(reviews=OBJECTION), **now)) == fixing("1 finding", agent)


def test_each_level_gets_its_own_try():
    case = after(tried(reviews=OBJECTION), run(2, "fix", escalation_level=1), reviews=OBJECTION)
    assert answer(case) == fixing("1 finding", "claude:opus")


@pytest.mark.parametrize(
    ("given", "agent"),
    [
        (["It forgets the setting."], "codex"),
        (["It forgets the setting.", "It still forgets the setting."], "claude:opus"),
        (["Too slow.", "It forgets the setting.", "It forgets the setting."], "claude:opus"),
        (["It forgets the setting.", "Too slow.", "It forgets the setting."], "codex"),
    ],
)
def test_a_finding_that_comes_back_after_two_fixes_goes_to_the_next_agent(given, agent):
    fixes = [run(id, "fix", findings=[finding(text), finding("Other.")]) for id, text in enumerate(given, 1)]
    assert answer(after(*fixes, reviews=OBJECTION)) == fixing("1 finding", agent)


@pytest.mark.parametrize(
    ("first_failed", "logs", "agent"),
    [("lint", "", "claude:opus"), ("lint", "aa", "claude:opus"), ("lint", "ab", "codex"), ("types", "aa", "codex")],
)
def test_a_check_that_stays_red_is_progress_while_its_log_changes(first_failed, logs, agent):
    fixes = [run(1, "fix", failures=[status(first_failed)]), run(2, "fix", failures=[status("lint")])]
    events = [failure_logs(id, log) for id, log in enumerate(logs, 1)]
    assert answer(after(*fixes, checks=RED, events=events)) == fixing("the failed check lint", agent)


def test_neither_advice_nor_a_persons_request_counts_as_no_progress():
    assert answer(after(run(1, "fix"), run(2, "fix"), reviews=verdicts(gemini=blocking()))) == fixing("1 finding")
    fixes = [run(id, "fix", findings=[finding()]) for id in (1, 2)]
    assert answer(after(*fixes, reviews=OBJECTION, pr=ASKED)) == fixing("2 findings")


@pytest.mark.parametrize(
    ("stuck", "left", "way_on"),
    [
        ({"reviews": OBJECTION}, QUOTED, ACCEPT),
        ({"checks": RED, "rules": NEEDS_LINT}, "the failed check lint", RESPAWN),
        (
            {"reviews": OBJECTION, "checks": RED, "rules": NEEDS_LINT},
            QUOTED.replace(" (", " and the failed check lint ("),
            RESPAWN,
        ),
        ({"reviews": OBJECTION, "pr": CONFLICT}, "the conflict with main", RESPAWN),
    ],
)
def test_with_no_agent_left_a_person_may_overrule_reviewers_but_not_a_check_or_a_conflict(stuck, left, way_on):
    case = after(tried(level=1, **stuck), **stuck)
    assert answer(case) == Answer(
        "attention", f"Fixes made no progress on {left}. {way_on}", approvable=way_on == ACCEPT
    )
    assert offers(decide(case), approved("findings")) == (way_on == ACCEPT)


@pytest.mark.parametrize(("most_fixes", "attempt"), [(2, 4), (1, 5)])
def test_an_attempt_ends_after_max_review_fixes(most_fixes, attempt):
    case = after(run(1, "fix", attempt=4), reviews=OBJECTION, settings={"max_review_fixes": most_fixes})
    assert request(case).attempt == attempt


@pytest.mark.parametrize(
    ("changes", "left", "way_on"),
    [
        ({"reviews": OBJECTION}, QUOTED, ACCEPT),
        ({"pr": ASKED}, "1 finding", RESPAWN),
        ({"reviews": OBJECTION, "pr": ASKED}, QUOTED.replace("1 finding", "2 findings"), RESPAWN),
    ],
)
def test_the_fixes_end_with_the_last_attempt(changes, left, way_on):
    case = after(run(1, "fix", attempt=5), settings={"max_review_fixes": 1}, **changes)
    reason = f"The fix cycles (MAX_REVIEW_FIXES, MAX_RETRIES) are spent, leaving {left}. {way_on}"
    assert answer(case) == Answer("attention", reason, approvable=way_on == ACCEPT)


DECLINED = run(1, "fix", findings=[finding()], result={"answers": [Reply("f1", "It is meant.", declined=True)]})


@pytest.mark.parametrize(
    ("point", "shown"), [(blocking(), "It forgets the setting."), (minor("x" * 101), f"{'x' * 99}…")]
)
def test_declined_or_minor_points_are_left_to_a_person(point, shown):
    case = after(DECLINED, reviews=verdicts(claude=point), auto_merge=True)
    reason = (
        f'Only declined or minor points are left: claude: "{shown}". Steer the agent, '
        "or accept the PR as it is: foundry approve shop-1"
    )
    assert answer(case) == Answer("attention", reason, approvable=True)
    assert offers(decide(case), approved("findings"))


def test_a_merge_queue_hides_no_point_that_is_left():
    assert answer(after(DECLINED, reviews=OBJECTION, pr={"in_queue": True})).approvable


def test_what_can_be_fixed_is_fixed_before_what_is_left_is_listed():
    assert answer(after(DECLINED, reviews=OBJECTION, checks=RED)) == fixing("the failed check lint")


@pytest.mark.parametrize(("commit", "state"), [(HEAD, READY.state), (OLD_HEAD, "attention")])
def test_a_waiver_is_for_one_commit(commit, state):
    assert decide(after(DECLINED, reviews=OBJECTION, events=[approved("findings", commit)])).state == state
