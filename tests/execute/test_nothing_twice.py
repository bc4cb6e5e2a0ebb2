"""`setup` and the checks run again only when their result could differ."""

import pytest

from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Outcome, Purpose
from foundry_gh.core.run_spec import TranscriptEntry
from tests.execute import test_execute
from tests.execute.test_execute import BRANCH, Shop, pytestmark, rule, say  # noqa: F401
from tests.execute.test_home_and_git import does, files

# Like a virtual environment, the tool names its own place.
INSTALL = """mkdir -p deps/bin ~/.local
echo "cat '$PWD/deps/lib' '$PWD'/car*" > deps/bin/tool; chmod +x deps/bin/tool
cat requirements.txt > deps/lib; ln -sf "$PWD/deps/bin/tool" ~/.local/tool
h="$(git rev-parse --git-path hooks)/pre-commit"; cp hook.txt "$h"; chmod +x "$h"
"""
POLICY = Policy(setup=(INSTALL,))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shop = Shop(tmp_path)
    shop.push("main", {".gitignore": "deps/\n", "requirements.txt": "one\n", "hook.txt": "echo ran > hooked"})
    return shop


def times_run(shop, command=INSTALL):
    return shop.heard.count(TranscriptEntry("foundry", f"Running `{command}`."))


def review(shop, head, expected):
    """The reviewer approves whatever happens, so what its command printed is read from the transcript."""
    check = {"run": "~/.local/tool | xargs > seen; touch done"}
    seen = []

    def watch(progress):
        shop.heard.append(progress)
        seen.extend(path.with_name("seen").read_text() for path in shop.folder.glob(".foundry/**/done"))

    request = {"purpose": Purpose.REVIEW, "reviewer": "claude", "head": head}
    shop.run(rule("", check, say(verdict="approve", summary="Ran it.")), request=request, policy=POLICY, emit=watch)
    assert seen[-1] == f"{expected}\n"


@pytest.mark.parametrize(
    ("edit", "times"),
    [("echo > cart.py", 1), ("echo two > requirements.txt", 2), ("rm deps/lib", 2), ("rm ~/.local/tool", 2)],
)
def test_setup_runs_again_only_for_new_inputs_or_a_lost_file_and_its_hook_lasts(shop, edit, times):
    first = shop.run(does("", f"{edit}; echo > first"), policy=POLICY)
    second = shop.run(does("", "rm -f hooked; cp deps/lib seen"), policy=POLICY, carry=first.commit)

    assert times_run(shop) == times
    assert files(shop, second)["seen"] == ("two\n" if "two" in edit else "one\n") and "hooked" in files(shop, second)


def test_setup_runs_again_for_a_download_that_went_with_the_runs_copy(shop):
    policy = Policy(setup=("mkdir -p ~/go/pkg/mod; cp requirements.txt ~/go/pkg/mod/$(cat requirements.txt)",))
    work = shop.run(does("", "echo two > requirements.txt"), policy=policy)
    for _ in range(2):
        work = shop.run(does("", "cp ~/go/pkg/mod/two seen"), policy=policy, carry=work.commit)
        assert files(shop, work)["seen"] == "two\n"


def test_the_next_task_and_a_reviewer_start_warm_with_none_of_the_builders_edits(shop, monkeypatch):
    shop.run(does("", "echo bad > deps/lib; echo bad > cart.py"), policy=POLICY)
    review(shop, shop.push(BRANCH, {"cart.py": "total = 2\n"}), "one total = 2")
    shop.git("checkout", "main")
    shop.git("branch", "-D", BRANCH)
    monkeypatch.setattr(test_execute, "TASK", "shop-issue-2")
    shop.journal = shop.journal.with_name("shop-issue-2")
    other = shop.run(does("", "~/.local/tool | xargs > seen"), policy=POLICY)

    assert files(shop, other) == {"seen": "one total = 1\n", "hooked": "ran\n"}
    assert times_run(shop) == 1


def test_a_branchs_new_dependency_is_installed_for_its_reviewers_once(shop):
    review(shop, shop.push(BRANCH, {"requirements.txt": "two\n"}), "two total = 1")
    review(shop, shop.push(BRANCH, {"cart.py": "total = 2\n"}), "two total = 2")
    assert times_run(shop) == 1


def test_checks_that_passed_on_a_tree_are_not_run_on_it_again(shop):
    policy = Policy(verify=("test -s cart.py",))
    work = shop.run(does("", "echo 2 > cart.py"), policy=policy)
    for edit, times in (("true", 1), ("echo 3 > cart.py", 2)):
        assert shop.run(does("", edit), policy=policy, carry=work.commit).outcome is Outcome.DONE
        assert times_run(shop, "test -s cart.py") == times
