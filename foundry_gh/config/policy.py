"""Reads `.foundry.yml`."""

import re
from collections.abc import Collection

import yaml

from foundry_gh.config.nodes import (
    ConfigError,
    Readers,
    as_keywords,
    as_path,
    as_paths,
    as_switch,
    as_text,
    as_texts,
    entries,
    fields,
    items,
    one_of,
    read_document,
)
from foundry_gh.core import limits
from foundry_gh.core.policy import BLOCKING_REVIEWERS, REVIEWERS, CommitStyle, Policy
from foundry_gh.core.text import one_line

_NOT_A_BRANCH = re.compile(r"^[-/.]|[\s~^:?*\[\\]|\.\.|//|@\{|[/.]$")


def read_policy(text: str, agents: Collection[str]) -> Policy:
    readers: Readers = {
        "base": _branch,
        "setup": as_texts,
        "verify": as_texts,
        "copy": lambda node: tuple(map(_file_to_copy, items(node))),
        "routing": lambda node: {agent: as_keywords(words) for agent, words in entries(node, agents, "agent").items()},
        "reviewers": _reviewers,
        "protected": as_paths,
        "sparse": as_paths,
        "commit": _commit_style,
    }
    return read_document(".foundry.yml", text, limits.SETTINGS_BYTES, lambda root: Policy(**fields(root, readers)))


def _branch(node: yaml.Node) -> str:
    if _NOT_A_BRANCH.search(name := as_text(node)):
        raise ConfigError(node, f"{one_line(name, 60)!r} is not a branch's name. Give one such as develop.")
    return name


def _file_to_copy(node: yaml.Node) -> str:
    path = as_path(node)
    if path.startswith("/") or ".git" in path.lower().split("/"):
        raise ConfigError(
            node, f"{one_line(path, 60)!r} is not among the repo's files. Give a path from the repo's root."
        )
    return path


def _reviewers(node: yaml.Node) -> tuple[str, ...]:
    chosen = {
        one_of(yaml.ScalarNode(item.tag, word, item.start_mark), REVIEWERS, "reviewer")
        for item in items(node)
        for word in as_keywords(item)
    }
    if not chosen.intersection(BLOCKING_REVIEWERS):
        raise ConfigError(node, f"no blocking reviewer is left. Add {' or '.join(BLOCKING_REVIEWERS)}.")
    return tuple(name for name in REVIEWERS if name in chosen)


def _commit_style(node: yaml.Node) -> CommitStyle:
    return CommitStyle(**fields(node, dict.fromkeys(CommitStyle.__struct_fields__, as_switch)))
