"""What only a Mac can show about the Seatbelt profile."""

import subprocess

import pytest

from tests.sandbox.test_sandbox import inside, settings_for


@pytest.fixture
def settings(tmp_path):
    (tmp_path / ".foundry/work").mkdir(parents=True)
    return settings_for(tmp_path)


def test_zsh_has_room_for_a_here_document(settings):
    assert inside(settings, '/bin/zsh -c "$1"', "cat <<END\nhello\nEND").stdout == "hello\n"


def test_a_program_can_open_a_terminal_of_its_own(settings):
    script = "import os; a, b = os.openpty(); os.write(b, b'hello'); print(os.read(a, 5).decode())"
    assert inside(settings, 'python3 -c "$1"', script).stdout == "hello\n"


def test_an_unlocked_keychain_gives_up_nothing(settings):
    keychain = settings.home / "work/test.keychain-db"
    find = ["/usr/bin/security", "find-generic-password", "-s", "test", "-w", keychain]
    subprocess.run(["security", "create-keychain", "-p", "dummy", keychain], check=True)
    try:
        add = ["security", "add-generic-password", "-A", "-a", "test", "-s", "test", "-w", "planted", keychain]
        subprocess.run(add, check=True)
        assert subprocess.check_output(find, text=True) == "planted\n"
        assert inside(settings, '"$@" || echo refused', *find).stdout == "refused\n"
    finally:
        subprocess.run(["security", "delete-keychain", keychain], check=True)
