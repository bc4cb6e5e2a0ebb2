"""Finding what would fail before a model is paid."""

from pathlib import Path

from foundry_gh.config.policy import read_policy
from tests.harness.agent import BUILD, report, write

WIZARD = ("setup", "--yes", "--no-save-env", "--run", "none")


def test_a_rehearsal_names_each_cause_and_its_fix_and_pays_no_model(foundry, repo, agent):
    foundry.env["ENABLED_BACKENDS"] = "codex"
    hook = '"$(git rev-parse --git-dir)/hooks/pre-commit"'
    policy = f"setup: install -m 755 hook {hook}\nverify: [no-such-linter, test -e hook]\n"
    repo.commit({"hook": "true", ".foundry.yml": policy})

    results = {each["detail"]: each["result"] for each in foundry.json("rehearse", code=1)}
    (failure,) = (detail for detail, result in results.items() if result == "failed")
    assert "not found. Install the missing program" in failure
    assert "no-such-linter" in Path(failure.partition("The whole output: ")[2]).read_text()
    assert results["`test -e hook` passed."] == results["pre-commit passed."] == "ok"

    (mended := foundry.folder / "mended.yml").write_text("verify: test -e hook")
    done = foundry("rehearse", "shop", "--policy", str(mended))
    assert "Running `test -e hook`" in done.err and "codex: It starts" in done.out
    assert not agent.prompts() and not list(foundry.home.glob("runs/*"))


def test_the_wizard_proposes_only_what_passed_and_leaves_the_repos_own_files(foundry, repo, machine):
    foundry.env["ENABLED_BACKENDS"] = "codex"
    machine.program("go", 'test "$1" != vet')
    theirs = ".github/workflows/claude-code-review.yml"
    repo.commit({"CLAUDE.md": "Be brief.", "go.mod": "", "Gemfile": "", theirs: "name: Claude Code Review"})

    assert "--overwrite" in foundry(*WIZARD, "--ci").out
    starter, workflows = repo.pulls
    policy = read_policy(repo.file(".foundry.yml", starter.head), ())
    assert list(starter.changed_files) == [".foundry.yml"]
    assert (policy.setup, policy.verify) == (("go mod download",), ("go test ./...",))
    assert theirs not in workflows.changed_files
    foundry("ci", "install", "shop", "--overwrite")
    assert theirs in repo.pulls[-1].changed_files


def test_the_wizard_runs_make_in_the_projects_environment_and_says_when_no_test_passes(foundry, repo, machine):
    foundry.env["ENABLED_BACKENDS"] = "codex"
    repo.commit({"pyproject.toml": "", "uv.lock": "", "Makefile": "lint:\n\truff check\ntest:\n\tpytest\n"})

    assert "nothing is proposed" in foundry(*WIZARD).out and not repo.pulls

    hook = '"$(git rev-parse --git-dir)/hooks/pre-commit"'
    machine.program("uv", f'if [ "$1" = sync ]; then echo lint > {hook}; chmod +x {hook}; fi; test "$4" != test')
    said = foundry(*WIZARD).out
    assert "No test command passes" in said and "The pre-commit hook failed" in said
    policy = read_policy(repo.file(".foundry.yml", repo.pulls[0].head), ())
    assert policy.verify == ("uv run --no-sync make lint",)


def test_a_check_that_fails_on_the_base_stops_the_task_until_it_is_mended(foundry, ci_repo, agent):
    ci_repo.commit({".foundry.yml": "verify: test -e database\n"})
    agent.on(BUILD, write("tax.py"), report())
    issue = ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    task = foundry.status()
    assert task.state == "attention" and ".foundry.yml" in task.reason and "Sharpen" not in task.reason

    ci_repo.commit({"other.txt": "No help."})
    foundry("check")
    assert (foundry.status().state, len(agent.prompts()), len(foundry.notices())) == ("attention", 2, 1)

    ci_repo.commit({".foundry.yml": "verify: test -e tax.py -o -e other.txt\n"})
    foundry("check")
    assert "tax.py" in issue.pulls[0].changed_files
