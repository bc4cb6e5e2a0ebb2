"""What holds for all the types in `core`. The registry stores them, so a change here may need a migration."""

import dataclasses
import importlib
import pkgutil
import typing
from enum import StrEnum

from msgspec import NODEFAULT, Struct, structs

from foundry_gh import core
from foundry_gh.core.ci.checks import OWN_WORKFLOWS
from foundry_gh.core.decision import Action
from foundry_gh.core.gates import NO_GATES
from foundry_gh.core.run import Outcome, RunResult
from foundry_gh.core.stored import STORED_NAMES

MODULES = [importlib.import_module(each.name) for each in pkgutil.walk_packages(core.__path__, "foundry_gh.core.")]
TYPES = [
    each
    for module in MODULES
    for each in vars(module).values()
    if isinstance(each, type) and each.__module__ == module.__name__
]
RECORDS = [each for each in TYPES if issubclass(each, Struct)]

DEFAULTS = {
    "BlockedHost.why": "unlisted",
    "BranchRules.merge_methods": ("squash", "merge", "rebase"),
    "Cooldown.times": 1,
    "Event.by": "foundry",
    "Event.kind": "note",
    "FileChange.added_text": "",
    "FileChange.plain": True,
    "Head.renamed_from": (),
    "NewEvent.notice": True,
    "Policy.reviewers": ("claude", "codex", "gemini"),
    "PullRequest.merge_state": "UNKNOWN",
    "Refusal.tries": 1,
    "RemoteState.work": RunResult(Outcome.STOPPED),
    "Rerun.failed_only": True,
    "Settings.sources": {},
    "ShownFile.mode": "100644",
    "ShownFile.old_mode": "100644",
    "Taken.won": True,
    "Task.gates": NO_GATES,
    "Task.priority": 2,
    "Task.reason": "Waiting to start.",
    "Task.state": "queued",
}
SPELLINGS = {
    "CheckStatus": "running, passed, skipped, failed, cancelled, needs approval",
    "Due": "must, earlier, may, skipped, filtered",
    "MessageKind": "steer, note, nudge, remark, failure",
    "NoteKind": "decision, lesson, debt, bug",
    "NoteState": "proposed, accepted, dropped, superseded, filed",
    "Origin": "label, spawn, pr",
    "Planning": "wanted, posted, approved",
    "PrState": "OPEN, CLOSED, MERGED",
    "ReadOnlyTask": "draft, goal",
    "ReviewMode": "auto, ci, local",
    "Risk": "low, medium, high",
    "Stage": "plan, design, tests",
    "State": "queued, running, reviewing, ready, attention, merged, closed",
    "Why": "unlisted, private, machine, dashboard, proxy",
}
TAGS = {
    "AskForScreenshots": "ask for screenshots",
    "AssessRisk": "assess risk",
    "CheckConflict": "check conflict",
    "CheckRename": "follow the default branch",
    "CloseIssue": "close issue",
    "ClosePr": "close pr",
    "Dequeue": "take the PR out of the merge queue",
    "Describe": "edit the PR's title and description",
    "DropIssue": "go on without the issue",
    "FindDisabledWorkflows": "find disabled workflows",
    "FindPr": "find pr",
    "MarkReady": "mark ready",
    "Merge": "merge",
    "MergeBase": "merge base",
    "OpenPr": "open pr",
    "PassOn": "pass on remarks",
    "PinAgain": "pin again",
    "PostAnswers": "post answers",
    "PostMessage": "post message",
    "PostReview": "post review",
    "Publish": "publish",
    "ReadCancellation": "read cancellation",
    "Reopen": "go on with the reopened PR",
    "Rerun": "rerun",
    "ResolveThreads": "resolve threads",
    "SayNotPassedOn": "say what was not passed on",
    "ShowAcceptance": "show acceptance",
    "Start": "start",
    "SteerFailure": "tell the agent of a failed check",
    "Stop": "stop",
    "TakeEntry": "take the race's entry",
    "TellOfPush": "tell of push",
}


def test_a_rule_cannot_change_a_record():
    assert [each.__name__ for each in RECORDS if not each.__struct_config__.frozen] == ["Tally"]
    assert all(each.__dataclass_params__.frozen for each in TYPES if dataclasses.is_dataclass(each))


def test_enums_are_spelled_as_they_are_stored():
    spelled = {each.__name__: ", ".join(each) for each in TYPES if issubclass(each, StrEnum)}
    assert {name: spelled[name] for name in SPELLINGS} == SPELLINGS


def test_actions_are_tagged_as_their_refusals_are_stored():
    tags = {each.__name__: each.__struct_config__.tag for each in RECORDS if issubclass(each, Action)}
    assert {name: tags[name] for name in TAGS} == TAGS


def empty(kind):
    if type(None) in typing.get_args(kind):
        return None
    return (typing.get_origin(kind) or kind)()


def test_a_field_that_was_not_stored_reads_as_empty_unless_it_is_listed():
    for record in RECORDS:
        for field in structs.fields(record):
            if not field.required:
                name = f"{record.__name__}.{field.name}"
                default = field.default_factory() if field.default is NODEFAULT else field.default
                assert default == (DEFAULTS[name] if name in DEFAULTS else empty(field.type)), name


def test_a_renamed_field_keeps_its_stored_key():
    keys = {
        "agent_model": "choice",
        "escalation_level": "rung",
        "read_only": "errand",
        "remote": "away",
        "request": "order",
    }
    assert keys == STORED_NAMES


def test_workflows_keep_the_file_names_that_repos_have_installed():
    assert OWN_WORKFLOWS == ("claude-code-review.yml", "codex-review.yml", "gemini-check.yml", "foundry-gate.yml")
