"""One of the repo's commands or hooks, once it has run: how it ended, why, and what mends it."""

import re
from typing import Literal

from msgspec import Struct

from foundry_gh.core.ci.logs import cause, without_numbers
from foundry_gh.core.network import BLOCKED
from foundry_gh.core.text import one_line
from foundry_gh.execute.context import OUTPUT_BYTES

CANNOT_RUN = (126, 127)
"""The shell's exit codes for a program that is not executable, and for one that is not there."""
_NETWORK = re.compile(r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|[Cc]ould not resolve host|name resolution|UnknownHost")
_REFUSED = re.compile(r"ECONNREFUSED|Connection refused")
_SIGN_IN = re.compile(r"\bE40[13]\b|\b40[13]\W+(?:Unauthorized|Forbidden)")
_HIDDEN = re.compile(r"Read-only file system|EROFS|EACCES")

Kind = Literal["setup", "verify", "hook"]


class Step(Struct, frozen=True):
    kind: Kind
    name: str
    """The command, or the name of the hook."""
    status: int = 0
    output: str = ""

    @property
    def headline(self) -> str:
        what = f"The {self.name} hook" if self.kind == "hook" else f"`{one_line(self.name, 100)}`"
        return f"{what} failed with exit code {self.status}"

    @property
    def for_agent(self) -> str:
        return f"{self.headline}:\n{self.output[-OUTPUT_BYTES:]}"

    @property
    def with_cause(self) -> str:
        why = cause(self.output.removesuffix(self.blocked)).rstrip(".") or "it printed nothing"
        return f"{self.headline}: {why}{'' if why.endswith('…') else '.'}"

    @property
    def blocked(self) -> str:
        """What Foundry added to the output about hosts that it blocked, if anything."""
        last = self.output.rpartition("\n")[2]
        return last if last.startswith(BLOCKED) else ""

    @property
    def fix(self) -> str:
        if self.blocked:
            return self.blocked
        if self.status == 127:
            return "Install the missing program, or have `setup` in .foundry.yml install it."
        if _NETWORK.search(self.output) and self.kind == "setup":
            return "Check the network, and the addresses that `setup` in .foundry.yml downloads from."
        if _REFUSED.search(self.output):
            return "If it needs a service on this machine, such as a database, name its port in SERVICE_PORTS."
        if _SIGN_IN.search(self.output) and self.kind == "setup":
            return "The sandbox hides your tokens. Pass the one that `setup` in .foundry.yml needs in AGENT_ENV."
        if _HIDDEN.search(self.output):
            return "The sandbox may be in its way. Have the commands in .foundry.yml write only in the repo or $HOME."
        if self.kind == "hook":
            return "Mend the hook, or have `setup` in .foundry.yml install what it needs."
        return f"Fix that, or change `{self.kind}` in .foundry.yml."

    @property
    def judges_the_message(self) -> bool:
        """A hook that turns down a commit message says nothing about the files."""
        return self.kind == "hook" and self.name.endswith("-msg") and self.status not in CANNOT_RUN

    def ended_like(self, other: "Step | None") -> bool:
        return other is not None and self._signature() == other._signature()

    def _signature(self) -> object:
        # Two checkouts have different paths, and tests that run side by side end in any order.
        words = re.sub(r"(?<![\w.])/[^\s:]+", "", self.output)
        return self.name, self.status, sorted(without_numbers(words).splitlines())
