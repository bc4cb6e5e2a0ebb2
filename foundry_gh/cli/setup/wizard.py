"""The wizard's steps. Each looks at what is there, asks, and only then changes something, so it can be run again."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh import install
from foundry_gh.cli.common import say, say_doctor_results
from foundry_gh.cli.setup import claude_token, github_app
from foundry_gh.cli.setup.dialogue import Dialogue
from foundry_gh.cli.setup.run_mode import RunMode
from foundry_gh.cli.setup.starter import missing_starter_files, offer_starter_files
from foundry_gh.config import github_token
from foundry_gh.config.edit import LocalFile, write_whole
from foundry_gh.config.environment import ENVIRONMENT
from foundry_gh.config.load import DEFAULT
from foundry_gh.core.ci.checks import GATE_WORKFLOW, REVIEW_WORKFLOWS, review_workflow
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import listed
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import current_health, restart_daemon
from foundry_gh.engine.intake import writable
from foundry_gh.engine.loop import MOST_REPOS_AT_ONCE
from foundry_gh.engine.names import Project, find_project, known_projects
from foundry_gh.github import account
from foundry_gh.install import doctor, service
from foundry_gh.install.installation import only_in_this_shell
from foundry_gh.install.propose import install_ci
from foundry_gh.operations.specs import ResolvedRepo, resolve_repo

T = TypeVar("T")
_REPOS_SHOWN = 15


class Answers(Struct, frozen=True):
    """The answers that flags gave. None is a question still to ask."""

    repos: Sequence[str]
    agents_md: bool | None
    install_agents: bool | None
    telegram: bool | None
    telegram_chat: int | None
    telegram_user: int | None
    ci: bool | None
    openclaw: bool | None
    save_env: bool | None
    run: RunMode | None
    app: bool
    app_org: str | None


class Wizard:
    def __init__(self, dialogue: Dialogue, answers: Answers) -> None:
        self.dialogue = dialogue
        self.answers = answers
        self.resolved_repos: list[ResolvedRepo] = []
        self.unfinished: list[str] = []

    def run(self) -> None:
        """A step that fails does not hold up the later ones, but for the token, which they all need."""
        say("1/7 GitHub")
        self._github()
        steps = {
            "Repos": self._repos,
            ".foundry.yml and AGENTS.md": self._offer_guides,
            "Agents": self._agents,
            "Telegram": self._telegram,
            "CI and OpenClaw": self._extras,
            "Keeping Foundry running": self._keep_running,
        }
        for number, (title, step) in enumerate(steps.items(), 2):
            say(f"\n{number}/7 {title}")
            try:
                step()
            except FoundryError as error:
                self._failed(title, error)
        if self.unfinished:
            raise FoundryError(f"Not finished: {listed(self.unfinished)}. Mend what is shown, then run this again.")
        say("\nDone. Label an issue `foundry`, and follow it with `foundry status`.")
        say("`foundry orchestrate` takes it at once, and `foundry merge TASK` merges its PR when it is ready.")

    def _failed(self, subject: str, error: FoundryError) -> None:
        say_doctor_results([doctor.DoctorResult(subject, "failed", self.dialogue.engine.redact(str(error)))])
        self.unfinished.append(subject)

    def _github(self) -> None:
        if self.answers.app or self.dialogue.engine.app:
            self._app()
        else:
            self._token()

    def _app(self) -> None:
        dialogue = self.dialogue
        projects = known_projects(dialogue.engine)[0] + [find_project(dialogue.engine, n) for n in self.answers.repos]
        names = list(dict.fromkeys(project.name for project in projects))
        if not dialogue.engine.app:
            github_app.create(dialogue, self.answers.app_org, names)
        github_app.lead_to_installing(dialogue, names)
        if doctor.failed(say_doctor_results(doctor.examine(dialogue.engine, "token", doctor.token))):
            raise FoundryError("Nothing works until the App does. Mend it as shown, then run this again.")

    def _token(self) -> None:
        dialogue = self.dialogue
        engine = dialogue.engine
        pasted = ""
        try:
            github_token(dialogue.settings)
        except FoundryError as error:
            if dialogue.yes:
                raise
            say(f"{error}\nOr paste a token that has the repo and workflow scopes.")
            pasted = dialogue.secret("GitHub token")
            engine = Engine(replace(dialogue.settings, environ={**dialogue.settings.environ, "GH_TOKEN": pasted}))
        if doctor.failed(say_doctor_results(doctor.examine(engine, "token", doctor.token))):
            raise FoundryError("Nothing works without a token. Mend it as shown, then run this again.")
        if pasted:
            dialogue.save({"GH_TOKEN": pasted})
        say("Foundry's PRs will be yours, so you cannot approve them. For a name of its own: foundry setup --app")

    def _repos(self) -> None:
        dialogue = self.dialogue
        known, problems = known_projects(dialogue.engine)
        names = self.answers.repos or self._pick([project.name for project in known])
        chosen = [find_project(dialogue.engine, name) for name in names]
        if not (known or chosen or problems):
            raise FoundryError("No repo was chosen. Name one: foundry setup --repo owner/repo")
        for problem in problems:
            self._failed("Repos", problem)
        projects = {project.name.lower(): project for project in (*known, *chosen)}.values()
        for resolved in self._with_the_label(projects):
            project = resolved.project
            try:
                if project not in known:
                    self._add_known_project(project.checkout or resolved.repo.name)
            except FoundryError as error:
                self._failed(project.name, error)
            else:
                self.resolved_repos.append(resolved)
                say(f"{resolved.repo.name} is watched, and has the `foundry` label.")

    def _with_the_label(self, projects: Iterable[Project]) -> list[ResolvedRepo]:
        """Return the repos that can be pushed to and have the label, which is created where it is missing."""
        engine = self.dialogue.engine

        def look(project: Project) -> tuple[ResolvedRepo, bool]:
            resolved = resolve_repo(engine, project)
            return resolved, account.has_label(engine.github, writable(resolved.repo).name)

        found = self._of_each({project.name: partial(look, project) for project in projects})
        failures = account.create_labels(engine.github, [each.repo for each, labelled in found if not labelled])
        for name, error in failures.items():
            self._failed(name, error)
        return [each for each, _ in found if each.repo.name not in failures]

    def _of_each(self, lookups: Mapping[str, Callable[[], T]]) -> list[T]:
        """Make a lookup for each named repo, side by side. One that fails is reported and left out."""
        found = []
        with ThreadPoolExecutor(MOST_REPOS_AT_ONCE) as pool:
            for name, future in {name: pool.submit(lookup) for name, lookup in lookups.items()}.items():
                try:
                    found.append(future.result())
                except FoundryError as error:
                    self._failed(name, error)
        return found

    def _add_known_project(self, entry: str) -> None:
        settings = self.dialogue.settings
        if settings.sources["KNOWN_PROJECTS"].origin == ENVIRONMENT:
            raise FoundryError(
                "KNOWN_PROJECTS is set in this shell, which overrides the file. Add it there, or unset it."
            )
        LocalFile(settings).extend("KNOWN_PROJECTS", [entry])
        self.dialogue.reload()

    def _pick(self, known: list[str]) -> list[str]:
        if self.dialogue.yes:
            return []
        if known:
            say(f"Watched already: {listed(known)}.")
        engine = self.dialogue.engine
        reachable = engine.app.repo_names() if engine.app else account.recent_repos(engine.github)
        others = [name for name in reachable if name not in known]
        offered = {str(number): name for number, name in enumerate(others[:_REPOS_SHOWN], 1)}
        for number, name in offered.items():
            say(f"{number:>4}  {name}")
        answer = self.dialogue.text("Repos to add, with commas between: numbers, owner/repo or a checkout's path")
        words = answer.split() if answer.replace(" ", "").isdigit() else map(str.strip, answer.split(","))
        return [offered.get(word, word) for word in words if word]

    def _offer_guides(self) -> None:
        def look(resolved: ResolvedRepo) -> tuple[ResolvedRepo, list[str]]:
            return resolved, missing_starter_files(self.dialogue.engine, resolved)

        for resolved, missing in self._of_each({each.repo.name: partial(look, each) for each in self.resolved_repos}):
            try:
                offer_starter_files(self.dialogue, resolved, missing, self.answers.agents_md)
            except FoundryError as error:
                self._failed(resolved.repo.name, error)

    def _agents(self) -> None:
        dialogue, usable = self.dialogue, self.dialogue.engine.usable
        missing = [name for name in dialogue.settings.enabled_backends if name not in usable]
        packages = [
            doctor.NPM_PACKAGES[name]
            for name in missing
            if name in doctor.NPM_PACKAGES
            and dialogue.settings.sources[f"{name.upper()}_COMMAND"].origin == DEFAULT
            and dialogue.agree(f"Install {name} with npm?", self.answers.install_agents, default=not usable)
        ]
        if packages:
            _npm_install(packages)
            dialogue.reload()
        results = say_doctor_results(doctor.check_agents(dialogue.engine))
        if any(map(claude_token.is_needed, results)) and claude_token.offer(dialogue):
            results = say_doctor_results(doctor.check_agents(dialogue.engine))
        self.unfinished += doctor.failed(results)

    def _telegram(self) -> None:
        dialogue, answers = self.dialogue, self.answers
        wanted = answers.telegram
        if wanted is None and (answers.telegram_chat or answers.telegram_user):
            wanted = True
        has_bot = bool(dialogue.settings.tg_bot_token)
        if wanted is None and has_bot and dialogue.settings.tg_chat_id and dialogue.settings.tg_allowed_users:
            say("It is set up. `foundry setup --telegram` sends a test.")
        elif dialogue.agree(
            "Report to Telegram, and accept commands from it?", wanted, default=has_bot and not dialogue.yes
        ):
            from foundry_gh.cli.setup.telegram import connect

            connect(dialogue, answers.telegram_chat, answers.telegram_user)
        else:
            say("Left out. To add it later: foundry setup --telegram")

    def _extras(self) -> None:
        self._ci()
        self._openclaw()

    def _ci(self) -> None:
        dialogue = self.dialogue
        for repo in (resolved.repo for resolved in self.resolved_repos):
            has_them = any(review_workflow(repo, name) for name in REVIEW_WORKFLOWS)
            question = f"Review {repo.name} in GitHub Actions, with API keys, instead of on this machine?"
            if has_them and not self.answers.ci:
                say(f"{repo.name} is reviewed in GitHub Actions.")
            elif dialogue.agree(question, self.answers.ci, default=False):
                # With no runner to take them, the gate's jobs would queue for a day and then fail.
                gate = repo.private and any(workflow.file == GATE_WORKFLOW for workflow in repo.workflows)
                installed = install_ci(dialogue.engine, repo.name, gate)
                say(f"Review and merge {installed.pr_url}" if installed.pr_url else "The workflows are up to date.")
                for secret in installed.missing_secrets or ():
                    say(f"Before that, add the secret {secret} at {repo.url}/settings/secrets/actions")
                if installed.remark:
                    say(installed.remark)
            else:
                say(f"{repo.name} is reviewed on this machine.")

    def _openclaw(self) -> None:
        dialogue = self.dialogue
        openclaw = Path(dialogue.settings.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw")
        skill = openclaw / "skills/foundry/SKILL.md"
        worth_asking = self.answers.openclaw or (openclaw.is_dir() and not skill.exists())
        question = "Install the skill that lets OpenClaw use Foundry?"
        if worth_asking and dialogue.agree(question, self.answers.openclaw, default=False):
            write_whole(skill, Path(install.__file__).with_name("openclaw").joinpath("SKILL.md").read_text("utf-8"))
            say(f"The skill is in {skill}.")

    def _choose_run_mode(self) -> RunMode:
        dialogue, manager = self.dialogue, service.manager()
        if self.answers.run is not None:
            return self.answers.run
        if current_health(dialogue.engine).daemon and not manager.file.exists():
            return RunMode.NONE  # Someone runs the daemon by hand, and a second one could not start.
        usual = RunMode.SERVICE if manager.is_available() else RunMode.CRON
        while True:
            answer = dialogue.text("Keep Foundry running with: service, cron or none", usual.value).lower()
            if answer in list(RunMode):
                return RunMode(answer)

    def _keep_running(self) -> None:
        dialogue = self.dialogue
        say(f"Tasks are kept in {dialogue.engine.registry.path}, and your settings in {dialogue.settings.local_file}.")
        mode = self._choose_run_mode()
        if mode is not RunMode.NONE and (values := only_in_this_shell(dialogue.settings)):
            question = f"Only this shell has {listed(values, 20)}. Save in your settings, for unattended runs?"
            if dialogue.agree(question, self.answers.save_env, default=True):
                dialogue.save(values)
                say(f"Saved {listed(values, 20)}.")
        if mode is RunMode.SERVICE:
            say(service.install(dialogue.settings))
            return
        if mode is RunMode.CRON:
            say("\n".join(["Add these lines with `crontab -e`:", *service.cron_lines(dialogue.settings)]))
        if restart_daemon(dialogue.engine):
            say("The daemon is starting again, with these settings.")
        elif mode is RunMode.NONE:
            say("Run `foundry daemon` whenever Foundry should watch.")


def _npm_install(packages: Sequence[str]) -> None:
    if not shutil.which("npm"):
        raise FoundryError("The agents need Node 22 or newer, and npm is not on PATH. Get it from https://nodejs.org")
    prefix = subprocess.run(["npm", "prefix", "--global"], capture_output=True, text=True).stdout.strip()
    # A system's Node belongs to root. ~/.local/bin is where `foundry` itself is.
    options = [] if os.access(prefix, os.W_OK) else ["--prefix", str(Path.home() / ".local")]
    if subprocess.run(["npm", "install", "--global", *options, *packages]).returncode:
        raise FoundryError(f"npm could not install {listed(packages)}, for the reason above.")
