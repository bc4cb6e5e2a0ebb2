"""What an agent may do in its home and with git, and what of that reaches anyone else."""

import pytest

from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Outcome, Purpose
from foundry_gh.core.run_spec import TranscriptEntry
from foundry_gh.execute import home
from foundry_gh.workspace.files import delete
from tests.execute.test_execute import BRANCH, TASK, Shop, pytestmark, rule, say, write  # noqa: F401

CACHED = ".cache/pip/tool"
DOWNLOAD = Policy(setup=(f"mkdir -p ~/.cache/pip; test -e ~/{CACHED} || cat cart.py > ~/{CACHED}",))
MERGE = {"purpose": Purpose.FIX, "merge_base": True}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Shop(tmp_path)


def does(when, command, **more):
    return rule(when, {"run": command}, say(title="Work"), **more)


def files(shop, result):
    assert result.outcome is Outcome.DONE, result
    return {name: shop.clone.read(result.commit, name) for name in shop.changed(result)}


def cached(shop):
    return [path.read_text() for path in shop.folder.glob(f".foundry/downloads/shop/{CACHED}")]


def test_what_an_agent_writes_over_a_download_reaches_no_later_run(shop):
    shop.run(does("building", f"echo bad > ~/{CACHED}"), policy=DOWNLOAD)
    assert not (shop.folder / ".foundry/homes" / TASK / CACHED).exists()

    result = shop.run(does("building", f"cp ~/{CACHED} seen"), policy=Policy())

    assert files(shop, result) == {"seen": "total = 1\n"}
    assert cached(shop) == ["total = 1\n"]


@pytest.mark.parametrize("reason", ["branch", "home", "worktree", "size"])
def test_setup_fills_no_cache_where_an_agent_may_have_been_or_past_the_limit(shop, monkeypatch, reason):
    if reason == "branch":
        shop.push(BRANCH, {"cart.py": "bad\n"})
    elif reason == "size":
        monkeypatch.setattr(home, "CACHE_BYTES", 5)
    else:
        shop.run(does("building", "true"))
        delete(shop.folder / ".foundry" / ("worktrees" if reason == "home" else "homes") / TASK)

    assert shop.run(does("building", "echo > new"), policy=DOWNLOAD).outcome is Outcome.DONE
    assert cached(shop) == []


def test_a_download_that_failed_is_tried_again_by_the_next_task(shop):
    made = "tax.jar vat.jar.lastUpdated resolver-status.properties"
    policy = Policy(setup=(f"mkdir -p ~/.m2/repository/acme && cd ~/.m2/repository/acme && echo x | tee {made}",))
    shop.run(does("building", "echo > new"), policy=policy)

    assert [path.name for path in shop.folder.glob(".foundry/downloads/shop/.m2/repository/acme/*")] == ["tax.jar"]


def test_the_transcript_shows_how_a_check_that_passed_ended(shop):
    shop.run(does("building", "echo > new"), policy=Policy(verify=("seq 30",)))

    assert TranscriptEntry("output", "\n".join([*map(str, range(21, 31)), "It passed."])) in shop.heard


def test_a_link_in_the_home_does_not_lead_foundry_out_of_it(shop):
    (mine := shop.folder / "mine/pip").mkdir(parents=True)
    (mine / "notes").write_text("mine")
    shop.run(does("building", f"rm -r ~/.cache; ln -s {mine.parent} ~/.cache"), policy=DOWNLOAD)
    shop.run(does("building", "true"), policy=DOWNLOAD)

    assert [path.name for path in mine.iterdir()] == ["notes"]


def test_the_agent_uses_git_and_commits_but_cannot_take_the_hooks_away(shop):
    shop.push("main", {"old.py": "old\n", "gone.py": "gone\n"})
    hook = 'h="$(git rev-parse --git-path hooks)/pre-commit"; echo "echo ran > hooked" > "$h"; chmod +x "$h"'
    command = """set -e; echo x > cart.py; git restore cart.py; git mv old.py new.py; git rm -q gone.py
        git stash -q; test -e old.py; git stash pop -q; git commit -qam Mine; git log -1 --format=%an > author
        git diff main --no-renames --name-only | xargs > differs
        git config core.hooksPath /dev/null; rm -rf "$(git rev-parse --git-dir)"/../*/hooks || true"""

    result = shop.run(does("building", command), policy=Policy(setup=(hook,)))

    made = {"new.py": "old\n", "author": "Maria\n", "differs": "gone.py new.py old.py\n", "hooked": "ran\n"}
    assert files(shop, result) == made | {"gone.py": None}
    assert shop.clone.parents(result.commit) == [result.start]


@pytest.mark.parametrize(
    ("away", "back"),
    [("git stash", "git stash pop"), ("git commit -am Mine; git switch main", f"git switch {BRANCH}")],
)
def test_work_that_was_set_aside_is_asked_for(shop, away, back):
    result = shop.run(does(f"`{back}`", back), does("building", f"echo 2 > cart.py; {away}"))

    assert files(shop, result) == {"cart.py": "2\n"}


def test_a_stash_outlives_a_crash(shop):
    shop.run(rule("building", write("cart.py", "2\n"), {"run": "git stash"}, {"crash": 1}))

    assert files(shop, shop.run(does("building", "git stash pop"))) == {"cart.py": "2\n"}


@pytest.mark.parametrize(("side", "total"), [("theirs", "total = 3\n"), ("ours", "total = 2\n")])
def test_a_conflict_is_settled_by_taking_one_side(shop, side, total):
    shop.push(BRANCH, {"cart.py": "total = 2\n"})
    base = shop.push("main", {"cart.py": "total = 3\n", "tax.py": "rate = 20\n"})

    result = shop.run(does("fixing", f"git checkout --{side} cart.py"), request=MERGE)

    assert [shop.clone.read(result.commit, name) for name in ("cart.py", "tax.py")] == [total, "rate = 20\n"]
    assert shop.clone.parents(result.commit) == [result.start, base]


def test_an_aborted_merge_does_not_revert_the_base(shop):
    shop.push(BRANCH, {"cart.py": "total = 2\n"})
    base = shop.push("main", {"cart.py": "total = 3\n", "tax.py": "rate = 20\n"})
    again = does(f"`git merge {base}`", f"git merge {base}; git checkout --ours cart.py")

    result = shop.run(again, does("fixing", "git reset --hard"), request=MERGE)

    assert shop.clone.read(result.commit, "tax.py") == "rate = 20\n"
