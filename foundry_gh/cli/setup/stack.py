"""Telling a repo's stack and commands from the files at its root, for a first AGENTS.md and .foundry.yml."""

import re
from collections.abc import Callable

import yaml
from msgspec import Struct

from foundry_gh.agents.state import dig, json_object
from foundry_gh.prompts import render

Read = Callable[[str], str | None]


class Stack(Struct, frozen=True):
    name: str
    setup: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    lint: tuple[str, ...] = ()


_BY_FILE = {
    "go.mod": Stack("Go", test=("go test ./...",), lint=("go vet ./...",)),
    "Cargo.toml": Stack("Rust", test=("cargo test",), lint=("cargo clippy",)),
    "pom.xml": Stack("Maven", test=('mvn --batch-mode -Dmaven.repo.local="$XDG_CACHE_HOME/maven" test',)),
    "gradlew": Stack("Gradle", test=("./gradlew test",)),
    "Gemfile": Stack("Ruby"),
}
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt")


def _node(read: Read) -> Stack | None:
    if (text := read("package.json")) is None:
        return None
    setup = next((command for lock, command in _NODE_LOCKS.items() if read(lock)), "npm install --no-package-lock")

    def script(name: str) -> tuple[str, ...]:
        body = dig(json_object(text), "scripts", name)
        # `npm init` writes a test script that only fails.
        return (f"{setup.split()[0]} run {name}",) if body and "no test specified" not in str(body) else ()

    return Stack("TypeScript" if read("tsconfig.json") else "JavaScript", (setup,), script("test"), script("lint"))


def _python(read: Read) -> Stack | None:
    files = {name: text for name in ("pyproject.toml", "setup.py", *_REQUIREMENTS) if (text := read(name))}
    if not files:
        return None
    tools = [tool for tool in ("pytest", "ruff", "flake8") if re.search(rf"\b{tool}\b", " ".join(files.values()))]
    if read("uv.lock"):
        setup: tuple[str, ...] = ("uv sync --frozen --all-extras",)
    else:
        wanted = [f"-r {name}" for name in _REQUIREMENTS if name in files]
        if "setup.py" in files or re.search(r"^\[(project|build-system)\]", files.get("pyproject.toml", ""), re.M):
            wanted.append("-e .")
        install = [f".venv/bin/pip install {' '.join(wanted + tools)}"] if wanted or tools else []
        setup = ("python3 -m venv .venv && echo '*' > .venv/.gitignore", *install)
    test = (".venv/bin/python -m pytest",) if "pytest" in tools else ()
    linters = {"ruff": ".venv/bin/ruff check .", "flake8": ".venv/bin/flake8 --extend-exclude .venv"}
    return Stack("Python", setup, test, tuple(linters[tool] for tool in tools if tool in linters))


def starter_files(repo_name: str, read: Read) -> dict[str, str]:
    """The text of a first AGENTS.md, and of a `.foundry.yml` unless the repo has one."""
    stacks = [stack for stack in (_node(read), _python(read)) if stack]
    stacks += [stack for file, stack in _BY_FILE.items() if read(file)]
    targets = re.findall(r"^(test|lint) *:(?!=)", read("Makefile") or "", re.MULTILINE)
    setup = [command for stack in stacks for command in stack.setup]
    test = ["make test"] if "test" in targets else [command for stack in stacks for command in stack.test]
    lint = ["make lint"] if "lint" in targets else [command for stack in stacks for command in stack.lint]
    names = [stack.name for stack in stacks]
    files = {"AGENTS.md": render("AGENTS", name=repo_name, stacks=names, setup=setup, test=test, lint=lint)}
    if read(".foundry.yml") is None:
        files[".foundry.yml"] = (
            "# Foundry runs `setup` in a new worktree, and `verify` before it pushes. Both run in the sandbox.\n"
            + yaml.safe_dump({"setup": setup, "verify": lint + test}, width=1000)
        )
    return files
