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
from foundry_gh.core.branches import as_prefix, is_branch_name
from foundry_gh.core.network import ANY_HOST, Host
from foundry_gh.core.policy import BLOCKING_REVIEWERS, REVIEWERS, CommitStyle, Policy, PrHabits
from foundry_gh.core.text import one_line

_LOGIN_OR_TEAM = re.compile(r"[\w-]+(\[bot\]|/[\w.-]+)?", re.ASCII)


def read_policy(text: str, agents: Collection[str]) -> Policy:
    readers: Readers = {
        "base": _branch,
        "setup": as_texts,
        "verify": as_texts,
        "copy": lambda node: tuple(map(_file_to_copy, items(node))),
        "routing": lambda node: {agent: as_keywords(words) for agent, words in entries(node, agents, "agent").items()},
        "reviewers": _reviewers,
        "protected": as_paths,
        "network": lambda node: tuple(map(_host, items(node))),
        "sparse": as_paths,
        "commit": _commit_style,
        "branch_prefix": _branch_prefix,
        "pull_request": _pr_habits,
    }
    return read_document(".foundry.yml", text, limits.SETTINGS_BYTES, lambda root: Policy(**fields(root, readers)))


def _branch(node: yaml.Node) -> str:
    if not is_branch_name(name := as_text(node)):
        raise ConfigError(node, f"{one_line(name, 60)!r} is not a branch's name. Give one such as develop.")
    return name


def _branch_prefix(node: yaml.Node) -> str:
    try:
        return as_prefix(as_text(node))
    except ValueError as wanted:
        raise ConfigError(node, f"{one_line(as_text(node), 60)!r} must be {wanted}.") from None


def _pr_habits(node: yaml.Node) -> PrHabits:
    return PrHabits(**fields(node, {"draft": as_switch, "labels": _labels, "request_reviews": _people}))


def _labels(node: yaml.Node) -> tuple[str, ...]:
    """Read a list, or one line with commas. In a list, a comma is part of the label."""
    names = as_texts(node) if isinstance(node, yaml.SequenceNode) else as_text(node).split(",")
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def _people(node: yaml.Node) -> tuple[str, ...]:
    names = [word.removeprefix("@") for text in as_keywords(node) for word in text.split()]
    if wrong := next((name for name in names if not _LOGIN_OR_TEAM.fullmatch(name)), None):
        raise ConfigError(node, f"{one_line(wrong, 60)!r} is no login or team. Give one such as maria or acme/web.")
    return tuple(dict.fromkeys(filter(None, names)))


def _file_to_copy(node: yaml.Node) -> str:
    path = as_path(node)
    if path.startswith("/") or ".git" in path.lower().split("/"):
        raise ConfigError(
            node, f"{one_line(path, 60)!r} is not among the repo's files. Give a path from the repo's root."
        )
    return path


def _host(node: yaml.Node) -> str:
    text = as_text(node)
    try:
        host = Host.parse(text)
    except ValueError:
        raise ConfigError(node, f"{one_line(text, 60)!r} is not a host. Give one such as example.com.") from None
    if host.name == ANY_HOST or host.is_loopback:
        setting = "SERVICE_PORTS" if host.is_loopback else "NETWORK_ALLOW"
        raise ConfigError(node, f"a repo cannot allow {host}. Use {setting} in config.local.env.")
    return str(host)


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
