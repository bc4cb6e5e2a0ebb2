"""Runs as processes that begin, edit, end or die when a history says so. They stand in for `execute`."""

import os
from dataclasses import dataclass, field

from msgspec.structs import replace

from foundry_gh.core.run import Answer, Outcome, Planning, RunResult, Usage
from foundry_gh.core.run_spec import Working
from foundry_gh.core.verdict import APPROVE, CHANGES, ERROR, Point, Verdict
from foundry_gh.engine import runs, work
from tests.simulation.git import BASE
from tests.simulation.truth import SPOKEN

USD_A_RUN = 1


class AtWork(BaseException):
    """Leaves `work` where it waits for `execute`. `Agents.end` goes on from there."""


@dataclass
class Runner:
    id: int
    task: str
    request: object
    lock: int
    began: float = 0
    spec: object = None
    line: object = None
    parents: tuple = ()
    on_remote: bool = False
    edits: set = field(default_factory=set)
    heard: set = field(default_factory=set)


class Agents:
    def __init__(self, engine, luck, git, truth, usual_path):
        self.engine, self.luck, self.git, self.truth, self.usual_path = engine, luck, git, truth, usual_path
        self.live, self.worktrees, self.beginning = {}, {}, False

    def launch(self, settings, log_file, arguments, descriptors):
        self.luck.before_an_effect()
        if arguments:
            log_file.touch()
            run = self.engine.registry.run(arguments[0])
            self.live[run.id] = runner = Runner(run.id, run.task, run.request, os.dup(descriptors[0]))
            self.truth.launched(runner, list(self.live.values()))

    def begin(self, runner):
        if not runner.spec:
            self.beginning = True
            try:
                work.work(self.engine, runner.id)
            except AtWork:
                return
            finally:
                self.beginning = False
                if not runner.spec:
                    self.die(runner)

    def execute(self, spec, settings, clone, inbox, emit):
        runner, git = self.live[spec.id], self.git
        runner.spec, runner.line, runner.began, runner.heard = spec, inbox, self.luck.awake, set(spec.instructions)
        if spec.request.purpose.writes:
            start = git.tips.get(spec.branch, git.tips[BASE])
            merged = [git.tips[BASE]] if spec.request.merge_base else []
            if spec.carry and not git.is_ancestor(spec.carry, start):
                runner.edits |= git.edits(spec.carry) - git.edits(git.graph[spec.carry].parents[0])
                merged = merged or git.graph[spec.carry].parents[1:]
            runner.parents = (start, *(parent for parent in merged if not git.is_ancestor(parent, start)))
            runner.on_remote, self.worktrees[spec.id] = spec.branch in git.tips, runner
        self.truth.prompted(runner)
        raise AtWork

    def edit(self, runner, path=None):
        """It also reads its messages."""
        for message in runner.line.pending():
            runner.line.acknowledge(message)
            runner.heard.add(message.text)
        if runner.parents:
            runner.edits.add(edit := self.git.edit(path or self.usual_path))
            self.truth.edited(runner, edit)

    def end(self, runner, outcome=Outcome.DONE, *, word=APPROVE, path=None, edits=True):
        if outcome is Outcome.DONE and runner.parents and runner.spec.brief.planning is Planning.WANTED:
            outcome = Outcome.PLANNED
        try:
            if outcome in (Outcome.DONE, *SPOKEN):
                runner.line.emit(Working())
                runner.line.emit(Usage(usd=USD_A_RUN))
                self.truth.paid(runner, USD_A_RUN)
            if edits:
                self.edit(runner, path)
            result = self._with_edits(runner.id, RunResult(outcome, summary="Done."))
            if outcome is Outcome.DONE and runner.parents:
                answers = tuple(Answer(f.id, "No.", declined=not result.commit) for f in runner.request.findings)
                result = replace(result, outcome=outcome if result.commit else Outcome.NO_CHANGE, answers=answers)
            elif outcome in SPOKEN:
                result = replace(result, message=f"Message {runner.id}.")
            elif outcome is Outcome.DONE and (entries := runner.request.entries):
                winner = "ABC"[runner.id % len(entries)]
                result = replace(result, summary=f'{{"winner": "{winner}", "reason": "It is better."}}')
            elif outcome is Outcome.DONE:
                result = replace(result, verdict=verdict(word, runner.id))
            runs.finish(self.engine, runner.id, result)
            self.truth.ended(runner, result)
        finally:
            self.die(runner)

    def die(self, runner):
        if self.live.pop(runner.id, None):
            os.close(runner.lock)
            self.truth.gone(runner)

    def salvage(self, run, settings, clone, policy):
        self.luck.before_an_effect()
        return self._with_edits(run.id, RunResult(Outcome.CRASHED, "Its process was killed."))

    def _with_edits(self, run_id, result):
        if not (runner := self.worktrees.get(run_id)):
            return result
        start, commit = runner.parents[0], ""
        if runner.parents[1:] or not runner.edits <= self.git.edits(start):
            commit = self.git.commit(runner.parents, runner.edits, "agent")
        return replace(result, start=start, on_remote=runner.on_remote, commit=commit)


def verdict(word, number):
    points = (Point(f"Fault {number} in part{number}.", blocking=True),) if word == CHANGES else ()
    return Verdict(word, "No verdict." if word == ERROR else "Read it.", points)
