"""What the daemon does at each tick: a pass that costs one request when nothing has moved."""

import logging
import os
import threading
from collections.abc import Sequence

from foundry_gh.config import load_settings
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Repo
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import record_pass
from foundry_gh.engine.intake import Intake
from foundry_gh.engine.loop import Pass
from foundry_gh.engine.names import known_projects
from foundry_gh.github import reads

RENEW_EVERY = 600
"""How often it starts afresh, to find a new token or agent, and issues that a closed PR no longer holds back."""
SPARE_QUOTA = 0.2
"""The rate limit is the user's own, so with less than this share of it left, Foundry slows down."""
POINTS_A_PASS = 20
"""Allowed for each pass while it is slowing down. An idle one costs one."""

log = logging.getLogger(__name__)


class Poller:
    """Ticks may overlap: while one is held up by a slow repo, later ones tend the others."""

    def __init__(self) -> None:
        self.environ = dict(os.environ)
        self._turn = threading.Lock()
        self._busy_repos: set[str] = set()
        self._said: set[str] = set()
        self._not_before = 0.0
        self._start_afresh(Engine(load_settings(self.environ)))

    def _start_afresh(self, engine: Engine) -> None:
        self.engine, self._renew_at = engine, engine.clock.awake() + RENEW_EVERY
        self._watched: list[str] | None = None
        self._label_fingerprints: dict[str, str] | None = None
        self._intake_problems: list[FoundryError] = []

    def tick(self) -> None:
        problems: list[FoundryError] = []
        with self._turn:
            try:
                self._follow_settings()
            except FoundryError as error:
                problems.append(FoundryError(f"{error} No agent starts until that is mended."))
            engine = self.engine
            if engine.clock.now() < self._not_before:
                return
            watched = self._repos_to_watch(engine)
        # A run reads the settings for itself, so with a mistake in them it would only die and spend an attempt.
        tended = Pass(engine, watched, self._busy_repos, may_start=not problems).run_all()
        with self._turn:
            queued = self._take_in(engine, tended.label_fingerprints)
        if queued:
            tended = Pass(engine, (), self._busy_repos, may_start=not problems).run_all()
        self._report(engine, problems + self._intake_problems + tended.problems)

    def _follow_settings(self) -> None:
        settings = load_settings(self.environ)
        if changed := settings != self.engine.settings:
            log.info("The settings have changed.")
        if changed or self.engine.clock.awake() > self._renew_at:
            self._start_afresh(Engine(settings))

    def _repos_to_watch(self, engine: Engine) -> list[str]:
        if self._watched is None:
            names = [project.name for project in known_projects(engine)[0]]
            try:
                repos = reads.repos(engine.github, names) if names else {}
            except FoundryError as error:
                self._intake_problems = [error]
                return []
            if len(repos) == len(names):
                self._watched = [repo.id for repo in repos.values() if isinstance(repo, Repo)]
        return self._watched or []

    def _take_in(self, engine: Engine, label_fingerprints: dict[str, str]) -> bool:
        """Lists the labelled issues only if some have moved. True if that gave a new task."""
        unseen = self._watched is None or len(label_fingerprints) < len(self._watched)
        if unseen or label_fingerprints == self._label_fingerprints or not engine.settings.known_projects:
            return False
        intake = Intake(engine, None, take=True).run()
        self._intake_problems = intake.problems
        if not any(isinstance(problem, Unreachable) for problem in intake.problems):
            self._label_fingerprints = label_fingerprints
        return any(found.status == "queued" for found in intake.found)

    def _report(self, engine: Engine, problems: Sequence[FoundryError]) -> None:
        """An outage is logged when it begins and when it ends, not at every tick."""
        if slowed := self._slow_down(engine):
            problems = [*problems, slowed]
        record_pass(engine, problems)
        said = {engine.redact(str(problem)) for problem in problems}
        for text in said - self._said:
            log.warning("%s", text)
        if self._said and not said:
            log.info("All is well again.")
        self._said = said

    def _slow_down(self, engine: Engine) -> FoundryError | None:
        quota, now = engine.quota(), engine.clock.now()
        if not quota or quota.remaining >= quota.limit * SPARE_QUOTA or now >= quota.reset:
            return None
        self._not_before = now + (quota.reset - now) / max(quota.remaining / POINTS_A_PASS, 1)
        return FoundryError("Little of GitHub's rate limit is left, so Foundry looks less often until it resets.")
