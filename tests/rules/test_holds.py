import pytest

from foundry_gh.core.automerge import doubts
from foundry_gh.core.decide import decide
from foundry_gh.core.people.holds import holds
from foundry_gh.core.text import one_line
from tests.rules.builder import NOW, STRANGER, comment, ready_case, review, thread, verdicts

HOLDING = """do-not-merge,DO NOT MERGE,do_not_merge,DoNotMerge,don't merge,dont-merge,do-not-merge/hold,DNM,hold,on hold
On-Hold,onhold,s: on hold,blocked,S-blocked,status/blocked,🚧 WIP,work-in-progress,no-merge,merge block
not ready,draft,status: draft,do not land,never-merge,do-not-ship,DO NOT SUBMIT,not for merge,not to be merged
merge-blocker"""
HARMLESS = "bug,threshold,unblocked,not blocked,release-blocker,wipe,placeholder,automerge,area: draft invoices,landing"
REFUSING = """no-automerge,do-not-automerge,no-auto-merge,NoAutoMerge,never auto-merge,disable-automerge,skip-automerge
block-automerge,stop automerge,automerge: off,automerge: no,automerge/never,automerge=false,auto-merge-disabled
manual-merge,merge manually"""
HOLDING_TITLES = """[Do not merge until Friday] Add guide|Do not merge until v2 ships: add tax|[On hold until Q3] Tax
[HOLD for legal] Tax|[blocked] Tax|[Blocked by #4] Tax|Tax (blocked on legal)|[NOT READY] Tax|[Hold: legal] Tax
Tax (don't merge before Monday)|Tax (hold while we test)|Tax (do not land without Maria)|[Hold - legal] Tax|HOLD Tax
🚧 Tax|Hold for legal: add tax|Tax. Do not merge this PR till May|Hold pending review|Tax, never merge unless asked"""
PLAIN_TITLES = """Do not merge duplicate rows|Do not merge rows until they are saved|Blocked by CORS on upload
Hold for two seconds to delete|Show orders on hold until paid|[Draft invoices] Add tax|Tax (hold forms open)
Call hold(for_user)|Show blocked users|Never merge carts"""


@pytest.mark.parametrize("label", HOLDING.replace("\n", ",").split(","))
def test_a_label_on_the_pr_or_its_issue_holds(label):
    case = ready_case(pr={"labels": [label]}, issue={"labels": ["foundry", label]})
    assert holds(case) == [f'the label "{label}" on the PR', f'the label "{label}" on issue #1']


def test_other_labels_hold_nothing():
    case = ready_case(pr={"labels": HARMLESS.split(",")})
    assert holds(case) == doubts(case) == []


@pytest.mark.parametrize("label", REFUSING.replace("\n", ",").split(","))
def test_a_label_that_refuses_auto_merge_holds_nothing(label):
    case = ready_case(pr={"labels": [label]}, issue={"labels": ["foundry", label]})
    assert not holds(case)
    assert doubts(case) == [f'Auto-merge is refused by the label "{label}" on {at}.' for at in ("the PR", "issue #1")]


def test_a_refused_auto_merge_leaves_the_merge_to_a_person():
    assert decide(ready_case(auto_merge=True)).action
    decision = decide(ready_case(auto_merge=True, pr={"labels": ["no-automerge"]}))
    assert (decision.action, decision.may_merge) == (None, True)


@pytest.mark.parametrize(
    ("title", "held"),
    [
        *((title, True) for title in ("WIP", "wip tax", "[WIP] Tax", "Tax (wip)", "Tax WIP", "DNM: Tax", "Draft: Tax")),
        *((title, True) for title in ("[Draft] Tax", "DO NOT MERGE tax", "Don't merge - tax", "Tax, do not merge yet")),
        *((title, False) for title in ("Draft invoices", "Do not merge empty cells", "Wipe it", "Hold the lock")),
        *((title, False) for title in ("fix(draft): save it", "Show WIP limits")),
        *((title, True) for title in HOLDING_TITLES.replace("\n", "|").split("|")),
        *((title, False) for title in PLAIN_TITLES.replace("\n", "|").split("|")),
    ],
)
def test_a_title_holds_only_if_it_is_marked(title, held):
    assert bool(holds(ready_case(pr={"title": title}))) is held


@pytest.mark.parametrize(
    ("said", "held"),
    [
        (["/hold"], True),
        (["Looks fine.\r\n/HOLD until Monday\r\n"], True),
        (["/hold", "/hold cancel"], False),
        (["/hold", "/unhold"], False),
        (["/hold", "/remove-hold"], False),
        (["/unhold", "/hold"], True),
        (["> /hold", "Say /hold", "/holder"], False),
    ],
)
def test_a_maintainers_last_hold_command_counts(said, held):
    comments = [comment(body, created_at=NOW + n) for n, body in enumerate(said)]
    assert bool(holds(ready_case(pr={"comments": comments[::-1]}))) is held


def test_a_hold_counts_wherever_it_is_said_and_a_stranger_neither_holds_nor_lifts():
    assert holds(ready_case(reviews=[*verdicts(), review("APPROVED", "/hold")]))
    assert holds(ready_case(pr={"threads": [thread(comment("/hold"), resolved=True)]}))
    assert holds(ready_case(issue={"comments": [comment("/hold"), comment("/unhold", STRANGER)]}))
    assert not holds(ready_case(pr={"comments": [comment("/hold", STRANGER)]}))


def test_a_held_pr_waits_for_a_person_and_says_why():
    decision = decide(ready_case(auto_merge=True, pr={"labels": ["hold"]}))
    assert decision.reason == 'It is on hold, by the label "hold" on the PR. Lift that to have it merged.'
    assert (decision.action, decision.may_merge, decision.waits_for_person) == (None, False, True)


@pytest.mark.parametrize("title", ["dnm tax", "Tax DNM for now", "do_not_merge: Tax", "WIP: " + "x" * 100])
def test_a_holding_title_is_quoted(title):
    assert holds(ready_case(pr={"title": title})) == [f'the PR\'s title "{one_line(title, 80)}"']


def test_each_hold_is_named():
    case = ready_case(pr={"labels": ["hold"], "comments": [comment("/hold")]})
    both = 'the label "hold" on the PR, and maria\'s `/hold` (until someone comments `/hold cancel`)'
    assert both in decide(case).reason
    assert both in decide(ready_case(pr={"labels": ["hold"], "comments": case.pr.comments, "in_queue": True})).reason
