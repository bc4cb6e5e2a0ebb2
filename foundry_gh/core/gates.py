"""The five gates that a PR must pass, which `foundry status` prints as `CRKGS`."""

from collections.abc import Iterable
from enum import StrEnum


class Gate(StrEnum):
    CI = "C"
    CLAUDE = "R"
    CODEX = "K"
    GEMINI = "G"
    IN_SYNC = "S"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {Gate.CI: "CI", Gate.CLAUDE: "Claude", Gate.CODEX: "Codex", Gate.GEMINI: "Gemini", Gate.IN_SYNC: "In sync"}
REVIEW_GATES = {"claude": Gate.CLAUDE, "codex": Gate.CODEX, "gemini": Gate.GEMINI}


class Gates:
    """The gates that are passed. As text, and in the registry, each other one is a dot."""

    def __init__(self, passed: Iterable[Gate] = ()) -> None:
        self._passed = frozenset(passed)

    @classmethod
    def parse(cls, text: str) -> "Gates":
        return cls(gate for gate in Gate if gate in text)

    @property
    def blocking_reviews_passed(self) -> bool:
        return Gate.CLAUDE in self and Gate.CODEX in self

    @property
    def ci_and_reviews_passed(self) -> bool:
        return all(gate in self for gate in (Gate.CI, *REVIEW_GATES.values()))

    def __contains__(self, gate: Gate) -> bool:
        return gate in self._passed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gates) and self._passed == other._passed

    def __hash__(self) -> int:
        return hash(self._passed)

    def __repr__(self) -> str:
        return "".join(gate if gate in self else "." for gate in Gate)


NO_GATES = Gates()
ALL_GATES = Gates(Gate)


def all_passed(commit: str) -> str:
    return f"Every gate passed on {commit[:7]}"
