"""Making a worktree safe for a person's own git, which unlike Foundry's runs outside the sandbox and obeys config."""

import os
from pathlib import Path

from foundry_gh.workspace.files import delete
from foundry_gh.workspace.worktree import Worktree

_GIT_CONFIG = {
    # A relative hooks folder in the person's own config, such as .husky, would hold the agent's files.
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    # Any folder with HEAD, objects, refs and a config in it would otherwise count as a repository.
    "safe.bareRepository": "explicit",
}


def disarm(tree: Worktree) -> None:
    """Leave git no repository to find but those that `prepare` has just made. The files of the others stay."""
    own = _roots(tree)
    for folder, folders, files in os.walk(tree.path):
        for name in (*folders, *files):
            # A Mac finds `.GIT` too.
            if name.lower() == ".git" and Path(folder) not in own:
                delete(Path(folder, name))
        # A folder that cannot be listed can still be entered.
        for path in (Path(folder, name) for name in folders):
            if path.is_dir() and not path.is_symlink():
                path.chmod(path.stat().st_mode | 0o700)


def _roots(tree: Worktree) -> set[Path]:
    return {tree.path}.union(*map(_roots, tree.submodules()))


def git_variables() -> dict[str, str]:
    variables = {"GIT_CONFIG_COUNT": str(len(_GIT_CONFIG))}
    for number, (key, value) in enumerate(_GIT_CONFIG.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
