"""What a repo asks of Foundry in the `.foundry.yml` on its default branch."""

from msgspec import Struct

BLOCKING_REVIEWERS = ("claude", "codex")
ADVISORY_REVIEWER = "gemini"
REVIEWERS = (*BLOCKING_REVIEWERS, ADVISORY_REVIEWER)


class CommitStyle(Struct, frozen=True):
    sign_off: bool = False
    conventional: bool = False


class PrHabits(Struct, frozen=True):
    draft: bool = False
    labels: tuple[str, ...] = ()
    request_reviews: tuple[str, ...] = ()
    """Logins, and teams as `organisation/team`."""


class Policy(Struct, frozen=True):
    base: str = ""
    setup: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    routing: dict[str, tuple[str, ...]] = {}
    """Keywords by agent. An agent's list replaces its built-in one."""
    reviewers: tuple[str, ...] = REVIEWERS
    protected: tuple[str, ...] = ()
    network: tuple[str, ...] = ()
    sparse: tuple[str, ...] = ()
    commit: CommitStyle = CommitStyle()
    branch_prefix: str = ""
    pull_request: PrHabits = PrHabits()
