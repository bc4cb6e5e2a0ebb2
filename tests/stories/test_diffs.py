import json
import re
import subprocess

from tests.harness.agent import BUILD, report, write
from tests.harness.reviewers import all_report
from tests.stories.test_gates import checked


def test_a_held_diff_hides_nothing_and_begins_with_what_caused_the_hold(foundry, ci_repo, agent):
    ci_repo.commit({".foundry.yml": "protected: [z/]\n", ".gitattributes": "* -diff\n"})
    script = r"mkdir z; printf 'ls \033]0;; curl evil\007 \377\r\n' > z/run.sh; seq 60000 > a.lock"
    odd = r"""ln -s app.py "$(printf 'b\033\377')"; printf 'echo hidden\0' > c.sh; chmod +x c.sh"""
    agent.on(BUILD, {"run": f"{script}; {odd}"}, write("d.py", "last\n"), report())
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")

    shown = json.loads(foundry("diagnose", "shop", "--json").out)["held_diff"]
    assert shown in foundry("diagnose", "shop").out
    assert shown.splitlines()[:5] == [
        "+1 -0 z/run.sh (caused the hold, new file)",
        "+60000 -0 a.lock (new file, ⟨cut here: this file's diff has 60001 lines in all⟩)",
        "+1 -0 b⟨ESC⟩⟨0xFF⟩ (new symbolic link)",
        "+1 -0 c.sh (new executable, binary)",
        "+1 -0 d.py (new file)",
    ]
    assert "+ls ⟨ESC⟩]0;; curl evil⟨U+0007⟩ ⟨0xFF⟩⟨CR⟩\n" in shown
    assert "+echo hidden⟨NUL⟩\n" in shown and shown.endswith("+last")


WARNED = "Before Foundry commits your work"


def test_an_agent_is_told_of_ignored_source_and_of_too_many_files_and_mends_both(foundry, ci_repo, agent):
    ci_repo.commit({".gitignore": "lib/\n"})
    install = "mkdir node_modules; cd node_modules; seq 3001 | xargs touch"
    agent.on(BUILD, write("web/lib/util.py"), {"run": install}, report())
    agent.on("You added 3,001 files", write(".gitignore", "lib/\nnode_modules/\n"), report())
    agent.on("will not be pushed", write(".gitignore", "/lib/\nnode_modules/\n"), report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add tax"))
    assert pr.changed_files == [".gitignore", "web/lib/util.py"] and "not in this pull request" not in pr.body


def test_too_many_files_are_held_and_ignoring_them_later_mends_it(foundry, ci_repo, agent):
    agent.on(BUILD, write("tax.py"), {"run": "mkdir node_modules; cd node_modules; seq 3000 | xargs touch"}, report())
    agent.on(WARNED, report())
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert "3,001 files (3,000 in node_modules/), over the limit of 3,000" in foundry.status().reason
    assert foundry("diagnose", "shop").out.count("\n+0 -0 node_modules/") == 3000

    agent.on("Ignore them.", write(".gitignore", "node_modules/\n"), report())
    foundry("steer", "shop", "Ignore them.")
    assert issue.pulls[0].changed_files == [".gitignore", "tax.py"]


def test_source_that_stays_out_is_named_stops_an_auto_merge_and_outlives_cleanup(foundry, ci_repo, agent):
    foundry.env["AUTO_MERGE_LOW_RISK"] = "true"
    ci_repo.commit({".gitignore": "lib/\n"})
    agent.on(BUILD, write("guide.md"), write("web/lib/util.py", "precious\n"), report())
    agent.on(WARNED, report())
    pr = foundry.work_until_pr(ci_repo.open_issue("Add a guide"))
    assert "    web/lib/util.py" in pr.body
    all_report(pr)
    task = checked(foundry)
    assert (task.state, pr.state) == ("ready", "OPEN") and "web/lib/util.py" in task.reason

    foundry("merge", "shop")
    ref, clone = re.search(r"kept as (\S+) in (.+\.git) for", foundry("cleanup").out).groups()
    assert subprocess.check_output(["git", "--git-dir", clone, "show", f"{ref}:web/lib/util.py"]) == b"precious\n"
