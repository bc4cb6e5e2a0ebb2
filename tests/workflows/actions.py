"""Runs a rendered job's shell steps as a runner would: real checkouts, a bare Python and the event in a file."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from foundry_gh.core.policy import REVIEWERS
from foundry_gh.install.workflows import render_workflows

INSTALLED = render_workflows(ci_workflow_names=[], reviewers=REVIEWERS, gate=False)


class Job:
    def __init__(self, folder, pull, reviewer, name, reply="", queued=""):
        """With `queued`, a merge queue's commit, the event is `merge_group`."""
        repo, github = pull.repo, pull.repo.github
        event = {
            "repository": {"default_branch": repo.default_branch},
            "pull_request": {
                "number": pull.number,
                "title": pull.title,
                "body": pull.body,
                "user": {"login": pull.author, "type": "User"},
                "head": {"sha": pull.head, "ref": pull.branch},
                "base": {"ref": pull.base},
            },
        }
        if queued:
            event = {"repository": event["repository"], "merge_group": {"head_sha": queued}}
        temp = Path(tempfile.mkdtemp(dir=folder))
        self.workspace = temp / "workspace"
        (temp / "event.json").write_text(json.dumps(event))
        (temp / "output").touch()
        (temp / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
        (temp / "python3").chmod(0o755)
        context = {
            "github.token": github.actions_token,
            "github.event.pull_request.head.sha": pull.head,
            "github.event.repository.default_branch": repo.default_branch,
            "needs.review.outputs.reply": reply,
        }

        def filled(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda expression: context[expression[1]], text)

        workflow = yaml.safe_load(INSTALLED[f".github/workflows/{REVIEW_WORKFLOWS[reviewer]}"])
        checkout, step = workflow["jobs"][name]["steps"][:2]
        subprocess.run(["git", "clone", "-qn", repo.path, self.workspace], check=True)
        subprocess.run(["git", "checkout", "-q", filled(checkout["with"]["ref"])], cwd=self.workspace, check=True)
        env = {
            "PATH": f"{temp}:{Path(shutil.which('git')).parent}:/usr/bin:/bin",
            "RUNNER_TEMP": str(temp),
            "GITHUB_API_URL": github.url,
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_RUN_ID": "1",
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_OUTPUT": str(temp / "output"),
            **{key: filled(value) for key, value in step["env"].items()},
        }
        cwd = self.workspace / step.get("working-directory", "")
        subprocess.run(["bash", "-e", "-c", step["run"]], cwd=cwd, env=env, check=True)
        self.outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())

    @property
    def material(self):
        return {file.name: file.read_text() for file in self.workspace.glob(".foundry-review/*")}
