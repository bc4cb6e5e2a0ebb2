"""The repo's own commands: `setup` before the agent, then `verify` and the commit hooks after each of its turns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.core.digest import digest
from foundry_gh.core.run_spec import TranscriptEntry
from foundry_gh.core.text import clip, listed
from foundry_gh.execute import acceptance
from foundry_gh.execute.context import OUTPUT_BYTES, RunContext
from foundry_gh.execute.installed import Installed
from foundry_gh.execute.step import Kind, Step
from foundry_gh.workspace.files import delete, is_direct, put
from foundry_gh.workspace.worktree import Worktree

_LINES_OF_A_PASS = 10
# A command's program, unless that is one of the repo's own files, which the task may be about to add.
_PROGRAM = re.compile(r"(?:\.venv/bin/|node_modules/\.bin/)?\w[\w.+-]*(?= +[^ (]|$)")


class Checks:
    def __init__(self, context: RunContext, tree: Worktree, start: str) -> None:
        self._context = context
        self._tree = tree
        self._start = start
        self._policy = context.spec.policy
        self._before_setup = self._after_setup = start
        self._passed_file = tree.private_file("verified")
        self._rewritten = False
        self.checked = ""
        """The worktree as last read, if nothing has run in it since. Reading a large one again is slow."""
        self.failed: Step | None = None
        """The `verify` command or the hook that the last `run` failed at."""
        brief = context.spec.brief
        own = (*brief.acceptance.run, *([brief.tests.command] if brief.tests else []))
        self._commands = tuple(dict.fromkeys((*self._policy.verify, *own)))

    def set_up(self, *, trusted: bool = False) -> Step | None:
        """Run the repo's `setup` commands unless their work is at hand, and return what failed, if anything did.

        It is `trusted` if it meets nothing that an agent wrote. Only then does what it makes serve other tasks.
        """
        context = self._context
        if not self._policy.setup:
            return None
        reviewing = not context.spec.request.purpose.writes
        self._before_setup = self._after_setup = self._start if reviewing else self._snapshot()
        installed = Installed(context, self._tree, self._before_setup)
        if installed.is_in_place():
            context.note("Skipped `setup`: nothing that it depends on has changed.")
            return None
        delete(self._passed_file)
        # With no sandbox, part of what it made may be in the user's own home, and tied to another checkout.
        portable = context.settings.sandbox and (trusted or reviewing)
        if portable and installed.copy_in():
            context.note("Skipped `setup`: copied what it made from the same files before.")
            return None
        installed.begin()
        failure = self._first_failure("setup", self._policy.setup)
        self._after_setup = self._snapshot()
        if trusted and not failure:
            context.downloads.share()
        if not failure and not self._paths(self._before_setup, self._after_setup):
            installed.remember()
            if portable and context.is_fresh:
                installed.share(trusted=trusted)
        return failure

    def set_up_for_review(self) -> None:
        """Install what a reviewer needs to run the code. It can still read the code if that fails."""
        if not (self._policy.setup and self._context.settings.sandbox):  # With no sandbox, a reviewer runs nothing.
            return
        self._context.downloads.copy_in()
        self.set_up()
        if self._after_setup != self._start and self._paths(self._start, self._after_setup, only="DMT"):
            self._tree.prepare(None, self._start)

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
                return self._verify(edited) or self._unmet(self._start), ""
            return "", ""
        if failure := self._verify(edited):
            return failure, ""
        verified = self._snapshot() if self._commands else ""
        self.checked = verified or edited
        hooks = self._tree.run_hooks(message, self._with_git)
        if hooks.status:
            self.failed = Step("hook", hooks.name, hooks.status, hooks.output)
            return self.failed.for_agent, ""
        # A formatter among the hooks may have rewritten what has just passed.
        if verified and self._paths(verified, hooked := self._snapshot()):
            self._context.note("The commit hooks changed files, so the checks run again.")
            if failure := self._verify(hooked):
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
        else:
            ending = [line for line in step.output.splitlines() if line.strip()][-_LINES_OF_A_PASS:]
            self._context.emit(
                TranscriptEntry("output", "\n".join([*(clip(line, 200) for line in ending), "It passed."]))
            )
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
        only_setup_so_far = self._before_setup == self._start != self._after_setup
        return edited == self._start or (only_setup_so_far and not self._paths(self._after_setup, edited))

    def _remove_setup_files(self) -> None:
        if made_by_setup := self._paths(self._before_setup, self._after_setup, only="A"):
            self.checked = ""
            self._delete(made_by_setup - self._paths(self._after_setup, self._snapshot()))

    def _verify(self, work: str) -> str:
        """Run the commands on `work`, the worktree as it stands. Only a pass is remembered."""
        if not self._commands:
            return ""
        passed = digest(self._context.clone.tree_of(work), self._commands)
        if self._passed_file.exists() and self._passed_file.read_text() == passed:
            self._context.note("Skipped the checks: they have passed on these very files.")
            return ""
        with self.removing_new_files(work):
            step = self._first_failure("verify", self._commands)
        if not step and not self._rewritten:
            put(self._passed_file, passed)
        self.failed = step if step and step.name in self._policy.verify else None
        return step.for_agent if step else ""

    @contextmanager
    def removing_new_files(self, before: str = "") -> Iterator[None]:
        """Remove the files that the block adds. Reports and caches are no part of the change, even if not ignored."""
        before = before or self._snapshot()
        try:
            yield
        finally:
            after = self._snapshot()
            self._rewritten = bool(self._paths(before, after, only="DMT"))
            self._delete(self._paths(before, after, only="A"))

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
        if before == after:
            return set()
        git = self._context.clone.git
        return set(git.entries("diff-tree", "-r", "--name-only", f"--diff-filter={only}", before, after))

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            if is_direct(self._tree.path, Path(name).parent):
                delete(self._tree.path / name)
