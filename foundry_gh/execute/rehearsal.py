"""The repo's setup, checks and hooks on the base, with no agent, in a checkout and a home of their own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from foundry_gh.execute.checks import Checks
from foundry_gh.execute.context import RunContext
from foundry_gh.execute.step import Step
from foundry_gh.sandbox.wrap import check_sandbox
from foundry_gh.workspace.worktree import Worktree


class Rehearsal:
    def __init__(self, context: RunContext, tree: Worktree, base: str) -> None:
        self.trusted = context.is_fresh and base == context.hosts.default
        """Whether only the default branch's own code can run here."""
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
        yield from self.hooks()

    def hooks(self) -> Iterator[Step]:
        if hooks := self._checks.try_hooks(self._context.clone.message(self._base)):
            yield hooks

    def set_up(self, commands: Sequence[str]) -> Iterator[Step]:
        for command in commands:
            with self._context.hosts.learning() if self.trusted else nullcontext():
                step = self._checks.run_step("setup", command)
            yield step
            if step.status:
                return

    def verify(self, commands: Sequence[str]) -> Iterator[Step]:
        with self._checks.removing_new_files():
            for command in commands:
                yield self._checks.run_step("verify", command)


@contextmanager
def rehearsing(context: RunContext, commit: str = "") -> Iterator[Rehearsal]:
    """Check out the base, or another commit, for a context that was made `apart`."""
    check_sandbox(context.settings)
    context.make_folders()
    _, base, _ = context.fetch()
    tree = Worktree(context.clone, context.cwd, context.spec.policy)
    try:
        tree.prepare(None, commit or base)
        yield (rehearsal := Rehearsal(context, tree, commit or base))
        if rehearsal.trusted:
            context.downloads.share()
    finally:
        context.end_processes()
        tree.remove()


@contextmanager
def rehearsing_beside(context: RunContext, commit: str = "") -> Iterator[Rehearsal]:
    """Rehearse in the middle of a run, and within its time."""
    apart = RunContext(context.spec, context.settings, context.clone, context.inbox, context.emit, apart=True)
    apart.deadline = context.deadline
    with rehearsing(apart, commit) as rehearsal:
        yield rehearsal
