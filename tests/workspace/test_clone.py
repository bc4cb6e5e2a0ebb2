import base64
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.files.change import Identity
from foundry_gh.core.policy import CommitStyle, Policy
from foundry_gh.workspace.checkout import remote_repo
from foundry_gh.workspace.clone import Clone, Moved
from foundry_gh.workspace.secrets import find_secrets
from foundry_gh.workspace.worktree import Worktree

RANDOM = "q7Lm2Zr9Tk4Wv8Nb3Hs6Yd1Fg5Jc0PaEuXo" * 3


def test_a_push_never_overwrites_a_person_and_can_be_repeated(project):
    clone, start = project.clone, project.push({"a": "1\n"})
    first = clone.commit_files(start, {"b": b"\xff\x00"}, "First")
    second = clone.commit_files(first, {"c": b"2"}, "Second")
    clone.push(first, "task", None)
    clone.push(first, "task", None)
    with pytest.raises(Moved):
        clone.push(second, "task", None)
    project.git("fetch")
    theirs = project.push({"d": "person\n"}, "task", on=first)
    clone.push(first, "task", None)
    with pytest.raises(Moved):
        clone.push(second, "task", first)
    with pytest.raises(Refused, match="drop commits"):
        clone.push(second, "task", theirs)
    with pytest.raises(Moved):
        clone.delete_branch("task", first)

    clone.push(clone.merge(second, theirs, "Merge", CommitStyle()), "task", theirs)
    tip = clone.fetch("task")["task"]
    assert clone.files(tip) == ["a", "b", "c", "d"]
    assert clone.own_changes(tip) == []
    assert clone.commits(start, tip)[0].subject == "First"
    assert clone.merge(second, clone.commit_files(first, {"c": b"3"}, "Other"), "Merge", CommitStyle()) is None
    clone.delete_branch("task", tip)
    clone.delete_branch("task", tip)
    assert clone.fetch("task", "main") == {"main": start}


def test_a_rule_is_quoted_and_an_outage_is_not_a_refusal(project):
    start = project.push({"a": "1\n"})
    project.write({"hooks/pre-receive": "#!/bin/sh\necho 'GH013: Commits must be signed'\nexit 1\n"}, project.remote)
    with pytest.raises(Refused, match="Commits must be signed"):
        project.clone.push(start, "task", None)
    renamed = project.remote.rename(project.remote.with_name("store.git"))
    with pytest.raises(Unreachable):
        project.clone.fetch("main")
    assert Clone(project.clone.path, str(renamed), "").fetch("main") == {"main": start}


def test_changes_are_counted_from_the_merge_base(project, monkeypatch):
    base = project.push({"old name": "same\n" * 9, "link": "x\n", "test.py": "a\nb\n", "gone": "bye\n"})
    project.write({"link": None}, project.checkout)
    (project.checkout / "link").symlink_to("test.py")
    edits = {"old name": None, "new\tname": "same\n" * 9, "test.py": "++ skip\n", "run": "#!/bin/sh\n", "gone": None}
    head = project.push(edits, "task")
    main = project.push({"elsewhere": "x"}, on=base)

    changes = project.clone.changes(main, head)
    assert [(c.path, c.status, c.old_path, c.size, c.plain, c.removed_lines, c.added_text) for c in changes] == [
        ("gone", "D", "", 0, True, 1, ""),
        ("link", "T", "", 7, False, 1, "test.py"),
        ("new\tname", "R", "old name", 45, True, 0, ""),
        ("run", "A", "", 10, False, 0, "#!/bin/sh"),
        ("test.py", "M", "", 8, True, 2, "++ skip"),
    ]
    assert project.clone.diff(main, head, ["run"]).count("diff --git") == 1
    assert project.clone.read(head, "gone") is None
    monkeypatch.setattr(limits, "DIFF_BYTES", 50)
    assert [change.added_text for change in project.clone.changes(main, head)] == [None] * 5
    with pytest.raises(FoundryError, match="too large"):
        project.clone.diff(main, head)


