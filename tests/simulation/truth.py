"""What really happened, and the promises that are held against it. Nothing here asks Foundry's rules."""

import re
from collections import Counter, defaultdict

import msgspec

from foundry_gh.core.run import Outcome, Purpose
from foundry_gh.core.snapshot import CheckStatus, PrState
from tests.simulation.git import BASE, DOCS
from tests.simulation.github import JOBS, MARIA, OWNER, issue_of
from tests.simulation.listener import Listener
from tests.simulation.races import Races

ON_THE_BASE = ("github", "maria")
FAILURES = (Outcome.CRASHED, Outcome.TIMED_OUT, Outcome.CHECKS_FAILED, Outcome.CONTEXT_FULL)
SPOKEN = (Outcome.ASKED, Outcome.ANSWERED, Outcome.ADVISED, Outcome.PLANNED)


class Truth:
    def __init__(self, settings, luck, git, github):
        self.settings, self.luck, self.git, self.github = settings, luck, git, github
        self.verdicts, self.once_green, self.accepted = [], set(), set()
        self.work, self.steers = defaultdict(set), defaultdict(set)
        """By task, the edits that agents made, and the steers that no finished run has yet been given."""
        self.dropped_by_people, self.strangers_words = set(), set()
        self.depends, self.built = defaultdict(set), set()
        self.renewals, self.failures, self.fixes, self.usd, self.seconds = (Counter() for _ in range(5))
        self.held, self.stand_ins = set(), {}
        """The PRs on hold, and by commit and reviewer, whether another agent gave the last verdict."""
        self.merging_by_hand = self.halted = False
        self.awaiting, self.messages, self.spoken_to = {}, [], set()
        """By issue the runner that waits for a reply, every message, and the issues on which a person has spoken."""
        self.payments, self.reached = [], set()
        self.listener = Listener(github)
        self.races = Races(git, self.reached)
        github.before_a_merge = self.merging

    def launched(self, runner, live):
        settings, number = self.settings, issue_of(runner.task)
        writers = [other for other in live if other.task == runner.task and other.request.purpose.writes]
        self.races.launched(writers)
        assert len(live) <= settings.max_concurrent, "more agents than MAX_CONCURRENT"
        assert not self.halted, "an agent started during a halt"
        if runner.request.purpose is not Purpose.ASK and (asker := self.awaiting.pop(number, None)):
            assert self.someone_has_spoken(runner.task), "a run began before anyone had replied"
            assert runner.request.attempt <= asker.request.attempt, "a message spent an attempt"
            assert runner.request.escalation_level <= asker.request.escalation_level, "a message escalated the task"
            self.reached.add("a reply")
        # A person who starts a task again grants it its budgets again, and the runs under way may overshoot each.
        again = self.renewals[number]
        spare = again * settings.max_concurrent
        assert self.usd[number] < settings.max_task_usd * (1 + again) + spare, "MAX_TASK_USD is exceeded"
        most = settings.max_task_hours * 3600 * (1 + again) + spare * settings.agent_timeout
        assert self.seconds[number] < most, "MAX_TASK_HOURS is exceeded"
        today = sum(usd for at, usd in self.payments if at > self.luck.now - 86400)
        assert today < settings.max_daily_usd, "MAX_DAILY_USD is exceeded"
        if runner.request.purpose.writes:
            attempts = settings.max_retries * (1 + again)
            assert self.failures[number] < attempts, "MAX_RETRIES is exceeded"
            asked = runner.request.findings or runner.request.failures
            assert not asked or self.fixes[number] < attempts * settings.max_review_fixes, "too many fix cycles"
        if runner.request.key.startswith("conflict:"):
            assert self.git.conflict(*runner.request.key.split(":")[1:]), "a run was paid for a conflict that is none"
        if runner.request.purpose is Purpose.BUILD and number not in self.built:
            self.built.add(number)
            assert all(map(self.github.is_merged, self.depends[number])), "it began before its dependency merged"
            self.reached |= {"a dependency"} if self.depends[number] else set()

    def someone_has_spoken(self, task_id):
        number, github = issue_of(task_id), self.github
        pulls = [pull for pull in github.pulls.values() if issue_of(pull.branch) == number]
        said = [comment for each in (number, *(pull.number for pull in pulls)) for comment in github.comments[each]]
        said += [review.comment for pull in pulls for review in pull.reviews]
        return number in self.spoken_to or self.renewals[number] or any(each.author == MARIA for each in said)

    def edited(self, runner, edit):
        entry = runner.request.entry
        (self.races.entries[runner.task][entry].edits if entry else self.work[runner.task]).add(edit)

    def paid(self, runner, usd):
        self.usd[issue_of(runner.task)] += usd
        self.payments.append((self.luck.now, usd))

    def prompted(self, runner):
        if self.strangers_words:
            words = set(re.findall(r"STRANGER\d+", msgspec.json.encode(runner.spec).decode()))
            assert not words & self.strangers_words, "a stranger's text is in a prompt"

    def ended(self, runner, result):
        number, request = issue_of(runner.task), runner.request
        if request.reviewer and result.verdict:
            self.stand_ins[request.head, request.reviewer] = request.agent_model.agent != request.reviewer
        if request.entry or request.entries:
            self.races.ended(runner, result)
        elif request.reviewer:
            self.verdicts.append((request.head, request.reviewer, "local", result.verdict and result.verdict.verdict))
        elif result.message:
            self.awaiting[number] = runner
            self.messages.append((number, result.message))
        elif result.outcome in FAILURES:
            self.failures[number] += 1
        elif result.outcome in (Outcome.DONE, Outcome.NO_CHANGE):
            self.steers[runner.task] -= runner.heard
            self.fixes[number] += bool(request.findings or request.failures)
            self.reached |= {"a fix"} if request.purpose is Purpose.FIX else set()

    def gone(self, runner):
        self.listener.told(issue_of(runner.task), runner)
        if runner.spec:
            self.seconds[issue_of(runner.task)] += min(self.luck.awake - runner.began, self.settings.agent_timeout)
        if runner.request.reviewer:
            self.verdicts.append((runner.request.head, runner.request.reviewer, "local", None))

    def is_green(self, sha):
        return [check.status for check in self.github.checks[sha].values()] == [CheckStatus.PASSED] * len(JOBS)

    def gates_passed(self, sha, *, still):
        """Where GitHub lagged or somebody raced Foundry, all that can be asked is that they once did."""
        by_hand = {("untested", sha), ("red", sha)} & self.accepted
        assert self.is_green(sha) or (not still and sha in self.once_green) or by_hand, "CI did not pass on that commit"
        same = [sha]
        while (node := self.git.graph[same[-1]]).by == "foundry" and self.git.graph[node.parents[1]].by in ON_THE_BASE:
            same.append(node.parents[0])
        said = [(by, where, word) for commit, by, where, word in self.verdicts if commit in same]
        for name in ("claude", "codex"):
            words = [(where, word) for by, where, word in said if by == name and word in ("approve", "changes")]
            standing = dict(words).values() if still else [word for _, word in words]
            overruled = words and any(("findings", commit) in self.accepted for commit in same)
            assert "approve" in standing or overruled, f"{name} did not approve that commit"
        overdue = self.luck.awake - self.git.graph[same[-1]].at > self.settings.advisory_timeout
        assert overdue or any(by == "gemini" for by, _, _ in said), "gemini was not waited for"

    def stood_in_for(self, sha):
        """A verdict from CI that comes late replaces a stand-in's."""
        in_ci = {(commit, by) for commit, by, where, word in self.verdicts if where == "ci" and word != "error"}
        return {key[1] for key, other in self.stand_ins.items() if other and key[0] == sha and key not in in_ci}

    def holds_everything(self, task_id, sha):
        lost = self.work[task_id] - self.git.edits(sha) - self.dropped_by_people
        assert not lost, f"the agent's edits {lost} are lost"
        steers = self.steers[task_id] - self.races.heard_by_the_winner(task_id, sha, self.dropped_by_people)
        assert not steers, f"the steers {steers} are lost"

    def merging(self, pull):
        assert not self.halted, "a merge during a halt"
        assert pull.number not in self.held or self.luck.disturbed, "a PR on hold was merged"
        by_hand = self.merging_by_hand or pull.head in self.listener.asked_to_merge
        unheard = self.listener.unheard[issue_of(pull.branch)]
        assert by_hand or not unheard or self.luck.disturbed, "Foundry merged past a maintainer's word"
        assert by_hand or not self.stood_in_for(pull.head), "a stand-in's review was merged unasked"
        self.gates_passed(pull.head, still=not self.luck.disturbed)
        self.holds_everything(pull.branch.removeprefix("foundry/"), pull.head)
        if not by_hand:
            assert pull.head in self.once_green, "Foundry merged unasked what CI never passed"
            shown = self.github.frozen.get(str(pull.number))
            bases = [self.git.tips[BASE], *([shown.base_head] if shown else [])]
            paths = {path for path, _ in self.git.edits(pull.head).difference(*map(self.git.edits, bases))}
            assert self.settings.auto_merge_low_risk and paths <= {DOCS}, "Foundry merged a risky change unasked"
        self.reached.add("merged")

    def after_a_step(self, tasks, *, up_to_date):
        """`up_to_date` says that a whole pass has just seen everything as it is."""
        github = self.github
        open_tasks = Counter(task.issue for task in tasks if task.state.open)
        assert max(open_tasks.values(), default=0) <= 1, "two tasks for one issue"
        for task in tasks:
            pulls = [pull for pull in github.pulls.values() if pull.branch == task.branch]
            assert sum(pull.state is not PrState.CLOSED for pull in pulls) <= 1, "two PRs for one task"
            assert len(pulls) <= 1 + self.renewals[task.issue], "a closed PR was replaced unasked"
            assert len(self.status_comments(task)) <= 1, "two status comments"
            assert "was deleted or moved" not in task.reason, "it was closed over something that exists"
            assert "pending review" not in task.reason, "the owner's draft review stopped it"
            assert "rule that Foundry cannot read" not in task.reason, "the code-owner rule is not named"
            if task.state == "closed" and not task.pr:
                assert not pulls[self.renewals[task.issue] :], "it was closed, with a PR that it knows nothing of"
            if task.state == "merged":
                assert github.pulls[task.pr].state is PrState.MERGED, "it is said to be merged, and is not"
            if task.state == "ready":
                self.reached.add("ready")
                self.gates_passed(task.head, still=up_to_date)
            if task.state == "ready" and up_to_date:
                pull = github.pulls[task.pr]
                assert task.head == github.head(pull) and not github.obstacle(pull), "it is ready, and cannot merge"
                self.holds_everything(task.id, task.head)
                assert task.pr not in self.held, "it is ready, and on hold"
                for name in self.stood_in_for(task.head):
                    self.reached.add("a stand-in")
                    assert f"in place of {name.capitalize()}" in task.reason, "a stand-in is not named"

    def status_comments(self, task):
        ours = (comment.body for comment in self.github.comments[task.issue] if comment.author == OWNER)
        return [body for body in ours if "**Foundry: " in body]

    def at_rest(self, task):
        if task.status_refusal:  # Its comment is still to be written, after a pause.
            return False
        if task.pr in self.held and "on hold" in task.reason:
            return True
        waits = {*self.depends[task.issue], *self.github.links[task.issue]}
        blocked = task.state in ("queued", "reviewing") and "to be merged" in task.reason
        return task.state in ("ready", "merged", "closed", "attention") or (
            blocked and any(self.github.issues[number].open for number in waits)
        )

    def at_the_end(self, registry, problems):
        assert not problems, f"with no fault left, a pass still says: {problems[0]}"
        assert not registry.live_runs(), "a run never ended"
        tasks, events = registry.tasks(), registry.events(None, after=0, most=100_000)
        for task in tasks:
            assert self.at_rest(task) and task.reason, f"{task.id} is stuck in {task.state}: {task.reason}"
            assert "not yet worked out" not in task.reason, "GitHub was never asked whether it can merge"
            notices = [
                event.text for event in events if event.notice and (event.task, event.kind) == (task.id, task.state)
            ]
            assert task.state not in ("ready", "merged") or notices, f"nobody was told that it is {task.state}"
            assert task.state != "attention" or task.reason in notices, f"nobody was told: {task.reason}"
            if task.issue_id:
                heading = "waiting for a maintainer" if task.needs_you and task.state.open else task.state
                assert f"Foundry: {heading}" in self.status_comments(task)[0], "the status comment is out of date"
            self.listener.at_the_end(task, registry.messages(task.id), self.reached)
            kept = [run.result.commit for run in registry.runs(task.id) if run.result.commit]
            assert self.work[task.id] <= set().union(*map(self.git.edits, kept)), "an edit is in no commit"
            self.races.none_is_lost(task.id, kept)
        for number, text in self.messages:
            if not any(task.issue == number and (task.killed or not task.listening) for task in tasks):
                copies = [each for each in self.github.comments[number] if each.body.endswith(f"\n{text}")]
                assert len(copies) == 1, "a message is not on the issue once"
                assert any(event.notice and text in event.text for event in events), "nobody was told of a message"
        for issue in self.github.issues.values():
            by_stranger = any(word in issue.body for word in self.strangers_words)
            edited = any(not edit.actor.can_write and edit.at > issue.labelled.at for edit in issue.edits)
            if self.github.label_shown_at.get(issue.number, 0) > self.luck.now:
                continue
            if issue.open and issue.labels and issue.labelled.actor.can_write and not (by_stranger or edited):
                assert any(task.issue == issue.number for task in tasks), "a labelled issue was never taken"
