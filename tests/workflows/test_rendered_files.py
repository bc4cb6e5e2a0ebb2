import shutil
import subprocess

import pytest
import yaml

from foundry_gh.core.ci.checks import OWN_WORKFLOWS
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.install.workflows import REVIEWER_SECRETS, render_workflows
from foundry_gh.prompts import render

NAMES = ["CI", "C++ [linux] 🚀", 'x"]\njobs: {} # ${{ secrets.KEY }}', "no", "Foundry gate", "CI"]
FILES = render_workflows(ci_workflow_names=NAMES, reviewers=REVIEWERS, gate=True)
GATE = yaml.safe_load(FILES[".github/workflows/foundry-gate.yml"])
ON = True  # As YAML 1.1 reads the key `on`.


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", "."]], ids=lambda command: command[0])
def test_the_workflows_pass_the_linters(tmp_path, linter):
    if not shutil.which(linter[0]):
        pytest.skip(f"{linter[0]} is not installed: run `make tools`")
    for path, text in {**FILES, ".github/actionlint.yaml": "self-hosted-runner: {labels: [foundry]}"}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)

    done = subprocess.run(linter, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_only_what_was_asked_for_is_installed():
    def workflows(**asked):
        return [path.split("/")[2] for path in render_workflows(ci_workflow_names=[], **asked) if "workflows/" in path]

    assert sorted(workflows(reviewers=REVIEWERS, gate=True)) == sorted(OWN_WORKFLOWS)
    assert workflows(reviewers=["codex"], gate=False) == ["codex-review.yml"]


@pytest.mark.parametrize("reviewer", REVIEWERS)
def test_a_model_gets_the_local_brief_and_its_own_secret_and_can_write_nothing(reviewer):
    (text,) = (text for path, text in FILES.items() if reviewer in path)
    job = yaml.safe_load(text)["jobs"]["review"]

    assert job["steps"][-1]["with"]["prompt"].startswith(render("review_brief", reviewer=reviewer))
    assert set(job["permissions"].values()) == {"read"}
    for owner, secrets in REVIEWER_SECRETS.items():
        assert all((f"secrets.{secret}" in text) == (owner == reviewer) for secret in secrets)


def test_the_gate_watches_the_repos_workflows_whatever_they_are_called():
    assert GATE[ON]["workflow_run"]["workflows"] == [
        "CI",
        r"C\+\+ \[linux\] 🚀",
        'x"\\]\njobs: {} # * secrets.KEY }}',
        "no",
        "Foundry Claude review",
        "Foundry Codex review",
        "Foundry Gemini review",
    ]


def test_the_gate_wakes_for_a_persons_comment_on_a_pr_or_a_labelled_issue():
    assert GATE[ON]["issue_comment"] == {"types": ["created"]}
    assert (
        "|| (github.event.comment.user.type == 'User' && (github.event.issue.pull_request "
        "|| contains(github.event.issue.labels.*.name, 'foundry')))"
    ) in GATE["jobs"]["gate"]["if"]


@pytest.mark.parametrize(
    ("event", "exit_code", "command", "passes"),
    [
        ("issues", 0, "orchestrate|acme/shop|", True),
        ("workflow_run", 5, "check|--|-a$(b);c|", True),
        ("workflow_run", 3, "check|--|-a$(b);c|", False),
        ("pull_request_review", 5, "check|acme/shop#7|", True),
        ("pull_request", 1, "check|acme/shop#7|", False),
    ],
)
def test_the_gate_wakes_foundry_and_shrugs_at_other_peoples_branches(tmp_path, event, exit_code, command, passes):
    foundry = tmp_path / ".local/bin/foundry"
    foundry.parent.mkdir(parents=True)
    foundry.write_text(f"#!/bin/sh\nprintf '%s|' \"$@\"\nexit {exit_code}\n")
    foundry.chmod(0o755)
    (step,) = GATE["jobs"]["gate"]["steps"]
    env = {"REPO": "acme/shop", "NUMBER": "7", "BRANCH": "-a$(b);c"}
    assert env.keys() == step["env"].keys()

    env |= {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "GITHUB_EVENT_NAME": event}
    done = subprocess.run(["bash", "-e", "-c", step["run"]], env=env, capture_output=True, text=True)

    assert (done.stdout, done.returncode == 0) == (command, passes)


@pytest.mark.parametrize(
    ("file", "bots", "version"),
    [("claude-code-review", "allowed_bots", None), ("codex-review", "allow-bot-users", "codex-version")],
)
def test_a_review_reports_to_a_merge_queue_accepts_a_bots_push_and_has_a_fixed_cli(file, bots, version):
    workflow = yaml.safe_load(FILES[f".github/workflows/{file}.yml"])
    inputs = workflow["jobs"]["review"]["steps"][-1]["with"]

    assert "merge_group" in workflow[ON] and "'merge_group'" in workflow["jobs"]["post"]["if"]
    assert inputs[bots] == "${{ github.actor }}"
    assert not version or inputs[version].replace(".", "").isdigit()
