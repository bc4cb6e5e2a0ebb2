import pytest

from foundry_gh.core.ci.triggers import Due, Head, expected, matches
from foundry_gh.github.workflow_files import parse_workflows


@pytest.mark.parametrize(
    ("patterns", "taken", "left"),
    [
        ("*.py", "a.py .py", "src/a.py a.pyc aXpy"),
        ("**.py", "a.py src/x/a.py", "a.js"),
        ("src/**", "src/a src/x/a", "lib/src/a src"),
        ("**/docs/**", "docs/a x/y/docs/a/b", "mydocs/a"),
        ("src/**/*.py", "src/a.py src/x/y/a.py", "a.py"),
        ("*.tsx?", "a.ts a.tsx", "a.tsxx a.tsy"),
        ("v[12].[0-9]+", "v1.0 v2.10", "v3.0 v1. v1.x"),
        (r"c\+\+/*", "c++/a", "cc/a"),
        ("a(b)|$ [z-a]", "a(b)|$ [z-a]", "ab z"),
        ("*.md !NOTES.md", "a.md", "NOTES.md a.py"),
        ("*.md !NOTES.md NOTES*", "a.md NOTES.md NOTES", "a.py"),
    ],
)
def test_patterns_follow_githubs_rules(patterns, taken, left):
    assert [name for name in f"{taken} {left}".split() if matches(patterns.split(), name)] == taken.split()


@pytest.mark.parametrize(
    ("on", "head", "due"),
    [
        ("pull_request", {}, "must"),
        ("[schedule, workflow_dispatch]", {}, ""),
        ("{pull_request: {branches: main}}", {}, "must"),
        ("{pull_request: {branches: ['foundry/**']}}", {}, "filtered"),
        ("{pull_request: {branches-ignore: [main]}}", {}, "filtered"),
        ("{pull_request: {paths: ['src/**']}}", {}, "must"),
        ("{pull_request: {paths: ['web/**']}}", {}, "filtered"),
        ("{pull_request: {paths: ['web/**']}}", {"renamed_from": ["web/a"]}, "may"),
        ("{pull_request: {paths-ignore: ['*.md']}}", {}, "must"),
        ("{pull_request: {paths-ignore: ['*.md', 'src/**']}}", {}, "filtered"),
        ("{pull_request: {types: [labeled]}}", {}, "filtered"),
        ("{pull_request: {types: [opened, synchronize]}}", {}, "must"),
        ("{pull_request: {types: opened}}", {}, "may"),
        ("{pull_request: {types: opened}}", {"pushed_to_open_pr": True}, "filtered"),
        ("{pull_request: {types: synchronize}}", {}, "may"),
        ("{pull_request: {types: synchronize}}", {"pushed_to_open_pr": True}, "must"),
        ("push", {}, "must"),
        ("{push: {branches: [main]}}", {}, "filtered"),
        ("{push: {branches: ['*']}}", {}, "filtered"),
        ("{push: {branches-ignore: [main]}}", {}, "must"),
        ("{push: {tags: ['v*']}}", {}, "filtered"),
        ("{push: {tags-ignore: ['v*'], branches: ['**']}}", {}, "must"),
        ("{push: {paths: ['*.md']}}", {}, "must"),
        ("{push: {paths: ['src/**']}}", {}, "earlier"),
        ("{push: {paths: ['web/**']}}", {"last_paths": ["web/reverted"]}, "may"),
        ("{push: {paths: ['web/**']}}", {}, "filtered"),
        ("{push: {branches: [main]}, pull_request: }", {}, "filtered must"),
        ("[push, pull_request]", {"message": "Tidy [skip ci]"}, "skipped skipped"),
        ("pull_request", {"message": "Tidy\n\n\nskip-checks: true\n"}, "skipped"),
        ("pull_request", {"message": "skip-checks: true\nis a trailer"}, "must"),
        ("{push: {branches: [main]}}", {"message": "[no ci]"}, "filtered"),
        ("pull_request_target", {"message": "[skip ci]"}, "must"),
    ],
)
def test_what_is_due_of_a_workflow_follows_from_its_triggers(on, head, due):
    usual = {"branch": "foundry/a", "base": "main", "message": "Add tax", "pushed_to_open_pr": False}
    head = Head(**usual | {"last_paths": ["NOTES.md"]} | head, paths=["src/a.py", "NOTES.md"])
    workflows = parse_workflows({"ci.yml": f"on: {on}"})
    found = expected(head, dict.fromkeys(("push", "pull_request", "pull_request_target"), workflows))
    assert [each.due for each in found] == [Due(word) for word in due.split()]
