"""Something on the machine is full, broken or gone. Foundry mends it or says in one line what to do."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from foundry_gh.daemon.poller import RENEW_EVERY
from tests.harness.agent import BUILD, FIX, report, until, write
from tests.harness.reviewers import all_report


def one_line(foundry, *command):
    (line,) = foundry.run(*command, code=1).err.splitlines()
    return line


def clone_of(foundry):
    (clone,) = foundry.home.glob("repos/*.git")
    return clone


def git(foundry, *words):
    return subprocess.check_output(["git", "-C", clone_of(foundry), *words], text=True)


def scribble_on(path, start=0):
    size = path.stat().st_size
    path.chmod(0o600)
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"?" * (size - start))


@pytest.fixture
def full_disk(foundry):
    """A small tmpfs as the home. Where mounting is not allowed, a limit on the size of files stands in for it."""

    @contextmanager
    def filled():
        with suppress(OSError):
            (foundry.home / "filler").write_bytes(bytes(5 << 20))
        yield
        (foundry.home / "filler").unlink()

    @contextmanager
    def limited():
        (server,) = [child for child in psutil.Process().children() if foundry.address in child.cmdline()]
        usual = server.rlimit(psutil.RLIMIT_FSIZE)

        def limit(size):
            for process in (server, *server.children()):
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (size, usual[1]))

        limit(1024)
        try:
            yield
        finally:
            limit(usual[0])

    foundry.home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", foundry.home], capture_output=True).returncode:
        if not psutil.LINUX:
            pytest.skip("Only Linux can limit another process.")
        yield limited
        return
    yield filled
    subprocess.run(["umount", "--lazy", foundry.home], check=True)


def test_a_disk_that_fills_in_mid_run_gives_one_line_and_costs_no_edit(foundry, ci_repo, agent, full_disk):
    issue = ci_repo.open_issue("Add tax")
    with ExitStack() as disk:
        with agent.pausing(BUILD, write("app.py", "TOTAL = 2\n")) as arrived:
            foundry.run("orchestrate")
            arrived()
            disk.enter_context(full_disk())
        foundry.settle()
    for command in ("orchestrate", "cleanup"):
        with full_disk():
            assert "Make room" in one_line(foundry, command)
    foundry("nudge", "shop")
    (pr,) = issue.pulls
    assert pr.file("app.py") == "TOTAL = 2\n"


def test_a_damaged_registry_is_moved_away_and_work_goes_on_from_the_backup(foundry, ci_repo, agent):
    registry = foundry.home / "registry.db"
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    foundry("cleanup")
    later = foundry.work_until_pr(ci_repo.open_issue("Add tips"))
    refs = git(foundry, "for-each-ref", "refs/foundry/runs")

    with closing(sqlite3.connect(registry)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for start in (8192, 0):
        scribble_on(registry, start)
        for command in ("status", "cleanup"):
            assert f"{registry} is damaged" in (line := one_line(foundry, command)) and "Move that file away" in line
    registry.rename(foundry.folder / "damaged.db")

    all_report(pr, claude="The rate is wrong.")
    foundry("orchestrate")
    assert foundry.status().fix_cycles == 1 and "went back to its backup" in foundry.notices()[-1]
    assert f"open PR #{later.number}" in foundry("scan").out and len(ci_repo.pulls) == 2
    assert git(foundry, "for-each-ref", "refs/foundry/runs").startswith(refs)
    foundry("register", "acme/shop", later.number)
    assert foundry.status(later).state == "reviewing"


def test_a_registry_lost_with_no_backup_repeats_no_pr_and_reuses_no_run_id(foundry, ci_repo, clock):
    waiting, rejected = (ci_repo.open_issue(title) for title in ("Waiting", "Rejected"))
    foundry("orchestrate")
    clock.advance(60)
    rejected.pulls[0].close()
    foundry("check")
    refs, logs = git(foundry, "for-each-ref", "refs/foundry/runs"), (foundry.home / "runs/1").stat().st_mtime_ns
    (foundry.home / "registry.db").write_bytes(b"")

    foundry("orchestrate")
    assert len(ci_repo.pulls) == 2 and not foundry.json("status")

    clock.advance(60)
    rejected.label()
    foundry("orchestrate")
    assert (len(waiting.pulls), len(rejected.pulls), len(rejected.comments)) == (1, 2, 1)
    assert git(foundry, "for-each-ref", "refs/foundry/runs").startswith(refs)
    assert (foundry.home / "runs/1").stat().st_mtime_ns == logs


def test_a_registry_lost_under_the_daemon_ends_the_forgotten_agent_and_keeps_its_edits(foundry, ci_repo, agent, clock):
    foundry.env["POLL_SECONDS"] = "0.2"
    daemon = foundry.start("daemon")
    with agent.pausing(BUILD, write("half.py")) as arrived:
        issue = ci_repo.open_issue("Add tax")
        arrived()
        (foundry.home / "registry.db").unlink()
        until(lambda: not psutil.pid_exists(agent.heard(BUILD)[0]["pid"]))
        clock.advance(RENEW_EVERY)
        until(lambda: issue.pulls)
    psutil.Process(daemon.pid).terminate()
    assert "Traceback" not in daemon.wait().err
    assert len(issue.pulls) == 1 and "half.py" in git(foundry, "log", "--all", "--name-only")


def test_a_registry_from_a_newer_release_is_left_as_it_is(foundry):
    foundry("status")
    with closing(sqlite3.connect(registry := foundry.home / "registry.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = registry.read_bytes()
    for command in ("status", "daemon"):
        assert "newer Foundry" in one_line(foundry, command)
    assert registry.read_bytes() == before


def test_a_worktree_deleted_in_mid_run_is_made_again_and_its_files_do_not_count_as_deleted(foundry, ci_repo, agent):
    issue, worktree = ci_repo.open_issue("Add tax"), foundry.home / "worktrees/shop-issue-1"
    with agent.pausing(BUILD, then=[write(str(worktree / "late.py"))]) as arrived:
        foundry.run("orchestrate")
        arrived()
        shutil.rmtree(worktree)
    foundry.settle()
    assert "was removed during the run" in foundry.status().reason

    foundry("nudge", "shop")
    assert issue.pulls[0].changed_files == ["late.py", "shop-issue-1.py"]


def test_stale_git_locks_and_a_deleted_worktree_or_clone_do_not_stop_a_fix(foundry, ci_repo, agent):
    def leave_locks():
        names = ("config", "packed-refs", "HEAD", "refs/remotes/origin/trunk", "refs/foundry/runs/2")
        trees = (*clone_of(foundry).glob("trees/*/index"), *clone_of(foundry).glob("trees/*/scratch/index"))
        for path in (*(clone_of(foundry) / name for name in names), *trees):
            Path(f"{path}.lock").touch()
        ci_repo.commit({"new.py": ""})

    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    for damage in (leave_locks, *(partial(shutil.rmtree, foundry.home / name) for name in ("worktrees", "repos"))):
        damage()
        all_report(pr, claude=f"{pr.head} is wrong.")
        foundry("check")
    assert len(pr.file("shop-issue-1.py").splitlines()) == 4 and len(agent.prompts(FIX)) == 3


@pytest.mark.parametrize("part", ["HEAD", "objects/??/*"])
def test_a_damaged_clone_is_moved_away_and_what_was_unpushed_is_kept_and_built_again(foundry, ci_repo, agent, part):
    agent.on(BUILD, write(".foundry.yml", "base: trunk\n"), report(), times=1)
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    for path in clone_of(foundry).glob(part):
        scribble_on(path)
    foundry("approve", "shop", code=None)
    reason = foundry.status().reason
    assert f"{clone_of(foundry)} is damaged. Move that folder away" in reason

    clone_of(foundry).rename(foundry.folder / "damaged.git")
    foundry("nudge", "shop")
    issue.pulls[0].merge()
    foundry("check")
    (kept,) = re.findall(r"refs/foundry/\S+", foundry("cleanup").out)
    assert git(foundry, "show", f"{kept}:.foundry.yml") == "base: trunk\n"
