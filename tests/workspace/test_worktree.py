import os
import shutil
import subprocess
import sys

import pytest

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.policy import CommitStyle
from foundry_gh.workspace import bundles
from foundry_gh.workspace.worktree import SCREENSHOTS


def kept(project):
    return project.clone.git("for-each-ref", "--format=%(objectname)", "refs/foundry/kept").split()


def test_a_run_ends_as_one_commit_whatever_the_agent_did_with_git(project):
    start = project.push({"a": "1\n", "gone": "x\n", ".gitignore": "node_modules\n"})
    before = {path: path.read_bytes() for path in project.checkout.rglob("*") if path.is_file()}
    tree = project.tree(commit=CommitStyle(sign_off=True))
    assert tree.prepare("foundry/task", start) == []
    assert project.git("status", "-sb", cwd=project.path) == "## foundry/task"
    assert tree.commit("Nothing", finished=True) == ""

    project.write({"a": "2\n", "gone": None, "node_modules/x": "x"})
    project.git("commit", "-am", "The agent's own", cwd=project.path)
    project.git("checkout", "-b", "elsewhere", cwd=project.path)
    project.write({'-odd "é"\n*': "odd\n", "app/inner/main.rs": "fn main() {}\n"})
    for nested in ("app", "app/inner"):
        project.git("init", nested, cwd=project.path)
    commit = tree.commit("Do it", finished=True)

    assert project.changed(commit) == {"a": "M", "gone": "D", '-odd "é"\n*': "A", "app/inner/main.rs": "A"}
    assert project.clone.parents(commit) == [start]
    assert project.clone.git.line("log", "-1", "--format=%B", commit).endswith("-by: Maria <maria@example.com>")
    assert before == {path: path.read_bytes() for path in project.checkout.rglob("*") if path.is_file()}
    project.clone.keep("runs/1", commit)
    tree.prepare("foundry/task", start)
    assert sorted(path.name for path in project.path.iterdir()) == [".git", ".gitignore", "a", "gone", "node_modules"]
    assert [project.clone.git.line("log", "-1", "--format=%s", each) for each in kept(project)] == ["The agent's own"]


def test_a_virtual_environment_is_not_committed_though_git_does_not_ignore_it(project):
    environment = {f"api/env/{name}": "x" for name in ("pyvenv.cfg", "bin/python", "bin/activate", "lib/six.py")}
    work = {"api/environment.py": "x", "fixture/pyvenv.cfg": "x"}

    commit = project.work(project.push({"a": "1\n"}), environment | work)

    assert project.clone.files(commit) == ["a", *work]


def test_carried_work_joins_new_commits_and_brings_back_no_dropped_one(project):
    base = project.push({"a": "1\n"})
    dropped = project.push({"dropped": "x\n"})
    carry = project.work(dropped, {"work": "agent\n"})
    start = project.push({"new": "person\n"}, on=base)

    commit = project.work(start, {}, carry=carry)

    assert project.clone.files(commit) == ["a", "new", "work"]
    assert project.clone.parents(commit) == [start]


def test_a_conflict_stays_unresolved_across_a_crash_until_its_markers_are_gone(project):
    base = project.push({"a": "1\n", "b": "1\n", "c": "1\n"})
    start = project.push({"a": "ours\n", "b": "ours\n", "d": "a file\n"}, "foundry/task")
    main = project.push({"a": "theirs\n", "b": None, "c": "2\n", "d/e": "in a folder\n"}, on=base)
    tree = project.tree()
    assert {"a", "b"} < set(tree.prepare("foundry/task", start, merge=main))
    assert "<<<<<<<" in (project.path / "a").read_text()
    assert [path.read_text() for path in project.path.glob("d~*")] == ["a file\n"]

    carry = project.tree().snapshot()
    newer = project.push({"c": "3\n"})
    assert tree.prepare("foundry/task", start, carry=carry, merge=newer) == tree.unresolved() == ["a"]
    project.write({"a": "both\n"})
    assert tree.unresolved() == []
    commit = tree.commit("Merge main", finished=True)

    assert project.clone.parents(commit) == [start, newer]
    assert project.changed(commit)["a"] == "M"
    assert "c" not in project.changed(commit)
    assert project.clone.read(commit, "c") == "3\n"


@pytest.mark.parametrize("damage", ["none", "index", "lock", "record", "clone"])
def test_edits_found_in_a_worktree_are_kept_however_it_was_damaged(project, damage):
    start = project.push({"a": "1\n"})
    project.work(start, {"a": "edited\n", "new": "new\n", ".git": "garbage"})
    (own,) = (project.clone.path / "trees").iterdir()
    if damage == "clone":
        shutil.rmtree(project.clone.path)
        project.clone.fetch("main")
    elif damage != "none":
        (own / {"index": "index", "lock": "index.lock", "record": "run.json"}[damage]).write_text("garbage")

    assert project.work(start, {}) == ""
    assert [project.changed(commit) for commit in kept(project)] == [{"a": "M", "new": "A"}]
    assert project.git("status", "-s", cwd=project.path) == ""


