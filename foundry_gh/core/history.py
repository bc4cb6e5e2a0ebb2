"""Counters, all derived from a task's runs."""

from collections.abc import Sequence
from itertools import pairwise

from foundry_gh.core.run import Purpose, Run, Stage, UnpushedSource
from foundry_gh.core.settings import AgentModel, Settings


def completed(run: Run) -> bool:
    return run.result is not None and run.result.completed


def failed(run: Run) -> bool:
    """Whether the run failed in a way that spends an attempt."""
    return run.outcome is not None and not run.outcome.blameless and not completed(run) and not run.message


def total_usd(runs: Sequence[Run]) -> float | None:
    """The sum of the costs that are known, or None if none is."""
    known = [run.usage.usd for run in runs if run.usage.usd is not None]
    return sum(known) if known else None


def notional_usd(runs: Sequence[Run]) -> float:
    """The part of `total_usd` that was run up on a subscription."""
    return sum(run.usage.usd or 0 for run in runs if run.usage.notional)


def total_tokens(runs: Sequence[Run]) -> int | None:
    """The sum of the tokens that were reported, or None if there are runs and none has reported any."""
    total = sum(run.usage.input_tokens + run.usage.output_tokens for run in runs)
    return None if runs and not total else total


class History:
    def __init__(self, runs: Sequence[Run], budget_from: int) -> None:
        self.design = next((r for r in reversed(runs) if r.request.stage is Stage.DESIGN and completed(r)), None)
        self.locked_tests = next((r.result.tests for r in reversed(runs) if r.result and r.result.tests), None)
        self.live = [run for run in runs if run.live]
        self.writers = [run for run in runs if run.request.purpose.writes and not run.request.entry]
        self.entries = [run for run in runs if run.request.purpose.writes and run.request.entry]
        self.last_writer = self.writers[-1] if self.writers else None
        self.fixes = [run for run in self.writers if run.request.purpose is Purpose.FIX and completed(run)]
        self.budgeted = [run for run in runs if run.id > budget_from]
        self.budgeted_writers = [run for run in self.writers if run.id > budget_from]
        self.budgeted_fixes = [run for run in self.fixes if run.id > budget_from]

    @property
    def racing(self) -> list[Run]:
        """The entries' runs of a race that has not ended."""
        return [run for run in self.entries if not self.last_writer or run.id > self.last_writer.id]

    @property
    def taken(self) -> Run | None:
        """The run that last took an entry of a race as the task's work."""
        return next((run for run in reversed(self.writers) if run.taken), None)

    @property
    def winner(self) -> AgentModel | None:
        run = self.taken
        return run.request.agent_model if run and run.taken and run.taken.won else None

    @property
    def awaiting_reply(self) -> Run | None:
        """The last writing run, if it ended with a message in place of the work."""
        run = self.last_writer
        return run if run and run.result and run.result.awaits_reply else None

    @property
    def attempt(self) -> int:
        return self.budgeted_writers[-1].request.attempt if self.budgeted_writers else 0

    @property
    def agent_model(self) -> AgentModel | None:
        """Who last worked on the task, which after a cooldown or an escalation is not who it was routed to."""
        return self.budgeted_writers[-1].request.agent_model if self.budgeted_writers else None

    @property
    def unpushed_source(self) -> UnpushedSource | None:
        """What the latest run left out. One that failed may not have looked, so it clears nothing."""
        results = (run.result for run in reversed(self.writers) if run.result)
        return next((each.unpushed_source for each in results if each.completed or each.unpushed_source), None)

    @property
    def escalation_level(self) -> int:
        return self.budgeted_writers[-1].request.escalation_level if self.budgeted_writers else 0

    @property
    def fix_cycles(self) -> int:
        """A fix that is given again after a failed run is still the same cycle."""
        return sum(
            run.request.purpose is Purpose.FIX and (before is None or completed(before))
            for before, run in pairwise([None, *self.writers])
            if run
        )

    @property
    def fixes_this_attempt(self) -> int:
        return sum(run.request.attempt == self.attempt for run in self.budgeted_fixes)

    @property
    def failures_at_this_level(self) -> int:
        count = 0
        for run in reversed(self.budgeted_writers):
            if completed(run) or run.request.escalation_level != self.escalation_level:
                break
            count += failed(run)
        return count

    @property
    def stopped_by_base(self) -> Run | None:
        """The run that found the base failing, unless a later one got as far as an agent's own work."""
        for run in reversed(self.writers):
            if run.result and run.result.base_failure:
                return run
            if run.outcome and not run.outcome.blameless:
                return None
        return None

    def hours(self, awake: float) -> float:
        return sum(run.seconds(awake) for run in self.budgeted) / 3600

    def spent_budget(self, settings: Settings, awake: float) -> str | None:
        """The budget of time or money that this task has used up, if any."""
        if self.hours(awake) >= settings.max_task_hours:
            return f"MAX_TASK_HOURS ({settings.max_task_hours:g})"
        if settings.max_task_usd is not None and (total_usd(self.budgeted) or 0) >= settings.max_task_usd:
            return f"MAX_TASK_USD (${settings.max_task_usd:.2f})"
        return None
