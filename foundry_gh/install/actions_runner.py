"""Registering this machine as a self-hosted Actions runner, for the gate workflow."""

import hashlib
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import requests
from msgspec.structs import replace

from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.snapshot import LABEL
from foundry_gh.core.text import one_line, redact
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import find_project, slug
from foundry_gh.github import account
from foundry_gh.github.client import TIMEOUT, Rejected
from foundry_gh.install.installation import carried_variables, write_launcher
from foundry_gh.install.propose import NO_PUBLIC_GATE
from foundry_gh.operations.specs import resolve_repo

_SYSTEMS = {"Linux": "linux", "Darwin": "osx"}
_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64", "armv7l": "arm"}


def install_runner(engine: Engine, target: str) -> Path:
    """Install and register a runner, unless it is registered already. Return its folder."""
    if engine.app:
        # This one step needs an admin's rights, which the App should not hold day and night.
        engine = Engine(replace(engine.settings, github_app_id=""))
    try:
        owner, url = _owner(engine, target)
        folder = engine.settings.home / "runners" / owner.lower().replace("/", "+")
        if (folder / ".runner").exists():
            return folder
        system, machine = platform.system(), platform.machine()
        download = account.runner_download(
            engine.github, owner, _SYSTEMS.get(system, system), _ARCHITECTURES.get(machine, machine)
        )
        token = account.runner_token(engine.github, owner)
    except Rejected as error:
        raise Refused(
            f"{error} Name an organisation or owner/repo of which you are an admin; "
            "for an organisation the token needs the admin:org scope."
        ) from None
    if not (download and download.sha256):
        raise FoundryError(f"GitHub lists no runner with a checksum for {system} {machine}. Use `foundry service`.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _unpack(download, folder)
        _register(engine, folder, url, token)
    finally:
        if not (folder / ".runner").exists():
            shutil.rmtree(folder)
    return folder


def _owner(engine: Engine, target: str) -> tuple[str, str]:
    if re.fullmatch(r"\w[\w-]*", target):
        return target, account.organisation_url(engine.github, target)
    repo = resolve_repo(engine, find_project(engine, target)).repo
    if not repo.private:
        raise Refused(NO_PUBLIC_GATE)
    return repo.name, repo.url


def _unpack(download: account.Download, folder: Path) -> None:
    headers = {"Authorization": f"Bearer {download.token}"} if download.token else {}
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=folder) as archive:
        try:
            with requests.get(download.url, headers=headers, stream=True, timeout=TIMEOUT) as answer:
                answer.raise_for_status()
                for chunk in answer.iter_content(1 << 20):
                    digest.update(chunk)
                    archive.write(chunk)
        except requests.RequestException as error:
            raise Unreachable(f"Cannot download {download.url} ({type(error).__name__}). Try again later.") from None
        if digest.hexdigest() != download.sha256.lower():
            raise FoundryError(
                f"{download.url} does not have the checksum that GitHub lists, so it was deleted unopened. "
                "Try again, and suspect any proxy in between."
            )
        archive.flush()
        if subprocess.run(["tar", "-xzf", archive.name, "-C", folder]).returncode:
            raise FoundryError(f"tar could not unpack the runner in {folder}. Check the free disk.")


def _register(engine: Engine, folder: Path, url: str, token: str) -> None:
    settings = engine.settings
    env = carried_variables(settings)
    # The runner saves this PATH for its jobs. The token goes in a variable, which `ps` does not show.
    env["PATH"] = f"{write_launcher(settings).parent}:{env['PATH']}"
    env |= {"HOME": str(Path.home()), "ACTIONS_RUNNER_INPUT_TOKEN": token}
    (folder / ".env").write_text(f"FOUNDRY_HOME={settings.home}\n")
    name = f"{LABEL}-{slug(platform.node())}"[:64]
    argv = ["./config.sh", "--unattended", "--replace", "--url", url, "--name", name, "--labels", LABEL]
    done = subprocess.run(argv, cwd=folder, env=env, input="", capture_output=True, text=True)
    if done.returncode:
        output = one_line(redact(done.stdout + done.stderr, [token])[-400:], 400).rstrip(".")
        raise FoundryError(f"The runner could not register: {output}. Mend that, then try again.")