def test_fifteen_tasks_start_at_once_in_a_clone_that_does_not_exist_yet(project):
    project.push({"a": "1\n"})

    def task(number):
        clone = Clone(project.root / "new", str(project.remote), "", project.checkout)
        tree = Worktree(clone, project.root / f"task-{number}", Policy())
        tree.prepare(f"task-{number}", clone.fetch("main")["main"])
        return (tree.path / "a").read_text()

    with ThreadPoolExecutor(15) as pool:
        assert list(pool.map(task, range(15))) == ["1\n"] * 15


def test_locks_left_by_a_killed_git_are_cleared(project):
    project.push({"a": "1\n"})
    project.write({"refs/remotes/origin/main.lock": "", "refs/foundry/runs/1.lock": ""}, project.clone.path)
    project.clone.keep("runs/1", project.push({"a": "2\n"}))
    assert project.clone.read("refs/foundry/runs/1", "a") == "2\n"


@pytest.fixture
def serve(project):
    """Git over HTTP on loopback, for one token. Returns the repo's URL and the passwords that were offered."""
    servers = []

    def start(token, redirect_to=""):
        offered = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                password = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")[2]
                offered.extend(filter(None, [password]))
                path, _, query = self.path.partition("?")
                if redirect_to:
                    reply = f"301 Moved\r\nLocation: {redirect_to}/info/refs?{query}\r\n\r\n".encode()
                elif password != token:
                    reply = b"401 Unauthorized\r\nWWW-Authenticate: Basic\r\n\r\n"
                else:
                    env = os.environ | {
                        "GIT_PROJECT_ROOT": str(project.root / "remote"),
                        "GIT_HTTP_EXPORT_ALL": "1",
                        "REMOTE_USER": "maria",
                        "PATH_INFO": path,
                        "QUERY_STRING": query,
                        "REQUEST_METHOD": self.command,
                        "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                    }
                    reply = b"200 OK\r\n" + subprocess.check_output(["git", "http-backend"], input=body, env=env)
                self.wfile.write(b"HTTP/1.0 " + reply)

            do_POST = do_GET

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01]).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/acme/shop.git", offered

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_token_goes_to_its_own_host_and_is_stored_nowhere(project, serve):
    start = project.push({"a": "1\n"})
    project.git("config", "--global", "credential.helper", "store")
    url, offered = serve("s3cret-token")
    clone = Clone(project.root / "http", url, "s3cret-token", project.checkout)
    assert clone.fetch("main") == {"main": start}
    clone.push(clone.commit_files(start, {"b": b"2"}, "Work"), "task", None)
    assert project.git("show", "task:b", cwd=project.remote) == "2"
    assert not any(b"s3cret" in path.read_bytes() for path in project.root.rglob("*") if path.is_file())

    with pytest.raises(FoundryError, match="denied access to acme/shop") as error:
        Clone(clone.path, url, "wrong-token").fetch("main")
    assert "wrong-token" not in str(error.value)

    offered.clear()
    with pytest.raises(FoundryError):
        Clone(clone.path, serve("", redirect_to=url)[0], "s3cret-token").fetch("main")
    assert offered == []


def test_a_token_that_expires_is_asked_for_at_each_transfer(project, serve):
    start = project.push({"a": "1\n"})
    tokens = ["expired-token"]
    clone = Clone(project.root / "http", serve("renewed-token")[0], lambda: tokens[-1])
    with pytest.raises(FoundryError, match="denied access"):
        clone.branch_in_the_way("main/task")
    tokens.append("renewed-token")
    assert clone.branch_in_the_way("main/task") == "main"
    assert clone.fetch("main") == {"main": start}
    clone.push(start, "task/one", None)
    assert [clone.branch_in_the_way(name) for name in ("task", "task/two", "one/task")] == ["task/one", "", ""]


@pytest.mark.parametrize("ssh", ["git@127.0.0.1:", "ssh://git@127.0.0.1/"])
def test_an_app_is_not_sent_over_the_users_ssh(project, serve, ssh):
    start, url = project.push({"a": "1\n"}), serve("apps-token")[0]
    project.git("config", "--global", "core.sshCommand", "false")
    project.git("config", "--global", f"url.{ssh}.insteadOf", url.removesuffix("acme/shop.git"))
    clone = Clone(project.root / "http", url, "apps-token", project.checkout, Identity("bot", "bot@example.com"))
    assert clone.fetch("main") == {"main": start}


