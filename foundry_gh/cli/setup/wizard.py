"""The wizard's steps. Each looks at what is there, asks, and only then changes something, so it can be run again."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from foundry_gh import install
from foundry_gh.cli.common import say, say_findings
from foundry_gh.cli.install import RunMode
from foundry_gh.cli.setup.dialogue import Dialogue
from foundry_gh.cli.setup.stack import starter_files
from foundry_gh.config import github_token
from foundry_gh.config.edit import LocalFile, write_whole
from foundry_gh.config.environment import ENVIRONMENT
from foundry_gh.config.load import DEFAULT
from foundry_gh.core.ci import GATE_WORKFLOW, REVIEW_WORKFLOWS
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import listed
from foundry_gh.engine.context import Engine
from foundry_gh.engine.health import current_health, restart_daemon
from foundry_gh.engine.intake import writable
from foundry_gh.engine.names import find_project, known_projects
from foundry_gh.github import account
from foundry_gh.install import doctor, service
from foundry_gh.install.installation import only_in_this_shell
from foundry_gh.install.propose import install_ci, propose
from foundry_gh.operations.specs import ResolvedRepo, resolve_repo

_REPOS_SHOWN = 15
_GUIDES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


class Answers(Struct, frozen=True):
    """As given by flags. None is a question still to ask."""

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


class Wizard:
    def __init__(self, talk: Dialogue, given: Answers) -> None:
        self.talk, self.given = talk, given
        self.places: list[ResolvedRepo] = []
        self.unfinished: list[str] = []

    def run(self) -> None:
        """A step that fails does not hold up the later ones, but for the token, which they all need."""
        say("1/7 GitHub")
        self._github()
        steps = {
            "Repos": self._repos,
            "AGENTS.md": self._guides,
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
        say_findings([doctor.DoctorResult(subject, "failed", self.talk.engine.redact(str(error)))])
        self.unfinished.append(subject)

    def _github(self) -> None:
        talk, engine, pasted = self.talk, self.talk.engine, ""
        try:
            github_token(talk.settings)
        except FoundryError as error:
            if talk.yes:
                raise
            say(f"{error}\nOr paste a token that has the repo and workflow scopes.")
            pasted = talk.secret("GitHub token")
            engine = Engine(replace(talk.settings, environ={**talk.settings.environ, "GH_TOKEN": pasted}))
        if doctor.failed(say_findings(doctor.examine(engine, "token", doctor.token))):
            raise FoundryError("Nothing works without a token. Mend it as shown, then run this again.")
        if pasted:
            talk.save({"GH_TOKEN": pasted})

    def _repos(self) -> None:
        talk = self.talk
        known, problems = known_projects(talk.engine)
        chosen = [find_project(talk.engine, name) for name in self.given.repos or self._pick([p.name for p in known])]
        if not (known or chosen or problems):
            raise FoundryError("No repo was chosen. Name one: foundry setup --repo owner/repo")
        for problem in problems:
            self._failed("Repos", problem)
        for project in {project.name.lower(): project for project in (*known, *chosen)}.values():
            try:
                place = resolve_repo(talk.engine, project)
                if not account.has_label(talk.engine.github, writable(place.repo).name):
                    account.create_label(talk.engine.github, place.repo.name)
                if project not in known:
                    self._watch(project.checkout or place.repo.name)
            except FoundryError as error:
                self._failed(project.name, error)
            else:
                self.places.append(place)
                say(f"{place.repo.name} is watched, and has the `foundry` label.")

    def _watch(self, entry: str) -> None:
        settings = self.talk.settings
        if settings.sources["KNOWN_PROJECTS"].origin == ENVIRONMENT:
            raise FoundryError(
                "KNOWN_PROJECTS is set in this shell, which overrides the file. Add it there, or unset it."
            )
        LocalFile(settings).extend("KNOWN_PROJECTS", [entry])
        self.talk.reload()

    def _pick(self, known: list[str]) -> list[str]:
        if self.talk.yes:
            return []
        if known:
            say(f"Watched already: {listed(known)}.")
        others = [name for name in account.recent_repos(self.talk.engine.github) if name not in known]
        offered = {str(number): name for number, name in enumerate(others[:_REPOS_SHOWN], 1)}
        for number, name in offered.items():
            say(f"{number:>4}  {name}")
        answer = self.talk.text("Repos to add, with commas between: numbers, owner/repo or a checkout's path")
        words = answer.split() if answer.replace(" ", "").isdigit() else map(str.strip, answer.split(","))
        return [offered.get(word, word) for word in words if word]

    def _guides(self) -> None:
        for place in self.places:
            try:
                self._guide(place)
            except FoundryError as error:
                self._failed(place.repo.name, error)

    def _guide(self, place: ResolvedRepo) -> None:
        repo, clone = place.repo, self.talk.engine.clone(place.repo, place.project.checkout)
        if not (tip := clone.fetch(repo.default_branch).get(repo.default_branch)):
            raise FoundryError(f"{repo.name} has no commits. Push one first.")
        # A new AGENTS.md would be read in place of the repo's own CLAUDE.md.
        if guide := next((name for name in _GUIDES if clone.read(tip, name) is not None), None):
            say(f"{repo.name} has its {guide}.")
            return
        files = starter_files(repo.name, lambda path: clone.read(tip, path))
        question = f"Open a PR that adds {listed(files)} to {repo.name}?"
        if self.talk.agree(question, self.given.agents_md, default=True):
            body = "Tells coding agents how to work here. The commands were detected, not run: check them first."
            say(f"Review and merge {propose(self.talk.engine, place, files, 'docs: add AGENTS.md', body)}")

    def _agents(self) -> None:
        talk, usable = self.talk, self.talk.engine.usable
        missing = [name for name in talk.settings.enabled_backends if name not in usable]
        packages = [
            doctor.NPM_PACKAGES[name]
            for name in missing
            if name in doctor.NPM_PACKAGES
            and talk.settings.sources[f"{name.upper()}_COMMAND"].origin == DEFAULT
            and talk.agree(f"Install {name} with npm?", self.given.install_agents, default=not usable)
        ]
        if packages:
            _npm_install(packages)
            talk.reload()
        self.unfinished += doctor.failed(say_findings(doctor.check_agents(talk.engine)))

    def _telegram(self) -> None:
        talk, given = self.talk, self.given
        wanted = True if given.telegram is None and (given.telegram_chat or given.telegram_user) else given.telegram
        has_bot = bool(talk.settings.tg_bot_token)
        if wanted is None and has_bot and talk.settings.tg_chat_id and talk.settings.tg_allowed_users:
            say("It is set up. `foundry setup --telegram` sends a test.")
        elif talk.agree("Report to Telegram, and take orders from it?", wanted, default=has_bot and not talk.yes):
            from foundry_gh.cli.setup.telegram import connect

            connect(talk, given.telegram_chat, given.telegram_user)

    def _extras(self) -> None:
        self._ci()
        self._openclaw()

    def _ci(self) -> None:
        talk = self.talk
        for repo in (place.repo for place in self.places):
            has_them = any(workflow.file in REVIEW_WORKFLOWS.values() for workflow in repo.workflows)
            question = f"Review {repo.name} in GitHub Actions, with API keys, instead of on this machine?"
            if has_them and not self.given.ci:
                say(f"{repo.name} is reviewed in GitHub Actions.")
            elif talk.agree(question, self.given.ci, default=False):
                # With no runner to take them, the gate's jobs would queue for a day and then fail.
                gate = repo.private and any(workflow.file == GATE_WORKFLOW for workflow in repo.workflows)
                installed = install_ci(talk.engine, repo.name, gate)
                say(f"Review and merge {installed.pr_url}" if installed.pr_url else "The workflows are up to date.")
                for secret in installed.missing_secrets or ():
                    say(f"Before that, add the secret {secret} at {repo.url}/settings/secrets/actions")

    def _openclaw(self) -> None:
        talk = self.talk
        openclaw = Path(talk.settings.environ.get("OPENCLAW_STATE_DIR") or Path.home() / ".openclaw")
        skill = openclaw / "skills/foundry/SKILL.md"
        worth_asking = self.given.openclaw or (openclaw.is_dir() and not skill.exists())
        question = "Install the skill that lets OpenClaw use Foundry?"
        if worth_asking and talk.agree(question, self.given.openclaw, default=False):
            write_whole(skill, Path(install.__file__).with_name("openclaw").joinpath("SKILL.md").read_text("utf-8"))
            say(f"The skill is in {skill}.")

    def _keep_running(self) -> None:
        talk, manager = self.talk, service.manager()
        say(f"Tasks are kept in {talk.engine.registry.path}, and your settings in {talk.settings.local_file}.")
        way = self.given.run
        if way is None and current_health(talk.engine).daemon and not manager.file.exists():
            way = RunMode.NONE  # Someone runs the daemon by hand, and a second one could not start.
        while way is None:
            usual = RunMode.SERVICE if manager.is_available() else RunMode.CRON
            answer = talk.text("Keep Foundry running with: service, cron or none", usual.value).lower()
            way = next((keeper for keeper in RunMode if keeper == answer), None)
        if way is not RunMode.NONE and (values := only_in_this_shell(talk.settings)):
            question = f"Only this shell has {listed(values, 20)}. Save in your settings, for unattended runs?"
            if talk.agree(question, self.given.save_env, default=True):
                talk.save(values)
                say(f"Saved {listed(values, 20)}.")
        if way is RunMode.SERVICE:
            say(service.install(talk.settings))
            return
        if way is RunMode.CRON:
            say("\n".join(["Add these lines with `crontab -e`:", *service.cron_lines(talk.settings)]))
        if restart_daemon(talk.engine):
            say("The daemon is starting again, with these settings.")
        elif way is RunMode.NONE:
            say("Run `foundry daemon` whenever Foundry should watch.")


def _npm_install(packages: Sequence[str]) -> None:
    if not shutil.which("npm"):
        raise FoundryError("The agents need Node 22 or newer, and npm is not on PATH. Get it from https://nodejs.org")
    prefix = subprocess.run(["npm", "prefix", "--global"], capture_output=True, text=True).stdout.strip()
    # A system's Node belongs to root. ~/.local/bin is where `foundry` itself is.
    place = [] if os.access(prefix, os.W_OK) else ["--prefix", str(Path.home() / ".local")]
    if subprocess.run(["npm", "install", "--global", *place, *packages]).returncode:
        raise FoundryError(f"npm could not install {listed(packages)}, for the reason above.")
