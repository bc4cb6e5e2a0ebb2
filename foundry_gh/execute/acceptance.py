"""A task's own checks: its acceptance criteria, and the tests that were written before the code."""

import re
from collections.abc import Iterator
from pathlib import Path

from foundry_gh.config import code_patterns
from foundry_gh.core import limits
from foundry_gh.core.files.risk import matching
from foundry_gh.core.files.shown_diff import as_text, show
from foundry_gh.core.plan import CodePattern
from foundry_gh.core.run import LockedTests
from foundry_gh.core.text import listed, redact
from foundry_gh.execute.context import RunContext
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.diffs import files_to_show
from foundry_gh.workspace.files import is_direct, put, read_plain
from foundry_gh.workspace.worktree import Worktree

_NOT_RUN = (126, 127)


def unmet(context: RunContext, tree: Worktree, work: str) -> Iterator[str]:
    """Yield the unmet criteria, other than commands, which run with `verify`. No link is followed."""
    wanted = context.spec.brief.acceptance
    for path in wanted.exists:
        if not (is_direct(tree.path, path) and (tree.path / path).exists()):
            yield f"{path} must exist, and does not."
    for path, pattern in wanted.matches.items():
        content = read_plain(tree.path, path, limits.FILE_BYTES)
        if content is None or not re.search(pattern, content.decode(errors="replace"), re.MULTILINE):
            yield f"{path} must match the regular expression {pattern}, and does not."
    for code in wanted.requires:
        if not any(_places(code, tree, context.clone.files(work))):
            yield f"No {code.in_words}, and one must."
    for code in wanted.forbids:
        if places := list(_places(code, tree, context.clone.files(work))):
            yield f"The pattern `{code.pattern}` is forbidden. Remove it from {listed(places, 20)}."
    yield from out_of_bounds(context, work)


def _places(code: CodePattern, tree: Worktree, files: list[str]) -> Iterator[str]:
    paths = [path for path in files if code_patterns.is_in_language(path, code.language)]
    rule = code_patterns.as_rule(code)
    for path in matching(paths, code.paths) if code.paths else paths:
        source = (read_plain(tree.path, path, limits.FILE_BYTES) or b"").decode("utf-8-sig", errors="replace")
        yield from (f"{path}:{line}" for line in code_patterns.lines_matching(code, rule, path, source))


def out_of_bounds(context: RunContext, work: str) -> Iterator[str]:
    allowed = context.spec.brief.acceptance.touches
    if not allowed:
        return
    paths = {path for change in context.clone.own_changes(work) for path in (change.path, change.old_path) if path}
    if outside := sorted(paths - set(matching(sorted(paths), allowed))):
        yield f"Only {listed(allowed, 20)} may change. Undo what you did to {listed(outside, 20)}."


def why_tests_do_not_count(status: int, output: str, command: str) -> str:
    if status in _NOT_RUN:
        return f"`{command}` could not be run, so no test was seen to fail:\n{output}"
    return "" if status else f"`{command}` passes before the change is made. Write tests that fail without it."


def lock(clone: Clone, commit: str, command: str) -> LockedTests:
    written = (change.path for change in clone.own_changes(commit) if change.status != "D")
    return LockedTests(commit, tuple(written), command)


def restore_deleted_tests(context: RunContext, tree: Worktree) -> None:
    if tests := context.spec.brief.tests:
        for path in tests.paths:
            if is_direct(tree.path, Path(path).parent) and not (tree.path / path).is_file():
                put(tree.path / path, context.clone.git("cat-file", "blob", f"{tests.commit}:{path}"))
                context.note(f"Restored the locked test {path}.")


def edits_to_tests(clone: Clone, tests: LockedTests | None, commit: str) -> str:
    if not tests or not commit:
        return ""
    files = files_to_show(clone.git, tests.commit, commit, paths=tests.paths)
    return as_text(show(files, redact))
