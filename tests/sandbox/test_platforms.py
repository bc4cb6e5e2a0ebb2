"""What differs between macOS, Ubuntu, Docker and WSL, as far as any one machine can show it."""

import os
import re
import shlex
from pathlib import Path

import psutil
import pytest

from foundry_gh.agents.processes import identify
from foundry_gh.sandbox.macos import closed_network, ports_in
from foundry_gh.sandbox.programs import seatbelt_arguments
from foundry_gh.sandbox.refusal import advice, apparmor_command
from foundry_gh.sandbox.rules import Access, SandboxRules

HOME = Path('/Users/a "b") (allow default')
WORK = HOME / "work"
PATHS = {HOME: Access.HIDDEN, HOME / "tools": Access.READ, WORK: Access.WRITE, WORK / "app/.env": Access.HIDDEN}
RESTRICTED = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}
DENIED = "bwrap: setting up uid map: Permission denied"


def profile():
    """Parses the profile into nested lists, with each parameter's path in its place."""
    _, text, *definitions, _ = seatbelt_arguments(SandboxRules(PATHS, ()), closed_network([5432]))
    assert str(HOME) not in text
    paths = dict(definition.split("=", 1) for definition in definitions[1::2])
    stack = [[]]
    for token in re.findall(r';.*|#?"[^"\n]*"|[^\s()]+|[()]', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            form = stack.pop()
            stack[-1].append(Path(paths[form[1].strip('"')]) if form[0] == "param" else form)
        elif not token.startswith(";"):
            assert re.fullmatch(r'#?"[^"]*"|[\w*-]+', token)
            stack[-1].append(token)
    (forms,) = stack
    return forms


def filters(action, operation):
    rules = [rule for rule in profile() if rule[0] == action and operation in rule]
    return [part for rule in rules for part in rule if isinstance(part, list)]


def test_the_macos_profile_is_well_formed_and_denies_by_default():
    version, default, *rules = profile()
    assert (version, default) == (["version", "1"], ["deny", "default"])
    assert {rule[0] for rule in rules} == {"allow", "deny"}


@pytest.mark.parametrize(
    ("path", "read", "write"),
    [(".ssh/id", "deny", "deny"), ("tools/node", "allow", "deny"), ("work/a.py", "allow", "allow"),
     ("work/app/.env", "deny", "deny")],
)  # fmt: skip
def test_the_last_macos_rule_for_a_path_is_its_innermost(path, read, write):
    def last(operation):
        covering = [["subpath", folder] for folder in (HOME / path, *(HOME / path).parents)]
        return [rule[0] for rule in profile() if operation in rule and rule[-1] in covering][-1]

    assert (last("file-read-data"), last("file-write*")) == (read, write)


def test_on_macos_a_hidden_file_cannot_be_moved_from_under_its_rule():
    assert [path for _, path in filters("deny", "file-write-unlink")] == [WORK, WORK / "app", WORK / "app/.env"]


def test_on_macos_only_sockets_in_writable_folders_can_be_reached():
    assert filters("allow", "network-outbound")[-1] == ["remote", "unix-socket", ["subpath", WORK]]
    assert filters("deny", "network-outbound")[1:] == [["remote", "unix-socket", ["subpath", WORK / "app/.env"]]]


def test_on_macos_a_run_connects_only_to_the_machine_and_not_to_the_ports_that_were_listening():
    assert filters("allow", "network-outbound")[:-1] == [["remote", "ip", '"localhost:*"']]
    assert filters("deny", "network-outbound")[0] == ["remote", "ip", '"localhost:5432"']
    netstat = """tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
tcp6       0      0  ::1.50000              ::1.3000               ESTABLISHED"""
    assert ports_in(netstat) == {5432, 3000}


def test_the_macos_profile_opens_codexs_preferences_but_not_the_keychain_or_other_processes():
    services = " ".join(name for _, name in filters("allow", "mach-lookup"))
    assert all(name in services for name in ("cfprefsd.daemon", "cfprefsd.agent", "trustd.agent"))
    assert not re.search("security|secd|pasteboard|launchservices|appleevents", services, re.IGNORECASE)
    assert ["preference-domain", '"com.openai.codex"'] in filters("allow", "user-preference-read")
    sysctls = tuple(name.strip('"') for _, name in filters("allow", "sysctl-read"))
    assert "hw.ncpu".startswith(sysctls) and not "kern.procargs2".startswith(sysctls)


def test_on_macos_a_process_is_still_itself_after_the_clock_is_set(monkeypatch):
    monkeypatch.setattr(psutil, "MACOS", True)
    before = identify(os.getpid())
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: 1e9)
    assert before.started > 0 and identify(os.getpid()) == before


@pytest.mark.parametrize(
    ("fault", "files", "said", "unsaid"),
    [
        (DENIED, RESTRICTED, "sudo apparmor_parser -r /etc/apparmor.d/foundry-bwrap", "docker"),
        ("bwrap: No permissions to create new namespace", {".dockerenv": ""}, "seccomp=unconfined", "sudo"),
        ("bwrap: Can't mount proc on /proc: Operation not permitted", {"run/.containerenv": ""}, "systempaths", "sudo"),
        (DENIED, RESTRICTED | {".dockerenv": ""}, "Its host restricts them too", "AppArmor denies"),
        (DENIED, {"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "userns_clone=1", "apparmor"),
        ("bwrap: Creating new namespace failed", {"proc/sys/user/max_user_namespaces": "0\n"}, "=15000", "apparmor"),
        (DENIED, dict.fromkeys(RESTRICTED, "0\n"), "outside any other sandbox", "sudo"),
        ("a hidden file could be read", RESTRICTED, "is a working bubblewrap", "sudo"),
    ],
)
def test_each_cause_of_a_refusal_gets_its_own_commands(tmp_path, fault, files, said, unsaid):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    text = advice(fault, Path("/opt/tools/bwrap"), tmp_path)
    assert said in text and unsaid not in text


def test_the_apparmor_profile_names_the_real_program_whatever_its_path(tmp_path):
    (tmp_path / "bwrap").symlink_to("Ann's [tools]/bwrap")
    echo = apparmor_command(tmp_path / "bwrap").partition(" | sudo")[0]
    assert f'"{tmp_path}/Ann\'s \\[tools\\]/bwrap" flags=(unconfined) {{ userns, }}' in shlex.split(echo)[1]
