"""Telling a failure that the base has too from one that the task caused. Only the second is worth an agent's turns."""

from functools import cached_property
from typing import NoReturn

from foundry_gh.core.run import BaseFailure, Outcome
from foundry_gh.execute.context import RunAborted, RunContext
from foundry_gh.execute.rehearsal import rehearsing_beside
from foundry_gh.execute.step import CANNOT_RUN, Step


class BaseCheck:
    """The base is tried only after a failure, so a task whose checks pass never waits for it."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._previous: Step | None = None
        self._sent_on = context.spec.despite_base

    def before_setup(self) -> None:
        """Pay for no turn while the failure that stopped an earlier run is still there."""
        if self._context.spec.recheck_base and self._failures:
            self.stop(self._failures[0], recheck=True)

    def after_setup(self, step: Step | None, *, on_base: bool) -> None:
        """`step` is a setup command that failed, or a check whose program is missing."""
        if step is None:
            return
        if on_base:
            self.stop(step, recheck=False)
        if not self._sent_on and (same := self._on_base(step)):
            self.stop(same, recheck=False)

    def after_failed_check(self, step: Step | None, *, last_try: bool) -> None:
        """A task may be there to make failing tests pass, so the agent goes on for as long as the output changes."""
        previous, self._previous = self._previous, step
        if step is None:
            return
        stuck = not self._sent_on and (step.status in CANNOT_RUN or step.ended_like(previous))
        if (stuck or last_try) and (same := self._on_base(step)) and (last_try or same.ended_like(step)):
            self.stop(same, recheck=True)

    def stop(self, step: Step, *, recheck: bool) -> NoReturn:
        spec = self._context.spec
        reason = f"{spec.base} fails without this task's change. {step.with_cause} {step.fix}"
        raise RunAborted(Outcome.BLOCKED, reason, base_failure=BaseFailure(spec.base_version, recheck))

    def _on_base(self, step: Step) -> Step | None:
        return next((each for each in self._failures if (each.kind, each.name) == (step.kind, step.name)), None)

    @cached_property
    def _failures(self) -> list[Step]:
        context = self._context
        context.note(f"Trying the repo's checks on {context.spec.base} itself.")
        with rehearsing_beside(context) as rehearsal:
            return [step for step in rehearsal.all_steps() if step.status and not step.judges_the_message]
