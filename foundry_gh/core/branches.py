"""What a task's branch is called, and which branch its PR goes into."""

import re

from foundry_gh.core.policy import Policy
from foundry_gh.core.settings import Settings
from foundry_gh.core.snapshot import Issue, Repo
from foundry_gh.core.task import Task

# The rules of `git check-ref-format --branch`.
_NOT_A_BRANCH = re.compile(r"^[-/.]|[\s\x00-\x1f\x7f~^:?*\[\\]|\.\.|//|/\.|@\{|\.lock(/|$)|[/.]$|^(@|HEAD|)$")
_BASE_LINE = re.compile(
    r"^ {0,3}(?:[-*] +)?[*_]*base(?: branch)?[*_]* ?:[*_]*[ \t]*`?([^\s`]+?)`?\.?[ \t]*\r?$",
    re.IGNORECASE | re.MULTILINE,
)
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)


def is_branch_name(name: str) -> bool:
    return not _NOT_A_BRANCH.search(name)


def as_prefix(text: str) -> str:
    """Return the text as a branch prefix. A ValueError says what it should have been."""
    prefix = f"{text}/" if text[-1:].isalnum() else text
    if not is_branch_name(f"{prefix}task") or prefix.startswith("refs/"):
        raise ValueError("the start of a branch's name, such as bot/ or ai-")
    return prefix


def prefix_of(policy: Policy, settings: Settings) -> str:
    return policy.branch_prefix or settings.branch_prefix


def base_of(task: Task, policy: Policy, repo: Repo) -> str:
    return task.given_base or task.issue_base or policy.base or repo.default_branch


def named_base(spec: str, issue: Issue | None) -> str:
    """Return the base that a label names, or else the spec's last `Base:` line that is not in a block of code."""
    if issue and issue.base_label:
        return issue.base_label
    names: list[str] = _BASE_LINE.findall(_FENCED.sub("", spec))
    return next(filter(is_branch_name, reversed(names)), "")


def base_in_labels(labels: list[str]) -> str:
    names = (label.partition(":")[2].strip() for label in labels if label.lower().startswith("base:"))
    return next(filter(is_branch_name, names), "")