def test_a_deleted_or_half_prepared_worktree_is_not_taken_for_work(project):
    start = project.push({"a": "1\n"})
    tree = project.tree()
    project.work(start, {"a": "2\n"})
    assert tree.start() == start
    with pytest.raises(FoundryError):
        tree.prepare("foundry/task", start, merge="0" * 40)
    assert tree.snapshot() == tree.start() == ""

    tree.prepare("foundry/task", start)
    shutil.rmtree(project.path)
    assert tree.snapshot() == ""
    assert project.changed(project.work(start, {"b": "new\n"})) == {"b": "A"}
    tree.remove()
    assert not project.path.exists()
    assert len(kept(project)) == 2


def test_a_snapshot_copes_with_files_that_became_something_else(project):
    start = project.push({"pipe": "1", "file": "1", "folder/a": "1"})
    project.work(start, {"pipe": None, "file": None, "file/inside": "2", "folder/a": None})
    os.mkfifo(project.path / "pipe")
    (project.path / "folder").rmdir()
    (project.path / "folder").symlink_to(project.checkout / "folder")

    assert project.clone.files(project.tree().snapshot()) == ["file/inside", "folder", "pipe"]
    assert project.work(start, {}) == ""
    assert (project.path / "pipe").is_file()


def test_a_sparse_worktree_deletes_nothing_and_keeps_edits_outside_it(project):
    start = project.push({"top": "1", "apps/list": "1", "apps/web/src/a": "1", "apps/api/a": "1", "docs/a": "1"})
    tree = project.tree(sparse=("apps/web/",))
    tree.prepare("foundry/task", start)
    present = {str(path.relative_to(project.path)) for path in project.path.rglob("*") if path.is_file()}
    assert present == {".git", "top", "apps/list", "apps/web/src/a"}

    project.write({"apps/web/src/a": "2", "docs/a": "2", "docs/new": "2"})
    assert project.changed(tree.snapshot()) == {"apps/web/src/a": "M", "docs/a": "M", "docs/new": "A"}
    assert project.work(start, {}) == ""
    assert (project.path / "apps/api/a").exists()


def test_copied_files_and_screenshots_are_never_committed(project):
    start = project.push({"a": "1\n"})
    project.write({".env": "KEY=1", "certs/dev": "cert", "a": "local edit"}, project.checkout)
    tree = project.tree(copy=(".env*", "certs", "a", "absent"))
    tree.prepare("foundry/task", start)
    assert (project.path / ".env").read_text() + (project.path / "certs/dev").read_text() == "KEY=1cert"

    project.write({".gitignore": f"!.env\n!{SCREENSHOTS}\n", f"{SCREENSHOTS}/notes.png": "no image"})
    for image in (project.path / SCREENSHOTS / "home page.png", project.root / "private.png"):
        image.write_bytes(b"\x89PNG")
    (project.path / SCREENSHOTS / "link.png").symlink_to(project.root / "private.png")
    assert project.changed(tree.commit("Work", finished=True)) == {".gitignore": "A"}
    assert tree.take_screenshots() == {"home-page.png": b"\x89PNG"}


@pytest.mark.parametrize("name", ["../.gitconfig", "outward", "linked/file"])
def test_a_copy_cannot_lead_out_of_the_checkout_or_the_worktree(project, name):
    (project.root / "outside").mkdir()
    (project.checkout / "linked").symlink_to(project.root / "outside")
    start = project.push({})
    (project.checkout / "linked").unlink()
    project.write({"linked/file": "x"}, project.checkout)
    (project.checkout / "outward").symlink_to(project.root / ".gitconfig")
    with pytest.raises(FoundryError, match=r"checkout|link"):
        project.tree(copy=(name,)).prepare("foundry/task", start)
    assert not any((project.root / "outside").iterdir())


