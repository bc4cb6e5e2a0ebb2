"""Who really reviewed a commit. A review gate can be passed without its own reviewer, and that is always shown."""

from msgspec import Struct

from foundry_gh.core.gates import REVIEW_GATES, Gate, Gates

_NAMES = {gate: name for name, gate in REVIEW_GATES.items()}
KEY_TO_LETTERS = (
    "CRKGS shows the gates that a PR has passed: C is CI, R is Claude's review, K is Codex's, G is Gemini's, and S is "
    "in sync with the base branch. A dot is a gate that is not passed yet, a dash is a review that nobody gives, "
    "and a small letter is a review that another agent gave."
)


class Panel(Struct, frozen=True):
    """How the reviewers differ from all three giving their own verdicts."""

    off: tuple[str, ...] = ()
    """The reviewers that the repo has switched off."""
    silent: tuple[str, ...] = ()
    """Those that only advise, and were no longer waited for."""
    stand_ins: dict[str, str] = {}
    """By reviewer, the agent that gave the review in its place."""
    chosen: dict[str, str] = {}
    """By reviewer, the agent that the operator has given its role to, which is no stand-in."""

    def skips(self, gate: Gate) -> bool:
        return _NAMES.get(gate) in (*self.off, *self.silent)

    def label(self, gate: Gate) -> str:
        name = _NAMES.get(gate, "")
        if name in self.stand_ins:
            return f"{self.stand_ins[name].capitalize()} in place of {gate.label}"
        if self.skips(gate):
            return f"{gate.label} ({'switched off' if name in self.off else 'no review'})"
        if name in self.chosen:
            return f"{self.chosen[name].capitalize()} as {gate.label}"
        return gate.label

    def letters(self, gates: Gates) -> str:
        """The gates for a person to read: a dash where nobody reviewed, and lower case where a stand-in did."""
        shown = []
        for gate in Gate:
            if self.skips(gate):
                shown.append("-")
            elif gate not in gates:
                shown.append(".")
            else:
                shown.append(gate.lower() if _NAMES.get(gate) in self.stand_ins else gate.value)
        return "".join(shown)

    def describe(self, gates: Gates) -> str:
        """The gates in sentences: what has passed, what has not, and who gave no review."""
        judged = [gate for gate in Gate if not self.skips(gate)]
        groups = {
            "Passed": [self._in_words(gate) for gate in judged if gate in gates],
            "Not passed yet": [self._in_words(gate) for gate in judged if gate not in gates],
            "Left out": [self.label(gate) for gate in Gate if self.skips(gate)],
        }
        return " ".join(f"{heading}: {', '.join(names)}." for heading, names in groups.items() if names)

    def _in_words(self, gate: Gate) -> str:
        if gate not in _NAMES:
            return "in sync with the base branch" if gate is Gate.IN_SYNC else gate.label
        return f"{gate.label}'s review" if self.label(gate) == gate.label else f"the review by {self.label(gate)}"

    @property
    def stand_in_sentences(self) -> list[str]:
        return [f"{by.capitalize()} reviewed in place of {name.capitalize()}." for name, by in self.stand_ins.items()]

    @property
    def chosen_sentences(self) -> list[str]:
        return [f"{by.capitalize()} has {name.capitalize()}'s role." for name, by in self.chosen.items()]

    @property
    def off_sentences(self) -> list[str]:
        return [f"{name.capitalize()}'s review is switched off." for name in self.off]
