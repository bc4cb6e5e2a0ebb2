"""The repo's setup, checks and hooks on the base, with no agent, in a checkout and a home of their own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from foundry_gh.execute.checks import Checks
from foundry_gh.execute.context import RunContext
from foundry_gh.execute.step import Step
from foundry_gh.sandbox.wrap import check_sandbox
from foundry_gh.workspace.worktree import Worktree


class Rehearsal:
    def __init__(self, context: RunContext, tree: Worktree, base: str) -> None:
        self._context = context
        self._base = base
        self._checks = Checks(context, tree, base)

    def all_steps(self) -> Iterator[Step]:
        """Run what a task would. Nothing follows a failed setup, since it would fail for the same cause."""
        policy = self._context.spec.policy
        for step in self.set_up(policy.setup):
            yield step
            if step.status:
                return
        yield from self.verify(policy.verify)
        if hooks := self._checks.try_hooks(self._context.clone.message(self._base)):
            yield hooks

    def set_up(self, commands: Sequence[str]) -> Iterator[Step]:
        for command in commands:
            yield (step := self._checks.run_step("setup", command))
            if step.status:
                return

    def verify(self, commands: Sequence[str]) -> Iterator[Step]:
        with self._checks.removing_new_files():
            for command in commands:
                yield self._checks.run_step("verify", command)


@contextmanager
def rehearsing(context: RunContext) -> Iterator[Rehearsal]:
    """Check out the base for a context that was made `apart`."""
    check_sandbox(context.settings)
    context.make_folders()
    _, base, default = context.fetch()
    tree = Worktree(context.clone, context.cwd, context.spec.policy)
    try:
        tree.prepare(None, base)
        yield Rehearsal(context, tree, base)
        if context.is_fresh and base == default:
            context.downloads.share()
    finally:
        context.end_processes()
        tree.remove()
