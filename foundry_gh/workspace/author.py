"""Making commits with the user's name and signature."""

import os
import re
from collections.abc import Sequence

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.files.change import Identity
from foundry_gh.core.policy import CommitStyle
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.diffs import EMPTY_TREE

_FALLBACK = {"name": "Foundry", "email": "foundry@localhost"}
_SIGNING_SECONDS = 20


class Author:
    def __init__(self, git: Git, user_config: dict[str, str], bot: Identity | None = None) -> None:
        """An App is the author. The user stays the committer, whom GitHub checks a signature against."""
        fallbacks = {"name": bot.name, "email": bot.email} if bot else _FALLBACK
        self.identity: dict[str, str] = {}
        """The author and the committer, as git's environment variables."""
        for role in ("author", "committer"):
            for part, fallback in fallbacks.items():
                variable = f"GIT_{role}_{part}".upper()
                configured = user_config.get(f"{role}.{part}") or user_config.get(f"user.{part}")
                self.identity[variable] = os.environ.get(variable) or configured or fallback
        if bot:
            self.identity |= {"GIT_AUTHOR_NAME": bot.name, "GIT_AUTHOR_EMAIL": bot.email}
        self._signs = user_config.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
        signing = {key: value for key, value in user_config.items() if key.startswith(("gpg.", "user.signingkey"))}
        self._git = git.using(signing, **self.identity)

    def styled(self, message: str, style: CommitStyle) -> str:
        message = message.strip()
        trailer = "Signed-off-by: {GIT_COMMITTER_NAME} <{GIT_COMMITTER_EMAIL}>".format_map(self.identity)
        if style.sign_off and trailer not in message.splitlines():
            ends_in_trailers = re.search(r"\n(\n[\w-]+: .*)+\Z", message)
            message += f"\n{trailer}" if ends_in_trailers else f"\n\n{trailer}"
        return f"{message}\n"

    def commit(self, tree: str, parents: Sequence[str], message: str, *, sign: bool) -> str:
        """Make a commit. With `sign`, it is signed if the user's config says to."""
        args = ["commit-tree", tree, *(word for parent in parents for word in ("-p", parent))]
        message = message.replace("\0", "").encode(errors="replace").decode()
        if not (sign and self._signs):
            return self._git.line(*args, stdin=message)
        try:
            return self._git(*args, "-S", stdin=message, timeout=_SIGNING_SECONDS).strip()
        except FoundryError as error:
            raise FoundryError(
                f"Your git config signs commits, and the key does not work unattended. "
                f"Unlock it in ssh-agent or gpg-agent, or correct user.signingkey. {error}"
            ) from None

    def check_signing(self, required: bool) -> None:
        if self._signs:
            self.commit(EMPTY_TREE, [], "Check the signing key", sign=True)
        elif required:
            raise FoundryError(
                "This repo requires signed commits, and your git config does not sign them. "
                "Set user.signingkey, then run `git config --global commit.gpgsign true`."
            )
