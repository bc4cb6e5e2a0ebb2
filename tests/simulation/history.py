"""One history: the models, the real engine between them, and how time moves on when nothing goes wrong."""

from contextlib import contextmanager, suppress

from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.run import Outcome
from foundry_gh.core.snapshot import CheckStatus, PrState, Review
from foundry_gh.core.verdict import APPROVE, marker, write_body
from foundry_gh.engine import loop
from foundry_gh.operations import comments, control
from tests.simulation.agents import Agents, verdict
from tests.simulation.git import BASE, CODE, Git
from tests.simulation.github import ACTIONS, JOBS, GitHub
from tests.simulation.luck import Crash, Luck
from tests.simulation.truth import Truth

LIMITS = {
    "max_retries": 2,
    "max_review_fixes": 2,
    "max_concurrent": 2,
    "max_task_hours": 1.5,
    "max_task_usd": 12,
    "max_daily_usd": 15,
}

MOST_ROUNDS = 60


class History:
    def __init__(self, wiring, *, reviews_in_ci=True, up_to_date=False, usual_path=CODE, **settings):
        self.wiring, self.engine, self.registry = wiring, wiring.engine, wiring.engine.registry
        self.settings = replace(wiring.settings, **LIMITS | settings)
        self.luck = Luck()
        self.git = Git(self.luck)
        self.github = GitHub(self.luck, self.git, reviews_in_ci=reviews_in_ci, up_to_date=up_to_date)
        self.truth = Truth(self.settings, self.luck, self.git, self.github)
        self.agents = Agents(self.engine, self.luck, self.git, self.truth, usual_path)
        self.red, self.lag_left, self.problems = set(), 0, []
        self.untested = set()
        """The commits on which the test workflow never lists a job."""
        wiring.begin(self, self.settings)

    def close(self):
        for runner in self.runners():
            self.agents.die(runner)

    @contextmanager
    def process(self):
        """A crash ends this process, and not one that it runs beside."""
        try:
            yield
        except Crash:
            self.truth.reached.add("a crash")
        finally:
            self.luck.dead = False

    def command(self, command, *arguments):
        """True if it was carried out, and said so."""
        self.luck.disturbed = False
        with self.process(), suppress(FoundryError):
            command(self.engine, *arguments, "maria")
            return True
        return False

    def make_a_pass(self):
        with self.process():
            intake, finished = loop.orchestrate(self.engine, None, obey=comments.obey)
            self.problems = intake.problems + finished.problems
            for problem in self.problems:
                assert "Please report it" not in str(problem), problem

    def look(self):
        self.luck.tick()
        self.luck.disturbed = False
        base = self.git.tips[BASE]
        self.make_a_pass()
        self.judge(up_to_date=base == self.git.tips[BASE] and not (self.luck.disturbed or self.problems))

    def judge(self, *, up_to_date=False):
        self.truth.after_a_step(self.registry.tasks(), up_to_date=up_to_date)

    def runners(self):
        return list(self.agents.live.values())

    def begun(self, runner):
        with self.process():
            self.agents.begin(runner)
        return runner.id in self.agents.live

    def end(self, runner, *arguments, **options):
        if self.begun(runner):
            with self.process():
                self.agents.end(runner, *arguments, **options)

    def let_runs_stop(self):
        for runner in self.runners():
            if self.registry.run(runner.id).stopping:
                self.end(runner, Outcome.STOPPED)

    def open_pulls(self):
        return [pull for pull in self.github.pulls.values() if pull.state is PrState.OPEN]

    def report(self, sha, job, status):
        jobs = ["lint"] if sha in self.untested else JOBS
        for other in jobs:
            if other not in self.github.checks[sha]:
                self.github.check(sha, other, CheckStatus.RUNNING)
        if job in jobs:
            self.github.check(sha, job, status)
        if self.truth.is_green(sha):
            self.truth.once_green.add(sha)

    def finish_ci(self, sha):
        for job in JOBS:
            check = self.github.checks[sha].get(job)
            if not check or check.status is CheckStatus.RUNNING:
                # A re-run tests the same merge with the base, so what was red stays red.
                if not check and self.git.tips[BASE] in self.red:
                    self.red.add(sha)
                self.report(sha, job, CheckStatus.FAILED if job == "test" and sha in self.red else CheckStatus.PASSED)

    def post_verdict(self, pull, sha, name, word, by=ACTIONS):
        body = f"{marker(name, word, sha)}\n{write_body(name, verdict(word, len(pull.reviews)))}"
        pull.reviews.append(Review(self.github.said(by, body), "COMMENTED", sha))
        if by == ACTIONS:
            self.truth.verdicts.append((sha, name, "ci", word))

    def go_on(self):
        """CI, the reviewers and the agents finish what they are doing, and Foundry looks."""
        self.lag_left -= 1
        if self.lag_left < 0:
            self.github.frozen, self.github.computing = {}, False
            self.github.shown_dirty, self.github.unapproved = set(), set()
        self.luck.tick(20)
        for pull in self.open_pulls():
            head = self.github.head(pull)
            if not self.git.conflict(head, self.git.tips[BASE]):
                self.finish_ci(head)
                said = {by for sha, by, where, _ in self.truth.verdicts if (sha, where) == (head, "ci")}
                for name in REVIEWERS if self.github.reviews_in_ci and self.git.graph[head].by != "foundry" else ():
                    if name not in said:
                        self.post_verdict(pull, head, name, APPROVE)
        for runner in self.runners():
            self.end(runner)
        self.look()

    def merge(self, task):
        self.truth.merging_by_hand = True
        self.command(control.merge, task, None)
        self.truth.merging_by_hand = False

    def settle(self):
        """The faults stop, the base is mended, and people merge what is ready. Everything must then come to rest."""
        self.luck.due, self.luck.limited_until, self.lag_left = {}, 0, 0
        self.github.label_shown_at = {}
        if self.git.tips[BASE] in self.red:
            self.git.tips[BASE] = self.git.commit([self.git.tips[BASE]], [self.git.edit(CODE)], "maria")
            self.github.pass_all(self.git.tips[BASE])
        if self.truth.halted:
            self.truth.halted = False
            self.command(control.resume, None)
        before, pause = None, 500
        for _ in range(MOST_ROUNDS):
            self.go_on()
            tasks = self.registry.tasks()
            resting = all(map(self.truth.at_rest, tasks)) and not self.agents.live and not self.problems
            ready = [task for task in tasks if task.state == "ready"]
            shown = [(task.state, task.reason) for task in tasks]
            if resting and not ready and (shown == before or not any(task.state.open for task in tasks)):
                break
            for task in ready:
                self.merge(task)
            if shown == before and not self.agents.live:
                self.luck.tick(pause := 2 * pause)
            before = shown
        assert not ready, f"a task is ready, and will not merge: {ready[0].id}"
        assert self.luck.commits, "the registry commits in a way that no crash can come before"
        self.truth.at_the_end(self.registry, self.problems)
