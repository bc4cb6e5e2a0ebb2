import pytest

from foundry_gh.core.files.change import FileChange
from foundry_gh.core.files.risk import (
    Risk,
    assess,
    changes_interface,
    matching,
    paths_to_hold,
    reasons_to_hold,
    too_many_files,
)

LOW = (Risk.LOW, "it has only docs, added tests, styles and images")
CODE = (Risk.MEDIUM, "it changes code")
WEAKENED = (Risk.MEDIUM, "it changes, skips or deletes a test")
TEN_MB = 10 * 1024 * 1024

DANGERS = {
    "agent instructions": """AGENTS.md a/CLAUDE.md GEMINI.md SKILL.md CLAUDE.local.md .claude/a a/.codex/a .gemini/a
        .cursorrules .agents/a .windsurfrules .mcp.json a/.mcp.json .foundry.yml""",
    "CI": """.github/a .circleci/a .buildkite/a .ci/a .husky/a .gitlab-ci.yml Jenkinsfile a/Dockerfile.dev
        CODEOWNERS""",
    "dependencies": """package.json a/package-lock.json pnpm-lock.yaml requirements-dev.txt constraints.in
        requirements/a pyproject.toml setup.py setup.cfg Pipfile Cargo.toml go.mod go.sum Gemfile composer.json
        npm-shrinkwrap.json .npmrc mix.exs Podfile pubspec.yaml pom.xml build.gradle build.gradle.kts .gitmodules
        uv.lock bun.lockb a.csproj a.gemspec""",
    "secrets": ".env a/.env.local a.pem a.key a.p12 a.pfx secret.py secrets.py credential.py credentials.py",
    "auth": """auth.py oauth.py authn.py authz.py authenticate.py authorise.py authorization.py LoginForm.js
        password.py passwords.py permission.py permissions.py JWTParser.java a/SSO.py""",
    "payments": "payment.py payments/a.py billing.py stripe.py paypal.py",
    "migrations": "migration.py db/migrations/1.sql migrate.py alembic/a.py",
}
HARMLESS = """a.md A.MD a.markdown a.rst a.adoc a.css a.scss a.sass a.less a.png a.jpg a.jpeg a.gif a.svg a.webp a.avif
    a.ico doc/a.txt docs/a/b.txt README a/CHANGELOG.txt AUTHORS"""
TESTS = """test_a.py a/test_a.py a_test.py a_test.go a_test.rb a_test.exs a_spec.rb a.test.js a.spec.tsx a.test.mjs
    a.test.cts test/ATest.java Tests/ATests.kt tests/ATest.cs"""
NEAR_MISSES = """author.py a.md.py notes.txt a/docs/a.txt readme.py contest_a.py test_a/b.py src/ATest.java a/.github/a
    a/.foundry.yml .mcp.json.py mypackage.json package.json.py a.env a.key.py myagents.md.py"""
STEERING = """.github/workflows/ci.yml .foundry.yml .claude/a a/.claude/a .codex/a .gemini/a .mcp.json a/.mcp.json
    .MCP.json"""


def added(path, **fields):
    return FileChange(path, "A", **fields)


@pytest.mark.parametrize(("danger", "path"), [(name, path) for name in DANGERS for path in DANGERS[name].split()])
def test_a_dangerous_path_is_high_risk(danger, path):
    assert assess([added(path)], [], []) == (Risk.HIGH, f"it touches {danger}")


@pytest.mark.parametrize("path", [*HARMLESS.split(), *TESTS.split()])
def test_docs_styles_images_and_new_tests_are_low_risk(path):
    assert assess([added(path)], [], []) == LOW


@pytest.mark.parametrize("path", NEAR_MISSES.split())
def test_a_path_that_only_resembles_another_kind_is_code(path):
    assert assess([added(path)], [], []) == CODE


