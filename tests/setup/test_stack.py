"""The commands that the wizard tries, by the files of a repo."""

import json

import pytest

from foundry_gh.cli.setup.stack import detect, make_targets

VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
PIP, PYTEST = ".venv/bin/pip install", ".venv/bin/python -m pytest"


def package(test="vitest", **more):
    return json.dumps({"scripts": {"test": test}, **more})


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": package(), "package-lock.json": "{}"}, ["npm ci", "npm run test"]),
        ({"package.json": package(packageManager="pnpm@10.0.0")}, ["pnpm install", "pnpm run test"]),
        ({"package.json": package(), "yarn.lock": "__metadata:"}, ["yarn install --immutable", "yarn run test"]),
        ({"package.json": package("jest --watch"), "yarn.lock": ""}, ["yarn install --frozen-lockfile"]),
        ({"package.json": package("echo no test specified")}, ["npm install --no-package-lock"]),
        ({"package.json": "not JSON", "pyproject.toml": "[not TOML"}, []),
        (
            {"package.json": package(""), "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [a]"}
            | {"a/package.json": package()},
            ["pnpm install --frozen-lockfile", "pnpm --recursive --if-present run test"],
        ),
        (
            {"pyproject.toml": "[project]\n# as flake8 did\n[tool.ruff.lint.flake8-quotes]\n[tool.pytest]"},
            [VENV, f"{PIP} -e . pytest ruff", ".venv/bin/ruff check .", PYTEST],
        ),
        ({"requirements.txt": "# flake8\nPytest-Cov>=1"}, [VENV, f"{PIP} -r requirements.txt pytest", PYTEST]),
        ({"setup.py": "", "test_tax.py": ""}, [VENV, f"{PIP} -e . pytest", PYTEST]),
        ({"setup.py": "", "tests/unit/tax_test.py": ""}, [VENV, f"{PIP} -e . pytest", PYTEST]),
        ({"setup.py": "", "tests/__init__.py": ""}, [VENV, f"{PIP} -e .", ".venv/bin/python -m unittest"]),
        (
            {"setup.py": "", "tests/__init__.py": "", "tox.ini": "[testenv]\ndeps =\n  pytest>=8"},
            [VENV, f"{PIP} -e . pytest", PYTEST],
        ),
        (
            {"setup.py": "", "setup.cfg": "[flake8]"},
            [VENV, f"{PIP} -e . flake8", ".venv/bin/flake8 --extend-exclude .venv"],
        ),
        (
            {"pyproject.toml": "[dependency-groups]\ntest = ['pytest']", "uv.lock": ""},
            ["uv sync --frozen --all-extras --group test", "uv run --no-sync python -m pytest"],
        ),
        (
            {"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest = '*'"},
            ["poetry install --no-interaction --all-extras", "poetry run python -m pytest"],
        ),
        ({"pom.xml": "", "mvnw": "", "core/pom.xml": "", "build.gradle": ""}, ["./mvnw --batch-mode test"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew --no-daemon test"]),
        ({"Cargo.toml": "[workspace]"}, ["cargo fetch", "cargo clippy --workspace", "cargo test --workspace"]),
        ({"Gemfile": "# gem 'rspec'", "Rakefile": ""}, ["bundle install", "bundle exec rake test"]),
        (
            {"my api/go.mod": "", "examples/a/go.mod": "", "docs/requirements.txt": "sphinx"},
            [f"cd 'my api' && go {words}" for words in ("mod download", "vet ./...", "test ./...")],
        ),
    ],
)
def test_the_commands_are_those_of_the_repos_stacks(files, commands):
    stacks = detect(files, files.get)
    assert [command for stack in stacks for command in (*stack.setup, *stack.lint, *stack.test)] == commands


@pytest.mark.parametrize(
    ("files", "activation"),
    [
        ({"setup.py": ""}, ". .venv/bin/activate && "),
        ({"pyproject.toml": "", "uv.lock": ""}, "uv run --no-sync "),
        ({"api/setup.py": ""}, ""),
        ({"go.mod": ""}, ""),
    ],
)
def test_the_root_makefile_runs_in_the_root_projects_environment(files, activation):
    assert [stack.activation for stack in detect(files, files.get)] == [activation]


def test_a_makefiles_targets_are_not_its_variables_or_comments():
    assert make_targets("lint := ruff\n# check: no\nall test: build\n\techo a: b\n") == {"all", "test"}
