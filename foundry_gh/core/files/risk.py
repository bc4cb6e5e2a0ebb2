"""How much harm a change could do, judged from its files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from foundry_gh.core import limits
from foundry_gh.core.files.change import FileChange
from foundry_gh.core.text import listed, one_line


class Risk(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


def _paths(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


# These run, or steer what runs, the moment that they are pushed or checked out.
_STEERING = _paths(r"^\.github/ | ^\.foundry\.yml$ | (^|/)(\.claude/|\.codex/|\.gemini/|\.mcp\.json$)")
_HIGH = {
    "agent instructions": _paths(
        r"(^|/)((agents|claude|gemini|skill)(\.\w+)?\.md$ | \.(claude|codex|gemini|cursor|agents|windsurf))"
        r"| (^|/)\.mcp\.json$ | ^\.foundry\.yml$"
    ),
    "CI": _paths(r"^\.(github|circleci|buildkite|ci|husky)/ | (^|/)(\.gitlab-ci|jenkinsfile|dockerfile|codeowners)"),
    "dependencies": _paths(
        r"""(^|/)( package(-lock)?\.json | pnpm-lock\.yaml | (requirements|constraints)[^/]*\.(txt|in) | requirements/.*
        | pyproject\.toml | setup\.(py|cfg) | pipfile | cargo\.toml | go\.(mod|sum) | gemfile | composer\.json
        | npm-shrinkwrap\.json | \.npmrc | mix\.exs | podfile | pubspec\.yaml
        | pom\.xml | build\.gradle(\.kts)? | \.gitmodules | [^/]*\.(lockb?|csproj|gemspec) )$"""
    ),
    "secrets": _paths(r"(^|/)\.env | \.(pem|key|p12|pfx)$"),
}
_HIGH_WORDS = {
    "auth": re.compile(r"o?auth[nz]?|authenticat\w*|authori[sz]\w*|login|passwords?|permissions?|jwt|sso"),
    "payments": re.compile(r"payments?|billing|stripe|paypal"),
    "migrations": re.compile(r"migrations?|migrate|alembic"),
    "secrets": re.compile(r"secrets?|credentials?"),
}
_HARMLESS = _paths(
    r"\.(md|markdown|rst|adoc|css|scss|sass|less|png|jpe?g|gif|svg|webp|avif|ico)$"
    r"| ^docs?/.*\.txt$ | (^|/)(readme|changelog|authors)(\.txt)?$"
)
_TEST = re.compile(
    r"(^|/)test_[^/]*\.py$|_test\.(py|go|rb|exs)$|_spec\.rb$|\.(test|spec)\.[cm]?[jt]sx?$"
    r"|[Tt]ests?/.*Tests?\.(java|kt|cs)$"
)
_SKIP = re.compile(
    r"skip|xfail|\b[xf](it|describe|test)\b|\.only\b|\.todo\b|@(disabled|ignore)|__test__|go:build|\breturn;?\s*$",
    re.IGNORECASE | re.MULTILINE,
)
_INTERFACE = _paths(r"\.(tsx|jsx|vue|svelte|css)$")


def assess(changes: Sequence[FileChange], steps: Sequence[FileChange], protected: Sequence[str]) -> tuple[Risk, str]:
    """`steps` are the changes of each commit: a test that one adds and the next deletes is in no diff."""
    paths = _touched(changes)
    if dangers := [*(danger for path in paths for danger in _dangers(path)), *matching(paths, protected)]:
        return Risk.HIGH, f"it touches {listed(dangers)}"
    if any(_weakens_a_test(change) for change in (*changes, *steps)):
        return Risk.MEDIUM, "it changes, skips or deletes a test"
    harmless = all(_HARMLESS.search(path) or _TEST.search(path) for path in paths)
    if changes and harmless and all(change.plain for change in changes):
        return Risk.LOW, "it has only docs, added tests, styles and images"
    return Risk.MEDIUM, "it changes code"


def changes_interface(changes: Sequence[FileChange]) -> bool:
    return has_interface(change.path for change in changes)


def has_interface(paths: Iterable[str]) -> bool:
    return any(map(_INTERFACE.search, paths))


def reasons_to_hold(changes: Sequence[FileChange], protected: Sequence[str]) -> list[str]:
    """What a person must see before it is pushed."""
    guarded = _guarded(changes, protected)
    huge = [one_line(path) for path in _huge(changes)]
    return [
        *([f"it changes {listed(map(one_line, guarded))}"] if guarded else []),
        *([f"{listed(huge)} is larger than {limits.FILE_BYTES // 2**20} MB"] if huge else []),
    ]


def paths_to_hold(changes: Sequence[FileChange], protected: Sequence[str]) -> list[str]:
    return [*_guarded(changes, protected), *_huge(changes)]


def too_many_files(paths: Sequence[str]) -> str:
    """Say how many files there are and where, if that is more than one commit may change."""
    if len(paths) <= limits.CHANGED_FILES:
        return ""
    folders = Counter(path.partition("/")[0] + "/" if "/" in path else "the top folder" for path in paths)
    [(folder, count)] = folders.most_common(1)
    return f"{len(paths):,} files ({count:,} in {one_line(folder)}), over the limit of {limits.CHANGED_FILES:,}"


def _guarded(changes: Sequence[FileChange], protected: Sequence[str]) -> list[str]:
    paths = _touched(changes)
    return [*filter(_STEERING.search, paths), *matching(paths, protected)]


def _huge(changes: Sequence[FileChange]) -> list[str]:
    return [change.path for change in changes if change.size > limits.FILE_BYTES]


def _touched(changes: Sequence[FileChange]) -> list[str]:
    return [path for change in changes for path in (change.path, change.old_path) if path]


def _dangers(path: str) -> Iterator[str]:
    yield from (danger for danger, pattern in _HIGH.items() if pattern.search(path))
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", path)]
    yield from (danger for danger, pattern in _HIGH_WORDS.items() if any(map(pattern.fullmatch, words)))


def matching(paths: Sequence[str], patterns: Sequence[str]) -> list[str]:
    if not patterns:
        return []
    from pathspec import GitIgnoreSpec

    # Case is ignored because the file systems of macOS and Windows ignore it.
    spec = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)
    return [path for path in paths if spec.match_file(path.lower())]


def _weakens_a_test(change: FileChange) -> bool:
    if not any(_TEST.search(path) for path in (change.path, change.old_path)):
        return False
    added = change.added_text
    return change.status not in "AM" or change.removed_lines > 0 or added is None or bool(_SKIP.search(added))
