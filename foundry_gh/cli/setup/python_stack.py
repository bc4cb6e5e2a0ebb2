"""A Python project's installer and tools, from what it declares and configures."""

import configparser
import re
import shlex
from contextlib import suppress
from typing import Any

from foundry_gh.agents.state import dig
from foundry_gh.cli.setup.folder import Folder, Stack

_REQUIREMENTS = (
    "requirements.txt",
    *(
        pattern.format(use)
        for use in ("dev", "test", "tests")
        for pattern in ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")
    ),
)
_FOR_DEVELOPMENT = ("dev", "test", "tests", "testing", "lint")
_CONFIG_FILES = {
    "pytest": ("pytest.ini", "conftest.py", "tests/conftest.py"),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
}
_TEST_PACKAGES = ("tests/__init__.py", "test/__init__.py")
_TEST_FILES = ("test_*.py", "tests/*test*.py", "test/*test*.py")
_LINTERS = {"ruff": "ruff check .", "flake8": "flake8 --extend-exclude .venv"}


def python(folder: Folder) -> Stack | None:
    if not folder.has("pyproject.toml", "setup.py", *_REQUIREMENTS):
        return None
    project = folder.toml("pyproject.toml")
    declared = _declared(folder, project)
    configured = {*_table(project, "tool"), *(section.removeprefix("tool:") for section in _ini(folder).sections())}
    tools = [tool for tool, files in _CONFIG_FILES.items() if tool in declared | configured or folder.has(*files)]
    has_own_runner = folder.has("manage.py", *_TEST_PACKAGES)
    if "pytest" not in tools and not has_own_runner and folder.has_like(*_TEST_FILES):
        tools.append("pytest")  # It runs unittest's tests too.
    if folder.has("uv.lock"):
        members = " --all-packages" if _table(project, "tool", "uv", "workspace") else ""
        groups = "".join(f" --group {name}" for name in _groups(project) if name != "dev")
        setup, prefix = [f"uv sync --frozen --all-extras{members}{groups}"], "uv run --no-sync "
    elif folder.is_below("uv.lock"):
        setup, prefix = [], "uv run --no-sync "  # A member of a workspace, which is installed from its root.
    elif folder.has("poetry.lock") or _table(project, "tool", "poetry"):
        setup, prefix = ["poetry install --no-interaction --all-extras"], "poetry run "
    elif wanted := _for_pip(folder, project, tools):
        setup = ["python3 -m venv .venv && echo '*' > .venv/.gitignore", f".venv/bin/pip install {shlex.join(wanted)}"]
        prefix = ".venv/bin/"
    else:
        return None
    test: tuple[str, ...] = ()
    if "pytest" in tools:
        test = (f"{prefix}python -m pytest",)
    elif folder.has("manage.py"):
        test = (f"{prefix}python manage.py test",)
    elif folder.has(*_TEST_PACKAGES):
        test = (f"{prefix}python -m unittest",)
    lint = tuple(prefix + _LINTERS[tool] for tool in tools if tool in _LINTERS)
    activation = ". .venv/bin/activate && " if prefix == ".venv/bin/" else prefix
    return Stack("Python", tuple(setup), test, lint, activation)


def _for_pip(folder: Folder, project: dict[str, Any], tools: list[str]) -> list[str]:
    wanted = [word for name in _REQUIREMENTS if folder.has(name) for word in ("-r", name)]
    if folder.has("setup.py") or "project" in project or "build-system" in project:
        extras = [name for name in _FOR_DEVELOPMENT if name in _table(project, "project", "optional-dependencies")]
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    # The pip that comes with most Pythons is too old for `--group`.
    grouped = [each for name in _groups(project) for each in _strings(dig(project, "dependency-groups", name))]
    return [*wanted, *dict.fromkeys([*grouped, *tools])]


def _groups(project: dict[str, Any]) -> list[str]:
    return [name for name in _FOR_DEVELOPMENT if name in _table(project, "dependency-groups")]


def _declared(folder: Folder, project: dict[str, Any]) -> set[str]:
    """The names of the packages that the project depends on, for any purpose."""
    lists = [
        dig(project, "project", "dependencies"),
        dig(project, "tool", "uv", "dev-dependencies"),
        *_table(project, "project", "optional-dependencies").values(),
        *_table(project, "dependency-groups").values(),
        *(folder.read(name).splitlines() for name in _REQUIREMENTS),
        _ini(folder).get("testenv", "deps", fallback="").splitlines(),
    ]
    poetry = _table(project, "tool", "poetry")
    lists.append(list(_table(poetry, "dev-dependencies")))
    lists += [list(_table(group, "dependencies")) for group in (poetry, *_table(poetry, "group").values())]
    names = (re.match(r"\s*(\w[\w.-]*)", requirement) for each in lists for requirement in _strings(each))
    # A plugin, such as pytest-cov, brings its tool.
    return {re.sub(r"^(pytest|flake8)[-_].*", r"\1", name[1].lower()) for name in names if name}


def _ini(folder: Folder) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    for name in ("setup.cfg", "tox.ini"):
        with suppress(configparser.Error):
            parser.read_string(folder.read(name))
    return parser


def _table(document: Any, *keys: str) -> dict[str, Any]:
    value = dig(document, *keys)
    return value if isinstance(value, dict) else {}


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
