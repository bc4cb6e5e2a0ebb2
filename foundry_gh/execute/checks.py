"""The repo's own commands: `setup` before the agent, then `verify` and the commit hooks after each of its turns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from foundry_gh.core.text import listed
from foundry_gh.execute import acceptance
from foundry_gh.execute.context import Context
from foundry_gh.workspace.files import delete, is_direct
from foundry_gh.workspace.worktree import Worktree


class Checks:
    def __init__(self, context: Context, tree: Worktree, start: str) -> None:
        self._context, self._tree, self._start = context, tree, start
        self._policy = context.spec.policy
        self._before_setup = self._after_setup = start
        self.checked = ""
        """The worktree as last read, if nothing has run in it since. Reading a large one again is slow."""
        brief = context.spec.brief
        own = (*brief.acceptance.run, *([brief.tests.command] if brief.tests else []))
        self._commands = tuple(dict.fromkeys((*self._policy.verify, *own)))

    def set_up(self) -> str:
        """What failed, if anything did."""
        if not self._policy.setup:
            return ""
        self._before_setup = self._state()
        failure = self._first_failure(self._policy.setup, may_use_git=True)
        self._after_setup = self._state()
        return failure

    def run(self, message: str) -> tuple[str, str]:
        """What failed, or else the commit message as the hooks left it. Neither, if there is nothing to commit."""
        if unresolved := self._tree.unresolved():
            return f"Conflict markers remain in {listed(unresolved, most=50)}.", ""
        acceptance.restore_deleted_tests(self._context, self._tree)
        edited = self._state()
        if self._untouched(edited):
            # The acceptance checks may be newer than the branch, and the PR is about to show them as passed.
            own = self._context.spec.brief.acceptance.mechanical
            return (self._verify() or self._unmet(self._start)) if own else "", ""
        if failure := self._verify():
            return failure, ""
        verified = self._state() if self._commands else ""
        self.checked = "" if self._policy.setup else verified or edited
        hooks = self._tree.run_hooks(message, self._with_git)
        if not hooks.passed:
            return hooks.output, ""
        # A formatter among the hooks may have rewritten what has just passed.
        if verified and self._paths(verified, self._state()) and (failure := self._verify()):
            return failure, ""
        self._clear_up_after_setup()
        if self._context.spec.brief.acceptance.mechanical and (unmet := self._unmet(self._state())):
            return unmet, ""
        return "", hooks.message

    def see_tests_fail(self, command: str) -> str:
        """What is wrong with the tests that were just written. This commit is never pushed, so no hook runs."""
        if self._untouched(self._state()):
            return "No test was written."
        if not command:
            return "Your closing JSON gave no `test_command`."
        self._context.note(f"Running `{command}`, which should fail.")
        with self._leaving_nothing():
            status, output = self._context.command(["/bin/sh", "-c", command], {})
        if problem := acceptance.why_tests_do_not_count(status, output, command):
            return problem
        self._clear_up_after_setup()
        # Once locked, a file outside `touches` could neither stay nor be removed.
        return "".join(acceptance.out_of_bounds(self._context, self._state()))

    def _unmet(self, work: str) -> str:
        return "\n".join(acceptance.unmet(self._context, self._tree, work))

    def _untouched(self, edited: str) -> bool:
        only_setup_so_far = self._policy.setup and self._before_setup == self._start
        return edited == self._start or bool(only_setup_so_far and not self._paths(self._after_setup, edited))

    def _clear_up_after_setup(self) -> None:
        if made_by_setup := self._paths(self._before_setup, self._after_setup, only="A"):
            self._delete(made_by_setup - self._paths(self._after_setup, self._state()))

    def _verify(self) -> str:
        if not self._commands:
            return ""
        with self._leaving_nothing():
            return self._first_failure(self._commands, may_use_git=False)

    @contextmanager
    def _leaving_nothing(self) -> Iterator[None]:
        """Reports and caches that git does not ignore are no part of the change."""
        before = self._state()
        try:
            yield
        finally:
            self._delete(self._paths(before, self._state(), only="A"))

    def _first_failure(self, commands: Sequence[str], *, may_use_git: bool) -> str:
        """The agent's tests cannot write to the git dir, where they could take the hooks away."""
        for command in commands:
            self._context.note(f"Running `{command}`.")
            # Of several lines, the shell would otherwise report only how the last one ended.
            argv = ["/bin/sh", "-ec" if "\n" in command else "-c", command]
            status, output = self._with_git(argv, {}) if may_use_git else self._context.command(argv, {})
            if status:
                return f"`{command}` failed with exit code {status}:\n{output}"
        return ""

    def _with_git(self, argv: Sequence[str], env: Mapping[str, str]) -> tuple[int, str]:
        self.checked = ""
        git_dir, identity = self._tree.scratch_git()
        return self._context.command(argv, {**identity, **env}, writable=[git_dir])

    def _state(self) -> str:
        return self._tree.snapshot() or self._start

    def _paths(self, before: str, after: str, only: str = "ADMT") -> set[str]:
        git = self._context.clone.git
        return set(git.entries("diff-tree", "-r", "--name-only", f"--diff-filter={only}", before, after))

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            if is_direct(self._tree.path, Path(name).parent):
                delete(self._tree.path / name)
