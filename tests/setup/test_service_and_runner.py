import hashlib
import io
import plistlib
import subprocess
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest


def test_the_systemd_service_spares_agents_and_has_this_shells_settings(foundry, github, machine):
    unit = foundry.user_home / ".config/systemd/user/foundry.service"
    assert "--run cron" in foundry("service", "install", code=1).err
    assert "No service is installed" in foundry("service", "status", code=1).out

    machine.program("systemctl")
    assert "enable-linger" in foundry("service", "install").out
    assert "KillMode=process" in unit.read_text() and github.token not in unit.read_text()
    assert f'ExecStart=/bin/sh "{foundry.home}/bin/foundry" daemon' in unit.read_text()
    shown = subprocess.check_output([foundry.home / "bin/foundry", "config", "--json"], env={}, text=True)
    assert github.url in shown and "acme/shop" in shown
    assert "The service is running" in foundry("service", "status").out

    machine.program("systemctl", '[ "$2" != is-active ]')
    assert "not running" in foundry("service", "status", code=1).out
    foundry("service", "uninstall")
    assert not unit.exists() and machine.calls[-1] == "systemctl --user disable --now foundry.service"


def test_the_launchd_service_spares_agents(foundry, machine):
    plist = foundry.user_home / "Library/LaunchAgents/foundry.daemon.plist"
    machine.program("launchctl", 'echo "state = running"')
    foundry("service", "install")
    job = plistlib.loads(plist.read_bytes())
    assert job["AbandonProcessGroup"] and job["ProgramArguments"] == [f"{foundry.home}/bin/foundry", "daemon"]
    assert machine.calls[-1].startswith("launchctl bootstrap gui/")
    assert "The service is running" in foundry("service", "status").out
    foundry("service", "uninstall")
    assert not plist.exists() and machine.calls[-1].startswith("launchctl bootout gui/")


@pytest.fixture
def downloads(tmp_path, github):
    """A runner whose config.sh writes down what it was given."""
    script = b'#!/bin/sh\nprintf "%s\\n%s\\n" "$*" "$ACTIONS_RUNNER_INPUT_TOKEN" > .runner\n'
    with tarfile.open(tmp_path / "runner.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("config.sh")
        member.size, member.mode = len(script), 0o755
        archive.addfile(member, io.BytesIO(script))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        file = {
            "download_url": f"http://127.0.0.1:{server.server_port}/runner.tar.gz",
            "sha256_checksum": hashlib.sha256((tmp_path / "runner.tar.gz").read_bytes()).hexdigest(),
        }
        github.account.runner_downloads = [
            {"os": system, "architecture": kind, **file} for system in ("linux", "osx") for kind in ("x64", "arm64")
        ]
        yield github.account.runner_downloads
        server.shutdown()


@pytest.mark.parametrize("owner", ["acme", "acme/shop"])
def test_a_runner_is_registered_once_with_its_token_off_the_command_line(
    foundry, github, repo, machine, downloads, owner
):
    assert "./svc.sh start" in foundry("runner", "install", owner).out
    (registered,) = foundry.home.glob("runners/*/.runner")
    arguments, token = registered.read_text().splitlines()
    assert f"/{owner} --name" in arguments and "--labels foundry" in arguments
    assert token == github.account.runner_token and token not in arguments

    downloads.clear()
    foundry("runner", "install", owner)
    assert registered.exists()


def test_a_runner_with_the_wrong_checksum_or_for_a_public_repo_is_refused(foundry, repo, machine, downloads):
    for download in downloads:
        download["sha256_checksum"] = "0" * 64
    assert "checksum" in foundry("runner", "install", "acme/shop", code=1).err
    assert not list(foundry.home.glob("runners/*"))
    assert "admin" in foundry("runner", "install", "nobody", code=4).err
    repo.private = False
    assert "public repo" in foundry("runner", "install", "acme/shop", code=4).err
