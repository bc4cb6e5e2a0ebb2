"""What the daemon does at each tick: a pass that costs one request when nothing has moved."""

import logging
import os
import threading
from collections.abc import Sequence

from foundry_gh.config import load_settings
from foundry_gh.core.errors import Broken, FoundryError, Unreachable
from foundry_gh.core.snapshot import Repo
from foundry_gh.engine.context import Engine
from foundry_gh.engine.faults import EVERYTHING
from foundry_gh.engine.health import record_pass
from foundry_gh.engine.intake import Intake
from foundry_gh.engine.loop import Pass
from foundry_gh.engine.names import known_projects
from foundry_gh.github import reads
from foundry_gh.operations.comments import obey
from foundry_gh.operations.unattended import show_life

RENEW_EVERY = 600
"""How often the poller resets, to find a new token or agent, and issues that a closed PR no longer holds back."""
SPARE_QUOTA = 0.2
"""The rate limit is the user's own, so with less than this share of it left, Foundry slows down."""
POINTS_A_PASS = 20
"""Rate limit points allowed for each pass while Foundry slows down. An idle one costs one."""
LONGEST_PAUSE = 600
"""The reset is a time on GitHub's clock, which this machine's may be far behind."""

log = logging.getLogger(__name__)


class Poller:
    """Ticks may overlap: while one is held up by a slow repo, later ones reconcile the others."""

    def __init__(self) -> None:
        self.environ = dict(os.environ)
        self._lock = threading.Lock()
        self._busy_repos: set[str] = set()
        self.logged_problems: set[str] = set()
        self._not_before = 0.0
        self._reset(Engine(load_settings(self.environ)))

    def _reset(self, engine: Engine) -> None:
        self.engine = engine
        self._renew_at = engine.clock.awake() + RENEW_EVERY
        self._unread_repos: list[str] | None = None
        self._repo_ids: list[str] = []
        self._label_fingerprints: dict[str, str] | None = None
        self._intake_problems: list[FoundryError] = []

    def tick(self) -> None:
        problems: list[FoundryError] = []
        with self._lock:
            try:
                self._reload_settings()
            except FoundryError as error:
                problems.append(Broken(f"{error} No agent starts until that is fixed."))
            engine = self.engine
        if engine.clock.awake() >= self._not_before:
            problems = self._look(engine, problems)
        show_life(engine, problems)

    def _look(self, engine: Engine, problems: list[FoundryError]) -> list[FoundryError]:
        with self._lock:
            repo_ids = self._repos_to_poll(engine)
        # A run reads the settings for itself, so with a mistake in them it would only die and spend an attempt.
        result = Pass(engine, repo_ids, self._busy_repos, may_start=not problems, obey=obey).run_all()
        with self._lock:
            queued = self._run_intake(engine, result.label_fingerprints)
        if queued:
            result = Pass(engine, (), self._busy_repos, may_start=not problems, obey=obey).run_all()
        problems = problems + self._intake_problems + result.problems
        result.tell_of_faults(problems, EVERYTHING)
        self._report(engine, problems)
        return problems

    def _reload_settings(self) -> None:
        settings = load_settings(self.environ)
        if changed := settings != self.engine.settings:
            log.info("The settings have changed.")
        if changed or self.engine.clock.awake() > self._renew_at:
            self._reset(Engine(settings))

    def _repos_to_poll(self, engine: Engine) -> list[str]:
        """A repo that cannot be read is asked for again at each tick, and the others are polled meanwhile."""
        if self._unread_repos is None:
            self._unread_repos = [project.name for project in known_projects(engine)[0]]
        if self._unread_repos:
            try:
                repos = reads.repos(engine.github, self._unread_repos)
            except FoundryError as error:
                self._intake_problems = [error]
            else:
                self._unread_repos = [name for name in self._unread_repos if name not in repos]
                self._repo_ids = [*self._repo_ids, *(repo.id for repo in repos.values() if isinstance(repo, Repo))]
        return self._repo_ids

    def _run_intake(self, engine: Engine, label_fingerprints: dict[str, str]) -> bool:
        """Lists the labelled issues only if some have moved. True if that gave a new task."""
        unseen = len(label_fingerprints) < len(self._repo_ids) or (self._unread_repos and not self._repo_ids)
        if unseen or label_fingerprints == self._label_fingerprints or not engine.settings.known_projects:
            return False
        intake = Intake(engine, None, take=True).run()
        self._intake_problems = intake.problems
        if not intake.unsettled and not any(isinstance(problem, Unreachable) for problem in intake.problems):
            self._label_fingerprints = label_fingerprints
        return any(found.status == "queued" for found in intake.found)

    def _report(self, engine: Engine, problems: Sequence[FoundryError]) -> None:
        """An outage is logged when it begins and when it ends, not at every tick."""
        if slowed := self._respect_rate_limit(engine):
            problems = [*problems, slowed]
        record_pass(engine, problems)
        texts = {engine.redact(str(problem)) for problem in problems}
        for text in texts - self.logged_problems:
            log.warning("%s", text)
        if self.logged_problems and not texts:
            log.info("All is well again.")
        self.logged_problems = texts

    def _respect_rate_limit(self, engine: Engine) -> FoundryError | None:
        quota, now = engine.quota(), engine.clock.now()
        if not quota or quota.remaining >= quota.limit * SPARE_QUOTA or now >= quota.reset:
            return None
        pause = (quota.reset - now) / max(quota.remaining / POINTS_A_PASS, 1)
        self._not_before = engine.clock.awake() + min(pause, LONGEST_PAUSE)
        return FoundryError("Little of GitHub's rate limit is left, so Foundry looks less often until it resets.")
