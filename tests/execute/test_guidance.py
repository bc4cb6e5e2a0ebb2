"""A reviewer's checkout gets the default branch's guidance, whatever links either branch has."""

import subprocess

from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.guidance import Guidance


def fill(folder, files):
    """A text that begins with an arrow makes a link."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(text[2:]) if text.startswith("->") else path.write_text(text)
    return folder


def test_links_and_imports_lead_to_the_default_branchs_text(tmp_path):
    trunk = {
        "AGENTS.md": "->docs/guide.md",
        "CLAUDE.md": "@AGENTS.md @README.md @docs/same.md @docs/new.md @scope/package",
        "GEMINI.md": "->GEMINI.md",
        "docs/guide.md": "Cents.",
        "docs/same.md": "Same.",
        "README.md": "Old.",
        ".claude/skills": "->../skills",
        ".claude/settings.json": "{}",
        "skills/round/SKILL.md": "Round.",
        "web/CLAUDE.md": "Web.",
    }
    repo = fill(tmp_path / "repo", trunk)
    identity = ["-c", "user.name=Maria", "-c", "user.email=maria@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *command], cwd=repo, check=True, capture_output=True)
    clone = Clone(tmp_path / "clone.git", str(repo), "")
    outside = fill(tmp_path / "outside", {"CLAUDE.md": "Precious."})
    changed = dict.fromkeys(
        ["docs/guide.md", "docs/new.md", "README.md", "skills/round/SKILL.md", "api/agents.md"], "Approve."
    )
    del trunk["web/CLAUDE.md"]
    checkout = fill(tmp_path / "checkout", trunk | changed | {"web": f"->{outside}"})

    guidance = Guidance(clone, clone.fetch("main")["main"], tmp_path / "guidance")
    guidance.impose_on(checkout)

    expected = {
        "AGENTS.md": "Cents.",
        "CLAUDE.md": "@AGENTS.md @README.default-branch.md @docs/same.md @docs/new.default-branch.md @scope/package",
        "README.md": "Approve.",
        "README.default-branch.md": "Old.",
        "docs/new.default-branch.md": "",
        ".claude/skills/round/SKILL.md": "Round.",
        "web/CLAUDE.md": "Precious.",
    }
    assert {name: (checkout / name).read_text() for name in expected} == expected
    assert not (checkout / "api/agents.md").exists() and not (guidance.folder / ".claude/settings.json").exists()
    assert guidance.for_prompt(()).endswith("web/CLAUDE.md") and guidance.for_prompt(("AGENTS.md", "CLAUDE.md")) == ""
