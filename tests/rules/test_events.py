"""Kinds and keys are stored, and a later release must find what an earlier one wrote."""

import pytest

from foundry_gh.core import events as e
from foundry_gh.core.event_log import Event, EventLog
from tests.rules.builder import AWAKE, NOW, check, recorded


@pytest.mark.parametrize(
    ("payload", "kind", "key"),
    [
        (e.Once("goal:3"), "note", "goal:3"),
        (e.CommandReceived("m1"), "command", "m1"),
        (e.CommandRefused("m1"), "refused command", "m1"),
        (e.StateChanged("ready", "CRKGS", "h"), "ready", None),
        (e.StateChanged("ready", cause="c"), "ready", "told:c"),
        (e.RunStarted(3), "run started", None),
        (e.RunEnded(3, "done"), "run ended", None),
        (e.CooldownStarted("codex"), "agent resting", None),
        (
            e.WorkerCooldownStarted("codex", "box", "signed out", 9.0),
            "agent resting",
            "resting:box:codex:signed out:9.0",
        ),
        (e.CooldownEnded("codex"), "agent back", None),
        (e.FailureLogsRead(3, "d"), "note", "logs:3"),
        (e.FailureSteered(3, 5, check()), "note", "steered:3:5"),
        (e.ToldOfPush("h"), "note", "told:h"),
        (e.RemarkHeard("c:d", "maria", 7, 3), "comment", "remark:c:d"),
        (e.NotPassedOn("3"), "posted", "not-passed-on:3"),
        (e.CommentObeyed("c"), "note", "obeyed:c"),
        (e.CommentAnswered("c"), "posted", "answered:c"),
        (e.Pushed("c", ("h",)), "pushed", "pushed:c"),
        (e.Published(3), "published", "published:3"),
        (e.Held(3), "held", "held:3"),
        (e.BranchRewritten(3), "rewritten", "rewritten:3"),
        (e.Collided(3), "collided", "collided:3"),
        (e.PrOpened(8), "pr opened", "opened:8"),
        (e.OpenedAsDraft(7), "note", "draft:7"),
        (e.MarkedReady(7), "note", "undrafted:7"),
        (e.IssueDropped(), "note", "issue-dropped"),
        (e.RenameChecked("a", "b", 2, True), "note", "rename:a:b:2"),
        (e.NoPrFound(2), "note", "sought:2"),
        (e.HeadSeen("h", "low", "docs", False), "head", "seen:h"),
        (e.Reassessed("h", "low", "docs", False, "b"), "head", "reassessed:h:b"),
        (e.Targeted("h", "main"), "note", "aimed:h"),
        (e.BaseMerged("c", "h"), "base merged", "base-merged:c"),
        (e.BaseWasRed("h", ("test",), "b"), "note", "base-was-red:h"),
        (e.RerunRequested("h", 7, 2), "rerun", "rerun:h:7:2"),
        (e.CiRestarted("h", 1.5), "note", "rerun:h:1.5"),
        (e.WorkflowsDisabled("h", 2, ("ci.yml",)), "note", "disabled:h:2"),
        (e.CancellationRead(7, ""), "note", "cancellation:7"),
        (e.MessagePosted(3), "agent message", "message:3"),
        (e.Posted(3), "posted", "posted:3"),
        (e.Described(3), "posted", "described:3"),
        (e.AcceptanceShown("d"), "posted", "acceptance:d"),
        (e.ScreenshotsAsked(), "posted", "screenshots-asked"),
        (e.Approved("push", "c"), "approve", "approved:push:c"),
        (e.Approved("findings", "c", ("f2", "f1")), "approve", "approved:findings:c:7d34f434fd4e"),
        (e.ApprovalAsked("push-1a2b3c", "c"), "note", "asked:push-1a2b3c"),
        (e.AwaitsPerson("h", "draft"), "note", "person:h:draft"),
        (e.AwaitsGitHub("h", "blocked"), "note", "github:h:blocked"),
        (e.ConflictChecked("h", "b", True), "note", "conflict:h:b"),
        (e.InMergeQueue("h"), "enqueued", "queued:h"),
        (e.Dequeued("h", "queue:j"), "note", "dequeued:h:queue:j"),
        (e.Ejected("j", "h"), "note", "ejected:j"),
        (e.TaskClosed(2), "close", "closed:2"),
        (e.PrClosed(2), "note", "pr-closed:2"),
        (e.Merged(), "merge", "merged"),
        (e.Killed(), "kill", None),
        (e.Respawned(), "respawned", None),
        (e.IssueClosed(), "issue closed", "issue-closed"),
    ],
)
def test_each_payload_is_stored_under_its_kind_and_key(payload, kind, key):
    event = recorded(payload)
    assert (event.kind, event.key) == (kind, key)
    assert event.payload(type(payload)).as_data() == event.data


def test_an_event_that_is_found_has_its_time_its_text_and_the_fields_of_its_key():
    stored = Event(at=NOW, awake=AWAKE, text="Merged it in.", key="base-merged:c", data={"onto": "h"})
    log = EventLog([stored])
    assert log.find(e.BaseMerged, commit="c") == e.BaseMerged("c", "h", at=NOW, awake=AWAKE, text="Merged it in.")
    assert log.find(e.BaseMerged, commit="d") is None
    assert (e.BaseMerged("c", "") in log, e.BaseMerged("d", "") in log) == (True, False)


def test_events_are_matched_by_the_first_fields_of_their_keys():
    ours, other = recorded(e.RerunRequested("h", 7, 0)), recorded(e.RerunRequested("hh", 7, 0))
    log = EventLog([ours, other, recorded(e.Merged()), recorded(e.RunStarted(1))])
    assert (log.matching(e.CiRestarted, head="h"), log.matching(e.RerunRequested)) == ([ours], [ours, other])


def test_an_event_with_no_payload_has_only_a_kind():
    assert recorded("steer") == Event(at=NOW, awake=AWAKE, task="shop-1", kind="steer", text="")
    assert recorded(e.Pushed("c", ("h",))).data == {"commit": "c", "over": ("h",)}
