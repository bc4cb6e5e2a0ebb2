"""Hypothesis chooses the settings and the steps, and cuts a history that fails down to the shortest."""

import sys
from collections import Counter
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.simulation import lasting, quirks, steps, words  # noqa: F401 (each adds its steps)
from tests.simulation.git import CODE, CONTESTED, DOCS
from tests.simulation.history import History
from tests.simulation.wiring import wired

STEPS_IN_A_HISTORY = 12
BATCH = 250
"""Hypothesis remembers every history of a run, and slows as they pile up."""
NUMBERS = range(12)
MISHAPS = [(name, n) for name in steps.KINDS["mishaps"] for n in NUMBERS]
FIRST_ISSUES = ["open_issue"] * 4 + ["open_issue_to_race"]
SETUPS = [
    {"reviews_in_ci": in_ci, "up_to_date": strict, "usual_path": path, "auto_merge_low_risk": path != CONTESTED}
    for in_ci in (True, True, True, False)
    for strict in (False, True)
    for path in (CODE, DOCS, CONTESTED)
]


def _rule_for(kind, names):
    def take(self, step, n, mishap, then):
        if mishap:
            steps.STEPS[mishap[0]](self.history, mishap[1])
        steps.STEPS[step](self.history, n)
        self.history.judge()
        if then:
            getattr(self.history, then)()

    take.__name__ = kind
    choices = {"step": names, "n": NUMBERS, "mishap": [None] * len(MISHAPS) + MISHAPS, "then": ["", "look", "go_on"]}
    return rule(**{name: st.sampled_from(each) for name, each in choices.items()})(take)


def simulate(histories, first_seed, *, shrink=True):
    """Gives the number of histories played, and of those that reached each thing worth reaching."""
    counts = Counter()

    class Start(RuleBasedStateMachine):
        history = None

        @initialize(setup=st.sampled_from(SETUPS), first=st.sampled_from(FIRST_ISSUES))
        def begin(self, setup, first):
            self.history = History(wiring, **setup)
            steps.STEPS[first](self.history, 0)
            self.history.look()

        def teardown(self):
            try:
                if self.history and not sys.exception():
                    reached = set(self.history.truth.reached)
                    self.history.settle()
                    counts.update(["histories", *(f"{what} amid faults" for what in reached & {"ready", "merged"})])
                    counts.update(self.history.truth.reached)
                    counts.update({f"{task.state} at the end" for task in self.history.registry.tasks()})
            finally:
                if self.history:
                    self.history.close()

    rules = {kind: _rule_for(kind, names) for kind, names in steps.KINDS.items()}
    # Left to itself, Hypothesis spends most of its examples on near copies of the one before.
    with wired() as wiring, patch.object(ConjectureRunner, "generate_mutations_from", lambda *_: None):
        while left := max(histories - counts["histories"], 0):
            options = settings(
                max_examples=min(left, BATCH),
                stateful_step_count=STEPS_IN_A_HISTORY,
                deadline=None,
                database=None,
                report_multiple_bugs=False,
                suppress_health_check=list(HealthCheck),
                phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
            )
            machine = seed(first_seed + counts["histories"])(type("Simulation", (Start,), rules))
            run_state_machine_as_test(machine, settings=options)
    return counts
