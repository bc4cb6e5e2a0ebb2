"""The repo's own commands: `setup` before the agent, then `verify` and the commit hooks after each of its turns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.core.run import TranscriptEntry
from foundry_gh.core.text import listed
from foundry_gh.execute import acceptance
from foundry_gh.execute.context import OUTPUT_BYTES, RunContext
from foundry_gh.execute.step import Kind, Step
from foundry_gh.workspace.files import delete, is_direct
from foundry_gh.workspace.worktree import Worktree

# A command's program, unless that is one of the repo's own files, which the task may be about to add.
_PROGRAM = re.compile(r"(?:\.venv/bin/|node_modules/\.bin/)?\w[\w.+-]*(?= +[^ (]|$)")


class Checks:
    def __init__(self, context: RunContext, tree: Worktree, start: str) -> None:
        self._context = context
        self._tree = tree
        self._start = start
        self._policy = context.spec.policy
        self._before_setup = self._after_setup = start
        self.checked = ""
        """The worktree as last read, if nothing has run in it since. Reading a large one again is slow."""
        self.failed: Step | None = None
        """The `verify` command or the hook that the last `run` failed at."""
        brief = context.spec.brief
        own = (*brief.acceptance.run, *([brief.tests.command] if brief.tests else []))
        self._commands = tuple(dict.fromkeys((*self._policy.verify, *own)))

    def set_up(self) -> Step | None:
        """Run the repo's `setup` commands, and return what failed, if anything did."""
        if not self._policy.setup:
            return None
        self._before_setup = self._snapshot()
        failure = self._first_failure("setup", self._policy.setup)
        self._after_setup = self._snapshot()
        return failure

    def missing_program(self) -> Step | None:
        """Find a `verify` command whose program is not in the sandbox, without running any of them."""
        commands = {found[0]: command for command in self._policy.verify if (found := _PROGRAM.match(command))}
        if not commands:
            return None
        script = 'for name; do command -v "$name" >/dev/null || { echo "$name"; exit 127; }; done'
        status, name = self._context.command(["/bin/sh", "-c", script, "sh", *commands], {})
        return Step("verify", commands[name], status, f"{name}: not found") if name in commands else None

    def run(self, message: str) -> tuple[str, str]:
        """Run the checks and hooks, and return a failure and a commit message.

        Only one of them is set, and neither if there is nothing to commit. The message is as the hooks left it.
        """
        self.failed = None
        if unresolved := self._tree.unresolved():
            return f"Conflict markers remain in {listed(unresolved, most=50)}.", ""
        acceptance.restore_deleted_tests(self._context, self._tree)
        edited = self._snapshot()
        if self._untouched(edited):
            # The acceptance checks may be newer than the branch, and the PR is about to show them as passed.
            if self._context.spec.brief.acceptance.mechanical:
                return self._verify() or self._unmet(self._start), ""
            return "", ""
        if failure := self._verify():
            return failure, ""
        verified = self._snapshot() if self._commands else ""
        self.checked = "" if self._policy.setup else verified or edited
        hooks = self._tree.run_hooks(message, self._with_git)
        if hooks.status:
            self.failed = Step("hook", hooks.name, hooks.status, hooks.output)
            return self.failed.for_agent, ""
        # A formatter among the hooks may have rewritten what has just passed.
        if verified and self._paths(verified, self._snapshot()) and (failure := self._verify()):
            return failure, ""
        self._remove_setup_files()
        if self._context.spec.brief.acceptance.mechanical and (unmet := self._unmet(self._snapshot())):
            return unmet, ""
        return "", hooks.message

    def try_hooks(self, message: str) -> Step | None:
        """Run the commit hooks, if there are any, on the worktree as it stands."""
        hooks = self._tree.run_hooks(message, self._with_git)
        return Step("hook", hooks.name, hooks.status, hooks.output) if hooks.name else None

    def run_step(self, kind: Kind, command: str) -> Step:
        """Run one command. Tests get no write access to the git dir, where they could remove the hooks."""
        self._context.note(f"Running `{command}`.")
        # Of several lines, the shell would otherwise report only how the last one ended.
        argv = ["/bin/sh", "-ec" if "\n" in command else "-c", command]
        run = self._with_git if kind == "setup" else self._context.command
        step = Step(kind, command, *run(argv, {}, most=limits.COMMAND_OUTPUT_BYTES))
        if step.status:
            self._context.emit(TranscriptEntry("tool", f"{step.headline}:\n{step.output}"))
        return step

    def see_tests_fail(self, command: str) -> str:
        """Run the new tests, and return what is wrong with them. This commit is never pushed, so no hook runs."""
        if self._untouched(self._snapshot()):
            return "No test was written."
        if not command:
            return "Your closing JSON gave no `test_command`."
        self._context.note(f"Running `{command}`, which should fail.")
        with self.removing_new_files():
            status, output = self._context.command(["/bin/sh", "-c", command], {})
        if problem := acceptance.why_tests_do_not_count(status, output, command):
            return problem
        self._remove_setup_files()
        # Once locked, a file outside `touches` could neither stay nor be removed.
        return "".join(acceptance.out_of_bounds(self._context, self._snapshot()))

    def nothing_is_edited(self) -> bool:
        return self._untouched(self._snapshot())

    def _unmet(self, work: str) -> str:
        return "\n".join(acceptance.unmet(self._context, self._tree, work))

    def _untouched(self, edited: str) -> bool:
        only_setup_so_far = self._policy.setup and self._before_setup == self._start
        return edited == self._start or bool(only_setup_so_far and not self._paths(self._after_setup, edited))

    def _remove_setup_files(self) -> None:
        if made_by_setup := self._paths(self._before_setup, self._after_setup, only="A"):
            self._delete(made_by_setup - self._paths(self._after_setup, self._snapshot()))

    def _verify(self) -> str:
        if not self._commands:
            return ""
        with self.removing_new_files():
            step = self._first_failure("verify", self._commands)
        self.failed = step if step and step.name in self._policy.verify else None
        return step.for_agent if step else ""

    @contextmanager
    def removing_new_files(self) -> Iterator[None]:
        """Remove the files that the block adds. Reports and caches are no part of the change, even if not ignored."""
        before = self._snapshot()
        try:
            yield
        finally:
            self._delete(self._paths(before, self._snapshot(), only="A"))

    def _first_failure(self, kind: Kind, commands: Sequence[str]) -> Step | None:
        steps = (self.run_step(kind, command) for command in commands)
        return next((step for step in steps if step.status), None)

    def _with_git(self, argv: Sequence[str], env: Mapping[str, str], most: int = OUTPUT_BYTES) -> tuple[int, str]:
        self.checked = ""
        git_dir, identity = self._tree.scratch_git()
        return self._context.command(argv, {**identity, **env}, writable=[git_dir], most=most)

    def _snapshot(self) -> str:
        return self._tree.snapshot() or self._start

    def _paths(self, before: str, after: str, only: str = "ADMT") -> set[str]:
        git = self._context.clone.git
        return set(git.entries("diff-tree", "-r", "--name-only", f"--diff-filter={only}", before, after))

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            if is_direct(self._tree.path, Path(name).parent):
                delete(self._tree.path / name)