def test_submodules_are_checked_out_and_nothing_in_the_worktree_steers_git(project, monkeypatch):
    library = type(project)(project.root, "library")
    library.push({"lib.c": "int x;\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "../library.git", "vendor/lib")
    start = project.push({"a": "1\n"})
    tree = project.tree()
    tree.prepare("foundry/task", start)
    assert (project.path / "vendor/lib/lib.c").read_text() == "int x;\n"
    assert project.git("status", "-s", cwd=project.path) == ""

    alarm = f"touch {project.root}/ran; cat"
    project.git("config", "--global", "filter.mine.clean", alarm)
    for folder in (project.path, project.path / "vendor/lib"):
        project.git("config", "core.fsmonitor", alarm, cwd=folder)
        project.git("config", "filter.own.clean", alarm, cwd=folder)
    project.write({".gitattributes": "* filter=mine\n", "vendor/lib/.gitattributes": "* filter=own\n"})
    project.write({"vendor/lib/lib.c": "int y;\n", ".gitmodules": '[submodule "x"]\npath=vendor/lib\nurl=/nowhere\n'})
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / "ran"))
    commit = tree.commit("Work", finished=True)
    tree.prepare("foundry/task", start, carry=commit)

    assert project.changed(commit) == {".gitattributes": "A", ".gitmodules": "M"}
    assert "int y;\n" in [project.clone.read(found, "lib.c") for found in kept(project)]
    tree.remove()
    assert not (project.root / "ran").exists()
    assert not any((project.clone.path / "trees").iterdir())


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_arrive_whole_and_leave_as_pointers_with_their_objects(project):
    project.git("lfs", "install")
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.clone.url = project.remote.as_uri()
    start = project.push({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old data"})
    carry = project.work(start, {"new.bin": "new data", ".lfsconfig": f"[lfs]\nurl = file://{project.root}/no\n"})
    shutil.rmtree(project.path)
    commit = project.work(start, {}, carry=carry)
    project.clone.push(commit, "foundry/task", None)

    assert (project.path / "old.bin").read_text() == "old data"
    assert project.clone.read(commit, "new.bin").startswith("version https://git-lfs")
    stored = {path.read_text() for path in (project.remote / "lfs/objects").rglob("*") if path.is_file()}
    assert stored == {"old data", "new data"}


def test_a_formatter_hook_is_restaged_and_a_message_hook_edits_the_message(project):
    start = project.push({"a": "tidy\n"})
    hooks = {
        "pre-commit": "#!/bin/sh\ngit diff --cached | grep -q messy || exit 0\necho tidied > a\nexit 1\n",
        "commit-msg": '#!/bin/sh\necho "Branch: $(git branch --show-current)" >> "$1"\n',
    }
    project.write(hooks, project.checkout / ".git/hooks")
    project.work(start, {"a": "messy\n", ".git": None})

    assert project.tree().run_hooks("Work", project.run) == (
        "pre-commit and commit-msg",
        0,
        "",
        "Work\nBranch: foundry/task\n",
    )
    assert project.clone.read(project.tree().snapshot(), "a") == "tidied\n"


@pytest.mark.parametrize("source", ["checkout", "setup"])
def test_a_husky_hook_that_keeps_failing_gives_its_output(project, source):
    start = project.push({".husky/pre-commit": "echo lint failed; exit 1\n"})
    project.work(start, {"a": "1\n"})
    assert not project.tree().run_hooks("Work", None).status

    root = project.checkout if source == "checkout" else project.path
    project.write({".husky/_/pre-commit": '#!/bin/sh\nsh "$(dirname "$0")/../pre-commit"\n'}, root)
    project.git("config", "core.hooksPath", ".husky/_", cwd=root)
    if source == "checkout":
        project.write({".husky/pre-commit": "exit 0\n"})
    project.clone.fetch("main")
    result = project.tree().run_hooks("Work", project.run)

    assert result.status
    assert "lint failed" in result.output


def test_files_that_their_owner_cannot_read_are_committed_or_kept(project):
    start = project.push({"a": "1\n", ".gitignore": "cache\n"})
    project.work(start, {"a": "2\n", "new": "1\n", "closed/inner/file": "1\n", "cache": "1\n"})
    # Root reads everything, unless it gives that right up.
    as_owner = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    program = f"""
from pathlib import Path
from foundry_gh.core.policy import Policy
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.worktree import Worktree
tree = Worktree(Clone(Path({str(project.clone.path)!r}), "", ""), Path({str(project.path)!r}), Policy())
def close():
    for name in ("a", "new", "closed/inner/file", "closed/inner", "closed", "cache"):
        (tree.path / name).chmod(0)
close()
tree.make_readable()
print(tree.commit("Work", finished=True))
close()
tree.prepare("foundry/task", {start!r})
"""
    commit = subprocess.check_output([*as_owner, sys.executable, "-c", program], text=True).strip()

    work = {"a": "M", "new": "A", "closed/inner/file": "A"}
    assert [project.changed(each) for each in (commit, *kept(project))] == [work, work]
    assert (project.path / "cache").stat().st_mode & 0o777 == 0


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_a_key_in_an_lfs_file_or_a_commit_message_is_not_packed(project):
    start = project.push({"a": "1\n"})
    in_lfs = project.work(start, {".gitattributes": "*.bin filter=lfs\n", "dump.bin": "the-workers-key"})
    in_message = project.clone.commit_files(start, {"b": b"1"}, "Use the-workers-key")
    assert bundles.pack(project.clone, [in_lfs], [start], ["another-key"]).lfs == (b"the-workers-key",)
    for commit in (in_lfs, in_message):
        with pytest.raises(FoundryError, match="keys"):
            bundles.pack(project.clone, [commit], [start], ["the-workers-key"])
