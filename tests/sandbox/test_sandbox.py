import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from foundry_gh.config import load_settings
from foundry_gh.execute.home import furnish
from foundry_gh.sandbox.environment import environment
from foundry_gh.sandbox.system import system_paths
from foundry_gh.sandbox.wrap import check_sandbox, wrap

needs_bwrap = pytest.mark.skipif(
    sys.platform == "linux" and not shutil.which("bwrap"), reason="bubblewrap is not installed"
)


def put(path, text="private"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def home(tmp_path):
    (tmp_path / "my home" / ".foundry" / "work").mkdir(parents=True)
    return tmp_path / "my home"


def settings_for(home, **more):
    return load_settings(
        {"HOME": str(home), "FOUNDRY_HOME": str(home / ".foundry"), "PATH": os.environ["PATH"], **more}
    )


def inside(settings, script, *arguments):
    work = settings.home / "work"
    argv = wrap(
        settings, ["/bin/sh", "-c", script, "sh", *map(str, arguments)], writable=[work], readable=[work / ".git"]
    )
    furnish(work, settings, {"GIT_AUTHOR_NAME": "Maria", "GIT_AUTHOR_EMAIL": "maria@example.com"})
    env = environment(settings, temp=work, home=work, model_keys=False)
    return subprocess.run(argv, cwd=work, env=env, capture_output=True, text=True)


@needs_bwrap
def test_only_the_worktree_can_be_changed(home):
    put(home / ".foundry/work/.git", "gitdir: there")
    targets = ["made", ".git", home / "made", home / ".foundry/made"]

    done = inside(settings_for(home), 'for path; do echo x > "$path" && echo "$path"; done; rm .git', *targets)

    assert done.stdout == "made\n"
    assert (home / ".foundry/work/.git").read_text() == "gitdir: there"


@needs_bwrap
def test_toolchains_in_the_home_folder_work_and_the_keys_beside_them_are_hidden(home):
    put(home / ".cargo/bin/cargo", '#!/bin/sh\ncat "$HOME/.rustup/toolchains/stable/version"')
    put(home / ".rustup/toolchains/stable/version", "rust ")
    put(home / ".local/share/uv/tools/lint/pyvenv.cfg", "uv ")
    put(home / ".local/share/uv/tools/lint/bin/lint", f'#!/bin/sh\ncat "{home}/.local/share/uv/tools/lint/pyvenv.cfg"')
    (home / ".local/bin").mkdir()
    (home / ".local/bin/lint").symlink_to("../share/uv/tools/lint/bin/lint")
    put(home / ".fnm/v22/bin/tool", '#!/bin/sh\ncat "${0%/*}/../lib/words"')
    put(home / ".fnm/v22/lib/words", "node ")
    (home / ".fnm/current").symlink_to("v22")
    put(home / "data/shared", "data")
    keys = [".ssh/id", ".cargo/credentials.toml", ".local/share/app/key", ".foundry/config.db", "work/notes", "loose"]
    folders = [home / name for name in (".cargo/bin", ".local/bin", ".fnm/current/bin", "work/bin", ".")]
    (home / "work/bin").mkdir(parents=True)
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    settings = settings_for(home, PATH=path, SANDBOX_READ=str(home / "data"))

    done = inside(settings, 'cargo; lint; tool; cat "$@"', home / "data/shared", *(put(home / key) for key in keys))

    assert done.stdout == "rust uv node data"


@needs_bwrap
def test_the_ssh_agent_is_out_of_reach_even_in_a_readable_folder(home, monkeypatch):
    (home / "data").mkdir()
    monkeypatch.chdir(home / "data")
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("agent")
        settings = settings_for(home, SSH_AUTH_SOCK=str(home / "data/agent"), SANDBOX_READ=str(home / "data"))
        agent.listen()
        connect = "import socket; print(socket.socket(socket.AF_UNIX).connect_ex('agent') == 0)"
        assert inside(settings, 'cd "$1" && python3 -c "$2"', home / "data", connect).stdout == "False\n"
        unnamed = settings_for(home, SANDBOX_READ=str(home / "data"))
        reached = inside(unnamed, 'cd "$1" && python3 -c "$2"', home / "data", connect).stdout
        assert reached == f"{sys.platform == 'linux'}\n", "Seatbelt closes every socket outside the writable folders"


def test_no_credential_is_passed_on_even_when_asked_for_with_the_sandbox_off(home):
    values = {"GH_TOKEN": "github", "COPY": "github", "TG_BOT_TOKEN": "1:telegram", "TG_CHAT_ID": "1"}
    values |= {"OPENAI_API_KEY": "model", "DATABASE_URL": "asked", "OTHER": "unasked", "LC_TIME": "C"}
    settings = settings_for(
        home, SANDBOX="off", AGENT_ENV="GH_TOKEN,COPY,TG_BOT_TOKEN,OPENAI_API_KEY,DATABASE_URL", **values
    )

    seen = dict(line.split("=", 1) for line in inside(settings, "env").stdout.splitlines())

    assert seen.keys() & values.keys() == {"DATABASE_URL", "LC_TIME"}


@needs_bwrap
def test_the_sandbox_passes_its_self_test(home):
    check_sandbox(settings_for(home))
    assert (home / ".foundry/sandbox-passed").exists()


@needs_bwrap
def test_the_rest_of_the_machine_is_hidden_until_sandbox_read_names_it(home):
    # Not in /tmp or a home folder, which are hidden by name too.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        volume = Path(name)
        put(volume / "sdk/bin/tool", '#!/bin/sh\ncat "${0%/*}/../share/words"')
        put(volume / "sdk/share/words", "tool ")
        put(home / ".npmrc", f"cafile={put(volume / 'company.pem', 'certificate ')}")
        files = volume / "company.pem", put(volume / "sdk/etc/key", "key "), put(volume / "data/customers", "data")
        path = f"{volume}/sdk/bin:{os.environ['PATH']}"

        def seen(**more):
            return inside(settings_for(home, PATH=path, **more), 'tool; cat "$@"', *files).stdout

        assert seen() == "tool certificate "
        assert seen(SANDBOX_READ=str(volume / "data")) == "tool certificate data"


def test_of_etc_only_what_programs_need_is_shown(tmp_path):
    needed = ["passwd", "ssl/certs/ca.pem", "java-17-openjdk/net.properties", "ld.so.cache"]
    private = ["shadow", "environment", "npmrc", "ssl/private/a.key", "ssh/ssh_host_key", "shop/database.yml"]
    files = {name: put(tmp_path / "etc" / name) for name in needed + private}

    shown = system_paths(tmp_path)

    assert [name for name, file in files.items() if any(map(file.is_relative_to, shown))] == needed


def test_on_macos_what_would_use_tmp_or_the_keychain_is_sent_elsewhere(home, monkeypatch):
    def variables(**more):
        settings = settings_for(home, **more)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            return environment(settings, temp=home / "tmp", home=home, model_keys=True)

    seen = variables()
    assert (seen["CLAUDE_CODE_TMPDIR"], seen["TMPPREFIX"]) == (f"{home}/tmp", f"{home}/tmp/zsh")
    assert seen["SSL_CERT_FILE"] == "/etc/ssl/cert.pem"
    assert variables(SSL_CERT_FILE="/company.pem")["SSL_CERT_FILE"] == "/company.pem"
    assert "SSL_CERT_FILE" not in variables(SANDBOX="off")
