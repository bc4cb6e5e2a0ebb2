import pytest

from tests.harness.agent import BUILD, report, write
from tests.web.invented import open_engine


def test_after_a_merge_commit_the_diff_has_only_the_tasks_files_with_every_byte_marked(
    foundry, ci_repo, agent, web, page
):
    agent.on(BUILD, write("tax.py", "a\u202eb\r\n"), {"run": "head -c 99 /dev/zero > logo.png"}, report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    ci_repo.commit({"theirs.py": "1\n"})
    merged = ci_repo.git("merge-tree", "--write-tree", pr.head, ci_repo.tip(pr.base)).strip()
    git = ci_repo.git.using({"user.name": "Maria", "user.email": "maria@example.com"})
    update = git("commit-tree", merged, "-p", pr.head, "-p", ci_repo.tip(pr.base), "-m", "Update").strip()
    ci_repo.git("update-ref", f"refs/heads/{foundry.status().branch}", update)
    foundry("check")
    pr.merge("merge")
    foundry("check")
    # A later task brings the merge into Foundry's clone.
    agent.on(BUILD, write("more.py"), report())
    foundry.work_until_pr(ci_repo.open_issue("Add more"))

    page.goto(f"{web.start('--port', 0)}tasks/shop-issue-1/diff")
    shown = " ".join(page.locator("main").inner_text().split())
    assert update[:7] in shown and "theirs.py" not in shown
    assert "tax.py +1 -0 new file" in shown and "+a⟨U+202E⟩b⟨CR⟩" in shown
    assert "logo.png (new file, binary, ⟨not shown⟩)" in shown
    assert open_engine(foundry.home).registry.task("shop-issue-1").merged_at == pytest.approx(pr.merged_at, abs=1)
