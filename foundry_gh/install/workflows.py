"""The files that `foundry ci install` puts into a repo."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from foundry_gh import core
from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from foundry_gh.core.policy import ADVISORY_REVIEWER
from foundry_gh.core.verdict import SCHEMA
from foundry_gh.install.ci_templates.prepare import MATERIAL
from foundry_gh.prompts import render

REVIEWER_SECRETS = {
    "claude": ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"),
    "codex": ("OPENAI_API_KEY",),
    "gemini": ("GEMINI_API_KEY",),
}
"""The secrets that each reviewer can use. Any one of them will do."""

_GATE_FILE = "foundry-gate.yml"
_GATE_NAME = "Foundry gate"
_CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
_TEMPLATES = Path(__file__).with_name("ci_templates")
_SCRIPTS = ("prepare.py", "post.py", "pull.py")
# The repo's own linters and formatters should pass over them.
_SCRIPT_HEADER = "# Written by `foundry ci install`, which replaces any edits.\n# flake8: noqa\n# fmt: off\n"


def render_workflows(*, ci_workflow_names: Sequence[str], reviewers: Sequence[str], gate: bool) -> dict[str, str]:
    """Return each file's text, by its path in the repo."""
    # Jinja's usual braces are those of Actions' own expressions.
    templates = Environment(
        "<%", "%>", "<<", ">>", loader=FileSystemLoader(_TEMPLATES), undefined=StrictUndefined, trim_blocks=True
    )
    names = {reviewer: f"Foundry {reviewer.capitalize()} review" for reviewer in reviewers}
    workflows = {
        REVIEW_WORKFLOWS[reviewer]: {
            "name": name,
            "reviewer": reviewer,
            "advisory": reviewer == ADVISORY_REVIEWER,
            "brief": render("review_brief", reviewer=reviewer).strip(),
            "schema": json.dumps(SCHEMA),
            "material": MATERIAL,
            "checkout": _CHECKOUT,
        }
        for reviewer, name in names.items()
    }
    if gate:
        workflows[_GATE_FILE] = {"name": _GATE_NAME, "watched": _watched([*ci_workflow_names, *names.values()])}
    files = {
        f".github/workflows/{file}": templates.get_template(file).render(values) + "\n"
        for file, values in workflows.items()
    }
    for script in _scripts() if reviewers else ():
        text = script.read_text(encoding="utf-8").replace("from foundry_gh.core.", "from .")
        files[f".github/foundry/{script.name}"] = _SCRIPT_HEADER + text
    return files


def _scripts() -> list[Path]:
    """List the scripts that the workflows run, and every module of `core` that they import, directly or not."""
    scripts = [_TEMPLATES / name for name in _SCRIPTS]
    for script in scripts:
        for name in re.findall(r"^from foundry_gh\.core\.(\w+)", script.read_text(encoding="utf-8"), re.MULTILINE):
            module = Path(core.__file__).with_name(f"{name}.py")
            if module not in scripts:
                scripts.append(module)
    return scripts


def _watched(names: Sequence[str]) -> str:
    """Write the workflows' names as a YAML list. GitHub reads them as patterns, so `C++` must be escaped too."""
    patterns = [re.sub(r"[\\*?+!\[\]]", r"\\\g<0>", name) for name in dict.fromkeys(names) if name != _GATE_NAME]
    patterns = [pattern.replace("${{", "*") for pattern in patterns]  # No quoting keeps that from being an expression.
    quoted = yaml.safe_dump(patterns, default_style='"', default_flow_style=True, allow_unicode=True, width=1e9)
    return quoted.strip() if patterns else ""