@pytest.mark.parametrize(
    ("changes", "risk"),
    [
        ([], CODE),
        ([added("a.md"), added("a.py")], CODE),
        ([added("a.md"), added("b.md", plain=False)], CODE),
        ([FileChange("a.md", "R", "a.py")], CODE),
        ([FileChange("a.md", "D", removed_lines=3)], LOW),
        ([FileChange("a.md", "R", "AGENTS.md")], (Risk.HIGH, "it touches agent instructions")),
        ([added("auth/go.mod"), added("legal/a.md")], (Risk.HIGH, "it touches dependencies, auth and legal/a.md")),
        ([FileChange("test_a.py", "M", added_text="assert a")], LOW),
        ([FileChange("test_a.py", "M", removed_lines=1)], WEAKENED),
        ([FileChange("test_a.py", "D")], WEAKENED),
        ([FileChange("a.md", "R", "test_a.py")], WEAKENED),
        ([added("test_a.py", added_text=None)], WEAKENED),
    ],
)
def test_a_change_is_as_risky_as_its_worst_file(changes, risk):
    assert assess(changes, [], ["legal/"]) == risk


def test_a_test_that_one_commit_deletes_counts_though_the_diff_lacks_it():
    assert assess([added("a.md")], [FileChange("test_a.py", "D")], []) == WEAKENED


SKIPS = "Skip xfail xit( fdescribe( xtest( it.only( it.todo( @Disabled @Ignore __test__ //go:build return return;"


@pytest.mark.parametrize(
    ("line", "risk"), [*((line, WEAKENED) for line in SKIPS.split()), ("exit(", LOW), ("return a", LOW)]
)
def test_a_line_that_turns_a_test_off_weakens_it(line, risk):
    assert assess([added("test_a.py", added_text=f"a\n{line}\nb")], [], []) == risk


@pytest.mark.parametrize("path", STEERING.split())
def test_a_file_that_steers_what_runs_is_held_even_when_it_is_moved_away(path):
    assert reasons_to_hold([added(path)], []) == [f"it changes {path}"]
    assert reasons_to_hold([FileChange("a.txt", "R", path)], []) == [f"it changes {path}"]


@pytest.mark.parametrize("path", ["AGENTS.md", "a/.github/a", "a/.foundry.yml", "a.mcp.json", ".mcp.json5", ".claudes"])
def test_other_files_are_pushed_unasked(path):
    assert reasons_to_hold([added(path, size=TEN_MB)], ["legal/"]) == []


def test_protected_and_huge_files_are_held_and_named_on_one_line():
    changes = [added("legal/a\nb"), added("c\nd", size=TEN_MB + 1)]
    assert reasons_to_hold(changes, ["legal/"]) == ["it changes legal/a b", "c d is larger than 10 MB"]


def test_patterns_are_read_as_in_gitignore_but_in_any_case():
    assert matching(["LEGAL/a", "legal/ok", "b"], ["Legal/*", "!legal/ok"]) == ["LEGAL/a"]
    assert matching(["a"], []) == []


@pytest.mark.parametrize("path", ["a.tsx", "a.jsx", "a.vue", "a.svelte", "a.css"])
def test_components_and_styles_change_the_interface(path):
    assert changes_interface([added("a.py"), added(path)])
    assert not changes_interface([added(f"{path}.py")])


def test_risks_are_spelled_as_they_are_stored():
    assert list(Risk) == ["low", "medium", "high"]


def test_the_files_that_cause_a_hold_are_known_by_name():
    changes = [added("a.py"), added("big", size=TEN_MB + 1), added("legal/a"), added(".mcp.json")]
    assert paths_to_hold(changes, ["legal/"]) == [".mcp.json", "legal/a", "big"]


@pytest.mark.parametrize(
    ("paths", "said"),
    [
        (["a/b"] * 3000, ""),
        (["a.py", *["node_modules/a/b"] * 3000], "3,001 files (3,000 in node_modules/), over the limit of 3,000"),
        (["a"] * 3001, "3,001 files (3,001 in the top folder), over the limit of 3,000"),
    ],
)
def test_too_many_files_are_counted_with_where_most_are(paths, said):
    assert too_many_files(paths) == said
