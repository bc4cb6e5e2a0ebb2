"""Generates the workflows and scripts in ci-templates/. `make ci-templates` runs it."""

from pathlib import Path

from foundry_gh.core.policy import REVIEWERS
from foundry_gh.install.workflows import render_workflows

FOLDER = Path(__file__).parents[2] / "ci-templates"


def expected():
    """Return the text of each file, by its path, as `foundry ci install` writes it for a repo with a workflow `CI`."""
    files = render_workflows(ci_workflow_names=["CI"], reviewers=REVIEWERS, gate=True)
    return {FOLDER / path.removeprefix(".github/").removeprefix("workflows/"): text for path, text in files.items()}


def present():
    return [*FOLDER.glob("*.yml"), *FOLDER.glob("foundry/*.py")]


if __name__ == "__main__":
    for path in present():
        path.unlink()
    for path, text in expected().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
