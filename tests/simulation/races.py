"""The promises of a race: one writer for each worktree, one entry on the PR, and no entry lost."""

from collections import defaultdict
from dataclasses import dataclass, field

from foundry_gh.core.run import Outcome


@dataclass
class Entry:
    edits: set = field(default_factory=set)
    heard: set = field(default_factory=set)
    passed: bool = False


class Races:
    def __init__(self, git, reached):
        self.git, self.reached = git, reached
        self.entries = defaultdict(lambda: defaultdict(Entry))
        self.asked = set()
        """The tasks in which an entry asked something. After the reply, another may go on from its edits."""

    def launched(self, writers):
        folders = [runner.request.folder(runner.task) for runner in writers]
        assert len(folders) == len(set(folders)), "two agents write in one worktree"
        assert len(writers) <= 1 or all(runner.request.entry for runner in writers), "two agents write for one task"

    def ended(self, runner, result):
        if runner.request.entries:
            self.reached |= {"a judgement"} if result.outcome is Outcome.DONE else set()
            return
        self.reached.add("a race")
        self.asked |= {runner.task} if result.message else set()
        entry = self.entries[runner.task][runner.request.entry]
        entry.passed = result.outcome is Outcome.DONE
        entry.heard |= runner.heard if result.completed else set()

    def heard_by_the_winner(self, task_id, sha, dropped):
        """Check that the commit holds one entry, whole, and return the steers that this entry was given."""
        entries, shown = self.entries[task_id].values(), self.git.edits(sha) | dropped
        winners = [entry for entry in entries if entry.edits & shown]
        if task_id not in self.asked:
            assert len(winners) <= 1, "the PR holds two entries"
            assert all(entry.edits <= shown for entry in winners), "a part of the winning entry is lost"
            assert winners or not any(entry.passed for entry in entries), "an entry passed, and none is on the PR"
        return set().union(*(entry.heard for entry in winners))

    def none_is_lost(self, task_id, commits):
        for entry in self.entries[task_id].values():
            assert not entry.edits or any(entry.edits <= self.git.edits(each) for each in commits), "an entry is lost"