def test_the_checkouts_ssh_alias_is_used_but_not_a_mirror_elsewhere(project):
    start = project.push({"a": "1\n"})
    ssh = """#!/bin/sh
for last; do :; done
case "$*" in
  "-G -- work") echo "hostname 127.0.0.1" ;;
  -G*) ;;
  *git@work*) cd "$HOME/remote" && exec sh -c "$last" ;;
  *) exit 255 ;;
esac
"""
    project.write({"ssh": ssh}, project.root)
    project.git("config", "core.sshCommand", str(project.root / "ssh"))
    project.git("remote", "set-url", "origin", "git@mirror:acme/shop.git")
    project.git("remote", "add", "github", "git@work:acme/shop.git")
    clone = Clone(project.root / "over ssh", "https://127.0.0.1:0/acme/shop.git", "token", project.checkout)

    assert clone.fetch("main") == {"main": start}
    clone.push(start, "task", None)
    assert project.git("rev-parse", "task", cwd=project.remote) == start


def test_commits_are_signed_as_the_checkout_says_and_a_locked_key_is_an_error(project):
    start = project.push({"a": "1\n"})
    project.clone.check_signing(required=False)
    with pytest.raises(FoundryError, match="requires signed commits"):
        project.clone.check_signing(required=True)
    key = project.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for setting in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key, "user.name": "M"}.items():
        project.git("config", *setting)
    project.clone.check_signing(required=True)
    signed = project.clone.git("cat-file", "commit", project.work(start, {"a": "2\n"}))
    assert "SSH SIGNATURE" in signed
    assert "author M <" in signed

    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-P", "", "-N", "passphrase", "-f", key], check=True)
    with pytest.raises(FoundryError, match="does not work unattended"):
        project.clone.check_signing(required=False)
    assert project.changed(project.tree().snapshot()) == {"a": "M"}


def test_secrets_that_a_commit_adds_are_named_by_place_and_ordinary_code_passes(project):
    token = f"ghp_{RANDOM[:36]}"
    start = project.push({"old": f"{token}\n"})
    header = "-----BEGIN RSA " + "PRIVATE KEY-----"
    files = {
        "old": f"{token}\nmore\n",
        "app.py": f"import os\nKEY = '{token}'  # pragma: allowlist secret\nsk-ant-api03-{RANDOM}\nAIza{RANDOM[:35]}\n",
        "blob": f"\0github_pat_{RANDOM[:82]}\nmy-own-value\n123456789:AA{RANDOM[:33]}\n",
        "id_rsa": f"{header}\n{RANDOM[:64]}\n",
        "parse.py": f"if text.startswith('{header}'): password = 'hunter2'\n",
        "README.md": f"AKIAIOSFODNN7EXAMPLE ghp_{'x' * 36}\n",
        "package-lock.json": f"sha512-{RANDOM}AKIA{RANDOM[:16].upper()}{RANDOM}==\n",
    }
    commit = project.work(start, files)
    assert find_secrets(project.clone, commit, ["my-own-value"]) == [
        "app.py:2 (GitHub Token)",
        "app.py:3 (Anthropic API Key)",
        "app.py:4 (Google API Key)",
        "blob:1 (GitHub Token)",
        "blob:2 (one of your own tokens)",
        "blob:3 (Telegram Bot Token)",
        "id_rsa:1 (Private Key)",
    ]

    ours, main = project.push({"ours": "1"}, "task"), project.push({"theirs": f"{token}\n"}, on=start)
    merge = project.work(ours, {"theirs": f"{token}\n{token}\n"}, merge=main)
    assert find_secrets(project.clone, merge) == ["theirs:2 (GitHub Token)"]


def test_a_checkout_names_its_repo_in_any_form_of_address(project):
    project.git("remote", "add", "another", "https://github.com/other/fork")
    for url in (
        str(project.remote),
        "https://user:password@github.com/acme/shop/",
        "https://git.example.com:8443/acme/shop.git/",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git@github.com:acme/shop.git",
        "work:acme/shop",
    ):
        project.git("remote", "set-url", "origin", url)
        assert remote_repo(project.checkout) == "acme/shop"
    for path, problem in (
        (project.root / "no", "no folder"),
        (project.root, "not a git"),
        (project.remote, "no remote"),
    ):
        with pytest.raises(FoundryError, match=problem):
            remote_repo(path)
